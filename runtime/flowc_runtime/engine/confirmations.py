"""A yes answers one question: the one that the user had been sent when they wrote it."""

from typing import Any

from flowc_runtime.engine import quotes, stack, trail
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Frame, Passed, Question, State
from flowc_runtime.events import BotEvent
from flowc_runtime.spec import patterns
from flowc_runtime.spec.flow import Collect, Place
from flowc_runtime.spec.program import Program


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
    frame = stack.asker(frames)
    if (shown := _shown(ctx, step)) is None:
        return
    earlier = frame.question
    if earlier is None or earlier.status == "void" or earlier.shown != shown:
        frame.question = Question(shown, "unsent")
        for other in frames if frame.user else ():
            if other is not frame and other.question and _asks_for(ctx, other, step.slot):
                other.question = other.question._replace(status="void")


def _asks_for(ctx: TurnContext, frame: Frame, name: str) -> bool:
    return (step := awaited(ctx, frame)) is not None and step.slot == name


def _shown(ctx: TurnContext, step: Collect) -> dict[str, Any] | None:
    """The slots that the question has shown in this turn. None if it has not been asked."""
    if (messages := _question_messages(ctx, step)) is None:
        return None
    names = list(step.ask.names if step.ask else ())
    for message in messages:
        if step.ask and message["response"] == step.ask.name:
            continue
        if response := ctx.program.responses.get(message["response"] or ""):
            names += response.names
        names += quotes.quoted(message, ctx.state.slots)  # an action chose these words or values
    return {name: ctx.slots[name] for name in names if name != step.slot and name in ctx.slots}


def _question_messages(ctx: TurnContext, step: Collect) -> list[BotEvent] | None:
    """What has been said since the step's response or action began."""
    pending = {step.ask and step.ask.name, step.ask_action} - {None}
    messages: list[BotEvent] = []
    for event in reversed(ctx.events):
        if not pending:
            break
        if event["event"] == "action":
            pending.discard(event["name"])
        elif event["event"] == "bot":
            messages.append(event)
    # A project's own pattern may ask in any way, so all that it has said is the question.
    is_own_way = ctx.state.stack[-1].flow == patterns.COLLECT_INFORMATION and messages
    return None if pending and not is_own_way else messages


def is_outdated(ctx: TurnContext, frame: Frame) -> bool:
    """Whether a slot has changed since the open question of `frame` showed it."""
    shown = frame.question.shown if frame.question else {}
    return any(name in ctx.slots and ctx.slots[name] != value for name, value in shown.items())


def note_answered(ctx: TurnContext, frame: Frame, name: str) -> None:
    shown = frame.question.shown if frame.question else {}
    frame.question = None
    ask = step.ask if (step := awaited(ctx, frame)) else None
    passed = Passed("confirmation", name, shown, ask.name if ask else None)
    trail.record_within(*trail.locate(ctx.state.stack, frame), passed)


def hand_on(ctx: TurnContext, source: Frame, target: Frame, own: dict[str, Any]) -> None:
    """Across a link, a yes still stands for the values that it showed and `source` persists.

    `target` cannot go back to the question, so a change to one of them comes too late. If nothing
    has been done on the yes yet, so does any correction that would repeat an effect of `target`.
    `own` has the values that `source` went on with, where a change had come too late already.
    """
    if not (ctx.program.settings.has_guarantees or ctx.program.outlines.has_effects(target.flow)):
        return  # nothing will be done on that yes
    resets = ctx.program.entries[source.flow].resets
    effects = (
        at for at, it in enumerate(source.passed.values()) if it.kind in trail.EFFECTS and it.name
    )
    last_effect = max(effects, default=-1)
    for at, (path, passed) in enumerate(source.passed.items()):
        if passed.kind == "confirmation" and path not in source.outdated:
            kept = {name: value for name, value in passed.value.items() if name not in resets}
            if kept or at > last_effect:
                trail.record_within(target, (), passed._replace(value=kept))
            for name in sorted(kept.keys() & own.keys()):
                target.overdue = {**target.overdue, name: source.overdue[name]}
                ctx.slots[name] = own[name]
                ctx.restored |= {id(ctx.events[-1])}
    if target.passed:  # as a call does, the link stops any rewind
        trail.record(target, (Place("", "link", ""),), Passed("tool"))


def note_wait(state: State, now: float) -> None:
    """This turn waited for another, which may have been saving a question until `now`."""
    for frame in state.stack:
        if frame.question and frame.question.status == "sent":
            frame.question = Question(frame.question.shown, "saved", now)


def note_delivery(ctx: TurnContext) -> None:
    """Before each turn's save: a question counts as sent once it has left the outbox."""
    for frame in ctx.state.stack:
        if question := frame.question:
            if question.status == "sent":
                frame.question = Question(question.shown, "saved", question.time)
            elif question.status == "unsent" and not ctx.state.outbox:
                frame.question = Question(question.shown, "sent", ctx.adapters.clock())
