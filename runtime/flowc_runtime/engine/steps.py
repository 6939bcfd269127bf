"""Running the top frame, step by step, until something waits for the user."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from flowc_runtime.engine import collecting, delegating, interruptions, stack
from flowc_runtime.engine.state import Frame
from flowc_runtime.errors import CallError, StoreError
from flowc_runtime.events import FlowEvent
from flowc_runtime.spec.flow import Call, Collect, Delegate, Exit, FlowStep
from flowc_runtime.spec.responses import Response

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn

MAX_STEPS = 1000  # in one turn
MAX_FAILURES = 3  # likewise; more means that the patterns which deal with them fail too

# Not the project's response of this name, which may be the very thing that fails.
_LAST_RESORT = Response("utter_internal_error_rasa", "Something went wrong on my side.")


async def run(turn: Turn[Any]) -> None:
    frames = turn.state.stack
    while frames and turn.state.status == "active":
        frame = turn.frame = frames[-1]
        if frame.phase in ("ended", "cancelled"):
            _leave(turn, frame)
        elif frame.paused:
            interruptions.offer_to_continue(turn, frame)
        else:
            try:
                if not await _advance(turn, frame):
                    break
            except Exception as error:
                fail(turn, error, frame)
    turn.frame = None


def fail(turn: Turn[Any], error: Exception, frame: Frame | None, doing: str = "") -> None:
    """Log `error`, cancel the flow that `frame` works for, and start the error pattern."""
    if isinstance(error, StoreError):  # with no store, the turn cannot go on at all
        raise error
    turn.report(error, doing)
    turn.failures += 1
    turn.steps = 0
    turn.frame = None
    frames = turn.state.stack
    if turn.failures >= MAX_FAILURES or (frame and frame.flow == "pattern_internal_error"):
        stack.discard(turn, frames[:], "error")
        turn.say(_LAST_RESORT)
        return
    if frame is not None and frame in frames:
        if frame.flow == "pattern_collect_information" and frame is not frames[0]:
            frame = frames[frames.index(frame) - 1]
        root = stack.chain(frames, frame)[0]
        stack.cancel(turn, stack.segment(frames, root))
    stack.push(turn, "pattern_internal_error", error_type="rasa_internal_error_default", info={})


async def _advance(turn: Turn[Any], frame: Frame) -> bool:
    """Take one step. False if the frame has to wait for the user."""
    turn.steps += 1
    if turn.steps > MAX_STEPS:
        raise CallError(f"more than {MAX_STEPS} steps ran in one turn; is a flow looping?")
    if frame.interrupted:
        interruptions.resume(turn, frame)
    step = _start(turn, frame) if frame.place is None else turn.program.step(frame.place)

    if (wait := step.wait) is not None:
        arriving, frame.phase = frame.phase == "arrived", "waiting"
        if isinstance(wait, Collect):
            ready = await collecting.collect(turn, frame, wait, arriving)
        elif isinstance(wait, Delegate):
            ready = await delegating.delegate(turn, frame, wait, arriving)
        else:
            ready = not arriving
            if arriving and isinstance(wait, Call):
                turn.state.stack.append(stack.new_frame(turn, wait.flow, {}, frame))
        if not ready:  # it waits for the user, or for what it has pushed
            return not turn.state.stack or turn.state.stack[-1] is not frame

    if (tracer := turn.services.tracer) is None:
        target = await step.body(turn)
    else:
        with tracer.span("step", f"{frame.flow}.{step.name}"):
            target = await step.body(turn)
    turn.events.append(
        {"event": "step", "flow_id": frame.flow, "step": step.name, "next": target.name}
    )
    if frame.phase == "cancelled":  # by its own step
        return True
    if isinstance(target, FlowStep):
        frame.place, frame.phase = target.place, "arrived"
    elif isinstance(target, Exit):
        frame.link, frame.phase = target.link, "ended"
    return True


def _start(turn: Turn[Any], frame: Frame) -> FlowStep:
    if frame.user and not frame.called and len(turn.state.stack) > 1:
        interruptions.interrupt(turn)
    elif frame.flow == collecting.VALIDATING and (flow := collecting.asked_ahead_of(turn)):
        _start(turn, flow)  # so that it is the one that the user may cancel or interrupt
    event: FlowEvent = {"event": "flow_started", "flow_id": frame.flow}
    if frame.context:
        event["context"] = frame.context
    turn.events.append(event)
    first = next(iter(turn.program.flow(frame.flow).steps.values()))
    frame.place, frame.phase = first.place, "arrived"
    return first


def _leave(turn: Turn[Any], frame: Frame) -> None:
    frames = turn.state.stack
    frames.pop()
    turn.events.append(
        {
            "event": "flow_completed" if frame.phase == "ended" else "flow_cancelled",
            "flow_id": frame.flow,
            "step_id": stack.step_id(turn, frame),
        }
    )
    if frame.called:
        if frame.link is not None:  # a link never returns, to a caller either
            frames[-1].link, frames[-1].phase = frame.link, "ended"
        return
    if frame.agents:
        stack.abandon_agents(turn, frame, "the flow is over")
    stack.reset_flow_slots(turn, frame)
    if frame.link is not None and frame.phase == "ended":
        interruptions.follow_link(turn, frame.link)
    elif frame.user and not frames and turn.program.entries[frame.flow].run_completed:
        stack.push(turn, "pattern_completed", previous_flow_name=stack.flow_name(turn, frame.flow))
