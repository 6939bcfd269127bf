"""The adapters behind an open assistant. Each is imported and made when first needed."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, AsyncExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from flowc_runtime.spec import environment
from flowc_runtime.spec.agents import AgentSpec, ReActAgent
from flowc_runtime.spec.config import EMPTY, McpServer, ModelGroup
from flowc_runtime.spec.program import Program
from flowc_runtime.spec.slots import BaseSlots
from flowc_runtime.spec.values import whole

if TYPE_CHECKING:
    from random import Random

    from flowc_runtime.actions import Actions
    from flowc_runtime.agents import AgentRunner
    from flowc_runtime.models import Model
    from flowc_runtime.models.recording import Tape
    from flowc_runtime.models.rephrasing import Rephrasing
    from flowc_runtime.tools import ToolClient
    from flowc_runtime.understanding import Understanding


class Tracer(Protocol):
    def span(self, kind: str, name: str) -> AbstractContextManager[object]:
        """Time a `turn`, `step`, `tool`, `action`, `agent` or `model`."""


class Options(NamedTuple):
    """The arguments of `Assistant.open`."""

    model: "Model | None" = None
    understanding: "Understanding | None" = None
    actions: Mapping[str, Callable[..., Any]] = EMPTY
    tools: "Mapping[str, ToolClient]" = EMPTY
    agents: "Mapping[str, AgentRunner]" = EMPTY
    addresses: Mapping[str, str] = EMPTY
    offline: bool = False
    health_check: bool = True
    seed: int | None = None
    tracer: Tracer | None = None
    tape: "Tape | None" = None


class Services:
    def __init__(self, program: Program, options: Options) -> None:
        self.program = program
        self.options = options
        self.tracer = options.tracer
        self.closing = AsyncExitStack()  # adapters leave their clean-up here
        self._tools = dict(options.tools)
        self._agents = dict(options.agents)
        self._models: dict[str, Model] = {}

    def address(self, kind: str, name: str = "") -> str | None:
        """An address to use in place of the compiled one."""
        return environment.address(kind, name, self.options.addresses)

    def overrides(self, action: str) -> bool:
        """Whether the project, or the caller of `open`, supplies this action."""
        return action in self.program.actions or action in self.options.actions

    @cached_property
    def random(self) -> "Random":
        from random import Random

        return Random(self.options.seed)

    @cached_property
    def actions(self) -> "Actions":
        from flowc_runtime.actions.dispatch import open_actions

        return open_actions(self)

    @cached_property
    def understanding(self) -> "Understanding":
        if self.options.understanding is not None:
            return self.options.understanding
        from flowc_runtime.understanding.choice import open_understanding

        return open_understanding(self)

    @cached_property
    def rephrases(self) -> bool:
        return not self.options.offline and self.program.endpoints.rephraser is not None

    @cached_property
    def rephraser(self) -> "Rephrasing":
        from flowc_runtime.models.rephrasing import Rephrasing

        return Rephrasing(self)

    def model(self, group: ModelGroup | None) -> "Model":
        """The client of a model group; of the default model for None."""
        if self.options.model is not None:
            return self.options.model
        key = repr(group)
        if key not in self._models:
            from flowc_runtime.models.client import open_model

            self._models[key] = open_model(group, self)
        return self._models[key]

    def tools(self, server: McpServer) -> "ToolClient":
        if (client := self._tools.get(server.name)) is None:
            from flowc_runtime.tools.client import McpClient

            client = self._tools[server.name] = McpClient(server, self.address("mcp", server.name))
            self.closing.push_async_callback(client.close)
        return client

    def tool_meta(self, server: McpServer, slots: BaseSlots) -> dict[str, Any] | None:
        """The `_meta` of a call, from the server's `meta_map`."""
        if not server.meta and not server.meta_from_slots:
            return None
        fixed = environment.expand_all(server.meta, f"the MCP server {server.name}")
        filled = {key: whole(slots[name]) for key, name in server.meta_from_slots.items()}
        return {**fixed, **{key: value for key, value in filled.items() if value is not None}}

    def agent(self, spec: AgentSpec) -> "AgentRunner":
        if spec.name not in self._agents:
            if isinstance(spec, ReActAgent):
                from flowc_runtime.agents.react import ReActRunner

                self._agents[spec.name] = ReActRunner(spec, self)
            else:
                from flowc_runtime.agents.a2a import A2ARunner

                self._agents[spec.name] = A2ARunner(spec, self)
        return self._agents[spec.name]
