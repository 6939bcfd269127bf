"""Beginning, ending and wiping a session."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from flowc_runtime.engine import stack
from flowc_runtime.spec.values import plain

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn


def is_due(turn: Turn[Any]) -> bool:
    """Whether a new session must begin, as there is none or it has expired."""
    state, settings = turn.state, turn.program.settings
    expired = 0 < settings.session_minutes * 60 < turn.received - state.updated
    return state.status == "new" or (expired and settings.start_session_after_expiry)


async def open_new(turn: Turn[Any]) -> None:
    """Run `action_session_start`, which is the project's own if it has one."""
    turn.state.status = "active"
    _clear(turn)
    _note_metadata(turn)
    await turn.run("action_session_start")
    turn.session_started = True


def begin(turn: Turn[Any], *, carry_over: bool | None = None) -> None:
    if turn.session_started:
        return
    turn.session_started = True
    _clear(turn)
    if not (turn.program.settings.carry_over_slots if carry_over is None else carry_over):
        turn.state.slots.clear()
        _note_metadata(turn)
    turn.events.append({"event": "session_started"})


def restart(turn: Turn[Any]) -> None:
    stack.discard(turn, turn.state.stack[:], "a restart", reset=False)
    turn.state.misfits.clear()
    turn.state.slots.clear()
    turn.state.history.clear()
    turn.state.status = "new"  # so that `action_session_start` fills its slots again
    turn.events.append({"event": "restart"})


def end(turn: Turn[Any], *, for_good: bool) -> None:
    stack.discard(turn, turn.state.stack[:], "the session is over")
    turn.state.status = "ended" if for_good else "new"
    turn.events.append({"event": "session_ended"})


def _clear(turn: Turn[Any]) -> None:
    """Drop what belongs to a session, but for the running flow and this turn's messages."""
    state = turn.state
    if not state.updated:  # there has been no earlier turn
        return
    running = stack.running(turn)
    stack.discard(
        turn, [f for f in state.stack if f not in running], "the session is over", reset=False
    )
    this_turn = set(map(id, turn.events))
    state.history[:] = [message for message in state.history if id(message) in this_turn]
    state.misfits.clear()


def _note_metadata(turn: Turn[Any]) -> None:
    if turn.metadata:
        turn.slots["session_started_metadata"] = plain(dict(turn.metadata))
