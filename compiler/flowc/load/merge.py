"""Merges what several files define, and reports names that are defined twice."""

from collections.abc import Iterable
from typing import TypeVar

from flowc.codes.loading import DUPLICATE_DEFINITION
from flowc.diagnostics import Note, Severity
from flowc.load.domain import DomainFile, Slot
from flowc.load.flows import DataFile, Flow
from flowc.load.model import Model
from flowc.load.nodes import Text, plain
from flowc.load.project import Definitions
from flowc.load.reading import Reading

T = TypeVar("T")


def merge(
    data: list[DataFile], domains: list[DomainFile], reading: Reading
) -> Definitions:
    sessions = [
        (file.written.node.key("session_config"), file.session_config)
        for file in domains
        if file.session_config
    ]
    files: list[DomainFile | DataFile] = [*domains, *data]
    return Definitions(
        flows=by_name("the flow", (e for f in data for e in f.flows.items()), reading),
        slots=by_name(
            "the slot", (e for f in domains for e in f.slots.items()), reading
        ),
        responses=by_name(
            "the response",
            (e for f in files for e in f.responses.items()),
            reading,
            "warning",
        ),
        actions=[*dict.fromkeys(name for f in domains for name in f.actions)],
        intents=[*dict.fromkeys(name for f in domains for name in f.intents)],
        entities=[*dict.fromkeys(name for f in domains for name in f.entities)],
        forms=[name for f in domains if isinstance(f.forms, dict) for name in f.forms],
        session_config=next(
            iter(by_name("the key", sessions, reading, "warning").values()), None
        ),
    )


def by_name(
    noun: str,
    entries: Iterable[tuple[Text, T]],
    reading: Reading,
    severity: Severity = "error",
) -> dict[Text, T]:
    """The first definition of each name. A later one that differs is reported."""
    found: dict[Text, tuple[Text, T]] = {}
    for name, definition in entries:
        first_name, first = found.setdefault(name, (name, definition))
        if first is definition or _content(first) == _content(definition):
            continue
        harmless = severity == "warning" or _same_type(first, definition)
        if isinstance(definition, Flow):
            reading.hide(definition.written.node)
        reading.report(
            DUPLICATE_DEFINITION.at(
                name.span,
                f"{noun} `{name}` is defined twice, differently",
                help="this one is ignored: remove one"
                if harmless
                else "rename or remove one",
                notes=(Note(first_name.span, "first defined here"),),
                severity="warning" if harmless else "error",
            )
        )
    return dict(found.values())


def _content(definition: object) -> object:
    if isinstance(definition, list):
        return [_content(item) for item in definition]
    return (
        plain(definition.written.node) if isinstance(definition, Model) else definition
    )


def _same_type(first: object, second: object) -> bool:
    return (
        isinstance(first, Slot)
        and isinstance(second, Slot)
        and first.type == second.type
    )
