"""Running the calls of one reply: in order, with read-only neighbours side by side."""

import asyncio
import logging
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from flowc_runtime.agents.custom.schemas import AgentToolContext, AgentToolResult
from flowc_runtime.agents.react.memory import Call, Round, cut, parse_arguments
from flowc_runtime.agents.react.tools import Completer, Summary, Tool
from flowc_runtime.engine.ports import AgentTurn
from flowc_runtime.errors import CallError
from flowc_runtime.events import ToolEvent

log = logging.getLogger("flowc")


class Ready(NamedTuple):
    """A call of a tool that the agent has, with arguments that fit it."""

    call: Call
    tool: Tool
    arguments: dict[str, Any]


class Actor:
    def __init__(
        self,
        turn: AgentTurn,
        agent: str,
        tools: Mapping[str, Tool],
        confirm: frozenset[str],
        context: AgentToolContext,
    ) -> None:
        self._turn, self._agent, self._context = turn, agent, context
        self._tools, self._confirm = tools, confirm
        self._results: dict[str, AgentToolResult] = {}

    async def act(self, round: Round, allowed: Call | None) -> Ready | None:
        """Give the calls their results, up to the first that needs a yes: that is returned."""
        together: list[Ready] = []
        for call in round["calls"]:
            if "result" in call or (ready := self._check(call)) is None:
                continue
            guarded = ready.tool.is_among(self._confirm)
            if ready.tool.read_only and not guarded:
                together.append(ready)
                continue
            await self._run_together(together)
            if guarded and call is not allowed:
                return ready
            await self._run(ready)
        await self._run_together(together)
        return None

    def take_results(self) -> dict[str, AgentToolResult]:
        """Those since the last time, uncut, by call id. Built-in tools are left out."""
        results, self._results = self._results, {}
        return results

    def _check(self, call: Call) -> Ready | None:
        arguments: Any = call["arguments"][:1000]
        try:
            if (tool := self._tools.get(call["name"])) is None:
                raise ValueError(
                    f"the tool `{call['name']}` is not available;"
                    f" your tools are: {', '.join(self._tools)}"
                )
            arguments = parse_arguments(call["arguments"])
            if complaints := tool.complaints(arguments):
                raise ValueError(
                    f"the arguments do not fit the tool's schema: {'; '.join(complaints)}"
                )
        except ValueError as error:
            self._fail(call, str(error))
            self._record(call, arguments, 0.0)
            return None
        return Ready(call, tool, arguments)

    async def _run_together(self, calls: list[Ready]) -> None:
        outcomes = await asyncio.gather(*map(self._run, calls), return_exceptions=True)
        for ready in calls:  # in the order asked for, not the order finished
            if result := self._results.pop(ready.call["id"], None):
                self._results[ready.call["id"]] = result
        calls.clear()
        for outcome in outcomes:
            if outcome is not None:
                raise outcome

    async def _run(self, ready: Ready) -> None:
        call, tool, arguments = ready
        started, result = time.perf_counter(), AgentToolResult(tool_name=tool.name)
        try:
            text = await tool.run(self._turn, arguments, self._context)
            result.result = str(text)
            call["result"] = cut(result.result) or "(no output)"
            if isinstance(text, Summary):
                call["data"] = cut(text.data)
        except CallError as error:
            result.is_error, result.error_message = True, str(error)
            result.result = str(error)
            self._fail(call, str(error))
        if not tool.built_in:
            self._results[call["id"]] = result
        if tool.server and (event := self._turn.events[-1])["event"] == "tool":
            event["agent_id"] = self._agent  # `send_to_tool` has just recorded it
        elif not isinstance(tool, Completer):
            self._record(call, arguments, time.perf_counter() - started)

    def _fail(self, call: Call, reason: str) -> None:
        call["result"], call["failed"] = cut(f"Error: {reason}"), True
        log.warning(
            "the agent `%s` called %r, which failed: %r",
            self._agent,
            call["name"][:100],
            reason[:500],
            extra={"conversation_id": self._turn.conversation_id},
        )

    def _record(self, call: Call, arguments: Any, seconds: float) -> None:
        event: ToolEvent = {
            "event": "tool",
            "server": None,
            "name": call["name"],
            "arguments": arguments,
            "failed": call.get("failed", False),
            "seconds": seconds,
            "agent_id": self._agent,
        }
        self._turn.events.append(event)
