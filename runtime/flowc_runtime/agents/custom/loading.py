"""Finding the class that an agent's `module` names, and making its one instance."""

import importlib
import inspect
from contextlib import AsyncExitStack
from typing import TypeVar

from flowc_runtime.agents.custom.base import BaseAgent
from flowc_runtime.compat import rasa_imports
from flowc_runtime.errors import ConfigError
from flowc_runtime.spec.agents import AgentSpec
from flowc_runtime.spec.environment import expand

AgentT = TypeVar("AgentT", bound=BaseAgent)


def load_agent(spec: AgentSpec, base: type[AgentT], closing: AsyncExitStack) -> AgentT:
    """An instance of the project's class, or of `base` if it names none.

    Raises `ConfigError`. From now until the assistant closes, `rasa.*` can be imported.
    """
    if spec.module is None:
        return _instantiate(base, spec)
    closing.enter_context(rasa_imports())
    owner = f"the agent `{spec.name}`"
    path = expand(spec.module, owner)
    found = _find(path, owner)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise ConfigError(f"{path}, the class of {owner}, must extend {base.__name__}")
    try:
        return _instantiate(found, spec)
    except Exception as error:
        raise ConfigError(
            f"{path}, the class of {owner}, cannot be made: {_describe(error)}"
        ) from error


def _find(path: str, owner: str) -> object:
    module_name, _, name = path.rpartition(".")
    if not module_name:
        raise ConfigError(f"the `module` of {owner} must end in a class: `{path}.Name`")
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if f"{module_name}.".startswith(f"{missing}."):
            raise ConfigError(
                f"{owner} needs the module {module_name}, which cannot be found;"
                " run from the project's folder, or put that on PYTHONPATH"
            ) from None
        raise ConfigError(
            f"importing {module_name} for {owner} failed: {_describe(error)}"
        ) from error
    if not hasattr(module, name):
        raise ConfigError(f"{owner} needs the class {name}, which {module_name} lacks")
    return getattr(module, name)


def _instantiate(cls: type[AgentT], spec: AgentSpec) -> AgentT:
    """A constructor written for Rasa may ask for arguments that mean nothing here."""
    known = {"name": spec.name, "description": spec.description}
    arguments = {
        name: known.get(name)
        for name, parameter in inspect.signature(cls).parameters.items()
        if parameter.default is parameter.empty
        and parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }
    agent = cls.__new__(cls)
    agent._name, agent._description = spec.name, spec.description
    cls.__init__(agent, **arguments)
    return agent


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
