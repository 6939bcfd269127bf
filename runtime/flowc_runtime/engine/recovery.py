"""Picking a conversation up after a redeploy, or after a crash in the middle of a turn."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from flowc_runtime.engine import (
    collecting,
    confirmations,
    corrections,
    ownership,
    quotes,
    relocation,
    stack,
    trail,
)
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Aside, Frame, Passed, Question, chain
from flowc_runtime.engine.way_back import TOO_LATE, earliest, way_back
from flowc_runtime.errors import CallError
from flowc_runtime.spec import patterns
from flowc_runtime.spec.flow import Collect, Path
from flowc_runtime.spec.program import Program
from flowc_runtime.spec.values import Misfit, coerce

log = logging.getLogger("flowc")


def adopt(ctx: TurnContext, explain: Callable[[Frame, str], None] | None = None) -> bool:
    """Fit a conversation that another build may have saved. True if that changed its place."""
    frames, program = ctx.state.stack, ctx.program
    ctx.state.checked_by = program
    explain = explain or partial(_explain, ctx)
    relocation.relocate(program, ctx.state)
    lost: list[Frame] = []
    for frame in frames:
        if frame not in lost and not _fits(program, frame):
            root = chain(frames, frame)[0]
            beneath = stack.started_flows(frames[: frames.index(root)])
            if beneath and not root.user:  # the flow that a lost pattern served goes too
                root = beneath[-1]
            lost += [f for f in stack.segment(frames, root) if f not in lost]
            explain(frame, "its step is gone")
    for frame in frames:
        if frame.hazards is None and frame not in lost:
            _upgrade(ctx, frame)
    if frames and not lost:
        _adopt_open_question(ctx)
    moved = False
    for root in stack.started_flows(frames):
        if root in lost:
            continue
        if (hazards := _new_hazards(ctx, root)) and _adopt_answers(ctx, root):
            hazards = _new_hazards(ctx, root)
        if hazards:
            explain(root, "; ".join(hazards))
            lost += stack.segment(frames, root)
            continue
        trail.reorder(program, frames, root)
        if names := _misfits(ctx, root):
            moved = True
            if not _ask_again(ctx, root, names):
                explain(root, f"`{min(names)}` can no longer hold its answer")
                lost += stack.segment(frames, root)
    if lost:
        for root in stack.started_flows(frames):
            if root not in lost:  # or it would lose the slots that it shares with those
                ownership.keep_values(ctx, root)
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
        stack.discard(ctx, stack.segment(frames, chain(frames, frames[-1])[0]), "a crash")
    ctx.say(ctx.program.responses["utter_call_interrupted"])


def _explain(ctx: TurnContext, frame: Frame, why: str) -> None:
    log.warning(
        "the flow `%s` cannot go on at `%s` in this build: %s",
        frame.flow,
        frame.place.step if frame.place else "its start",
        why,
        extra={"conversation_id": ctx.turn.conversation_id},
    )


def _new_hazards(ctx: TurnContext, root: Frame) -> list[str]:
    known = root.hazards or ()
    return [it for it in trail.hazards(ctx.program, ctx.state.stack, root) if it not in known]


def _adopt_open_question(ctx: TurnContext) -> None:
    """The open question may have become a confirmation in this build."""
    step = stack.open_question(ctx)[1]
    if not ctx.program.is_confirmation(step) or ctx.state.unfinished is not None:
        return
    frame = stack.asker(ctx.state.stack)
    if frame.question is None and (step.ask is None or _was_asked_as_it_stands(ctx, step)):
        frame.question = _question_as_saved(ctx, step)


def _adopt_answers(ctx: TurnContext, root: Frame) -> bool:
    """Take the answer to a question that has become a confirmation. True if there was one."""
    entries, root.passed = root.passed, {}
    for path, passed in entries.items():
        root.passed[path] = passed
        is_known = passed.kind == "collect" and ctx.program.has(path[-1])
        wait = ctx.program.step(path[-1]).wait if is_known else None
        if ctx.program.is_confirmation(wait) and _was_asked_as_it_stands(ctx, wait):
            answer = Passed("confirmation", wait.slot, _shown_now(ctx, wait))
            root.passed[trail.within(path, answer)] = answer  # its own entry, if any, follows
    return len(root.passed) > len(entries)


def _was_asked_as_it_stands(ctx: TurnContext, step: Collect) -> bool:
    """Whether the question is in the history, last with the values that it would show now."""
    for message in reversed(ctx.state.history):
        if message["event"] == "bot" and step.ask and message["response"] == step.ask.name:
            shown = _shown_now(ctx, step)
            return quotes.quoted(message, shown) == list(shown)
    return False


def _question_as_saved(ctx: TurnContext, step: Collect) -> Question:
    is_unseen = ctx.state.outbox or ctx.overtook
    return Question(_shown_now(ctx, step), "unsent" if is_unseen else "saved", ctx.state.updated)


def _upgrade(ctx: TurnContext, frame: Frame) -> None:
    """From version 1, which kept no record of confirmations, own values or hazards."""
    frames, program = ctx.state.stack, ctx.program
    frame.hazards = ()
    if step := confirmations.awaited(ctx, frame):
        frame.question = _question_as_saved(ctx, step)
    if frame.called or not frame.user:
        return
    here = trail.locate(frames, trail.innermost(frames, frame))[1]
    entries, frame.passed = _with_actions(program, frame.passed, here), {}
    for path, passed in entries.items():
        trail.record(frame, path, passed)
        path = path[:-1] if trail.is_within(path) and passed.kind in trail.EFFECTS else path
        known = all(map(program.has, path))
        wait = program.step(path[-1]).wait if known else None
        if program.is_confirmation(wait):
            trail.record_within(
                frame, path, Passed("confirmation", wait.slot, _shown_now(ctx, wait))
            )
        elif passed.kind in trail.EFFECTS and known and program.outlines.leads_to(path, here):
            # The call still leads here. If it lies ahead too, that is a loop, and nothing new.
            yeses = [it.name for it in frame.passed.values() if it.kind == "confirmation"]
            frame.hazards = [*frame.hazards, *(trail.again(passed.name, y) for y in [None, *yeses])]
    if frame is not ownership.served(frames) and frame.phase != "queued":
        own = {it.name: it.value for it in entries.values() if it.kind == "collect"}
        if asked := ownership.asks_for(ctx, frame):
            own[asked] = None
        earlier = frame.aside or Aside({}, {}, False)
        frame.aside = Aside(earlier.own | own, earlier.lasting, False)


def _with_actions(program: Program, passed: dict[Path, Passed], here: Path) -> dict[Path, Passed]:
    """Version 1 kept no record of actions, so any that lies between two steps may have run."""
    found: dict[Path, Passed] = {}
    for (path, entry), following in zip(passed.items(), [*passed, here][1:], strict=True):
        found[path] = entry
        is_known = all(map(program.has, (*path, *following)))
        for step in program.outlines.between(path, following) if is_known else ():
            if (name := program.step(step[-1]).calls) and name in program.actions:
                action = trail.action(program, name)
                found[trail.within(step, action)] = action
    return found


def _shown_now(ctx: TurnContext, step: Collect) -> dict[str, Any]:
    names = step.ask.names if step.ask else ()
    return {name: ctx.slots[name] for name in names if name in ctx.slots and name != step.slot}


def _fits(program: Program, frame: Frame) -> bool:
    subject = frame.context.get(stack.ASKING_PATTERNS.get(frame.flow, ""))
    return (
        frame.flow in program.entries
        and (frame.place is None or program.has(frame.place))
        and (frame.link is None or frame.link in program.entries)
        and (subject is None or subject in program.slots)
    )


def _misfits(ctx: TurnContext, root: Frame) -> set[str]:
    return {it.name for it in root.passed.values() if not _still_fits(ctx, root, it)}


def _ask_again(ctx: TurnContext, root: Frame, names: set[str]) -> bool:
    """Rewind to answers that their slots can no longer hold. False if there is no way back."""
    way = earliest(way_back(ctx, root, name, None) for name in names)
    if way is TOO_LATE or (way and not all(map(ctx.program.has, way.path))):
        return False
    for name in names:
        ownership.replace(ctx, root, name, None)
    if way:
        stack.abandon_agents(ctx, root, "the flows changed")
        corrections.rewind(ctx, root, way.path, detour=way.detour)
    return True


def _still_fits(ctx: TurnContext, root: Frame, passed: Passed) -> bool:
    slot = ctx.program.slots.get(passed.name) if passed.kind == "collect" else None
    if slot is None:
        return True
    value = ownership.value_for(ctx, root, passed.name)
    # While the type is the same, a value that an action has put there since is not checked.
    if slot.type == passed.type and (
        slot.type not in collecting.STRICT_TYPES or value != passed.value
    ):
        return True
    try:
        fitted = coerce(slot, value)
    except Misfit:
        return False
    if fitted != value or slot.type != passed.type:
        ownership.replace(ctx, root, passed.name, fitted)
    return True
