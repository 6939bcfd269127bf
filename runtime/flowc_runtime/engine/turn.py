"""One turn of one conversation: what a step, an action or an agent works with."""

from __future__ import annotations

import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from flowc_runtime.engine import action_events, builtins, stack
from flowc_runtime.engine.state import Frame, Passed
from flowc_runtime.errors import CallError
from flowc_runtime.events import BotEvent, Event
from flowc_runtime.spec import responses
from flowc_runtime.spec.config import EMPTY, McpServer
from flowc_runtime.spec.reply import Message, SlotsT
from flowc_runtime.spec.responses import Response, Variation

if TYPE_CHECKING:
    from flowc_runtime.host.services import Services
    from flowc_runtime.spec.tool_result import ToolResult
    from flowc_runtime.stores import Lease

log = logging.getLogger("flowc")

T = TypeVar("T")
OnProgress = Callable[[Message], Awaitable[None]]


class Turn(Generic[SlotsT]):
    """Generated code uses `slots`, `context`, `say`, `run`, `run_if_exists` and `call_tool`."""

    # What few turns change.
    entities: Mapping[str, Any] = EMPTY
    failures = followups = 0
    checkpointed = session_started = False
    flushed: tuple[BotEvent, ...] = ()
    stale = False  # the question that the message may answer no longer stands
    for_agent = False  # the message goes to the agent that is waiting
    spared: frozenset[str] = frozenset()  # slots that a cancelled flow must not reset

    def __init__(self, services: Services, conversation_id: str, lease: Lease) -> None:
        self.services = services
        self.program = program = services.program
        self.conversation_id = conversation_id
        self.lease = lease
        self.state = state = lease.state
        self.events: list[Event] = []
        self.slots: SlotsT = program.view(state.slots, self.events)

        # What came in.
        self.text = ""
        self.metadata: Mapping[str, Any] = EMPTY
        self.channel: str | None = None
        self.intent: str | None = None  # of an `/intent{...}` payload
        self.received = 0.0  # seconds since the epoch
        self.overtook = False  # sent before the previous reply, so no answer to it
        self.on_progress: OnProgress | None = None

        # The engine's notes, which last as long as the turn.
        self.frame: Frame | None = None  # whose step is running
        self.steps = 0
        self.repeated = False  # the open question has been said again already
        self.restarting: str | None = None  # an agent
        self.rephrasing = False
        self.to_rephrase: list[tuple[BotEvent, Variation]] = []
        self.abandoned: list[tuple[str, dict[str, Any]]] = []  # agents and memories
        # Gives the message's identity, once its commands have been applied.
        self.identify: Callable[[], str] | None = None

    @property
    def context(self) -> dict[str, Any]:
        """The fields of the running flow's frame."""
        if (frame := self.frame) is None:
            return {}
        return {"flow_id": frame.flow, "step_id": stack.step_id(self, frame), **frame.context}

    def say(self, response: Response, variables: Mapping[str, Any] = EMPTY) -> None:
        self.events.append({"event": "action", "name": response.name})
        if response.fixed is None or self.rephrasing:
            self.post(self.render(response, variables))
        else:
            self.post({"event": "bot", "text": response.fixed, "response": response.name})

    def render(self, response: Response, variables: Mapping[str, Any] = EMPTY) -> BotEvent:
        """A message, ready to `post`."""
        if (variation := response.choose(self)) is None:
            self.report(CallError(f"no variation of {response.name} fits"))
            response = self.program.responses["utter_internal_error_rasa"]
            variation = response.choose(self) or response.variations[0]
        message = responses.render(response.name, variation, self, variables)
        if self.rephrasing:
            self.to_rephrase.append((message, variation))
        return message

    def say_text(self, text: str) -> None:
        """Send `text` as it is."""
        self.post({"event": "bot", "text": text, "response": None})

    def post(self, message: BotEvent) -> None:
        self.events.append(message)
        self.state.history.append(message)
        self.state.outbox.append(message)

    async def run(self, action: str, *, repeatable: bool = False) -> None:
        """Run a custom or a built-in action."""
        if action in builtins.ACTIONS and not self.services.overrides(action):
            self.events.append({"event": "action", "name": action})
            builtins.ACTIONS[action](self)
        elif action != "action_session_start" or not self.session_started:
            self.events.append({"event": "action", "name": action})
            actions = self.services.actions
            result = await self.outside(
                "action", action, lambda: actions.run(action, self), repeatable=repeatable
            )
            await action_events.apply(self, result.events, result.responses)

    async def run_if_exists(self, name: str) -> None:
        """Run the action or say the response of a computed name, if there is one."""
        if name in builtins.ACTIONS or self.services.overrides(name):
            await self.run(name, repeatable=name.startswith(("validate_", "action_ask_")))
        elif response := self.program.responses.get(name):
            self.say(response)

    async def call_tool(
        self,
        server: McpServer,
        tool: str,
        arguments: Mapping[str, Any],
        *,
        repeatable: bool = False,
    ) -> ToolResult[Any]:
        """Make a flow's MCP call. Arguments that are None are left out."""
        from flowc_runtime.spec.tool_result import ToolResult

        given = {name: value for name, value in arguments.items() if value is not None}
        raw = await self.send_to_tool(server, tool, given, repeatable=repeatable)
        result: ToolResult[Any] = ToolResult(raw)
        if raw.get("isError"):
            raise CallError(f"{tool} on {server.name} failed: {result.text[:500]}")
        if self.frame is not None:
            stack.record(
                self, self.frame, Passed("repeatable_tool" if repeatable else "tool", tool)
            )
        return result

    async def send_to_tool(
        self,
        server: McpServer,
        tool: str,
        arguments: Mapping[str, Any],
        *,
        repeatable: bool,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """An MCP call's raw result, `isError` or not."""
        client = self.services.tools(server)
        meta = self.services.tool_meta(server, self.slots)
        started, failed = time.perf_counter(), True
        try:
            raw = await self.outside(
                "tool",
                tool,
                lambda: client.call(
                    tool, dict(arguments), meta=meta, repeatable=repeatable, timeout=timeout
                ),
                repeatable=repeatable,
            )
            failed = bool(raw.get("isError"))
            return raw
        finally:
            self.events.append(
                {
                    "event": "tool",
                    "server": server.name,
                    "name": tool,
                    "arguments": arguments,
                    "failed": failed,
                    "seconds": time.perf_counter() - started,
                }
            )

    async def outside(
        self,
        kind: Literal["tool", "action", "agent", "model"],
        name: str,
        call: Callable[[], Awaitable[T]],
        *,
        repeatable: bool,
    ) -> T:
        """Every call that leaves the runtime comes through here.

        The intent to make a call that may have effects is saved first, so that after a
        crash it is not made twice.
        """
        if not repeatable:
            await self.checkpoint(f"{kind} {name}")
        elif self.checkpointed:  # so that a crash now is not blamed on a call that is over
            await self.checkpoint(None)
        if (tracer := self.services.tracer) is None:
            return await call()
        with tracer.span(kind, name):
            return await call()

    async def checkpoint(self, call: str | None) -> None:
        earlier = (self.state.unfinished or {}).get("message")
        message = self.identify() if self.identify else earlier
        self.state.unfinished = {"message": message, "call": call}
        self.state.updated = time.time()
        self.checkpointed = call is not None
        await self.lease.checkpoint()

    async def flush(self) -> None:
        """Deliver what has been said so far, if the caller can take it before the turn ends."""
        if self.on_progress is not None and self.state.outbox:
            await self.checkpoint(None)
            messages, self.state.outbox = self.state.outbox, []
            self.flushed += tuple(messages)
            for message in messages:
                await self.on_progress(Message.of(message))

    def report(self, error: Exception, doing: str = "") -> None:
        """Log a failure, with the line of YAML that led to it."""
        from flowc_runtime import sourcemap

        package, place = self.program.package, self.frame and self.frame.place
        where = error.__traceback__ and sourcemap.locate(package, error.__traceback__)
        if not where and place:
            where = sourcemap.step_location(package, place.flow, place.step)
        known = type(error).__module__.startswith("flowc_runtime")
        cause = str(error) if known else f"{type(error).__name__}: {error}"
        message = ": ".join(filter(None, (where, doing, cause)))
        self.events.append({"event": "error", "message": message})
        log.error(
            "%s",
            message,
            exc_info=None if known else error,
            extra={"conversation_id": self.conversation_id},
        )
