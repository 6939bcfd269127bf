"""Merges what several files define, and reports names that are defined twice."""

from collections.abc import Iterable
from typing import TypeVar

from flowc.diagnostics import Note, Severity
from flowc.diagnostics.codes.loading import DUPLICATE_DEFINITION
from flowc.load.agents import AgentFile
from flowc.load.domain import DomainFile, Slot
from flowc.load.endpoints import McpServer
from flowc.load.flows import DataFile, Flow
from flowc.load.model import Model
from flowc.load.nodes import Text, plain
from flowc.load.project import Definitions
from flowc.load.reading import Reading

T = TypeVar("T")


def merge(data: list[DataFile], domains: list[DomainFile], reading: Reading) -> Definitions:
    sessions = [
        (file.written.node.key("session_config"), file.session_config)
        for file in domains
        if file.session_config
    ]
    files: list[DomainFile | DataFile] = [*domains, *data]
    return Definitions(
        flows=by_name("the flow", (e for f in data for e in f.flows.items()), reading),
        slots=by_name("the slot", (e for f in domains for e in f.slots.items()), reading),
        responses=by_name("the response", (e for f in files for e in f.responses.items()), reading),
        actions=[*dict.fromkeys(name for f in domains for name in f.actions)],
        intents=[*dict.fromkeys(name for f in domains for name in f.intents)],
        entities=[*dict.fromkeys(name for f in domains for name in f.entities)],
        forms=[name for f in domains if isinstance(f.forms, dict) for name in f.forms],
        session_config=next(iter(by_name("the key", sessions, reading).values()), None),
    )


def by_name(noun: str, entries: Iterable[tuple[Text, T]], reading: Reading) -> dict[Text, T]:
    """The first definition of each name. A later one that clashes is reported."""
    found: dict[Text, tuple[Text, T]] = {}
    for name, definition in entries:
        first_name, first = found.setdefault(name, (name, definition))
        severity = None if first is definition else _clash(first, definition)
        if severity is None:
            continue
        if isinstance(definition, Flow):
            reading.hide(definition.written.node)
        ignored = severity == "warning"
        reading.report(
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
