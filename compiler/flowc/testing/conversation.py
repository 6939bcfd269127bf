"""A conversation that took place, with all that is needed to play it again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from flowc_runtime import Command, Event
from flowc_runtime.spec.config import EMPTY

Meanwhile = Literal["session_expires", "agent_reports"]


@dataclass
class Call:
    """One call that left the runtime, and its answer."""

    kind: Literal["understanding", "action", "tool", "agent"]
    name: str = ""
    server: str | None = None
    arguments: Mapping[str, Any] | None = None
    nested: bool = False  # made by an agent or an action, whose stub stands for it
    resumed: bool = False  # an agent that had asked something, after a digression
    result: Any = None  # an `ActionResult`, MCP's result or an `AgentResult`
    error: str | None = None
    events: Sequence[Event] = ()  # those of the turn's events that it made by itself
    # What an agent does before it answers: rasa-sdk's events, and `tool` events.
    script: Sequence[Mapping[str, Any]] = ()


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
