"""Reads a test's assertions and plain steps as expectations."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar

from flowc.diagnostics.codes.loading import MISSING_KEY, UNKNOWN_KEY
from flowc.diagnostics.suggest import unknown_name
from flowc.diagnostics.wording import listed
from flowc.load import fields
from flowc.load.context import Context, Unusable
from flowc.load.fields import Data, Str, Strs, Table, one_of, read_by
from flowc.load.model import Items, Model
from flowc.load.nodes import Mapping, Node, Sequence, Text, is_null, plain
from flowc.testing import exact
from flowc.testing import expectations as expect
from flowc.testing.expectations import ANY, Expectation

Reader = Callable[[Node, Context], Iterator[Expectation]]


def _pattern(node: Node, context: Context) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(str(fields.text(node, context)))
    except (re.error, OverflowError, RecursionError) as error:
        message = f"this is not a regular expression: {error}"
        raise fields.invalid(node, message, context) from None


class Flows(Model):
    flow_ids: Strs
    operator: Annotated[Text | None, one_of("an operator", "all", "any")] = None

    noun = "this assertion"


class FlowEnd(Model):
    flow_id: Str
    flow_step_id: Str | None = None

    noun = "this assertion"


class SlotValue(Model):
    name: Str
    value: Data = None

    noun = "a slot's entry"


class Button(Model):
    title: Str | None = None
    payload: Str | None = None

    noun = "a button"


class Utterance(Model):
    utter_name: Str | None = None
    text_matches: Annotated[Any, read_by(_pattern, {"type": "string"})] = None
    buttons: Items[Button] | None = None

    noun = "this assertion"
    guesses: ClassVar = {"text": "text_matches", "name": "utter_name"}


def _share(node: Node, context: Context) -> float:
    if not 0 <= (value := fields.number(node, context)) <= 1:
        raise fields.invalid(node, "this should be between 0 and 1", context)
    return value


class Judgement(Model):
    threshold: Annotated[float, read_by(_share, {"type": "number"})] = 0.5
    utter_name: Str | None = None
    utter_source: Str | None = None
    ground_truth: Str | None = None

    noun = "this assertion"


class ToolCall(Model):
    name: Str
    arguments: Table | None = None

    noun = "this assertion"


class Happening(Model):
    bot: Annotated[Text | None, read_by(fields.text, fields.SCALAR)] = None
    utter: Str | None = None
    tool: Str | None = None
    action: Str | None = None
    agent: Str | None = None
    buttons: Items[Table] | None = None
    image: Str | None = None
    attachment: Data = None
    custom: Data = None
    arguments: Table | None = None

    noun = "an item of `exactly`"
    guesses: ClassVar = {"text": "bot", "response": "utter", "tool_called": "tool"}


def items(node: Node) -> list[Node]:
    """A list's items. A lone item may be written without its dash."""
    return list(node) if isinstance(node, Sequence) else [node]


def _some(node: Node, context: Context) -> list[Node]:
    if not (found := items(node)):
        raise fields.invalid(node, "this list is empty, so it checks nothing", context)
    return found


def _flows(node: Node, context: Context) -> tuple[list[Text], bool]:
    """The flows that an assertion names, and whether it wants every one."""
    every = True
    if isinstance(node, Mapping):
        every = Flows.read(node, context).operator != "any"
        node = node.get("flow_ids", node)
    return [fields.text(item, context) for item in _some(node, context)], every


def _flow_started(node: Node, context: Context) -> Iterator[Expectation]:
    flows, every = _flows(node, context)
    for choice in [[flow] for flow in flows] if every else [flows]:
        yield expect.flow_started(choice, choice[0].span)


def _flow_ended(how: str, node: Node, context: Context) -> Iterator[Expectation]:
    if isinstance(node, Text):
        yield expect.flow_ended(how, fields.text(node, context), None)
    else:
        end = FlowEnd.read(node, context)
        yield expect.flow_ended(how, end.flow_id, end.flow_step_id)


def _clarified(node: Node, context: Context) -> Iterator[Expectation]:
    options, every = _flows(node, context)
    by = "flow_ids" if isinstance(node, Mapping) else "names"
    yield expect.clarified(options, by, every, options[0].span)


def _slots(
    make: Callable[[Text, Any], Expectation], node: Node, context: Context
) -> Iterator[Expectation]:
    """An assertion's `[{name: a, value: 1}]`."""
    for item in _some(node, context):
        slot = SlotValue.read(item, context)
        yield make(slot.name, slot.value if slot.has("value") else ANY)


def _plain_slots(
    make: Callable[[Text, Any], Expectation], node: Node, context: Context
) -> Iterator[Expectation]:
    """A plain step's `[a, {b: 1}]`."""
    for item in _some(node, context):
        if isinstance(item, Mapping):
            yield from (make(name, plain(item[name])) for name in item.names())
        else:
            yield make(fields.text(item, context), ANY)


def _uttered(absent: bool, node: Node, context: Context) -> Iterator[Expectation]:
    wanted = Utterance.read(node, context)
    buttons = None
    if wanted.buttons is not None:
        buttons = [
            {key: text for key in ("title", "payload") if (text := getattr(b, key))}
            for b in wanted.buttons
        ]
    elif not (wanted.utter_name or wanted.text_matches or wanted.broken):
        message = "this assertion needs `utter_name`, `text_matches` or `buttons`"
        context.report(MISSING_KEY.at(node.span, message))
    yield expect.uttered(node.span, wanted.utter_name, wanted.text_matches, buttons, absent=absent)


def _tool_called(absent: bool, node: Node, context: Context) -> Iterator[Expectation]:
    if isinstance(node, Text):
        yield expect.tool_called(fields.text(node, context), {}, absent=absent)
    else:
        call = ToolCall.read(node, context)
        yield expect.tool_called(call.name, call.arguments or {}, absent=absent)


def _of_text(make: Callable[[Text], Expectation]) -> Reader:
    return lambda node, context: iter([make(fields.text(node, context))])


ASSERTIONS: dict[str, Reader] = {
    "flow_started": _flow_started,
    "flow_completed": partial(_flow_ended, "completed"),
    "flow_cancelled": partial(_flow_ended, "cancelled"),
    "pattern_clarification_contains": _clarified,
    "slot_was_set": partial(_slots, expect.slot_set),
    "slot_was_not_set": partial(_slots, expect.slot_not_set),
    "action_executed": _of_text(expect.action_ran),
    "bot_uttered": partial(_uttered, False),
    "bot_did_not_utter": partial(_uttered, True),
    "tool_called": partial(_tool_called, False),
    "tool_not_called": partial(_tool_called, True),
}
JUDGED = (expect.RELEVANT, expect.GROUNDED)

PLAIN_STEPS: dict[str, Reader] = {
    "bot": _of_text(expect.said),
    "utter": _of_text(lambda name: expect.uttered(name.span, name)),
    "action": _of_text(expect.action_ran),
    "slot_was_set": partial(_plain_slots, expect.slot_set),
    "slot_was_not_set": partial(_plain_slots, expect.slot_not_set),
}


def read_assertion(node: Node, context: Context) -> list[Expectation]:
    entry = fields.mapping(node, context)
    if not entry:
        raise fields.invalid(node, "this assertion is empty", context)
    found = []
    for key in entry.names():
        if key in JUDGED:
            it = Judgement.empty() if is_null(entry[key]) else Judgement.read(entry[key], context)
            wanted = expect.Judged(
                key, it.threshold, it.utter_name, it.utter_source, it.ground_truth
            )
            found.append(expect.judged(wanted, key.span))
        elif key not in ASSERTIONS:
            raise _unknown_assertion(key, context)
        elif is_null(entry[key]):
            help = "indent what belongs to it further than its name"
            context.report(MISSING_KEY.at(key.span, f"`{key}` has no value", help=help))
            raise Unusable
        else:
            found += ASSERTIONS[key](entry[key], context)
    return found


def read_exactly(node: Node, context: Context) -> exact.Exactly:
    return exact.Exactly(node.span, [(it.span, _happening(it, context)) for it in items(node)])


def _happening(node: Node, context: Context) -> exact.Item:
    read = Happening.read(node, context)
    if read.broken:
        raise Unusable
    if len(kinds := [kind for kind in exact.KINDS if read.has(kind)]) != 1:
        raise fields.invalid(node, f"this needs one of {listed([*exact.KINDS], 'or')}", context)
    kind, name = kinds[0], getattr(read, kinds[0]) or ""
    parts = {"bot": exact.PARTS, "tool": ("arguments",)}.get(kind, ())
    for key in (*exact.PARTS, "arguments"):
        if read.has(key) and key not in parts:
            raise fields.invalid(node, f"`{kind}` does not go with `{key}`", context)
    return {kind: name.strip()} | {key: it for key in parts if (it := getattr(read, key))}


def _unknown_assertion(key: Text, context: Context) -> Unusable:
    known = [*ASSERTIONS, *JUDGED]
    diagnostic = unknown_name(
        replace(UNKNOWN_KEY, severity="error"),
        key.span,
        f"there is no assertion `{key}`",
        key,
        known,
        otherwise=f"the assertions are {listed(known, 'and')}",
    )
    context.report(diagnostic)
    return Unusable()
