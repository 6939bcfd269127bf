"""What a bundle depends on, pinned to the versions that are installed beside flowc."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from importlib import metadata
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from flowc import ir
from flowc.bundle.code import Python
from flowc.diagnostics import Diagnostic, Span
from flowc.diagnostics.codes.bundling import INVALID_DEPENDENCY, NOT_BUNDLED, UNPINNED_DEPENDENCY
from flowc.load.nodes import Text

_POSTGRES = "psycopg[binary,pool]>=3.2"
_JWT = "pyjwt[crypto]>=2.10"
_EXTRAS = {"postgres": _POSTGRES, "jwt": _JWT}  # for what is chosen where the bundle runs
_RASA_SDK = "rasa-sdk>=3.14"
_NEVER = ("flowc", "rasa", "rasa-plus", "rasa-pro")


class Needs(NamedTuple):
    required: list[str]
    extras: dict[str, list[str]]  # besides those
    modules: frozenset[str]  # the top-level ones of the required that are installed
    absent: list[str]  # the names of the others

    def provide(self, module: str) -> bool:
        """A package that is not installed can only be judged by its name."""
        word = module.lower().replace("_", "-")
        return module in self.modules or any(
            re.fullmatch(rf"(py|python-)?{re.escape(word)}\d*(-.*)?", name) for name in self.absent
        )


def pin(project: ir.Project, python: Python, own: Iterable[Text], found: list[Diagnostic]) -> Needs:
    pins = _Pins()
    for name in _for_runtime(project):
        pins.add(Requirement(name))
    for text in own:
        if requirement := _read(text, found):
            found += _add(pins, requirement, text.span)
    if python.imports("httpx") and "httpx" not in pins.lines:  # no project has had to list it
        pins.add(Requirement("httpx"))
    if python.imports("rasa_sdk") and "rasa-sdk" not in pins.lines:
        first = next(i for i in python.outside if i.name.startswith("rasa_sdk"))
        found += _add(pins, Requirement(_RASA_SDK), first.span)

    required, absent = sorted(pins.lines.values()), list(pins.absent)
    modules = frozenset(
        module
        for module, names in metadata.packages_distributions().items()
        if any(canonicalize_name(name) in pins.lines for name in names)
    )
    extras = {}
    for extra, name in _EXTRAS.items():
        (more := deepcopy(pins)).add(Requirement(name))
        extras[extra] = sorted({*more.lines.values()} - {*required})
    return Needs(required, extras, modules, absent)


def _for_runtime(project: ir.Project) -> Iterator[str]:
    """The packages that the runtime imports for what this project uses."""
    endpoints, agents = project.endpoints, project.agents.values()
    reacting = [agent for agent in agents if isinstance(agent, ir.ReActAgent)]
    yield from ("jinja2", "starlette", "uvicorn")
    yield "httpx2"  # the environment can add a model, an action server or a callback
    if any(isinstance(step, ir.CallTool) for _, step in project.own_steps()) or any(
        agent.connections for agent in reacting
    ):
        yield "mcp"
    services = [endpoints, *(a.auth for a in agents if isinstance(a, ir.ExternalAgent))]
    if re.search(r"auth_method='\w+_jwt'", repr(services)):
        yield "pyjwt[crypto]"
    search = endpoints.search
    if endpoints.command_generator.embeddings or (
        search and (search.embeddings or search.retriever)
    ):
        yield "numpy"
    if search and search.timezone != "UTC":
        yield "tzdata"
    if agents:
        yield "pydantic"
    if reacting:
        yield from ("jsonschema", "tzdata")
    if len(reacting) < len(agents):
        yield "a2a-sdk[http-server]"
    if (store := endpoints.store) and "postgres" in f"{store.dialect} {store.host}".lower():
        yield _POSTGRES
    if endpoints.socketio:
        yield "python-socketio>=5.12,<6"
        if endpoints.socketio.jwt_key:
            yield _JWT


def _read(text: Text, found: list[Diagnostic]) -> Requirement | None:
    try:
        requirement = Requirement(text)
    except InvalidRequirement as error:
        cause = str(error).partition("\n")[0]
        found.append(INVALID_DEPENDENCY.at(text.span, "pip cannot read this", help=cause))
        return None
    if canonicalize_name(requirement.name) in _NEVER:
        message = f"`{requirement.name}` is left out: a bundle runs without it"
        found.append(NOT_BUNDLED.at(text.span, message))
        return None
    return requirement


def _add(pins: "_Pins", requirement: Requirement, span: Span) -> Iterator[Diagnostic]:
    is_exact = requirement.url or any(
        clause.operator.startswith("==") and "*" not in clause.version
        for clause in requirement.specifier
    )
    if not pins.add(requirement) and not is_exact:
        yield UNPINNED_DEPENDENCY.at(
            span,
            f"`{requirement}` is not installed here, so its version cannot be pinned",
            help="install it beside flowc, or give an exact version with `==`",
        )


class _Pins:
    """Requirements, and all that they require in turn."""

    def __init__(self) -> None:
        self.lines: dict[str, str] = {}  # by name
        self.absent: list[str] = []
        self._seen: set[tuple[str, str, str]] = set()

    def add(self, requirement: Requirement, condition: str = "") -> bool:
        """False if no installed version fits; it is then required as it was written."""
        name = canonicalize_name(requirement.name)
        installed = next(iter(metadata.distributions(name=name)), None)
        fits = installed and requirement.specifier.contains(installed.version, True)
        if installed is None or not fits or requirement.url:
            self.lines[name] = str(requirement)
            self.absent.append(name)
            return False
        if requirement.marker and "extra" not in str(requirement.marker):
            condition = f"; {requirement.marker}"
        line = f"{name}=={installed.version}"
        if name not in self.absent:  # needed under two conditions, it is needed always
            known = self.lines.get(name, line + condition)
            self.lines[name] = known if known == line + condition else line
        for extra in ("", *sorted(requirement.extras)):
            if (name, extra, condition) not in self._seen:
                self._seen.add((name, extra, condition))
                for child in map(Requirement, installed.requires or ()):
                    if child.marker is None or child.marker.evaluate({"extra": extra}):
                        self.add(child, condition)
        return True
