"""A yes answers one question: the one that the user had been sent when they wrote it."""

import re
from typing import Any

from flowc_runtime.engine import stack, trail
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Frame, Passed, Question, State
from flowc_runtime.spec import patterns
from flowc_runtime.spec.flow import Collect, Place
from flowc_runtime.spec.program import Program
from flowc_runtime.spec.values import whole


def awaited(ctx: TurnContext, frame: Frame) -> Collect | None:
    """The confirmation at which `frame` waits, if it does."""
    wait = stack.waiting_for(ctx, frame)
    return wait if ctx.program.is_confirmation(wait) else None


def is_confirmed_slot(program: Program, name: str) -> bool:
    """Whether any flow's confirmation asks for this slot."""
    flows = (id for id, entry in program.entries.items() if name in entry.collects)
    waits = (step.wait for flow in flows for step in program.flow(flow).steps.values())
    return any(program.is_confirmation(wait) and wait.slot == name for wait in waits)


def is_answerable(ctx: TurnContext, frame: Frame) -> bool:
    """Whether the message was received after the question of `frame` was delivered."""
    question = frame.question
    return (
        question is not None
        and question.status in ("sent", "saved")
        and question.time <= ctx.turn.received
    )


def note_asked(ctx: TurnContext, step: Collect) -> None:
    """The turn stops at a confirmation. Asked again with the same values, it keeps its time."""
    frames = ctx.state.stack
    frame = next(f for f in reversed(frames) if f.flow != patterns.COLLECT_INFORMATION)
    if (shown := _shown(ctx, step)) is None:
        return
    earlier = frame.question
    if earlier is None or earlier.status == "void" or earlier.shown != shown:
        frame.question = Question(shown, "unsent")
        for other in frames if frame.user else ():
            if other is not frame and other.question:
                other.question = other.question._replace(status="void")


def _shown(ctx: TurnContext, step: Collect) -> dict[str, Any] | None:
    """The slots that the question has shown in this turn. None if it has not been asked."""
    asking = {step.ask and step.ask.name, step.ask_action} - {None}
    names: list[str] = []
    for event in reversed(ctx.events) if asking else ():
        if event["event"] == "action" and event["name"] in asking:
            asking.remove(event["name"])
            if not asking:
                break
        elif event["event"] != "bot":
            continue
        elif step.ask and event["response"] == step.ask.name:
            names += step.ask.names
        elif response := ctx.program.responses.get(event["response"] or ""):
            names += response.names
        else:  # an action's own words
            names += (
                name for name in ctx.state.slots if _quotes(event["text"], ctx.state.slots[name])
            )
    if asking:
        return None
    return {name: ctx.slots[name] for name in names if name != step.slot and name in ctx.slots}


def _quotes(text: str | None, value: Any) -> bool:
    if not text or type(value) not in (str, int, float) or value == "":
        return False
    return re.search(rf"(?<!\w){re.escape(str(whole(value)))}(?!\w)", text) is not None


def note_answered(ctx: TurnContext, frame: Frame, name: str) -> None:
    shown = frame.question.shown if frame.question else {}
    frame.question = None
    trail.record_within(*trail.locate(ctx.state.stack, frame), Passed("confirmation", name, shown))


def hand_on(ctx: TurnContext, source: Frame, target: Frame, own: dict[str, Any]) -> None:
    """Across a link, a yes still stands for the values that it was given for, and are kept.

    The flow that follows cannot go back to the question, so a change to one comes too late.
    `own` has the values that `source` went on with, where a change had come too late already.
    """
    resets = ctx.program.entries[source.flow].resets
    for path, passed in source.passed.items():
        if passed.kind == "confirmation" and path not in source.outdated:
            kept = {name: value for name, value in passed.value.items() if name not in resets}
            if kept:
                trail.record_within(target, (), passed._replace(value=kept))
            for name in sorted(kept.keys() & own.keys()):
                target.overdue = {**target.overdue, name: source.overdue[name]}
                ctx.slots[name] = own[name]
                ctx.restored |= {id(ctx.events[-1])}
    if target.passed:
        trail.record(target, (Place("", "link", ""),), Passed("tool"))


def note_wait(state: State, now: float) -> None:
    """This turn had to wait, perhaps for the save of a question. That was over by `now`."""
    for frame in state.stack:
        if frame.question and frame.question.status == "sent":
            frame.question = Question(frame.question.shown, "saved", now)


def note_delivery(ctx: TurnContext) -> None:
    """Before each turn's save."""
    for frame in ctx.state.stack:
        if question := frame.question:
            if question.status == "sent":
                frame.question = Question(question.shown, "saved", question.time)
            elif question.status == "unsent" and not ctx.state.outbox:
                frame.question = Question(question.shown, "sent", ctx.adapters.clock())
