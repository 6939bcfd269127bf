"""Running the top frame, step by step, until something waits for the user."""

from flowc_runtime.engine import (
    collecting,
    confirmations,
    corrections,
    delegating,
    interruptions,
    ownership,
    parameters,
    stack,
    trail,
)
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Frame, Passed, chain
from flowc_runtime.errors import CallError, StoreError
from flowc_runtime.events import FlowEvent, StepEvent
from flowc_runtime.spec import patterns
from flowc_runtime.spec.flow import Call, Collect, Delegate, FlowStep, Via
from flowc_runtime.spec.responses import Response

MAX_STEPS = 1000  # in one turn
MAX_FAILURES = 3  # in one turn; more means that the error patterns fail too

# Not the project's response of this name, which may be the very thing that fails.
_LAST_RESORT = Response("utter_internal_error_rasa", "Something went wrong on my side.")


async def run(ctx: TurnContext) -> None:
    if not (frames := ctx.state.stack):
        return
    top = frames[-1]
    owner = _hand_over(ctx, ownership.served(frames)) if len(frames) > 1 else top
    while frames and ctx.state.status == "active":
        frame = ctx.frame = frames[-1]
        if frame is not top:
            top, owner = frame, _hand_over(ctx, owner)
        if frame.phase in ("ended", "cancelled"):
            _leave(ctx, frame)
        elif frame.paused:
            interruptions.offer_to_continue(ctx, frame)
        else:
            try:
                if owner.aside and not _is_validating(frames, owner):
                    if not parameters.ask_for_cleared(ctx, owner):
                        corrections.come_back(ctx, owner)
                elif not await _advance(ctx, frame):
                    break
            except Exception as error:
                fail(ctx, error, frame)
    ctx.frame = None
    if frames:
        ownership.credit(ctx, owner)
        if ctx.program.is_confirmation(step := stack.open_question(ctx)[1]):
            confirmations.note_asked(ctx, step)


def _hand_over(ctx: TurnContext, writer: Frame) -> Frame:
    """The top frame is another. Returns the root whose slots are in use from now on."""
    ownership.credit(ctx, writer)
    owner = ownership.served(ctx.state.stack)
    ownership.set_aside(ctx, but=owner)
    return owner


def _is_validating(frames: list[Frame], root: Frame) -> bool:
    """A corrected value is checked by its slot's own rules before its flow goes back."""
    return any(frame.flow == patterns.VALIDATE_SLOT for frame in frames[frames.index(root) :])


def fail(ctx: TurnContext, error: Exception, frame: Frame | None, doing: str = "") -> None:
    """Log `error`, cancel the flow that `frame` works for, and start the error pattern."""
    if isinstance(error, StoreError):  # with no store, the turn cannot go on at all
        raise error
    if ctx.monitor:
        ctx.monitor.failing(ctx)
    ctx.report(error, doing)
    ctx.failures += 1
    ctx.steps = 0
    ctx.frame = None
    frames = ctx.state.stack
    if ctx.failures >= MAX_FAILURES or (frame and frame.flow == patterns.INTERNAL_ERROR):
        stack.discard(ctx, frames[:], "error")
        ctx.say(_LAST_RESORT)
        return
    if frame is not None and frame in frames:
        if frame.flow == patterns.COLLECT_INFORMATION and frame is not frames[0]:
            frame = frames[frames.index(frame) - 1]
        root = chain(frames, frame)[0]
        stack.cancel(ctx, stack.segment(frames, root))
    stack.push(ctx, patterns.INTERNAL_ERROR, error_type="rasa_internal_error_default", info={})


async def _advance(ctx: TurnContext, frame: Frame) -> bool:
    """Take one step. False if the frame has to wait for the user."""
    ctx.steps += 1
    if ctx.steps > MAX_STEPS:
        raise CallError(f"more than {MAX_STEPS} steps ran in one turn; is a flow looping?")
    if frame.interrupted:
        interruptions.resume(ctx, frame)
    step = _start(ctx, frame) if frame.place is None else ctx.program.step(frame.place)

    if step.parameters and parameters.ask_for_refused(ctx, frame, step):
        return True

    start = len(ctx.events)
    if (wait := step.wait) is not None:
        arriving, frame.phase = frame.phase == "arrived", "waiting"
        if isinstance(wait, Collect):
            ready = await collecting.collect(ctx, frame, wait, arriving)
        elif isinstance(wait, Delegate):
            ready = await delegating.delegate(ctx, frame, wait, arriving)
        else:
            ready = not arriving
            if arriving and isinstance(wait, Call):
                ctx.state.stack.append(stack.new_frame(ctx, wait.flow, {}, frame))
        if not ready:  # it waits for the user, or for what it has pushed
            return not ctx.state.stack or ctx.state.stack[-1] is not frame

    if (tracer := ctx.adapters.tracer) is None:
        target = await step.body(ctx.turn)
    else:
        with tracer.span("step", f"{frame.flow}.{step.name}"):
            target = await step.body(ctx.turn)
    event: StepEvent = {
        "event": "step",
        "flow_id": frame.flow,
        "step": step.name,
        "next": target.name,
    }
    if isinstance(target, Via):
        event["edge"] = target.edge
    if frame.user and not isinstance(wait, Collect):
        _record(ctx, frame, step, start)
    ctx.events.append(event)
    if frame.phase != "cancelled":  # by its own step
        frame.go_to(target)
    return True


def _record(ctx: TurnContext, frame: Frame, step: FlowStep, start: int) -> None:
    """Put a step on the trail, if a correction may have to know of it."""
    events = ctx.events[start:]
    written = [event["name"] for event in events if event["event"] == "slot"]
    if isinstance(step.wait, Delegate):
        passed = Passed("agent", step.wait.agent.name, [*written, *step.wait.exit_slots])
    elif written or step.tests or step.sends or step.calls:
        passed = Passed("set" if written and len(written) == len(events) else "step", "", written)
    else:
        return
    if frame in ctx.state.stack:  # or else it has restarted the conversation
        root, path = trail.locate(ctx.state.stack, frame)
        if path in root.passed:
            trail.outdate(ctx.program, root, path)
        trail.record(root, path, passed)


def _start(ctx: TurnContext, frame: Frame) -> FlowStep:
    if frame.user and not frame.called and len(ctx.state.stack) > 1:
        interruptions.interrupt(ctx)
        ownership.hide_answers(ctx, frame)
    elif frame.flow == patterns.VALIDATE_SLOT and (flow := collecting.asked_ahead_of(ctx)):
        _start(ctx, flow)  # so that it is the one that the user may cancel or interrupt
    event: FlowEvent = {"event": "flow_started", "flow_id": frame.flow}
    if frame.context:
        event["context"] = frame.context
    ctx.events.append(event)
    first = next(iter(ctx.program.flow(frame.flow).steps.values()))
    frame.place, frame.phase = first.place, "arrived"
    return first


def _leave(ctx: TurnContext, frame: Frame) -> None:
    frames = ctx.state.stack
    frames.pop()
    ctx.events.append(
        {
            "event": "flow_completed" if frame.phase == "ended" else "flow_cancelled",
            "flow_id": frame.flow,
            "step_id": ctx.step_id(frame),
        }
    )
    if frame.called:
        if frame.link is not None:  # a link never returns, to a caller either
            frames[-1].link, frames[-1].phase = frame.link, "ended"
        return
    if frame.agents:
        stack.abandon_agents(ctx, frame, "the flow is over")
    before = {n: ctx.slots[n] for n in frame.overdue if n in ctx.slots} if frame.overdue else {}
    stack.reset_flow_slots(ctx, frame)
    if frame.user and frames and not any(f.user for f in frames):
        # No flow is left to use the value.
        stack.drop(ctx, [f for f in frames if f.flow == patterns.VALIDATE_SLOT])
    if frame.link is not None and frame.phase == "ended":
        interruptions.follow_link(ctx, frame.link)
        if frames[-1].phase == "queued" and frames[-1].user:
            frames[-1].linked = trail.linked_from(frame)
            confirmations.hand_on(ctx, frame, frames[-1], before)
        if frame.consents and frames[-1].phase == "queued":
            frames[-1].consents = frame.consents
    elif frame.user and not frames and ctx.program.entries[frame.flow].run_completed:
        stack.push(ctx, patterns.COMPLETED, previous_flow_name=ctx.flow_name(frame.flow))
