"""An agent as all conversations share it: its class, its tools and its deadline."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any

from flowc_runtime.agents import AgentCall, AgentResult
from flowc_runtime.agents.custom import hooks
from flowc_runtime.agents.custom.loading import load_agent
from flowc_runtime.agents.custom.mcp import MCPBaseAgent
from flowc_runtime.agents.custom.schemas import AgentInput, AgentOutput
from flowc_runtime.agents.react.loop import Loop
from flowc_runtime.agents.react.toolbox import Toolbox
from flowc_runtime.engine.ports import AgentTurn, ToolClient
from flowc_runtime.errors import CallError
from flowc_runtime.models import prompting
from flowc_runtime.spec import environment
from flowc_runtime.spec.agents import ReActAgent
from flowc_runtime.spec.config import McpServer


class ReActRunner:
    def __init__(
        self,
        spec: ReActAgent,
        models: prompting.Models,
        clients: Callable[[McpServer], ToolClient],
        closing: AsyncExitStack,
    ) -> None:
        self._owner = f"the agent `{spec.name}`"
        self._spec, self._models = spec, models
        self._timeout = environment.number(spec.timeout, self._owner) or None
        self._zone = environment.time_zone(spec.timezone, self._owner)
        self._agent = load_agent(spec, MCPBaseAgent, closing)
        self._toolbox = Toolbox(spec, self._agent, clients)

    async def run(self, turn: AgentTurn, call: AgentCall) -> AgentResult:
        loop = Loop(turn, call, self._spec, self._agent, self._toolbox, self._models, self._zone)
        input = hooks.build_input(turn, self._spec.name)
        written = input.user_message

        async def work(given: AgentInput) -> AgentOutput:
            return await loop.run(_with_one_message(given, written))

        try:
            async with asyncio.timeout(self._timeout) as deadline:
                result = await hooks.run_agent(self._agent, turn, input, work)
        except TimeoutError:
            if not deadline.expired():
                raise
            raise CallError(f"{self._owner} has not finished within {self._timeout:g} s") from None
        if result.status != "input_required":  # some models end with what they have just said
            return result._replace(message=None) if result.message == loop.filler else result
        if question := loop.permission:  # whatever a hook has made of it
            return AgentResult("input_required", question["text"], question.get("buttons", ()))
        # The events of `process_output` may have set the last slot.
        return AgentResult("completed") if loop.conditions_hold else result

    async def cancel(self, memory: dict[str, Any]) -> None:
        """Nothing runs between turns, so there is nothing to stop."""


def _with_one_message(input: AgentInput, written: str) -> AgentInput:
    """Where a hook has rewritten the user's message, the history does not give it away."""
    old, new = (
        f"\n{prompting.USER}{prompting.one_line(text)}\n" for text in (written, input.user_message)
    )
    history = f"\n{input.conversation_history}\n".replace(old, new)[1:-1]
    return input.model_copy(update={"conversation_history": history})
