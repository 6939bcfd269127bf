"""Which tools an agent has. A call is looked up here too, so no filter can be got round."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from flowc_runtime.agents import AgentCall
from flowc_runtime.agents.custom.hooks import call_hook
from flowc_runtime.agents.custom.mcp import MCPBaseAgent, MCPOpenAgent
from flowc_runtime.agents.react.tools import (
    Completer,
    CustomTool,
    ServerTool,
    SlotSetter,
    Tool,
    legal_name,
)
from flowc_runtime.engine.ports import AgentTurn, ToolClient
from flowc_runtime.errors import CallError
from flowc_runtime.net.retries import retrying
from flowc_runtime.spec import environment
from flowc_runtime.spec.agents import ReActAgent, ToolSource
from flowc_runtime.spec.config import McpServer

log = logging.getLogger("flowc")

TASK_COMPLETED = "task_completed"
LISTING_SECONDS = 60  # for which a server's list of tools is taken to hold


class Toolbox:
    def __init__(
        self, spec: ReActAgent, agent: MCPBaseAgent, clients: Callable[[McpServer], ToolClient]
    ) -> None:
        self._spec, self._agent, self._clients = spec, agent, clients
        self._owner = f"the agent `{spec.name}`"
        self.confirm, self._deny = frozenset(spec.confirm), frozenset(spec.deny)
        self._timeout = environment.number(spec.tool_timeout, self._owner)
        self._attempts = int(environment.number(spec.max_retries, self._owner) or 1)
        self._listed: list[Tool] = []
        self._listed_until = float("-inf")
        self._warned: set[str] = set()

    async def tools(self, turn: AgentTurn, call: AgentCall) -> dict[str, Tool]:
        """By the names that the model knows them by."""
        tools: list[Tool] = [SlotSetter(name, turn.program.slots[name]) for name in call.exit_slots]
        for definition in await call_hook(self._agent.get_custom_tool_definitions) or ():
            tools.append(CustomTool(definition, self._owner, self._timeout))
        tools += await self._from_servers(turn)
        for entry in self.confirm:
            if not any(tool.is_among(frozenset([entry])) for tool in tools):
                self._warn(f"`confirm` names {entry}, which is not one of its tools")
        tools = [tool for tool in tools if not tool.is_among(self._deny)]
        if call.exit_if is None:
            tools.insert(0, await self._task_completed())
        return _named(tools)

    async def _task_completed(self) -> Tool:
        agent = self._agent if isinstance(self._agent, MCPOpenAgent) else MCPOpenAgent
        definition = await call_hook(agent.get_task_completed_tool)
        function = (definition or MCPOpenAgent.get_task_completed_tool())["function"]
        return Completer({**function, "name": TASK_COMPLETED})

    async def _from_servers(self, turn: AgentTurn) -> list[Tool]:
        if time.monotonic() >= self._listed_until:
            self._listed = [
                ServerTool(listed, source, self._timeout, self.confirm)
                for source in self._spec.tools
                for listed in self._allowed(source, await self._list(turn, source))
            ]
            self._listed_until = time.monotonic() + LISTING_SECONDS
        return self._listed

    async def _list(self, turn: AgentTurn, source: ToolSource) -> list[dict[str, Any]]:
        listing = self._clients(source.server).list_tools
        return await retrying(
            lambda: turn.outside("tool", "tools/list", listing, repeatable=True),
            self._attempts,
            on=CallError,
        )

    def _allowed(
        self, source: ToolSource, listed: Sequence[Mapping[str, Any]]
    ) -> list[Mapping[str, Any]]:
        for name in set(source.include or ()) - {tool["name"] for tool in listed}:
            self._warn(f"`include_tools` names {name}, which {source.server.name} lacks")
        return [
            tool
            for tool in listed
            if tool["name"] not in source.exclude
            and (source.include is None or tool["name"] in source.include)
            and (source.locked is None or tool["name"] in source.locked)
        ]

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s: %s", self._owner, message)


def _named(tools: Sequence[Tool]) -> dict[str, Tool]:
    """Where names clash, a server's tool goes by `server__tool`."""
    uses = Counter(legal_name(tool.name) for tool in tools)
    named: dict[str, Tool] = {}
    for tool in tools:
        name = legal_name(tool.name)
        if uses[name] > 1 and tool.server:
            name = legal_name(f"{tool.server}__{tool.name}")
        while name in named:
            name = f"{name[:56]}_{len(named) + uses[name]}"
            uses[name] += 1
        named[name] = tool
    return named
