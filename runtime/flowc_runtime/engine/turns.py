"""The course of a turn, from the loaded state to the state that is saved."""

from __future__ import annotations

import zlib
from collections.abc import Awaitable, Sequence
from typing import TYPE_CHECKING, Any

from flowc_runtime import payloads
from flowc_runtime.commands import Command
from flowc_runtime.engine import delegating, reading, recovery, sessions, steps
from flowc_runtime.errors import StoreError
from flowc_runtime.events import UserEvent
from flowc_runtime.state import MAX_HISTORY

if TYPE_CHECKING:
    from flowc_runtime.turn import Turn

_MAX_KEPT = 10_000  # characters of one message, in the history


async def answer(
    turn: Turn[Any], commands: Sequence[Command] | None, key: str | None
) -> None:
    """Answer the user's message."""
    state, text = turn.state, turn.text
    payload = payloads.parse(text) if commands is None else None
    intent = payload.name if isinstance(payload, payloads.Intent) else None
    expired = state.status == "new" or sessions.has_expired(turn)

    def identify() -> str:
        return (
            f"key {key}"
            if key
            else f"text {zlib.crc32(ascii((text, commands)).encode()):x}"
        )

    # A client that got no reply sends its message again. It must not be obeyed twice.
    if state.unfinished is not None and state.unfinished["message"] == identify():
        await recover(turn)
        return

    heard: UserEvent = {"event": "user", "text": text[:_MAX_KEPT]}
    turn.events.append(heard)
    state.history.append(heard)
    if state.status in ("paused", "ended") and intent not in (
        "restart",
        "session_start",
    ):
        return
    if expired or intent == "session_start":
        await _open_session(turn)
    state.status = "active"
    if recovered := await recover(turn):
        turn.overtook = turn.repeated = True

    await _attempt(
        turn, reading.read(turn, payload, commands, recovered), "reading the message"
    )
    turn.identify = identify
    for action in turn.program.every_turn:
        await _attempt(turn, turn.run(action), f"running {action}")
    await steps.run(turn)


async def follow_agent(turn: Turn[Any]) -> None:
    """With no message from the user, see whether the background agent has news."""
    await recover(turn)
    if (agent := delegating.current(turn)) and agent["status"] == "working":
        if sessions.has_expired(turn):
            sessions.end(turn, for_good=False)
        else:
            turn.for_agent = True
            await steps.run(turn)


async def ensure_session(turn: Turn[Any]) -> None:
    if turn.state.status == "new" or sessions.has_expired(turn):
        await _open_session(turn)


async def _open_session(turn: Turn[Any]) -> None:
    recovery.give_up_cut_off_call(turn)
    await _attempt(turn, sessions.open_new(turn), "starting the session")
    turn.state.unfinished = None


async def recover(turn: Turn[Any]) -> bool:
    """Deal with what a redeploy or a crash left behind. True if there was anything."""
    state = turn.state
    crashed = state.unfinished is not None
    if not crashed and state.checked_by is turn.program:
        return False
    recovery.give_up_cut_off_call(turn)
    if recovery.adopt(turn) or crashed:
        await steps.run(turn)
        return True
    return False


async def wrap_up(turn: Turn[Any]) -> None:
    if turn.abandoned:
        await delegating.cancel_abandoned(turn)
    if turn.to_rephrase:
        await turn.services.rephraser.rephrase(turn)
    turn.state.unfinished = None
    del turn.state.history[:-MAX_HISTORY]


async def _attempt(turn: Turn[Any], work: Awaitable[None], doing: str) -> None:
    try:
        await work
    except StoreError:
        raise
    except Exception as error:
        steps.fail(turn, error, None, doing)
