"""Noting what each model, action, tool and agent answers during a turn."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, cast

from flowc_runtime.engine import ports
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.events import Event
from flowc_runtime.spec.agents import AgentSpec
from flowc_runtime.spec.commands import Command
from flowc_runtime.spec.config import McpServer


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
    end: int = 0  # how many events the turn had when it was over


class Recording:
    """The calls of one turn, in the order in which they began.

    It stands between the engine and the adapters. Each of those is opened inside its call,
    so that a failure to open is the call's.
    """

    events: Sequence[Event] = ()  # the turn's own list, which grows while it runs
    _nesting = False

    def __init__(self) -> None:
        self.calls: list[Call] = []

    def attach(self, ctx: TurnContext) -> Self:
        self.real = real = ctx.adapters
        self.events, ctx.adapters = ctx.events, cast(ports.Adapters, self)
        # Too often used for `__getattr__`.
        self.tracer, self.clock, self.monitor = real.tracer, real.clock, real.monitor
        return self

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "real"), name)

    @property
    def understanding(self) -> ports.Understanding:
        return _Understanding(self)

    @property
    def actions(self) -> ports.Actions:
        return _Actions(self)

    def tools(self, server: McpServer) -> ports.ToolClient:
        return _Tools(self, server)

    def agent(self, spec: AgentSpec) -> ports.AgentRunner:
        return _Agent(self, spec)

    @contextmanager
    def of(self, call: Call) -> Iterator[Call]:
        call.nested, first = self._nesting, len(self.events)
        self.calls.append(call)
        self._nesting |= call.kind in ("action", "agent")
        try:
            yield call
        except Exception as error:
            call.error = str(error) or type(error).__name__
            raise
        finally:
            call.end = len(self.events)
            if call.kind != "tool":  # which makes none, though others may while it runs
                call.events = self.events[first:]
            self._nesting = call.nested


class _Understanding(NamedTuple):
    recording: Recording

    async def understand(self, turn: ports.TurnView) -> list[Command]:
        with self.recording.of(Call("understanding")) as call:
            call.result = found = await self.recording.real.understanding.understand(turn)
        return found


class _Actions(NamedTuple):
    recording: Recording

    async def run(self, name: str, turn: ports.TurnView) -> ports.ActionResult:
        with self.recording.of(Call("action", name)) as call:
            call.result = result = await self.recording.real.actions.run(name, turn)
        return result


class _Tools(NamedTuple):
    recording: Recording
    server: McpServer

    async def call(self, tool: str, arguments: Mapping[str, Any], **options: Any) -> dict[str, Any]:
        with self.recording.of(Call("tool", tool, self.server.name, arguments)) as noted:
            client = self.recording.real.tools(self.server)
            noted.result = result = await client.call(tool, arguments, **options)
        return result

    async def list_tools(self) -> list[dict[str, Any]]:
        return await self.recording.real.tools(self.server).list_tools()

    async def close(self) -> None:
        """The real client closes with the services."""


class _Agent(NamedTuple):
    recording: Recording
    spec: AgentSpec

    async def run(self, turn: ports.AgentTurn, call: ports.AgentCall) -> ports.AgentResult:
        with self.recording.of(Call("agent", self.spec.name)) as noted:
            noted.resumed = call.cause == "resume" and bool(call.last_question)
            noted.result = result = await self.recording.real.agent(self.spec).run(turn, call)
        return result

    async def cancel(self, memory: dict[str, Any]) -> None:
        await self.recording.real.agent(self.spec).cancel(memory)
