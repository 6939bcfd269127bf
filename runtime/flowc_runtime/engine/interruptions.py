"""One flow interrupting another, and the way back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from flowc_runtime.engine import stack
from flowc_runtime.engine.state import Frame
from flowc_runtime.spec.flow import Delegate
from flowc_runtime.spec.patterns import is_pattern

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn

PATTERN = "pattern_continue_interrupted"
# They ask "what now?", which turning to a flow answers.
_WHAT_NOW = (PATTERN, "pattern_clarification", "pattern_completed", "pattern_customer_satisfaction")


def stop_asking_what_now(turn: Turn[Any]) -> None:
    if patterns := [frame for frame in turn.state.stack if frame.flow in _WHAT_NOW]:
        stack.drop(turn, patterns)


def follow_link(turn: Turn[Any], flow: str) -> None:
    """Start `flow`, or go back to it if it is in progress."""
    if not is_pattern(flow):
        stop_asking_what_now(turn)
    roots = stack.started_flows(turn.state.stack)
    if root := next((root for root in roots if root.flow == flow), None):
        go_back_to(turn, root)
    else:
        stack.push(turn, flow)


def interrupt(turn: Turn[Any]) -> None:
    """Pause the active flow, because the top frame is about to start."""
    frames = turn.state.stack
    if not (roots := stack.started_flows(frames)):
        return
    beneath = stack.segment(frames, roots[-1])
    beneath[-1].paused = True
    frame = [f for f in beneath if f.user][-1]
    if frame.interrupted:
        return
    frame.interrupted = True
    turn.events.append(
        {"event": "flow_interrupted", "flow_id": frame.flow, "step_id": stack.step_id(turn, frame)}
    )
    if isinstance(wait := stack.waiting_for(turn, frame), Delegate):
        set_agent_aside(turn, roots[-1], wait.agent.name)


def set_agent_aside(turn: Turn[Any], root: Frame, name: str) -> None:
    if (agent := root.agents.get(name)) and agent["status"] == "input_required":
        agent["status"] = "interrupted"
        turn.events.append(
            {"event": "agent_interrupted", "agent_id": name, "flow_id": agent["flow"]}
        )


def resume(turn: Turn[Any], frame: Frame) -> None:
    frame.interrupted = False
    turn.events.append(
        {"event": "flow_resumed", "flow_id": frame.flow, "step_id": stack.step_id(turn, frame)}
    )


def offer_to_continue(turn: Turn[Any], frame: Frame) -> None:
    frame.paused = False
    ids = [root.flow for root in stack.started_flows(turn.state.stack)]
    if not ids:
        return
    names = [stack.flow_name(turn, flow) for flow in ids]
    stack.push(
        turn,
        PATTERN,
        previous_flow_name=names[-1],
        interrupted_flow_names=names,
        interrupted_flow_ids=ids,
        interrupted_flow_options=alternatives(names),
        multiple_flows_interrupted=len(ids) > 1,
    )


def go_back_to(turn: Turn[Any], root: Frame) -> None:
    """Make `root` the active flow. The others stay paused."""
    frames = turn.state.stack
    running = stack.running(turn)
    for other in stack.started_flows(frames):
        top = [f for f in stack.segment(frames, other) if f not in running][-1:]
        for frame in top:
            frame.paused = other is not root
    stack.lift(frames, stack.segment(frames, root), turn.frame)


def continue_chosen(turn: Turn[Any]) -> None:
    frames = turn.state.stack
    roots = stack.started_flows(frames)
    choice = turn.slots["interrupted_flow_to_continue"]
    if len(roots) > 1 and choice is not None:
        wanted = _loosely(str(choice))
        roots = [
            r for r in roots if wanted in map(_loosely, (r.flow, stack.flow_name(turn, r.flow)))
        ]
        if not roots and len(frames) > 1:
            frames[-2].paused = True  # no such flow, so ask again
    if roots:
        # "Yes, but first ..."
        above = frames[frames.index(stack.started_flows(frames)[-1]) :]
        first = [frame for frame in above if frame.user and frame.phase == "queued"]
        go_back_to(turn, roots[-1])
        stack.lift(frames, first, turn.frame)


def cancel_all(turn: Turn[Any]) -> None:
    frames = turn.state.stack
    stack.cancel(turn, [f for r in stack.started_flows(frames) for f in stack.segment(frames, r)])


def alternatives(names: list[str]) -> str:
    return " or ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _loosely(name: str) -> str:
    return name.replace("_", " ").strip().casefold()
