"""What a test may expect of one turn's events, and whether it holds."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from flowc import ir
from flowc.diagnostics import Span
from flowc.diagnostics.wording import listed
from flowc.load.nodes import Text
from flowc_runtime.chat.transcript import literal
from flowc_runtime.spec import patterns

Event = Mapping[str, Any]
Test = Callable[[Event], bool]
# Where it holds: the index of the event that bears it out, or None if it does not hold.
Finder = Callable[[Sequence[Event]], int | None]

RELEVANT, GROUNDED = "generative_response_is_relevant", "generative_response_is_grounded"
ANY: Any = object()  # in place of a value that the test leaves open


class Judged(NamedTuple):
    kind: str  # the assertion's name
    threshold: float
    response: Text | None
    source: str | None
    ground_truth: str | None


class Expectation(NamedTuple):
    span: Span
    wanted: str  # completes "expected ..."
    find: Finder | None  # None if only a judging model could tell
    about: Test  # the events worth showing when it fails
    names: tuple[tuple[str, Text], ...] = ()  # (kind, name) for each name that it uses
    absent: bool = False  # it expects that something did not happen
    judged: Judged | None = None


class Unmet(NamedTuple):
    expectation: Expectation
    out_of_order: bool


def unmet(
    groups: Sequence[Sequence[Expectation]], events: Sequence[Event], ordered: bool
) -> Iterator[Unmet]:
    """With `ordered`, each group must hold after the one before; its members in any order."""
    start = 0
    after: dict[str, int] = {}  # one event may bear out two expectations, but not one twice
    for group in groups:
        reached = start
        for expectation in group:
            if (find := expectation.find) is None:
                continue
            in_order = ordered and not expectation.absent
            offset = max(start, after.get(expectation.wanted, 0)) if in_order else 0
            if (index := find(events[offset:])) is None:
                yield Unmet(expectation, find(events) is not None)
            elif in_order:
                reached = max(reached, offset + index)
                after[expectation.wanted] = offset + index + 1
        start = reached


def same(expected: Any, actual: Any) -> bool:
    """Equal as JSON: 2 is 2.0, but neither "2" nor `true` is a number."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and _includes(actual, expected)
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(same, expected, actual))
    return expected is ANY or (
        isinstance(expected, bool) == isinstance(actual, bool) and expected == actual
    )


def _includes(whole: Any, part: Mapping[Any, Any]) -> bool:
    return isinstance(whole, Mapping) and all(
        key in whole and same(value, whole[key]) for key, value in part.items()
    )


def _is(kind: str, **fields: Any) -> Test:
    wanted = {"event": kind} | {k: v for k, v in fields.items() if v is not None}
    return lambda event: _includes(event, wanted)


def _first(test: Test) -> Finder:
    return lambda events: next((i for i, e in enumerate(events) if test(e)), None)


def _none(test: Test) -> Finder:
    return lambda events: None if any(map(test, events)) else 0


def flow_started(flows: Sequence[Text], span: Span) -> Expectation:
    """Any one of `flows`."""
    about = _is("flow_started")
    return Expectation(
        span,
        f"the flow {listed([*flows], 'or')} to start",
        _first(lambda event: about(event) and event["flow_id"] in flows),
        about,
        tuple(("flow", flow) for flow in flows),
    )


def flow_ended(how: str, flow: Text, step: Text | None) -> Expectation:
    """`how` is `completed` or `cancelled`."""
    ended = _is(f"flow_{how}", flow_id=flow)

    def matches(event: Event) -> bool:
        return ended(event) and step in (None, event.get("step_id"), *event.get("rasa_ids", ()))

    return Expectation(
        flow.span,
        f"the flow `{flow}` to be {how}" + (f" at the step `{step}`" if step else ""),
        _first(matches),
        lambda event: event["event"] in ("flow_completed", "flow_cancelled"),
        (("flow", flow),),
    )


def clarified(options: Sequence[Text], by: str, every: bool, span: Span) -> Expectation:
    """`by` is the pattern's field that holds the options: `names` or `flow_ids`."""
    started = _is("flow_started", flow_id=patterns.CLARIFICATION)

    def offers(event: Event) -> bool:
        offered = event.get("context", {}).get(by, ())
        return (all if every else any)(option in offered for option in options)

    return Expectation(
        span,
        f"a clarification that offers {listed([*options], 'and' if every else 'or')}",
        _first(lambda event: started(event) and offers(event)),
        _is("command"),
        tuple(("flow", flow) for flow in options if by == "flow_ids"),
    )


def slot_set(slot: Text, value: Any) -> Expectation:
    about = _is("slot", name=slot)
    return Expectation(
        slot.span,
        f"the slot `{slot}` to be set{_to(value)}",
        _first(lambda event: about(event) and same(value, event["value"])),
        about,
        (("slot", slot),),
    )


def slot_not_set(slot: Text, value: Any) -> Expectation:
    """The turn's last word on the slot counts, so a rejected value was not set."""
    about = _is("slot", name=slot)

    def find(events: Sequence[Event]) -> int | None:
        values = [event["value"] for event in events if about(event)]
        if not values or (value is ANY and values[-1] is None):
            return 0
        return None if same(value, values[-1]) else 0

    wanted = f"the slot `{slot}` not to be set{_to(value)}"
    return Expectation(slot.span, wanted, find, about, (("slot", slot),), absent=True)


def _to(value: Any) -> str:
    return "" if value is ANY else f" to {literal(value)}"


def action_ran(action: Text) -> Expectation:
    def find(events: Sequence[Event]) -> int | None:
        if action == "action_listen":  # which ends every turn
            return len(events)
        return _first(_is("action", name=action))(events)

    wanted = f"the action `{action}` to run"
    return Expectation(action.span, wanted, find, _is("action"), (("action", action),))


def tool_called(tool: Text, arguments: Mapping[Text, Any], *, absent: bool = False) -> Expectation:
    """Arguments that the test does not name may be anything."""

    def matches(event: Event) -> bool:
        return (
            event["event"] == "tool"
            and tool in (event["name"], f"{event['server']}.{event['name']}")
            and _includes(event["arguments"] or {}, arguments)
        )

    return Expectation(
        tool.span,
        f"{'no' if absent else 'a'} call of `{tool}`"
        + (f" with {literal(arguments)}" if arguments else ""),
        _none(matches) if absent else _first(matches),
        matches if absent else _is("tool"),
        (("tool", tool),) if absent else (),  # misspelt, it would always hold
        absent,
    )


def said(text: Text) -> Expectation:
    about = _is("bot")
    return Expectation(
        text.span,
        f"the message {literal(text)}",
        _first(lambda e: about(e) and (e["text"] or "").strip() == text.strip()),
        about,
    )


def uttered(
    span: Span,
    response: Text | None,
    pattern: re.Pattern[str] | None = None,
    buttons: Sequence[Mapping[str, str]] | None = None,
    *,
    absent: bool = False,
) -> Expectation:
    def matches(event: Event) -> bool:
        shown = event.get("buttons", ())
        return (
            _is("bot", response=response)(event)
            and (pattern is None or pattern.search(event["text"] or "") is not None)
            and (
                buttons is None
                or (len(shown) == len(buttons) and all(map(_includes, shown, buttons)))
            )
        )

    wanted = [
        "no" if absent else "the" if response else "a",
        f"response `{response}`" if response else "message",
        pattern and f"matching `{pattern.pattern}`",
        buttons is not None and f"with the buttons {literal(buttons)}",
    ]
    return Expectation(
        span,
        " ".join(part for part in wanted if isinstance(part, str)),
        _none(matches) if absent else _first(matches),
        matches if absent else _is("bot"),
        (("response", response),) if response else (),
        absent,
    )


def judged(wanted: Judged, span: Span) -> Expectation:
    quality = wanted.kind.rpartition("_")[2]
    names = (("response", wanted.response),) if wanted.response else ()
    what = f"a {quality} message, with a score of {wanted.threshold:g} or more"
    return Expectation(span, what, None, _is("bot"), names, judged=wanted)


def with_rasa_ids(events: Sequence[Event], project: ir.Project) -> list[Event]:
    """Adds to each step the ids that Rasa generates: its number, depth first, and what it does."""

    def named(event: Event) -> Event:
        flow = project.flows.get(event.get("flow_id", ""))
        if flow is None or (step := flow.steps.get(event.get("step_id") or "")) is None:
            return event
        id = f"{list(flow.steps).index(step.name)}_{_doing(step)}"
        return {**event, "rasa_ids": (id, f"{flow.id.text}_{id}")}

    return list(map(named, events))


def _doing(step: ir.Step) -> str:
    match step:
        case ir.Collect():
            return f"collect_{step.slot.text}"
        case ir.Link():
            return f"link_{step.flow.text}"
        case ir.CallFlow(flow=name) | ir.CallTool(tool=name) | ir.CallAgent(agent=name):
            return f"call_{name.text}"
        case ir.SetSlots():
            return "set_slots"
        case ir.Listen():
            return "action_listen"
    return next(iter(step.actions + step.responses), "noop")
