"""What buttons' payloads would do, read by the parser that the runtime uses."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from flowc import ir
from flowc.check.wording import declared, kind_in, listed_values, same_value_for, spelt
from flowc.diagnostics import Code, Diagnostic, Span
from flowc.diagnostics.codes.names import UNKNOWN_FLOW, UNKNOWN_SLOT
from flowc.diagnostics.codes.responses import IMPOSSIBLE_BUTTON, INVALID_PAYLOAD
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc_runtime import SetSlot, Slot, StartFlow
from flowc_runtime.spec import payloads, placeholders
from flowc_runtime.spec.builtin_names import INTENTS
from flowc_runtime.spec.values import Misfit, coerce

_FILLED = "\ue000"  # in place of a placeholder, whose value is not known yet
_ATTEMPT = re.compile(r"\s*(/set_?slots?|/start_?flow|SetSlots)\s*[({]", re.IGNORECASE)


def check(project: ir.Project) -> Iterator[Diagnostic]:
    intents = {*project.intents, *INTENTS}
    for _, variation in project.own_variations():
        for button in variation.all_buttons:
            if (text := button.payload) is None:
                continue
            if not variation.jinja:
                filled = placeholders.fill(text.text, lambda _: _FILLED)
                yield from _check_payload(text, filled, project, intents)
            elif "{" not in (filled := re.sub(r"\{\{.*?\}\}", _FILLED, text.text)):
                yield from _check_payload(text, filled, project, intents)


def _check_payload(
    text: ir.Text, filled: str, project: ir.Project, intents: set[str]
) -> Iterator[Diagnostic]:
    payload = payloads.parse(filled)
    if isinstance(payload, list):
        position = text.text.find("(")
        for pair in payload:
            position = max(position, text.text.find(pair.name, position))
            yield from _check_pair(pair, text, position, project)
            position = max(position, text.text.find(",", position))
    elif isinstance(payload, StartFlow):
        span = _find(text, payload.id, text.text.find("("))
        yield from _unknown(UNKNOWN_FLOW, "flow", payload.id, project.flows, span, project)
    elif attempt := _ATTEMPT.match(text.text):
        if _FILLED in filled and "=" not in filled:
            return  # a slot may hold the rest of it
        form = "/StartFlow(id)" if "flow" in attempt[1].lower() else "/SetSlots(a=1, b=2)"
        yield INVALID_PAYLOAD.at(
            text.span,
            "this is not a payload that can be read, so it does not do what it says",
            help=f"write it as `{form}`",
        )
    elif payload is not None and payload.name not in intents:
        # An action may read any text, so only a near miss is sure to be a mistake.
        near, name = suggest(payload.name, intents), payload.name
        if near and near.confident:
            message = f"no intent is named `{name}`"
            yield unknown_name(INVALID_PAYLOAD, _find(text, name), message, name, intents)


def _check_pair(
    pair: SetSlot, text: ir.Text, position: int, project: ir.Project
) -> Iterator[Diagnostic]:
    if (slot := project.slots.get(pair.name)) is None:
        span = _find(text, pair.name, position)
        yield from _unknown(UNKNOWN_SLOT, "slot", pair.name, project.slots, span, project)
    elif pair.value and _FILLED not in pair.value and _refuses(slot, pair.value):
        span = _find(text, pair.value, position + len(pair.name))
        notes = declared(slot)
        message = f"`{pair.name}` cannot take the value `{pair.value}`"
        known, help = [spelt(value) for value in slot.values], listed_values(slot)
        if slot.type != "categorical":
            meant = same_value_for(slot, pair.value)
            known, help = [], f"it holds {kind_in(slot)}"
            help += "" if meant is None else f": write `{spelt(meant)}`"
        yield unknown_name(
            IMPOSSIBLE_BUTTON, span, message, pair.value, known, otherwise=help, notes=notes
        )


def _refuses(slot: ir.Slot, value: str) -> bool:
    try:
        coerce(Slot(slot.type, slot.values), value)
    except Misfit:
        return slot.type != "categorical" or bool(slot.values)  # none is reported already
    return False


def _unknown(
    code: Code, kind: str, name: str, known: Collection[str], span: Span, project: ir.Project
) -> Iterator[Diagnostic]:
    """A warning, as the assistant runs for as long as nobody presses the button."""
    if name not in known and _FILLED not in name and not project.partial:
        found = unknown_name(code, span, f"no {kind} is named `{name}`", name, known)
        yield replace(found, severity="warning")


def _find(text: ir.Text, part: str, start: int = 0) -> Span:
    start = text.text.find(part, start)
    return text.at(start, start + len(part)) if part and start >= 0 else text.span
