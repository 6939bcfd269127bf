"""A turn's messages and calls, in order: what `exactly` asserts, and how it is checked."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from flowc import ir
from flowc.diagnostics import Span
from flowc.testing.expectations import same
from flowc_runtime import Event
from flowc_runtime.chat.transcript import literal
from flowc_runtime.spec.builtin_names import SEARCH
from flowc_runtime.spec.values import whole

Item = dict[str, Any]  # as a test file has it; its first key is its kind

KINDS = ("bot", "utter", "tool", "action", "agent")
PARTS = ("buttons", "image", "attachment", "custom")


class Exactly(NamedTuple):
    span: Span
    items: Sequence[tuple[Span, Item]]


class Mismatch(NamedTuple):
    span: Span
    message: str


def outline(events: Iterable[Event], project: ir.Project) -> list[Item]:
    """What the user was told and what was called."""
    return [item for event in events if (item := item_of(event, project))]


def item_of(event: Event, project: ir.Project) -> Item | None:
    if event["event"] == "bot":
        return message_item(event)
    if event["event"] == "tool":
        several = event["server"] and len(project.servers) > 1
        item: Item = {"tool": f"{event['server']}.{event['name']}" if several else event["name"]}
        return item | {"arguments": tidy(event["arguments"])} if event["arguments"] else item
    if event["event"] == "action" and is_outside(event["name"], project):
        return {"action": event["name"]}
    if event["event"] == "agent_started":
        return {"agent": event["agent_id"]}
    return None


def is_outside(action: str, project: ir.Project) -> bool:
    """Whether an action leaves the runtime, so that a test gives it a stub."""
    return action in project.actions or (action == SEARCH and project.knowledge is not None)


def message_item(message: Mapping[str, Any]) -> Item:
    parts = {key: tidy(message[key]) for key in PARTS if message.get(key)}
    return {"bot": (message["text"] or "").strip(), **parts}


def tidy(value: Any) -> Any:
    """Data as a person would write it: 4 for 4.0, at any depth."""
    if isinstance(value, Mapping):
        return {key: tidy(item) for key, item in value.items()}
    return list(map(tidy, value)) if isinstance(value, list | tuple) else whole(value)


def mismatch(expected: Exactly, events: Sequence[Event], project: ir.Project) -> Mismatch | None:
    """The first place at which the turn departs from what is expected."""
    happened = [(event, item) for event in events if (item := item_of(event, project))]
    span = expected.span
    for wanted, got in zip_longest(expected.items, happened):
        if wanted is None:
            more = "more " if expected.items else ""
            return Mismatch(span, f"expected nothing {more}in this turn, but got {phrase(got[1])}")
        span, item = wanted
        if got is None:
            return Mismatch(span, f"expected {phrase(item)}, but the turn ended")
        if not _matches(item, *got):
            return Mismatch(span, f"expected {phrase(item)}, but got {phrase(got[1])}")
    return None


def _matches(wanted: Item, event: Mapping[str, Any], got: Item) -> bool:
    if "utter" in wanted:
        return bool(event.get("response") == wanted["utter"])
    if "tool" in wanted and "tool" in got:
        names = (event["name"], f"{event['server']}.{event['name']}")
        return wanted["tool"] in names and same(wanted.get("arguments"), got.get("arguments"))
    return same(wanted, got)


def phrase(item: Item) -> str:
    return " with ".join(filter(None, [_subject(item), " and ".join(_details(item))]))


def _subject(item: Item) -> str:
    kind, name = next(iter(item.items()))
    if kind == "bot":
        return f"the message {literal(name)}"
    noun = {"utter": "the response", "tool": "a call of"}.get(kind, f"the {kind}")
    return f"{noun} `{name}`"


def _details(item: Item) -> Iterator[str]:
    for key, value in list(item.items())[1:]:
        yield literal(value) if key == "arguments" else f"the {key} {literal(value)}"
