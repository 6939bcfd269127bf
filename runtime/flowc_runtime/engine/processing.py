"""Carrying out a message's commands on the stack. What is pushed last runs first."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

from flowc_runtime.engine import collecting, corrections, delegating, interruptions, stack
from flowc_runtime.engine.plan import Plan
from flowc_runtime.engine.state import Frame
from flowc_runtime.spec.commands import CancelFlow, Command, SetSlot
from flowc_runtime.spec.flow import Listen
from flowc_runtime.spec.patterns import is_pattern

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn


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
    elif (plan.obeyed and not unanswered) or quietly or _is_listening(turn):
        return
    elif plan.asked and not (vetted or turn.stale) and _takes_any_text(turn, plan.asked):
        obey(turn, [SetSlot(plan.asked, turn.text)], vetted=True)
    else:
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
    if len(frames) > 1 and (question := stack.find(frames, interruptions.PATTERN)):
        _go_on_unasked(turn, plan, question)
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
    for root, values in plan.corrected.items():
        _correct(turn, plan, root, values)
    if cancellation:
        frames.append(cancellation)


def _go_on_unasked(turn: Turn[Any], plan: Plan, question: Frame) -> None:
    """A message that is about a paused flow makes the question of going back needless."""
    if not plan.roots or question is plan.answers:
        return
    if plan.cancelling or plan.continuing or turn.restarting:
        stack.drop(turn, [question])
        return
    entries = turn.program.entries
    given = set(plan.filled).difference(*(entries[flow].collects for flow in plan.starting))
    for root in reversed(plan.roots):
        if root in plan.corrected or not given.isdisjoint(entries[root.flow].collects):
            stack.drop(turn, [question])
            interruptions.go_back_to(turn, root)
            return


def _cancellation(turn: Turn[Any], plan: Plan) -> Frame:
    frames, entries = turn.state.stack, turn.program.entries
    turn.spared = frozenset(
        name for flow in plan.starting for name in entries[flow].collects if name in plan.filled
    )
    root = plan.roots[-1] if plan.roots else stack.chain(frames, frames[-1])[0]
    doomed = frames
    if plan.roots:  # flows that are queued above it stay
        doomed = [f for f in frames[frames.index(root) :] if f.phase != "queued" or not f.user]
    context = {
        "canceled_name": stack.flow_name(turn, root.flow),
        "canceled_frames": [frame.id for frame in doomed],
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
    if (asking := plan.answers) and (
        asking.flow == corrections.PATTERN
        or (asking.flow == interruptions.PATTERN and not any(map(plan.in_progress, plan.starting)))
    ):
        held = frames[frames.index(asking) :]
        del frames[-len(held) :]
    elif frames and not all(map(is_pattern, plan.starting)):
        interruptions.stop_asking_what_now(turn)
    for flow in reversed(plan.starting):
        if (root := plan.in_progress(flow)) is None:
            stack.push(turn, flow)
        elif root.phase == "queued":
            stack.lift(frames, [root])
        else:
            corrections.rejoin(frames, root)
            if root is not plan.roots[-1] and not plan.cancelling:
                interruptions.interrupt(turn)
            interruptions.go_back_to(turn, root)
    frames += held


def _explain_stray_misfits(turn: Turn[Any], plan: Plan) -> None:
    """A refused value is explained when its slot is asked; these never will be."""
    entries, frames = turn.program.entries, turn.state.stack
    for name in plan.filled:
        asked_later = any(name in entries[frame.flow].collects for frame in frames)
        if name in turn.state.misfits and name != plan.asked and not asked_later:
            collecting.explain_misfit(turn, name)


def _correct(turn: Turn[Any], plan: Plan, root: Frame, values: dict[str, Any]) -> None:
    frames, agreed = turn.state.stack, {}
    if pending := corrections.pending(frames, root):
        held = pending.context.get("corrected_slots", {})
        if pending is plan.answers:
            agreed = held  # or declined: the pattern has its answer, and goes first
        else:
            values = {name: value for name, value in held.items() if name in turn.slots} | values
            stack.drop(turn, [pending])
            pending = None
    changes = {
        name: value
        for name, value in values.items()
        if value != turn.slots[name] and (name, value) not in agreed.items()
    }
    if changes and (frame := corrections.start(turn, root, changes)):
        stack.lift(frames, [frame], pending)


def _is_listening(turn: Turn[Any]) -> bool:
    listening = isinstance(stack.waiting_for(turn), Listen)
    return listening and turn.state.stack[-1].flow not in stack.ASKING_PATTERNS


def _takes_any_text(turn: Turn[Any], name: str) -> bool:
    """Whether a `from_text` mapping that names no intent makes the message the answer."""
    flows = {frame.flow for frame in turn.state.stack}
    return bool(turn.text.strip()) and any(
        m.type == "from_text" and not m.intents and (not m.flows or flows & {*m.flows})
        for m in turn.program.slots[name].mappings
    )
