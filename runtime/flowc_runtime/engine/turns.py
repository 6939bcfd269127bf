"""The course of a turn, from the loaded state to the state that is saved."""

import logging
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from flowc_runtime.engine import (
    confirmations,
    delegating,
    messages,
    ownership,
    processing,
    recovery,
    relocation,
    sessions,
    stack,
    steps,
    trail,
)
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.events import BotEvent, UserEvent
from flowc_runtime.spec import payloads
from flowc_runtime.spec.commands import Command
from flowc_runtime.spec.values import plain

log = logging.getLogger("flowc")

_MAX_KEPT = 10_000  # characters of one message, in the history
_REOPENING = ("restart", "session_start")


async def reply(
    ctx: TurnContext, commands: Sequence[Command] | None, key: str | None
) -> list[BotEvent]:
    """Answer the user's message, and take what there is to deliver out of the outbox."""
    state = ctx.state
    if key is not None and key in state.replies:
        return state.replies[key]
    ctx.rephrasing = commands is None and ctx.adapters.rephrases
    await answer(ctx, commands, key)
    if ctx.abandoned or ctx.to_rephrase:
        await _finish_calls(ctx)
    state.close_turn()
    state.updated = ctx.adapters.clock()
    said, state.outbox = state.outbox, []
    if key is not None:
        state.keep_reply(key, [*ctx.flushed, *said])
    return said


async def answer(ctx: TurnContext, commands: Sequence[Command] | None, key: str | None) -> None:
    state, text, payload = ctx.state, ctx.turn.text, None
    ctx.commands, ctx.key = commands, key
    if commands is None and text.strip() not in state.literals:
        payload = payloads.parse(text)
        if isinstance(payload, payloads.Intent):
            ctx.turn.intent, ctx.turn.entities = payload
    identify = partial(_identity, text, commands, key)

    # A client that got no reply sends its message again. It must not be obeyed twice.
    if state.unfinished is not None and state.unfinished["message"] == identify():
        await recover(ctx)
        return

    unseen = bool(state.outbox)  # said in the background, and yet to be delivered
    heard: UserEvent = {"event": "user", "text": text[:_MAX_KEPT]}
    ctx.events.append(heard)
    state.history.append(heard)
    if state.status in ("paused", "ended") and ctx.turn.intent not in _REOPENING:
        return
    if ctx.turn.intent == "session_start" or sessions.is_due(ctx):
        await _open_session(ctx)
    state.status = "active"
    if not state.stack:
        state.checked_by = ctx.program
    settled = state.unfinished is None and state.checked_by is ctx.program
    if quietly := not settled and await recover(ctx):
        ctx.overtook = ctx.repeated = ctx.stale = True
    elif state.stack and (unseen or (ctx.overtook and _is_stray_yes(ctx))):
        # It was written before the open question was sent, so it is no answer to that.
        quietly, ctx.stale, ctx.repeated = True, True, unseen

    try:
        if not messages.process(ctx, payload, commands, quietly):
            ctx.commands = commands = await ctx.adapters.understanding.understand(ctx.turn)
            ctx.by_model = True
            processing.process(ctx, commands, quietly=quietly)
    except Exception as error:
        steps.fail(ctx, error, None, "reading the message")
    ctx.identify = identify
    if ctx.program.every_turn:
        await _run_mappings(ctx)
    await steps.run(ctx)
    if ctx.state.status == "paused":
        _warn_of_steps_cut_off(ctx)


def _warn_of_steps_cut_off(ctx: TurnContext) -> None:
    state = ctx.state
    if state.stack and state.stack[-1].phase == "arrived":
        log.warning(
            "an action has paused the conversation, so the rest of the flow `%s` does not run;"
            " put what the user should hear before that action",
            state.stack[-1].flow,
            extra={"conversation_id": ctx.turn.conversation_id},
        )


async def _run_mappings(ctx: TurnContext) -> None:
    """The actions that fill slots after each message. One may read an answer out of it."""
    frames = ctx.state.stack
    owner = ownership.served(frames) if frames else None
    ownership.credit(ctx, owner)
    ownership.set_aside(ctx)
    for action in ctx.program.every_turn:
        try:
            await ctx.turn.run(action)
        except Exception as error:
            steps.fail(ctx, error, None, f"running {action}")
    frame = trail.innermost(frames, owner) if owner and owner in frames else None
    early = (
        frame and confirmations.awaited(ctx, frame) and not confirmations.is_answerable(ctx, frame)
    )
    ownership.credit(ctx, owner if frame and not early else None)


def begin(ctx: TurnContext) -> None:
    """The first thing in any turn, with a message or without."""
    ctx.monitor = ctx.adapters.monitor
    if ctx.lease.waited:
        confirmations.note_wait(ctx.state, ctx.adapters.clock())
    ctx.overtook = ctx.lease.waited or ctx.turn.received < ctx.state.updated


def finish(ctx: TurnContext) -> None:
    """The last thing in any turn, before its save."""
    if ctx.state.stack:
        confirmations.note_delivery(ctx)
        trail.note_hazards(ctx.program, ctx.state)
        relocation.note_anchors(ctx.program, ctx.state)


async def follow_agent(ctx: TurnContext) -> None:
    """With no message from the user, see whether the background agent has news."""
    await recover(ctx)
    if (agent := delegating.current(ctx)) and agent["status"] == "working":
        if sessions.is_due(ctx):
            sessions.end(ctx, for_good=False)
        else:
            ctx.for_agent = True
            await steps.run(ctx)


async def ensure_session(ctx: TurnContext) -> None:
    if sessions.is_due(ctx):
        await _open_session(ctx)


async def assign(ctx: TurnContext, values: Mapping[str, Any]) -> None:
    """Store what the application knows."""
    await ensure_session(ctx)
    for name, value in values.items():
        old, ctx.slots[name] = ctx.slots[name], plain(value)
        ownership.note_assigned(ctx, name, old)
    ctx.state.updated = ctx.adapters.clock()


async def wrap_up(ctx: TurnContext) -> None:
    await _finish_calls(ctx)
    ctx.state.close_turn()


async def _finish_calls(ctx: TurnContext) -> None:
    if ctx.abandoned:
        await delegating.cancel_abandoned(ctx)
    if ctx.to_rephrase:
        unsent = set(map(id, ctx.state.outbox))
        drafts = [draft for draft in ctx.to_rephrase if id(draft[0]) in unsent]
        await ctx.adapters.rephraser.rephrase(ctx.turn, drafts)


async def _open_session(ctx: TurnContext) -> None:
    if ctx.state.unfinished is not None:
        recovery.give_up_cut_off_call(ctx)
        _close_unfinished_turn(ctx)
    ctx.stale = bool(ctx.state.stack)
    try:
        await sessions.open_new(ctx)
    except Exception as error:
        steps.fail(ctx, error, None, "starting the session")
    ctx.state.unfinished = None


async def recover(ctx: TurnContext) -> bool:
    """Deal with what a redeploy or a crash left behind. True if there was anything."""
    crashed = ctx.state.unfinished is not None
    recovery.give_up_cut_off_call(ctx)
    if not recovery.adopt(ctx) and not crashed:
        return False
    await steps.run(ctx)
    _close_unfinished_turn(ctx)
    return True


def _close_unfinished_turn(ctx: TurnContext) -> None:
    """What has been said by now is the reply that a late retry of that message gets."""
    state = ctx.state
    kind, _, key = ((state.unfinished or {}).get("message") or "").partition(" ")
    if kind == "key":
        state.keep_reply(key, state.outbox[:])


def _is_stray_yes(ctx: TurnContext) -> bool:
    """A bare yes, at a question that keeps no record of when it was sent."""
    from flowc_runtime.spec.short_answers import is_yes

    return is_yes(ctx.turn.text) and not ctx.program.is_confirmation(stack.open_question(ctx)[1])


def _identity(text: str, commands: Sequence[Command] | None, key: str | None) -> str:
    if key is not None:
        return f"key {key}"
    return f"text {zlib.crc32(ascii((text, commands)).encode()):x}"
