"""An assistant's services, which note what each model, action, tool and agent answers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from flowc.testing.conversation import Call
from flowc_runtime.actions import ActionResult, Actions
from flowc_runtime.agents import AgentCall, AgentResult, AgentRunner
from flowc_runtime.engine.ports import AgentTurn, TurnView
from flowc_runtime.events import Event
from flowc_runtime.host.conversations import current_turn
from flowc_runtime.host.services import Services
from flowc_runtime.spec.agents import AgentSpec, ExternalAgent
from flowc_runtime.spec.commands import Command
from flowc_runtime.spec.config import McpServer
from flowc_runtime.tools import ToolClient
from flowc_runtime.understanding import Understanding


@dataclass
class Recording:
    """The calls of one turn, in the order in which they began."""

    calls: list[Call] = field(default_factory=list)
    events: Sequence[Event] = ()  # the turn's own list, which grows while it runs
    _nesting: bool = False

    @contextmanager
    def of(self, call: Call) -> Iterator[Call]:
        self.events = current_turn.get().events
        call.nested, first = self._nesting, len(self.events)
        self.calls.append(call)
        self._nesting |= call.kind in ("action", "agent")
        try:
            yield call
        except Exception as error:
            call.error = str(error) or type(error).__name__
            raise
        finally:
            call.events = self.events[first:]
            self._nesting = call.nested


class RecordedServices(Services):
    """The real adapters are opened inside a call, so that a failure to open is the call's."""

    recording: Recording  # replaced for each turn

    @cached_property
    def understanding(self) -> Understanding:
        return _Understanding(self)

    @cached_property
    def actions(self) -> Actions:
        return _Actions(self)

    def tools(self, server: McpServer) -> ToolClient:
        return _Tools(self, server)

    def agent(self, spec: AgentSpec) -> AgentRunner:
        if isinstance(spec, ExternalAgent):  # nothing here could receive a push
            spec = spec._replace(push_notification_url=None)
        return _Agent(self, spec)


@dataclass
class _Understanding:
    services: RecordedServices

    async def understand(self, turn: TurnView) -> list[Command]:
        with self.services.recording.of(Call("understanding")) as call:
            real = self.services.own_understanding
            call.result = found = await real.understand(turn)
        return found


@dataclass
class _Actions:
    services: RecordedServices

    async def run(self, name: str, turn: TurnView) -> ActionResult:
        with self.services.recording.of(Call("action", name)) as call:
            call.result = result = await self.services.own_actions.run(name, turn)
        return result


@dataclass
class _Tools:
    services: RecordedServices
    server: McpServer

    async def call(self, tool: str, arguments: Mapping[str, Any], **options: Any) -> dict[str, Any]:
        noted = Call("tool", tool, self.server.name, arguments)
        with self.services.recording.of(noted):
            noted.result = result = await self._real().call(tool, arguments, **options)
        return result

    async def list_tools(self) -> list[dict[str, Any]]:
        return await self._real().list_tools()

    async def close(self) -> None:
        """The real client closes with the services."""

    def _real(self) -> ToolClient:
        return Services.tools(self.services, self.server)


@dataclass
class _Agent:
    services: RecordedServices
    spec: AgentSpec

    async def run(self, turn: AgentTurn, call: AgentCall) -> AgentResult:
        with self.services.recording.of(Call("agent", self.spec.name)) as noted:
            noted.resumed = call.cause == "resume" and bool(call.last_question)
            noted.result = result = await self._real().run(turn, call)
        return result

    async def cancel(self, memory: dict[str, Any]) -> None:
        await self._real().cancel(memory)

    def _real(self) -> AgentRunner:
        return Services.agent(self.services, self.spec)
