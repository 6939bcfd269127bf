"""A conversation that took place, with all that is needed to play it again."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from flowc_runtime import Command, Event
from flowc_runtime.host.recording import Call
from flowc_runtime.spec.config import EMPTY

__all__ = ["Call", "Conversation", "Meanwhile", "Played"]

Meanwhile = Literal["session_expires", "agent_reports"]


class Played(NamedTuple):
    """One turn: a user's message, unless it has `set_slots` or `meanwhile`."""

    user: str = ""
    commands: Sequence[Command] | None = None
    set_slots: Mapping[str, Any] | None = None  # by the application
    meanwhile: Meanwhile | None = None
    metadata: Mapping[str, Any] = EMPTY
    channel: str | None = None
    calls: Sequence[Call] = ()  # in the order in which they began
    events: Sequence[Event] | None = None  # None leaves the turn without assertions


class Conversation(NamedTuple):
    name: str
    turns: Sequence[Played]
    guarantees: Sequence[str] | None = None  # the only ones to enforce
