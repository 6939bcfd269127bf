"""Carrying out a message's commands on the stack. What is pushed last runs first."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

from flowc_runtime.commands import CancelFlow, Command, SetSlot
from flowc_runtime.engine import collecting, corrections, delegating, interruptions, stack
from flowc_runtime.engine.plan import Plan
from flowc_runtime.flow import Listen
from flowc_runtime.program import is_pattern
from flowc_runtime.state import Frame

if TYPE_CHECKING:
    from flowc_runtime.turn import Turn

# They ask "what now?", which starting a flow answers.
_SUPERSEDED = (
    "pattern_clarification",
    "pattern_completed",
    "pattern_continue_interrupted",
    "pattern_customer_satisfaction",
)


def obey(
    turn: Turn[Any], commands: Sequence[Command], *, vetted: bool = False, quietly: bool = False
) -> None:
    """Apply `commands`. Unless they are `vetted`, guards and slot mappings decide.

    `quietly` is for a message that has had its answer, if it asks for nothing new.
    """
    if len(commands) == 1 and _is_plain_answer(answer := commands[0], turn):
        turn.events.append({"event": "command", "command": repr(answer), "dropped": None})
        collecting.give(turn, answer.name, answer.value)
        return
    agent = delegating.current(turn)
    if agent and agent["status"] == "working" and CancelFlow() not in commands:
        stack.push(turn, "pattern_external_agent_processing")
        turn.for_agent = True  # so that a lost update is made up for
        return
    plan = Plan(turn, commands, vetted)
    _carry_out(turn, plan)
    # With no flow to use it, a slot that a model has set would leave the user in silence.
    unanswered = not (vetted or turn.state.stack or turn.state.outbox)
    if agent and not plan.redirects:
        turn.for_agent = True
    elif (unanswered or not plan.obeyed) and not quietly and not _takes_any_text(turn):
        stack.push(turn, "pattern_cannot_handle", reason="cannot_handle_default")


def _is_plain_answer(command: Command, turn: Turn[Any]) -> TypeGuard[SetSlot]:
    """Most messages only answer the open question, and need no plan."""
    if not isinstance(command, SetSlot) or turn.stale:
        return False
    if command.name != stack.open_question(turn)[0]:
        return False
    slot = turn.program.slots[command.name]
    return slot.model is True and not slot.validated


def _carry_out(turn: Turn[Any], plan: Plan) -> None:
    frames = turn.state.stack
    if len(frames) > 1 and _goes_on_with_paused_flow(turn, plan):
        _drop(turn, interruptions.PATTERN)
    cancellation = _cancellation(turn, plan) if plan.cancelling else None
    if turn.restarting and not plan.cancelling:
        _restart_agent(turn, plan, turn.restarting)
    if plan.starting:
        _start_flows(turn, plan)
    frames += plan.patterns[::-1]
    if plan.filled:
        collecting.validate(turn, plan.filled)
    if turn.state.misfits:
        _explain_stray_misfits(turn, plan)
    if plan.corrected:
        _correct(turn, plan)
    if cancellation:
        frames.append(cancellation)


def _goes_on_with_paused_flow(turn: Turn[Any], plan: Plan) -> bool:
    """Whether the message makes the question about going back needless."""
    if not plan.roots or plan.asked in plan.filled:
        return False
    if plan.corrected or plan.cancelling or plan.continuing or turn.restarting:
        return True
    entries = turn.program.entries
    collects = set(entries[plan.roots[-1].flow].collects)
    collects.difference_update(*(entries[flow].collects for flow in plan.starting))
    return not collects.isdisjoint(plan.filled)


def _cancellation(turn: Turn[Any], plan: Plan) -> Frame:
    frames, entries = turn.state.stack, turn.program.entries
    turn.spared = frozenset(
        name for flow in plan.starting for name in entries[flow].collects if name in plan.filled
    )
    root = plan.roots[-1] if plan.roots else stack.chain(frames, frames[-1])[0]
    context = {
        "canceled_name": stack.flow_name(turn, root.flow),
        "canceled_frames": [f.id for f in (stack.segment(frames, root) if plan.roots else frames)],
    }
    return stack.new_frame(turn, "pattern_cancel_flow", context)


def _restart_agent(turn: Turn[Any], plan: Plan, name: str) -> None:
    if (path := corrections.way_back(plan.roots[-1], "agent", [name])) is None:
        turn.say(turn.program.responses["utter_correction_too_late"])
    elif all(map(turn.program.has, path)):
        corrections.rewind(turn, plan.roots[-1], path)
    else:
        plan.add_pattern("pattern_code_change")


def _start_flows(turn: Turn[Any], plan: Plan) -> None:
    frames = turn.state.stack
    # "No, do this instead" answers a pattern's question too, and that pattern goes first.
    held: list[Frame] = []
    if plan.asked in plan.filled:
        asking = stack.find(frames, interruptions.PATTERN) or stack.find(
            frames, corrections.PATTERN
        )
        held = frames[frames.index(asking) :] if asking else []
    if frames and not held and not all(map(is_pattern, plan.starting)):
        _drop(turn, *_SUPERSEDED)
    for flow in reversed(plan.starting):
        if (root := plan.in_progress(flow)) is None:
            stack.push(turn, flow)
        elif root.phase == "queued":
            stack.lift(frames, [root])
        else:
            if root is not plan.roots[-1] and not plan.cancelling:
                interruptions.interrupt(turn)
            interruptions.go_back_to(turn, root)
    if held:
        stack.lift(frames, held)


def _explain_stray_misfits(turn: Turn[Any], plan: Plan) -> None:
    """A refused value is explained when its slot is asked; these never will be."""
    entries, frames = turn.program.entries, turn.state.stack
    for name in plan.filled:
        asked_later = any(name in entries[frame.flow].collects for frame in frames)
        if name in turn.state.misfits and name != plan.asked and not asked_later:
            collecting.explain_misfit(turn, name)


def _correct(turn: Turn[Any], plan: Plan) -> None:
    frames, values = turn.state.stack, plan.corrected
    pending = stack.find(frames, corrections.PATTERN)
    if pending and pending not in stack.segment(frames, plan.roots[-1]):
        pending = None  # it belongs to a paused flow
    if pending and plan.asked not in plan.filled:
        earlier = pending.context.get("corrected_slots", {})
        values = {name: value for name, value in earlier.items() if name in turn.slots} | values
        _drop(turn, corrections.PATTERN)
        pending = None
    if frame := corrections.start(turn, plan.roots[-1], values):
        stack.lift(frames, [frame], pending)


def _drop(turn: Turn[Any], *patterns: str) -> None:
    """Remove these patterns from the stack, with the frames that serve them."""
    frames, doomed = turn.state.stack, list[Frame]()
    for below, frame in zip([None, *frames], frames, strict=False):
        serves = frame.called or frame.flow == "pattern_collect_information"
        if frame.flow in patterns or (serves and below in doomed):
            doomed.append(frame)
    if doomed:
        stack.discard(turn, doomed, "the user moved on")


def _takes_any_text(turn: Turn[Any]) -> bool:
    listening = isinstance(stack.waiting_for(turn), Listen)
    return listening and turn.state.stack[-1].flow not in stack.ASKING_PATTERNS
