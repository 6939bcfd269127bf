"""A whole project as it was written, merged from its files."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from flowc.diagnostics import Diagnostic, Note, Severity
from flowc.diagnostics.codes.loading import DUPLICATE_DEFINITION
from flowc.diagnostics.source import Source
from flowc.load.agents import AgentFile
from flowc.load.config import Config
from flowc.load.context import Context, Hidden, Typo
from flowc.load.domain import DomainFile, SessionConfig, Slot, Variation
from flowc.load.endpoints import Credentials, Endpoints, McpServer, ModelGroup
from flowc.load.flows import DataFile, Flow
from flowc.load.guarantees import GuaranteesFile
from flowc.load.model import Model
from flowc.load.nodes import Text, plain
from flowc.load.python import ProjectPython
from flowc.load.settings import Settings
from flowc.lock import Lock

T = TypeVar("T")


@dataclass
class Definitions:
    """What the data and domain files define, merged. Each key knows its own place."""

    flows: dict[Text, Flow] = field(default_factory=dict)
    slots: dict[Text, Slot] = field(default_factory=dict)
    # A response with no variations was broken.
    responses: dict[Text, list[Variation]] = field(default_factory=dict)
    actions: list[Text] = field(default_factory=list)
    intents: list[Text] = field(default_factory=list)
    entities: list[Text] = field(default_factory=list)
    forms: list[Text] = field(default_factory=list)
    session_config: SessionConfig | None = None


@dataclass
class LoadedProject:
    root: Path
    has_file: Callable[[str], bool]
    own: Definitions
    defaults: Definitions  # flowc's patterns, and the slots and responses that they use
    config: Config
    endpoints: Endpoints
    has_endpoints: bool  # whether there is such a file
    mcp_servers: dict[Text, McpServer]
    model_groups: dict[Text, ModelGroup]
    credentials: Credentials
    agents: dict[Text, AgentFile]
    settings: Settings
    guarantees: GuaranteesFile
    documents: dict[str, str]  # that a search answers from, by path
    lock: Lock
    python: ProjectPython
    hidden: Hidden  # true if a part was unreadable; `name in hidden` if it may be there
    typos: list[Typo]
    sources: dict[str, Source]
    diagnostics: list[Diagnostic]


def merge(data: list[DataFile], domains: list[DomainFile], context: Context) -> Definitions:
    sessions = [
        (file.written.node.key("session_config"), file.session_config)
        for file in domains
        if file.session_config
    ]
    files: list[DomainFile | DataFile] = [*domains, *data]
    return Definitions(
        flows=by_name("the flow", (e for f in data for e in f.flows.items()), context),
        slots=by_name("the slot", (e for f in domains for e in f.slots.items()), context),
        responses=by_name("the response", (e for f in files for e in f.responses.items()), context),
        actions=[*dict.fromkeys(name for f in domains for name in f.actions)],
        intents=[*dict.fromkeys(name for f in domains for name in f.intents)],
        entities=[*dict.fromkeys(name for f in domains for name in f.entities)],
        forms=[name for f in domains if isinstance(f.forms, dict) for name in f.forms],
        session_config=next(iter(by_name("the key", sessions, context).values()), None),
    )


def by_name(noun: str, entries: Iterable[tuple[Text, T]], context: Context) -> dict[Text, T]:
    """The first definition of each name. A later one that clashes is reported."""
    found: dict[Text, tuple[Text, T]] = {}
    for name, definition in entries:
        first_name, first = found.setdefault(name, (name, definition))
        severity = None if first is definition else _clash(first, definition)
        if severity is None:
            continue
        if isinstance(definition, Flow):
            context.hide(definition.written.node)
        ignored = severity == "warning"
        context.report(
            DUPLICATE_DEFINITION.at(
                name.span,
                f"{noun} `{name}` is defined twice",
                help="the two differ, and this one is ignored"
                if ignored
                else "rename or remove one",
                notes=(Note(first_name.span, "first defined here"),),
                severity=severity,
            )
        )
    return dict(found.values())


def _clash(first: object, second: object) -> Severity | None:
    if isinstance(first, Flow | AgentFile | McpServer):
        return "error"
    if _content(first) == _content(second):
        return None
    if isinstance(first, Slot) and isinstance(second, Slot):
        if first.broken or second.broken:
            return None
        return "warning" if first.type == second.type else "error"
    return "warning"


def _content(definition: object) -> object:
    if isinstance(definition, list):
        return [_content(item) for item in definition]
    return plain(definition.written.node) if isinstance(definition, Model) else definition
