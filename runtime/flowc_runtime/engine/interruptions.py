"""One flow interrupting another, and the way back."""

from flowc_runtime.engine import stack
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Frame
from flowc_runtime.spec import patterns
from flowc_runtime.spec.flow import Collect, Delegate
from flowc_runtime.spec.patterns import is_pattern

# They ask "what now?", which turning to a flow answers.
_WHAT_NOW = (
    patterns.CONTINUE_INTERRUPTED,
    patterns.CLARIFICATION,
    patterns.COMPLETED,
    patterns.CUSTOMER_SATISFACTION,
)


def stop_asking_what_now(ctx: TurnContext) -> None:
    if found := [frame for frame in ctx.state.stack if frame.flow in _WHAT_NOW]:
        stack.drop(ctx, found)


def follow_link(ctx: TurnContext, flow: str) -> None:
    """Start `flow`, or go back to it if it is in progress."""
    if not is_pattern(flow):
        stop_asking_what_now(ctx)
    roots = stack.started_flows(ctx.state.stack)
    if root := next((root for root in roots if root.flow == flow), None):
        go_back_to(ctx, root)
    else:
        stack.push(ctx, flow)


def interrupt(ctx: TurnContext, among: list[Frame] | None = None) -> None:
    """Pause the active flow, because another frame is about to start."""
    frames = among or ctx.state.stack
    if not (roots := stack.started_flows(frames)):
        return
    beneath = stack.segment(frames, roots[-1])
    beneath[-1].paused = True
    frame = [f for f in beneath if f.user][-1]
    if frame.interrupted:
        return
    frame.interrupted = True
    ctx.events.append(
        {"event": "flow_interrupted", "flow_id": frame.flow, "step_id": ctx.step_id(frame)}
    )
    if isinstance(wait := stack.waiting_for(ctx, frame), Delegate):
        set_agent_aside(ctx, roots[-1], wait.agent.name)


def interrupt_for_answer(ctx: TurnContext) -> None:
    """A pattern has answered a question. If that kept a flow waiting, offer to go back to it."""
    frames = ctx.state.stack
    if ctx.frame is None or ctx.frame.user or not (roots := stack.started_flows(frames)):
        return
    running = stack.running(ctx)
    others = [frame for frame in frames if frame not in running]
    beneath = stack.segment(others, roots[-1])
    # Not while another pattern has a question open, nor if the message also answered this one.
    asking = all(frame.user or frame.flow in stack.ASKING_PATTERNS for frame in beneath)
    wait = stack.waiting_for(ctx, next(frame for frame in reversed(beneath) if frame.user))
    answered = isinstance(wait, Collect) and ctx.slots[wait.slot] is not None
    if asking and wait is not None and not answered and beneath[-1] is others[-1]:
        interrupt(ctx, others)


def set_agent_aside(ctx: TurnContext, root: Frame, name: str) -> None:
    if (agent := root.agents.get(name)) and agent["status"] == "input_required":
        agent["status"] = "interrupted"
        ctx.events.append(
            {"event": "agent_interrupted", "agent_id": name, "flow_id": agent["flow"]}
        )


def resume(ctx: TurnContext, frame: Frame) -> None:
    frame.interrupted = False
    ctx.events.append(
        {"event": "flow_resumed", "flow_id": frame.flow, "step_id": ctx.step_id(frame)}
    )


def offer_to_continue(ctx: TurnContext, frame: Frame) -> None:
    frame.paused = False
    ids = [root.flow for root in stack.started_flows(ctx.state.stack)]
    if not ids:
        return
    names = [ctx.flow_name(flow) for flow in ids]
    stack.push(
        ctx,
        patterns.CONTINUE_INTERRUPTED,
        previous_flow_name=names[-1],
        interrupted_flow_names=names,
        interrupted_flow_ids=ids,
        interrupted_flow_options=alternatives(names),
        multiple_flows_interrupted=len(ids) > 1,
    )


def go_back_to(ctx: TurnContext, root: Frame) -> None:
    """Make `root` the active flow. The others stay paused."""
    frames = ctx.state.stack
    running = stack.running(ctx)
    for other in stack.started_flows(frames):
        top = [f for f in stack.segment(frames, other) if f not in running][-1:]
        for frame in top:
            frame.paused = other is not root
    stack.lift(frames, stack.segment(frames, root), ctx.frame)


def continue_chosen(ctx: TurnContext) -> None:
    frames = ctx.state.stack
    roots = stack.started_flows(frames)
    choice = ctx.slots["interrupted_flow_to_continue"]
    if len(roots) > 1 and choice is not None:
        wanted = _loosely(str(choice))
        roots = [r for r in roots if wanted in map(_loosely, (r.flow, ctx.flow_name(r.flow)))]
        if not roots and len(frames) > 1:
            frames[-2].paused = True  # no such flow, so ask again
    if roots:
        # "Yes, but first ..."
        above = frames[frames.index(stack.started_flows(frames)[-1]) :]
        first = [frame for frame in above if frame.user and frame.phase == "queued"]
        go_back_to(ctx, roots[-1])
        stack.lift(frames, first, ctx.frame)


def cancel_all(ctx: TurnContext) -> None:
    frames = ctx.state.stack
    stack.cancel(ctx, [f for r in stack.started_flows(frames) for f in stack.segment(frames, r)])


def alternatives(names: list[str]) -> str:
    return " or ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _loosely(name: str) -> str:
    return name.replace("_", " ").strip().casefold()
