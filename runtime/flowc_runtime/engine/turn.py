"""One turn of one conversation: what a step, an action or an agent works with."""

import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic

from flowc_runtime.engine import action_events, builtins, delegating, interruptions, stack
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.ports import CallKind, Dialogue, FrameView, Json, T
from flowc_runtime.errors import CallError
from flowc_runtime.events import BotEvent
from flowc_runtime.spec import environment, patterns
from flowc_runtime.spec.builtin_names import SEARCH
from flowc_runtime.spec.config import EMPTY, McpServer
from flowc_runtime.spec.flow import Delegate
from flowc_runtime.spec.reply import SlotsT
from flowc_runtime.spec.responses import Response
from flowc_runtime.spec.slots import BaseSlots
from flowc_runtime.spec.tool_result import ToolResult
from flowc_runtime.spec.values import whole


class Turn(Generic[SlotsT]):
    """Generated code uses `slots`, `context`, `say`, `run`, `run_if_exists` and `call_tool`."""

    entities: Json = EMPTY

    def __init__(self, ctx: TurnContext, conversation_id: str, received: float) -> None:
        self._ctx = ctx
        self.conversation_id = conversation_id
        self.program, self.events = ctx.program, ctx.events
        self.stored, self.history = ctx.state.slots, ctx.state.history
        self.slots: SlotsT = ctx.slots

        # What came in.
        self.text = ""
        self.metadata: Json = EMPTY
        self.channel: str | None = None
        self.intent: str | None = None  # of an `/intent{...}` payload
        self.received = received  # seconds since the epoch

    @property
    def context(self) -> dict[str, Any]:
        """The fields of the running flow's frame."""
        return self._ctx.fields

    def dialogue(self) -> Dialogue:
        ctx, state = self._ctx, self._ctx.state
        roots, wait = stack.started_flows(state.stack), stack.waiting_for(ctx)
        return Dialogue(
            [
                FrameView(
                    f.id, f.flow, ctx.step_id(f), f.called, f.context, stack.waiting_for(ctx, f)
                )
                for f in state.stack
            ],
            [root.flow for root in roots],
            *stack.open_question(ctx),
            wait.agent.name if isinstance(wait, Delegate) and delegating.current(ctx) else None,
            [it.name for root in roots[-1:] for it in root.passed.values() if it.kind == "agent"],
            state.status == "paused",
            state.outbox,
            ctx.overtook,
            state.frames,
        )

    def can_start(self, flow: str) -> bool:
        return self._ctx.can_start(flow)

    def say(self, response: Response, variables: Json = EMPTY) -> None:
        self._ctx.say(response, variables)

    def say_text(self, text: str) -> None:
        """Send `text` as it is."""
        self._ctx.post({"event": "bot", "text": text, "response": None})

    def render(self, response: Response, variables: Json = EMPTY) -> BotEvent:
        return self._ctx.render(response, variables)

    def post(self, message: BotEvent) -> None:
        self._ctx.post(message)

    def keep_wording(self) -> None:
        """Have nothing rephrased that is said from now on."""
        self._ctx.rephrasing = False

    async def apply(self, events: Sequence[Json], responses: Sequence[Json] = ()) -> None:
        """Apply events and responses in rasa-sdk's form."""
        await action_events.apply(self._ctx, events, responses)

    async def run(self, action: str, *, repeatable: bool = False) -> None:
        """Run a custom or a built-in action."""
        ctx = self._ctx
        if action in builtins.ACTIONS and not ctx.adapters.overrides(action):
            self.events.append({"event": "action", "name": action})
            builtins.ACTIONS[action](ctx)
        elif action == SEARCH and self.program.searches:
            await self._search()
        elif action != "action_session_start" or not ctx.session_started:
            if ctx.monitor:
                ctx.monitor.before(ctx, action)
            self.events.append({"event": "action", "name": action})
            actions = ctx.adapters.actions
            result = await self._ctx.outside(
                "action", action, lambda: actions.run(action, self), repeatable=repeatable
            )
            if ctx.monitor:
                ctx.monitor.after(ctx, action)
            await self.apply(result.events, result.responses)

    async def _search(self) -> None:
        """It has no effects, and says nothing where it finds nothing relevant."""
        ctx, actions = self._ctx, self._ctx.adapters.actions
        self.events.append({"event": "action", "name": SEARCH})
        start = len(self.events)
        result = await ctx.outside(
            "action", SEARCH, lambda: actions.run(SEARCH, self), repeatable=True
        )
        await self.apply(result.events, result.responses)
        if any(event["event"] == "bot" for event in self.events[start:]):
            interruptions.interrupt_for_answer(ctx)
        else:
            stack.push(ctx, patterns.CANNOT_HANDLE, reason="cannot_handle_no_relevant_answer")

    async def run_if_exists(self, name: str) -> None:
        """Run the action or say the response of a computed name, if there is one."""
        ctx = self._ctx
        if ctx.monitor and ctx.frame and ctx.frame.flow == patterns.COLLECT_INFORMATION:
            slot, step = stack.open_question(ctx)
            if slot and step and name == (step.ask.name if step.ask else step.ask_action):
                ctx.monitor.asking(ctx, slot)
        if name in builtins.ACTIONS or ctx.adapters.overrides(name):
            await self.run(name, repeatable=name.startswith(("validate_", "action_ask_")))
        elif response := self.program.responses.get(name):
            self.say(response)

    async def call_tool(
        self,
        server: McpServer,
        tool: str,
        arguments: Json,
        *,
        repeatable: bool = False,
        idempotent: bool = False,
        handles_errors: bool = False,
    ) -> ToolResult[Any]:
        """Make a flow's MCP call. Arguments that are None are left out."""
        given = {name: value for name, value in arguments.items() if value is not None}
        raw = await self.send_to_tool(
            server, tool, given, repeatable=repeatable, idempotent=idempotent
        )
        result: ToolResult[Any] = ToolResult(raw)
        if raw.get("isError") and not handles_errors:
            raise CallError(f"{tool} on {server.name} failed: {result.text[:500]}")
        return result

    async def send_to_tool(
        self,
        server: McpServer,
        tool: str,
        arguments: Json,
        *,
        repeatable: bool,
        timeout: float | None = None,
        idempotent: bool = False,
    ) -> dict[str, Any]:
        """An MCP call's raw result, `isError` or not.

        A `repeatable` tool has no effects. An `idempotent` one has, but no further ones from
        the same arguments: it may be retried, after a crash too, and never gone back past.
        """
        if monitor := self._ctx.monitor:
            monitor.before(self._ctx, tool, server.name, arguments)
        client = self._ctx.adapters.tools(server)
        meta = _meta(server, self.slots)
        if idempotent and not repeatable:
            self._ctx.note_effect("tool", tool)
            await self._ctx.checkpoint(None)
            repeatable = True
        started, failed = time.perf_counter(), True
        try:
            raw = await self._ctx.outside(
                "tool",
                tool,
                lambda: client.call(
                    tool, dict(arguments), meta=meta, repeatable=repeatable, timeout=timeout
                ),
                repeatable=repeatable,
            )
            failed = bool(raw.get("isError"))
            if monitor and not failed:
                monitor.after(self._ctx, tool, server.name)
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
        self, kind: CallKind, name: str, call: Callable[[], Awaitable[T]], *, repeatable: bool
    ) -> T:
        return await self._ctx.outside(kind, name, call, repeatable=repeatable)

    async def checkpoint(self, call: str | None) -> None:
        """Save the intent to make `call`; with None, that the last call is safely over."""
        if call is not None or self._ctx.checkpointed:
            await self._ctx.checkpoint(call)

    async def flush(self) -> None:
        await self._ctx.flush()

    def report(self, error: Exception, doing: str = "") -> None:
        self._ctx.report(error, doing)


def _meta(server: McpServer, slots: BaseSlots) -> dict[str, Any] | None:
    """The `_meta` of a call, from the server's `meta_map`."""
    if not server.meta and not server.meta_from_slots:
        return None
    fixed = environment.expand_all(server.meta, f"the MCP server {server.name}")
    filled = {key: whole(slots[name]) for key, name in server.meta_from_slots.items()}
    return {**fixed, **{key: value for key, value in filled.items() if value is not None}}
