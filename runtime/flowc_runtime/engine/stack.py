"""The dialogue stack: finding, pushing, moving and removing frames.

A *root* is a frame that no other called. A user's flow, the flows that it has called and
the patterns on top of those make a *segment*.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from flowc_runtime.engine.state import Frame, Passed, Path
from flowc_runtime.spec.flow import Collect, Wait
from flowc_runtime.spec.patterns import is_pattern

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn

# The patterns that ask for a slot on behalf of the frame beneath, and the field that names it.
ASKING_PATTERNS = {"pattern_collect_information": "collect", "pattern_validate_slot": "validate"}


def new_frame(
    turn: Turn[Any], flow: str, context: dict[str, Any], caller: Frame | None = None
) -> Frame:
    turn.state.frames += 1
    user = caller.user if caller else not is_pattern(flow)
    return Frame(turn.state.frames, flow, user, caller is not None, context)


def push(turn: Turn[Any], flow: str, **context: Any) -> None:
    turn.state.stack.append(new_frame(turn, flow, context))


def chain(stack: list[Frame], frame: Frame) -> list[Frame]:
    """From the root of `frame` up to `frame`."""
    if not frame.called:
        return [frame]
    end = start = stack.index(frame)
    while stack[start].called:
        start -= 1
    return stack[start : end + 1]


def started_flows(stack: list[Frame]) -> list[Frame]:
    """The roots of the user's flows in progress. The last is the active one."""
    return [f for f in stack if f.user and not f.called and f.phase not in ("queued", "cancelled")]


def segment(stack: list[Frame], root: Frame) -> list[Frame]:
    start = stack.index(root)
    end = start + 1
    while end < len(stack) and (stack[end].called or not stack[end].user):
        end += 1
    return stack[start:end]


def running(turn: Turn[Any]) -> list[Frame]:
    """The frame whose step is running, with its callers."""
    stack = turn.state.stack
    return chain(stack, turn.frame) if turn.frame and turn.frame in stack else []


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


def waiting_for(turn: Turn[Any], frame: Frame | None = None) -> Wait | None:
    """What `frame`, or else the top frame, is waiting for."""
    if frame is None and turn.state.stack:
        frame = turn.state.stack[-1]
    if frame is None or frame.phase != "waiting" or frame.place is None:
        return None
    return turn.program.step(frame.place).wait


def open_question(turn: Turn[Any]) -> tuple[str | None, Collect | None]:
    """The slot that the user has been asked for, and the collect step that asks."""
    for frame in reversed(turn.state.stack):
        if frame.flow == "pattern_validate_slot":
            return frame.context.get("validate"), None
        if frame.flow != "pattern_collect_information":
            if frame.phase == "waiting" and frame.place is not None:
                wait = turn.program.step(frame.place).wait
                if isinstance(wait, Collect):
                    return wait.slot, wait
            break
    return None, None


def asking(stack: list[Frame]) -> Frame:
    """The root on whose behalf the open question is asked."""
    frame = next((f for f in reversed(stack) if f.flow != "pattern_collect_information"), stack[0])
    return chain(stack, frame)[0]


def asked_slot(turn: Turn[Any]) -> str | None:
    return open_question(turn)[0]


def record(turn: Turn[Any], frame: Frame, passed: Passed) -> None:
    """Note that `frame` has passed its step. In a loop, only the latest pass counts."""
    root = frame
    path: Path = (frame.place,) if frame.place else ()
    if frame.called:
        root, *_ = frames = chain(turn.state.stack, frame)
        path = tuple(f.place for f in frames if f.place)
    root.passed.pop(path, None)
    root.passed[path] = passed


def step_id(turn: Turn[Any], frame: Frame) -> str | None:
    return turn.program.step(frame.place).id if frame.place else None


def flow_name(turn: Turn[Any], flow: str) -> str:
    """What to call a flow in front of the user."""
    entry = turn.program.entries[flow]
    return entry.translations.get(turn.slots["language"]) or entry.name or flow


def can_start(turn: Turn[Any], flow: str) -> bool:
    """Whether a message may start `flow`: it is a user's flow, and its guard holds."""
    entry = turn.program.entries.get(flow)
    if entry is None or is_pattern(flow):
        return False
    return entry.guard if isinstance(entry.guard, bool) else entry.guard(turn)


def reset_slot(turn: Turn[Any], name: str) -> None:
    turn.state.slots.pop(name, None)
    turn.state.misfits.pop(name, None)
    turn.events.append({"event": "slot", "name": name, "value": turn.program.slots[name].initial})


def reset_flow_slots(turn: Turn[Any], root: Frame) -> None:
    """Reset the slots of a flow that has left the stack.

    A flow that it interrupted gets back its own answers, which it will not ask for again.
    """
    if not (names := turn.program.entries[root.flow].resets):
        return
    answers: dict[str, Any] = {}
    for frame in turn.state.stack if root.user else ():
        if frame.phase != "cancelled":
            answers |= {p.name: p.value for p in frame.passed.values() if p.kind == "collect"}
    for name in names:
        if name in answers:
            turn.slots[name] = answers[name]
        elif root.phase != "cancelled" or name not in turn.spared:
            reset_slot(turn, name)


def abandon_agents(turn: Turn[Any], root: Frame, reason: str) -> None:
    for name, agent in root.agents.items():
        turn.abandoned.append((name, agent["memory"]))
        turn.events.append(
            {
                "event": "agent_cancelled",
                "agent_id": name,
                "flow_id": agent["flow"],
                "reason": reason,
            }
        )
    root.agents.clear()


def discard(turn: Turn[Any], frames: list[Frame], reason: str, *, reset: bool = True) -> None:
    """Take frames off the stack with no pattern to follow. They may be another build's."""
    turn.state.stack[:] = [f for f in turn.state.stack if f not in frames]
    for frame in reversed(frames):
        abandon_agents(turn, frame, reason)
        if frame.user and frame.phase != "queued":
            turn.events.append({"event": "flow_cancelled", "flow_id": frame.flow})
        if not reset or frame.called:
            continue
        if frame.flow in turn.program.entries:
            reset_flow_slots(turn, frame)
        else:
            for passed in frame.passed.values():
                if passed.kind == "collect" and passed.name in turn.slots:
                    reset_slot(turn, passed.name)


def drop(turn: Turn[Any], patterns: list[Frame]) -> None:
    """Remove patterns that the user has moved on from, with the frames that serve them."""
    frames, doomed, kept = turn.state.stack, list[Frame](), None
    for below, frame in zip([None, *frames], frames, strict=False):
        serves = frame.called or frame.flow == "pattern_collect_information"
        if frame not in patterns and not (serves and below in doomed):
            kept = frame
            continue
        doomed.append(frame)
        if frame.paused and kept:
            kept.paused = True
    discard(turn, doomed, "the user moved on")


def cancel(turn: Turn[Any], frames: list[Frame]) -> None:
    """Mark frames as cancelled. They leave as soon as the running pattern has had its say."""
    frames = [f for f in frames if f not in running(turn)]
    for frame in frames:
        frame.phase = "cancelled"
    lift(turn.state.stack, frames, turn.frame)
