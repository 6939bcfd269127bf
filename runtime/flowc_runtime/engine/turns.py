"""The course of a turn, from the loaded state to the state that is saved."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from flowc_runtime.engine import delegating, messages, processing, recovery, sessions, steps
from flowc_runtime.engine.state import MAX_HISTORY
from flowc_runtime.events import UserEvent
from flowc_runtime.spec import payloads
from flowc_runtime.spec.commands import Command

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn

_MAX_KEPT = 10_000  # characters of one message, in the history
_REOPENING = ("restart", "session_start")


async def answer(turn: Turn[Any], commands: Sequence[Command] | None, key: str | None) -> None:
    """Answer the user's message."""
    state, text = turn.state, turn.text
    payload = payloads.parse(text) if commands is None else None
    if isinstance(payload, payloads.Intent):
        turn.intent, turn.entities = payload
    identify = partial(_identity, text, commands, key)

    # A client that got no reply sends its message again. It must not be obeyed twice.
    if state.unfinished is not None and state.unfinished["message"] == identify():
        await recover(turn)
        return

    unseen = bool(state.outbox)  # said in the background, and yet to be delivered
    heard: UserEvent = {"event": "user", "text": text[:_MAX_KEPT]}
    turn.events.append(heard)
    state.history.append(heard)
    if state.status in ("paused", "ended") and turn.intent not in _REOPENING:
        return
    if turn.intent == "session_start" or sessions.is_due(turn):
        await _open_session(turn)
    state.status = "active"
    if not state.stack:
        state.checked_by = turn.program
    settled = state.unfinished is None and state.checked_by is turn.program
    if quietly := not settled and await recover(turn):
        turn.overtook = turn.repeated = turn.stale = True
    elif state.stack and (unseen or (turn.overtook and _is_yes(text))):
        # It was written before the open question was sent, so it is no answer to that.
        quietly, turn.stale, turn.repeated = True, True, unseen

    try:
        if not messages.read(turn, payload, commands, quietly):
            commands = await turn.services.understanding.understand(turn)
            processing.obey(turn, commands, quietly=quietly)
    except Exception as error:
        steps.fail(turn, error, None, "reading the message")
    turn.identify = identify
    for action in turn.program.every_turn:
        try:
            await turn.run(action)
        except Exception as error:
            steps.fail(turn, error, None, f"running {action}")
    await steps.run(turn)


async def follow_agent(turn: Turn[Any]) -> None:
    """With no message from the user, see whether the background agent has news."""
    await recover(turn)
    if (agent := delegating.current(turn)) and agent["status"] == "working":
        if sessions.is_due(turn):
            sessions.end(turn, for_good=False)
        else:
            turn.for_agent = True
            await steps.run(turn)


async def ensure_session(turn: Turn[Any]) -> None:
    if sessions.is_due(turn):
        await _open_session(turn)


async def wrap_up(turn: Turn[Any]) -> None:
    if turn.abandoned:
        await delegating.cancel_abandoned(turn)
    if turn.to_rephrase:
        await turn.services.rephraser.rephrase(turn)
    turn.state.unfinished = None
    del turn.state.history[:-MAX_HISTORY]


async def _open_session(turn: Turn[Any]) -> None:
    if turn.state.unfinished is not None:
        recovery.give_up_cut_off_call(turn)
        _close_unfinished_turn(turn)
    turn.stale = bool(turn.state.stack)
    try:
        await sessions.open_new(turn)
    except Exception as error:
        steps.fail(turn, error, None, "starting the session")
    turn.state.unfinished = None


async def recover(turn: Turn[Any]) -> bool:
    """Deal with what a redeploy or a crash left behind. True if there was anything."""
    crashed = turn.state.unfinished is not None
    recovery.give_up_cut_off_call(turn)
    if not recovery.adopt(turn) and not crashed:
        return False
    await steps.run(turn)
    _close_unfinished_turn(turn)
    return True


def _close_unfinished_turn(turn: Turn[Any]) -> None:
    """What has been said by now is the reply that a late retry of that message gets."""
    state = turn.state
    kind, _, key = ((state.unfinished or {}).get("message") or "").partition(" ")
    if kind == "key":
        state.keep_reply(key, state.outbox[:])


def _is_yes(text: str) -> bool:
    from flowc_runtime.understanding.short_answers import is_yes

    return is_yes(text)


def _identity(text: str, commands: Sequence[Command] | None, key: str | None) -> str:
    if key is not None:
        return f"key {key}"
    return f"text {zlib.crc32(ascii((text, commands)).encode()):x}"
