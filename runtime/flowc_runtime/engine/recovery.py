"""Picking a conversation up after a redeploy, or after a crash in the middle of a turn."""

from flowc_runtime.engine import collecting, corrections, stack
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Frame, Passed
from flowc_runtime.errors import CallError
from flowc_runtime.spec import patterns
from flowc_runtime.spec.program import Program
from flowc_runtime.spec.values import Misfit, coerce


def adopt(ctx: TurnContext) -> bool:
    """Fit a conversation that another build may have saved. True if that changed its place."""
    frames, program = ctx.state.stack, ctx.program
    ctx.state.checked_by = program
    lost: list[Frame] = []
    for frame in frames:
        if frame not in lost and not _fits(program, frame):
            root = stack.chain(frames, frame)[0]
            beneath = stack.started_flows(frames[: frames.index(root)])
            if beneath and not root.user:  # it cannot go on without the pattern
                root = beneath[-1]
            lost += [f for f in stack.segment(frames, root) if f not in lost]
    moved = False
    for root in stack.started_flows(frames):
        if root not in lost and (names := _misfits(ctx, root)):
            moved = True
            if not _ask_again(ctx, root, names):
                lost += stack.segment(frames, root)
    if lost:
        stack.discard(ctx, lost, "the flows changed")
        stack.push(ctx, patterns.CODE_CHANGE)
    return moved or bool(lost)


def give_up_cut_off_call(ctx: TurnContext) -> None:
    """If a crash left a call that may or may not have happened, drop its flow and say so."""
    unfinished = ctx.state.unfinished
    if unfinished is None or (call := unfinished["call"]) is None:
        return
    unfinished["call"] = None
    ctx.report(CallError(f"a turn was cut off around the {call}, which will not be repeated"))
    frames = ctx.state.stack
    if frames:
        stack.discard(ctx, stack.segment(frames, stack.chain(frames, frames[-1])[0]), "a crash")
    ctx.say(ctx.program.responses["utter_call_interrupted"])


def _fits(program: Program, frame: Frame) -> bool:
    subject = frame.context.get(stack.ASKING_PATTERNS.get(frame.flow, ""))
    return (
        frame.flow in program.entries
        and (frame.place is None or program.has(frame.place))
        and (frame.link is None or frame.link in program.entries)
        and (subject is None or subject in program.slots)
    )


def _misfits(ctx: TurnContext, root: Frame) -> set[str]:
    return {it.name for it in root.passed.values() if not _still_fits(ctx, it)}


def _ask_again(ctx: TurnContext, root: Frame, names: set[str]) -> bool:
    """Rewind to answers that their slots can no longer hold. False if there is no way back."""
    path = corrections.way_back(root, "collect", names)
    if path is None or not all(map(ctx.program.has, path)):
        return False
    for name in names:
        ctx.slots[name] = None
    stack.abandon_agents(ctx, root, "the flows changed")
    corrections.rewind(ctx, root, path)
    return True


def _still_fits(ctx: TurnContext, passed: Passed) -> bool:
    slot = ctx.program.slots.get(passed.name) if passed.kind == "collect" else None
    if slot is None:
        return True
    value = ctx.slots[passed.name]
    # In an unchanged type, a value that an action has put there since is its own affair.
    if slot.type == passed.type and (
        slot.type not in collecting.STRICT_TYPES or value != passed.value
    ):
        return True
    try:
        fitted = coerce(slot, value)
    except Misfit:
        return False
    if fitted != value or slot.type != passed.type:
        ctx.slots[passed.name] = fitted
    return True
