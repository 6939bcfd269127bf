"""Collecting a slot: taking a value in, checking it, and asking until one passes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from flowc_runtime.engine import stack
from flowc_runtime.engine.state import Frame, Passed
from flowc_runtime.spec.flow import Collect
from flowc_runtime.spec.values import Misfit, coerce, plain

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn
    from flowc_runtime.spec.flow import Rejector

_PATTERN = "pattern_collect_information"  # only there if the project defines it
VALIDATING = "pattern_validate_slot"

# The types that a collect insists on, whoever set the slot.
STRICT_TYPES = {
    "bool": "utter_boolean_slot_rejection",
    "categorical": "utter_categorical_slot_rejection",
    "float": "utter_float_slot_rejection",
}


async def collect(turn: Turn[Any], frame: Frame, step: Collect, arriving: bool) -> bool:
    """Whether the slot holds a valid value. If not, ask for one."""
    slots, name, program = turn.slots, step.slot, turn.program
    if arriving and step.ask_before_filling:
        turn.state.misfits.pop(name, None)
        if slots[name] is not None:
            slots[name] = None
    if _PATTERN in program.entries and frame.flow != _PATTERN:
        if arriving or (value := slots[name]) is None:
            _push_collect_pattern(turn, step)
            return False
    else:
        value = check(turn, name, step.reject)
        if step.validate is not None:
            await turn.run(step.validate, repeatable=True)
            if frame not in turn.state.stack:  # it has restarted the conversation
                return False
            value = slots[name]
    if value is not None:
        stack.record(turn, frame, Passed("collect", name, value, program.slots[name].type))
        return True
    if arriving or not turn.repeated:
        if step.ask is not None:
            turn.say(step.ask)
        if step.ask_action is not None:
            await turn.run(step.ask_action, repeatable=True)
    return False


def give(turn: Turn[Any], name: str, value: Any) -> None:
    """Set a slot to a user's value. One that does not fit is refused, and never stays."""
    try:
        turn.slots[name] = coerce(turn.program.slots[name], value)
        turn.state.misfits.pop(name, None)
    except Misfit:
        turn.slots[name] = turn.state.misfits[name] = plain(value)
        turn.slots[name] = None


def check(turn: Turn[Any], name: str, reject: Rejector[Any] | None = None) -> Any:
    """The slot's value. One of the wrong type, or against a rule, is cleared with a reason."""
    slot, value = turn.program.slots[name], turn.slots[name]
    if value is not None and slot.type in STRICT_TYPES:
        try:
            if (fitted := coerce(slot, value)) != value:
                value = turn.slots[name] = fitted
        except Misfit:
            turn.state.misfits[name] = value
            value = None
    if value is None:
        if name in turn.state.misfits:
            explain_misfit(turn, name)
        return None
    own_rule = turn.program.validations[name].reject if slot.validated else None
    if response := (own_rule and own_rule(turn)) or (reject and reject(turn)):
        turn.say(response)
        value = turn.slots[name] = None
    return value


def explain_misfit(turn: Turn[Any], name: str) -> None:
    value = turn.state.misfits.pop(name)
    turn.slots[name] = None
    response = STRICT_TYPES.get(turn.program.slots[name].type, "utter_slot_rejection")
    turn.say(turn.program.responses[response], {"value": value})


def validate(turn: Turn[Any], names: list[str], *, beneath: Frame | None = None) -> None:
    """Start `pattern_validate_slot` for each of these slots that has rules of its own.

    The one given last is checked first.
    """
    frames = turn.state.stack
    settled = {f.context.get("validate") for f in frames if f.flow == VALIDATING}
    patterns = []
    for name in names:
        rules = turn.program.validations.get(name)
        if rules is None or name in settled or turn.slots[name] is None:
            continue
        if not frames or (rules.ask is None and rules.ask_action is None):
            check(turn, name)
            continue
        context = {
            "validate": name,
            "refill_utter": rules.ask.name if rules.ask else f"utter_ask_{name}",
            "refill_action": rules.ask_action or f"action_ask_{name}",
            "rejections": [],
        }
        patterns.append(stack.new_frame(turn, VALIDATING, context))
    stack.lift(frames, patterns, beneath)


def asked_ahead_of(turn: Turn[Any]) -> Frame | None:
    """The flow that has yet to start because a value given for it is being validated."""
    frames = turn.state.stack
    flow = next((frame for frame in reversed(frames) if frame.flow != VALIDATING), None)
    if flow is None or not flow.user or flow.phase != "queued":
        return None
    collects = turn.program.entries[flow.flow].collects
    return flow if frames[-1].context.get("validate") in collects else None


def run_rejections(turn: Turn[Any]) -> None:
    """`check`, for the slot that the running pattern is about."""
    frames, context = turn.state.stack, turn.context
    if "validate" in context:
        check(turn, context["validate"])
    elif "collect" in context and len(frames) > 1:
        step = stack.waiting_for(turn, frames[-2])
        check(turn, context["collect"], step.reject if isinstance(step, Collect) else None)


def _push_collect_pattern(turn: Turn[Any], step: Collect) -> None:
    stack.push(
        turn,
        _PATTERN,
        collect=step.slot,
        utter=step.ask.name if step.ask else f"utter_ask_{step.slot}",
        collect_action=step.ask_action or f"action_ask_{step.slot}",
        rejections=[],
    )
