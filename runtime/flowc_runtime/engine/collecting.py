"""Collecting a slot: taking a value in, checking it, and asking until one passes."""

from typing import Any

from flowc_runtime.engine import confirmations, stack, trail
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Frame, Passed
from flowc_runtime.spec import patterns
from flowc_runtime.spec.flow import Collect
from flowc_runtime.spec.responses import Response
from flowc_runtime.spec.schema import Schema, expected_of_slot
from flowc_runtime.spec.values import Misfit, coerce, plain

# The types that a collect insists on, whoever set the slot.
STRICT_TYPES = {
    "bool": "utter_boolean_slot_rejection",
    "categorical": "utter_categorical_slot_rejection",
    "float": "utter_float_slot_rejection",
}


async def collect(ctx: TurnContext, frame: Frame, step: Collect, arriving: bool) -> bool:
    """Whether the slot holds a valid value. If not, ask for one."""
    slots, name, program = ctx.slots, step.slot, ctx.program
    root, path = trail.locate(ctx.state.stack, frame)
    if arriving and step.ask_before_filling:
        ctx.state.misfits.pop(name, None)
        if slots[name] is not None:
            slots[name] = None
    elif not frame.user and confirmations.is_outdated(ctx, frame):
        slots[name] = None  # a pattern takes no corrections, so nothing else would ask again
    elif step.confirms and isinstance(text := slots[name], str):
        _take_as_boolean(ctx, name, text)
    if arriving and path in root.passed:
        trail.outdate(program, root, path)
    # Collecting needs no frame of its own, unless the project defines that pattern.
    if (
        patterns.COLLECT_INFORMATION in program.entries
        and frame.flow != patterns.COLLECT_INFORMATION
    ):
        if arriving or (value := slots[name]) is None:
            _push_collect_pattern(ctx, step)
            return False
    else:
        value = check(ctx, name, step)
        if step.validate is not None:
            await ctx.turn.run(step.validate, repeatable=True)
            if frame not in ctx.state.stack:  # it has restarted the conversation
                return False
            value = slots[name]
    if value is not None:
        trail.record(root, path, Passed("collect", name, value, program.slots[name].type))
        if step.ask_before_filling and program.is_confirmation(step):
            confirmations.note_answered(ctx, frame, name)
        return True
    if arriving or not ctx.repeated:
        if ctx.monitor and (step.ask or step.ask_action):
            ctx.monitor.asking(ctx, name)
        if step.ask is not None:
            ctx.say(step.ask)
        if step.ask_action is not None:
            await ctx.turn.run(step.ask_action, repeatable=True)
    return False


def _take_as_boolean(ctx: TurnContext, name: str, text: str) -> None:
    """A confirmation's "no" is text like any other, and so would count as true."""
    from flowc_runtime.spec.short_answers import is_no, is_yes

    if ctx.program.slots[name].boolean and (is_yes(text) or is_no(text)):
        ctx.slots[name] = is_yes(text)


def give(ctx: TurnContext, name: str, value: Any) -> None:
    """Set a slot to a user's value. One that does not fit is refused, and never stays."""
    try:
        ctx.slots[name] = coerce(ctx.program.slots[name], value)
        ctx.state.misfits.pop(name, None)
    except Misfit:
        ctx.slots[name] = ctx.state.misfits[name] = plain(value)
        ctx.slots[name] = None


def check(ctx: TurnContext, name: str, step: Collect | None = None) -> Any:
    """The slot's value. One of the wrong type, or against a rule, is cleared with a reason."""
    slot, value = ctx.program.slots[name], ctx.slots[name]
    if value is not None and slot.type in STRICT_TYPES:
        try:
            if (fitted := coerce(slot, value)) != value:
                value = ctx.slots[name] = fitted
        except Misfit:
            ctx.state.misfits[name] = value
            value = None
    if value is None:
        if name in ctx.state.misfits:
            explain_misfit(ctx, name)
        return None
    own_rule = ctx.program.validations[name].reject if slot.validated else None
    if response := (own_rule and own_rule(ctx.turn)) or (
        step and step.reject and step.reject(ctx.turn)
    ):
        ctx.say(response)
        ctx.slots[name] = None
    for schema, when in step.fits if step else ():
        if (wanted := unmet(ctx, name, schema)) and (when is None or when(ctx.turn)):
            refuse(ctx, name, wanted)
    return ctx.slots[name]


def unmet(ctx: TurnContext, name: str, schema: Schema) -> str | None:
    """What a tool's parameter would want instead of the slot's value, if it has one."""
    value = ctx.slots[name]
    return None if value is None else expected_of_slot(schema, ctx.program.slots[name], value)


def refuse(ctx: TurnContext, name: str, wanted: str) -> None:
    variables = {"value": ctx.slots[name], "expected": wanted}
    ctx.say(ctx.program.responses["utter_tool_input_rejection"], variables)
    ctx.slots[name] = None


def explain_misfit(ctx: TurnContext, name: str) -> None:
    value = ctx.state.misfits.pop(name)
    ctx.slots[name] = None
    response = STRICT_TYPES.get(ctx.program.slots[name].type, "utter_slot_rejection")
    ctx.say(ctx.program.responses[response], {"value": value})


def validate(ctx: TurnContext, names: list[str], *, beneath: Frame | None = None) -> None:
    """Start `pattern_validate_slot` for each of these slots that has rules of its own.

    The one given last is checked first.
    """
    frames = ctx.state.stack
    settled = {f.context.get("validate") for f in frames if f.flow == patterns.VALIDATE_SLOT}
    checks = []
    for name in names:
        rules = ctx.program.validations.get(name)
        if rules is None or name in settled or ctx.slots[name] is None:
            continue
        if not frames or (rules.ask is None and rules.ask_action is None):
            check(ctx, name)
            continue
        checks.append(refill(ctx, name, rules.ask, rules.ask_action))
    stack.lift(frames, checks, beneath)


def refill(ctx: TurnContext, name: str, ask: Response | None, action: str | None) -> Frame:
    """The pattern that checks a slot, and asks for it until it has a value."""
    context = {
        "validate": name,
        "refill_utter": ask.name if ask else f"utter_ask_{name}",
        "refill_action": action or f"action_ask_{name}",
        "rejections": [],
    }
    return stack.new_frame(ctx, patterns.VALIDATE_SLOT, context)


def asked_ahead_of(ctx: TurnContext) -> Frame | None:
    """The flow that has yet to start because a value given for it is being validated."""
    frames = ctx.state.stack
    flow = next((frame for frame in reversed(frames) if frame.flow != patterns.VALIDATE_SLOT), None)
    if flow is None or not flow.user or flow.phase != "queued":
        return None
    collects = ctx.program.entries[flow.flow].collects
    return flow if frames[-1].context.get("validate") in collects else None


def run_rejections(ctx: TurnContext) -> None:
    """`check`, for the slot that the running pattern is about."""
    frames, context = ctx.state.stack, ctx.fields
    if "validate" in context:
        check(ctx, context["validate"])
    elif "collect" in context and len(frames) > 1:
        step = stack.waiting_for(ctx, frames[-2])
        check(ctx, context["collect"], step if isinstance(step, Collect) else None)


def _push_collect_pattern(ctx: TurnContext, step: Collect) -> None:
    stack.push(
        ctx,
        patterns.COLLECT_INFORMATION,
        collect=step.slot,
        utter=step.ask.name if step.ask else f"utter_ask_{step.slot}",
        collect_action=step.ask_action or f"action_ask_{step.slot}",
        rejections=[],
    )
