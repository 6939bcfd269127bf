"""The command processor: applies a message's commands to the stack.

What is pushed last runs first.
"""

from collections.abc import Sequence
from typing import Any, TypeGuard

from flowc_runtime.engine import (
    collecting,
    confirmations,
    corrections,
    delegating,
    interruptions,
    ownership,
    stack,
)
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.plan import Plan
from flowc_runtime.engine.state import Frame, chain
from flowc_runtime.engine.way_back import TOO_LATE, way_to_agent
from flowc_runtime.spec import patterns
from flowc_runtime.spec.commands import CancelFlow, Command, SetSlot
from flowc_runtime.spec.flow import Listen
from flowc_runtime.spec.patterns import is_pattern


def process(
    ctx: TurnContext, commands: Sequence[Command], *, vetted: bool = False, quietly: bool = False
) -> None:
    """Apply `commands`. Unless they are `vetted`, guards and slot mappings decide.

    `quietly` is for a message that has had its answer, if it asks for nothing new.
    """
    if len(commands) == 1 and _is_plain_answer(answer := commands[0], ctx):
        ctx.events.append({"event": "command", "command": repr(answer), "dropped": None})
        collecting.give(ctx, answer.name, answer.value)
        if ctx.monitor:
            ctx.monitor.answered(ctx, ownership.served(ctx.state.stack), answer.name)
        return
    agent = delegating.current(ctx)
    if agent and agent["status"] == "working" and CancelFlow() not in commands:
        stack.push(ctx, patterns.EXTERNAL_AGENT_PROCESSING)
        ctx.for_agent = True  # ask the agent for news too, in case an update was lost
        return
    plan = Plan(ctx, commands, vetted)
    _carry_out(ctx, plan)
    # With no flow to use it, a value would leave the user in silence.
    unprompted = vetted and ctx.program.settings.payload_slots.issuperset(plan.filled)
    unanswered = not (unprompted or ctx.state.stack or ctx.state.outbox)
    if agent and not plan.redirects:
        ctx.for_agent = True
    elif (plan.accepted and not unanswered) or quietly or plan.early or _is_listening(ctx):
        return
    elif plan.asked and not (vetted or ctx.stale) and _takes_any_text(ctx, plan.asked):
        process(ctx, [SetSlot(plan.asked, ctx.turn.text)], vetted=True)
    else:
        stack.push(ctx, patterns.CANNOT_HANDLE, reason="cannot_handle_default")


def _is_plain_answer(command: Command, ctx: TurnContext) -> TypeGuard[SetSlot]:
    """Most messages only answer the open question, and need no plan."""
    if not isinstance(command, SetSlot) or ctx.stale:
        return False
    frames, (asked, step) = ctx.state.stack, stack.open_question(ctx)
    if command.name != asked or step is None:
        return False
    if frames[-1].flow == patterns.COLLECT_INFORMATION or chain(frames, frames[-1])[0].aside:
        return False
    if ctx.program.is_confirmation(step) and not confirmations.is_answerable(ctx, frames[-1]):
        return False
    slot = ctx.program.slots[command.name]
    return slot.model is True and not slot.validated


def _carry_out(ctx: TurnContext, plan: Plan) -> None:
    frames = ctx.state.stack
    if len(frames) > 1 and (question := stack.find(frames, patterns.CONTINUE_INTERRUPTED)):
        _go_on_unasked(ctx, plan, question)
    cancellation = _cancellation(ctx, plan) if plan.cancelling else None
    if ctx.restarting and not plan.cancelling:
        _restart_agent(ctx, plan, ctx.restarting)
    if plan.starting:
        _start_flows(ctx, plan)
    frames += plan.patterns[::-1]
    if plan.filled:
        collecting.validate(ctx, _wanted_still(ctx, plan, cancellation))
        ownership.credit(ctx, ownership.served(frames) if frames else None)
    if ctx.state.misfits:
        _explain_stray_misfits(ctx, plan)
    for root, values in plan.corrected.items():
        _correct(ctx, plan, root, values)
    if cancellation:
        frames.append(cancellation)


def _wanted_still(ctx: TurnContext, plan: Plan, cancellation: Frame | None) -> list[str]:
    """The filled slots that are worth asking for again. The others are only checked."""
    if cancellation is None:
        return plan.filled
    staying = [f for f in ctx.state.stack if f.id not in cancellation.context["canceled_frames"]]
    wanted = {name for frame in staying for name in ctx.program.entries[frame.flow].collects}
    for name in plan.filled:
        if name not in wanted and name in ctx.program.validations:
            collecting.check(ctx, name)
    return [name for name in plan.filled if name in wanted]


def _go_on_unasked(ctx: TurnContext, plan: Plan, question: Frame) -> None:
    """A message that is about a paused flow makes the question of going back needless."""
    if not plan.roots or question is plan.answers:
        return
    if plan.cancelling or plan.continuing or ctx.restarting:
        stack.drop(ctx, [question])
        return
    entries = ctx.program.entries
    given = set(plan.filled).difference(*(entries[flow].collects for flow in plan.starting))
    for root in reversed(plan.roots):
        is_addressed = root in plan.corrected or root in plan.early
        if is_addressed or not given.isdisjoint(entries[root.flow].collects):
            stack.drop(ctx, [question])
            interruptions.go_back_to(ctx, root)
            return


def _cancellation(ctx: TurnContext, plan: Plan) -> Frame:
    frames, entries = ctx.state.stack, ctx.program.entries
    ctx.spared = frozenset(
        name for flow in plan.starting for name in entries[flow].collects if name in plan.filled
    )
    root = plan.roots[-1] if plan.roots else chain(frames, frames[-1])[0]
    doomed = frames
    if plan.roots:  # flows that are queued above it stay
        doomed = [f for f in frames[frames.index(root) :] if f.phase != "queued" or not f.user]
    context = {
        "canceled_name": ctx.flow_name(root.flow),
        "canceled_frames": [frame.id for frame in doomed],
    }
    return stack.new_frame(ctx, patterns.CANCEL_FLOW, context)


def _restart_agent(ctx: TurnContext, plan: Plan, name: str) -> None:
    if (way := way_to_agent(ctx, plan.roots[-1], name)) is TOO_LATE:
        corrections.say_too_late(ctx)
    elif all(map(ctx.program.has, way.path)):
        corrections.rewind(ctx, plan.roots[-1], way.path)
        ownership.credit(ctx, plan.roots[-1])
    else:
        plan.add_pattern(patterns.CODE_CHANGE)


def _start_flows(ctx: TurnContext, plan: Plan) -> None:
    frames = ctx.state.stack
    # "No, do this instead" answers a pattern's question too, and that pattern goes first.
    held: list[Frame] = []
    if (asking := plan.answers) and (
        asking.flow == patterns.CORRECTION
        or (
            asking.flow == patterns.CONTINUE_INTERRUPTED
            and not any(map(plan.in_progress, plan.starting))
        )
    ):
        held = frames[frames.index(asking) :]
        del frames[-len(held) :]
    elif frames and not all(map(is_pattern, plan.starting)):
        interruptions.stop_asking_what_now(ctx)
    for flow in reversed(plan.starting):
        if (root := plan.in_progress(flow)) is None:
            if flow not in plan.resuming or ctx.can_start(flow):  # a rewind may have left it
                stack.push(ctx, flow)
        elif root.phase == "queued":
            stack.lift(frames, [root])
        else:
            corrections.rejoin(frames, root)
            if root is not plan.roots[-1] and not plan.cancelling:
                interruptions.interrupt(ctx)
            interruptions.go_back_to(ctx, root)
    frames += held


def _explain_stray_misfits(ctx: TurnContext, plan: Plan) -> None:
    """A refused value is explained when its slot is asked; these never will be."""
    entries, frames = ctx.program.entries, ctx.state.stack
    for name in plan.filled:
        asked_later = any(name in entries[frame.flow].collects for frame in frames)
        if name in ctx.state.misfits and name != plan.asked and not asked_later:
            collecting.explain_misfit(ctx, name)


def _correct(ctx: TurnContext, plan: Plan, root: Frame, values: dict[str, Any]) -> None:
    frames, agreed = ctx.state.stack, {}
    if pending := corrections.pending(frames, root):
        held = pending.context.get("corrected_slots", {})
        if pending is plan.answers:
            agreed = held  # the message answers the pattern, which deals with these first
        else:
            values = {name: value for name, value in held.items() if name in ctx.slots} | values
            stack.drop(ctx, [pending])
            pending = None
    changes = {
        name: value
        for name, value in values.items()
        if value != ownership.value_for(ctx, root, name) and (name, value) not in agreed.items()
    }
    if changes and (frame := corrections.start(ctx, root, changes)):
        stack.lift(frames, [frame], pending)


def _is_listening(ctx: TurnContext) -> bool:
    listening = isinstance(stack.waiting_for(ctx), Listen)
    return listening and ctx.state.stack[-1].flow not in stack.ASKING_PATTERNS


def _takes_any_text(ctx: TurnContext, name: str) -> bool:
    """Whether a `from_text` mapping that names no intent makes the message the answer."""
    flows = {frame.flow for frame in ctx.state.stack}
    return bool(ctx.turn.text.strip()) and any(
        m.type == "from_text" and not m.intents and (not m.flows or flows & {*m.flows})
        for m in ctx.program.slots[name].mappings
    )
