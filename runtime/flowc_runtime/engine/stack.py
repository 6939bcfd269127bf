"""The dialogue stack: finding, pushing, moving and removing frames.

A *root* is a frame that no other called. A user's flow, the flows that it has called and
the patterns on top of those make a *segment*. A frame *serves* the one beneath it if that called
it, or if it is the pattern that collects a slot for that one.
"""

from typing import Any

from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Frame, chain
from flowc_runtime.spec import patterns
from flowc_runtime.spec.flow import Collect, Wait
from flowc_runtime.spec.patterns import is_pattern

# The patterns that ask for a slot on behalf of the frame beneath, and the field that names it.
ASKING_PATTERNS = {patterns.COLLECT_INFORMATION: "collect", patterns.VALIDATE_SLOT: "validate"}


def new_frame(
    ctx: TurnContext, flow: str, context: dict[str, Any], caller: Frame | None = None
) -> Frame:
    ctx.state.frames += 1
    user = caller.user if caller else not is_pattern(flow)
    return Frame(ctx.state.frames, flow, user, caller is not None, context)


def push(ctx: TurnContext, flow: str, **context: Any) -> None:
    ctx.state.stack.append(new_frame(ctx, flow, context))


def started_flows(stack: list[Frame]) -> list[Frame]:
    """The roots of the user's flows in progress. The last is the active one."""
    return [f for f in stack if f.user and not f.called and f.phase not in ("queued", "cancelled")]


def segment(stack: list[Frame], root: Frame) -> list[Frame]:
    start = stack.index(root)
    end = start + 1
    while end < len(stack) and (stack[end].called or not stack[end].user):
        end += 1
    return stack[start:end]


def running(ctx: TurnContext) -> list[Frame]:
    """The frame whose step is running, with its callers."""
    stack = ctx.state.stack
    return chain(stack, ctx.frame) if ctx.frame and ctx.frame in stack else []


def lift(stack: list[Frame], frames: list[Frame], beneath: Frame | None = None) -> None:
    """Move `frames` to the top, or to just under the flow that `beneath` is part of."""
    above = chain(stack, beneath) if beneath and beneath in stack else []
    frames = [f for f in frames if f not in above]
    stack[:] = [f for f in stack if f not in frames]
    at = stack.index(above[0]) if above else len(stack)
    stack[at:at] = frames


def find(stack: list[Frame], flow: str) -> Frame | None:
    for frame in reversed(stack):
        if frame.flow == flow and frame.phase != "cancelled":
            return frame
    return None


def waiting_for(ctx: TurnContext, frame: Frame | None = None) -> Wait | None:
    """What `frame`, or else the top frame, is waiting for."""
    if frame is None and ctx.state.stack:
        frame = ctx.state.stack[-1]
    if frame is None or frame.phase != "waiting" or frame.place is None:
        return None
    return ctx.program.step(frame.place).wait


def open_question(ctx: TurnContext) -> tuple[str | None, Collect | None]:
    """The slot that the user has been asked for, and the collect step that asks."""
    if not (frames := ctx.state.stack):
        return None, None
    frame = frames[-1]
    if frame.flow in ASKING_PATTERNS and (frame := asker(frames)).flow in ASKING_PATTERNS:
        return frame.context.get("validate"), None
    if frame.phase == "waiting" and frame.place is not None:
        wait = ctx.program.step(frame.place).wait
        if isinstance(wait, Collect):
            return wait.slot, wait
    return None, None


def asker(stack: list[Frame]) -> Frame:
    """The top frame, or the one for which `pattern_collect_information` asks."""
    return next((f for f in reversed(stack) if f.flow != patterns.COLLECT_INFORMATION), stack[0])


def asking(stack: list[Frame]) -> Frame:
    """The root on whose behalf the open question is asked."""
    return chain(stack, asker(stack))[0]


def asked_slot(ctx: TurnContext) -> str | None:
    return open_question(ctx)[0]


def reset_slot(ctx: TurnContext, name: str) -> None:
    ctx.state.slots.pop(name, None)
    ctx.state.misfits.pop(name, None)
    ctx.events.append({"event": "slot", "name": name, "value": ctx.program.slots[name].initial})


def reset_flow_slots(ctx: TurnContext, root: Frame) -> None:
    """Reset the slots of a flow that has left the stack. Other flows get their own back."""
    names, start = ctx.program.entries[root.flow].resets, len(ctx.events)
    if not (names or root.overdue):
        return
    for name, value in root.overdue.items():
        if name in ctx.slots and name not in names:
            ctx.slots[name] = value
    values: dict[str, Any] = {}
    for frame in ctx.state.stack:
        if frame.aside and frame.phase != "cancelled":
            values |= frame.aside.own | frame.aside.lasting
    for name in names:
        if root.phase == "cancelled" and name in ctx.spared:
            continue
        if values.get(name) is not None:
            ctx.slots[name] = values[name]
        else:
            reset_slot(ctx, name)
    if ctx.state.stack:
        ctx.restored |= set(map(id, ctx.events[start:]))


def abandon_agents(ctx: TurnContext, root: Frame, reason: str) -> None:
    for name, agent in root.agents.items():
        ctx.abandoned.append((name, agent["memory"]))
        ctx.events.append(
            {
                "event": "agent_cancelled",
                "agent_id": name,
                "flow_id": agent["flow"],
                "reason": reason,
            }
        )
    root.agents.clear()


def discard(ctx: TurnContext, frames: list[Frame], reason: str, *, reset: bool = True) -> None:
    """Take frames off the stack with no pattern to follow. They may be another build's."""
    ctx.state.stack[:] = [f for f in ctx.state.stack if f not in frames]
    for frame in reversed(frames):
        abandon_agents(ctx, frame, reason)
        if frame.user and frame.phase != "queued":
            ctx.events.append({"event": "flow_cancelled", "flow_id": frame.flow})
        if not reset or frame.called:
            continue
        if frame.flow in ctx.program.entries:
            reset_flow_slots(ctx, frame)
        else:
            for passed in frame.passed.values():
                if passed.kind == "collect" and passed.name in ctx.slots:
                    reset_slot(ctx, passed.name)


def with_servants(stack: list[Frame], frames: list[Frame]) -> list[Frame]:
    """`frames`, the flows that they have called, and the patterns that collect for those."""
    found: list[Frame] = []
    for below, frame in zip([None, *stack], stack, strict=False):
        serves = frame.called or frame.flow == patterns.COLLECT_INFORMATION
        if frame in frames or (serves and below in found):
            found.append(frame)
    return found


def drop(ctx: TurnContext, unwanted: list[Frame]) -> None:
    """Remove patterns that the user has moved on from, with the frames that serve them."""
    doomed, kept = with_servants(ctx.state.stack, unwanted), None
    for frame in ctx.state.stack:
        if frame not in doomed:
            kept = frame
        elif frame.paused and kept:
            kept.paused = True
    discard(ctx, doomed, "the user moved on")


def cancel(ctx: TurnContext, frames: list[Frame]) -> None:
    """Mark frames as cancelled. They leave as soon as the running pattern has had its say."""
    frames = [f for f in frames if f not in running(ctx)]
    for frame in frames:
        frame.phase = "cancelled"
    lift(ctx.state.stack, frames, ctx.frame)
