"""Imports a project's `actions_module`, and finds the actions in it."""

import importlib
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Collection, Iterator
from types import ModuleType
from typing import Any

from flowc_runtime.errors import ConfigError


class ActionsModule:
    """The module and all beneath it. One that cannot be imported spoils only its own actions.

    The SDK's own search takes every `Action` subclass in the process, other projects' too.
    """

    def __init__(self, name: str, listed: Collection[str]) -> None:
        self.name = name
        self.failures: list[str] = []
        self._actions: dict[str, Any] = {}
        modules = list(self._import_tree(name))
        members = [item for module in modules for item in vars(module).items()]
        self._actions.update(
            (name, member)
            for name, member in members
            if name in listed and inspect.iscoroutinefunction(member)
        )
        self._add_sdk_actions([member for _, member in members])

    def find(self, action: str) -> Any:
        """A function, or an instance of the SDK's `Action`."""
        if action in self._actions:
            return self._actions[action]
        cause = "; ".join(self.failures) or (
            f"`{self.name}` has no `async def` of that name, and no rasa-sdk action either"
        )
        raise ConfigError(f"the action {action} cannot run: {cause}")

    def _import_tree(self, name: str) -> Iterator[ModuleType]:
        try:
            module = importlib.import_module(name)
        except (Exception, SystemExit) as error:
            self.failures.append(f"importing `{name}` failed: {_explain(error)}")
            return
        yield module
        for child in pkgutil.iter_modules(getattr(module, "__path__", ())):
            if child.name != "__main__":
                yield from self._import_tree(f"{name}.{child.name}")

    def _add_sdk_actions(self, members: list[Any]) -> None:
        if (sdk := sys.modules.get("rasa_sdk")) is None:
            return
        classes = dict.fromkeys(
            member
            for member in members
            if isinstance(member, type)
            and sdk.Action in member.__mro__
            and not member.__module__.startswith("rasa_sdk.")
            and not inspect.isabstract(member)
            and getattr(member, "name", None) is not sdk.Action.name  # a shared base
        )
        # Where a subclass keeps its base's name, the subclass wins.
        for kind in sorted(classes, key=lambda kind: len(kind.__mro__)):
            try:
                action = kind()
                self._actions[action.name()] = action
            except NotImplementedError:
                continue  # a shared base that says so itself
            except (Exception, SystemExit) as error:
                self.failures.append(f"`{kind.__name__}()` failed: {_explain(error)}")


def _explain(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name == "rasa_sdk":
        return "rasa-sdk is not installed; run `pip install rasa-sdk`"
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith("<")
        and frame.filename not in (__file__, importlib.__file__)
    ]
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
