"""The one place that makes adapters. Each is imported and made when it is first needed."""

import logging
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from flowc_runtime.engine import ports
from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.host.project_folder import bundled
from flowc_runtime.models import Model
from flowc_runtime.spec import environment
from flowc_runtime.spec.agents import AgentSpec, ExternalAgent, ReActAgent
from flowc_runtime.spec.builtin_names import SEARCH
from flowc_runtime.spec.config import (
    DEFAULT_EMBEDDINGS,
    EMPTY,
    McpServer,
    ModelGroup,
    Rephraser,
    Search,
)
from flowc_runtime.spec.program import Program

if TYPE_CHECKING:
    from random import Random

    from flowc_runtime.actions.dispatch import Dispatcher
    from flowc_runtime.agents.a2a.runner import A2ARunner
    from flowc_runtime.models.prompting import Models
    from flowc_runtime.models.recording import Tape
    from flowc_runtime.search.answers import Answering, Retriever
    from flowc_runtime.search.embeddings import Embedder

log = logging.getLogger("flowc")


class Options(NamedTuple):
    """The arguments of `Assistant.open`."""

    model: Model | None = None
    understanding: ports.Understanding | None = None
    actions: Mapping[str, Callable[..., Any]] = EMPTY
    tools: Mapping[str, ports.ToolClient] = EMPTY
    agents: Mapping[str, ports.AgentRunner] = EMPTY
    addresses: Mapping[str, str] = EMPTY
    offline: bool = False
    seed: int | None = None
    tracer: ports.Tracer | None = None
    tape: "Tape | None" = None


class Services:
    """The engine's `Adapters`, for the real world."""

    def __init__(self, program: Program, options: Options) -> None:
        self.program = program
        self.options = options
        self.tracer = options.tracer
        self.monitor = None
        if program.guarantees:
            from flowc_runtime.engine.guarantees import Monitor

            self.monitor = Monitor(program.guarantees)
        self.closing = AsyncExitStack()  # adapters leave their clean-up here
        self._tools = dict(options.tools)
        self._agents = dict(options.agents)
        self._models: dict[str, Model] = {}

    def address(self, kind: str, name: str = "") -> str | None:
        """An address to use in place of the compiled one."""
        return environment.address(kind, name, self.options.addresses)

    def overrides(self, action: str) -> bool:
        if action == SEARCH and self.program.searches and self._may_search:
            return True
        return action in self.program.actions or action in self.options.actions

    @property
    def _may_search(self) -> bool:
        return self.options.tape is None or self.options.tape.searches

    def clock(self) -> float:
        return time.time()

    def choose(self, options: Sequence[ports.T]) -> ports.T:
        return self._random.choice(options)

    @cached_property
    def _random(self) -> "Random":
        from random import Random

        return Random(self.options.seed)

    @cached_property
    def actions(self) -> ports.Actions:
        return self.own_actions

    @cached_property
    def own_actions(self) -> "Dispatcher":
        from flowc_runtime.actions.dispatch import Dispatcher

        stand_ins, url = self.options.actions, self.address("actions")
        return Dispatcher(
            self.program, stand_ins, url, self.closing, lambda it: self.search.run(it)
        )

    @cached_property
    def search(self) -> "Answering":
        from flowc_runtime.search import answers

        settings = self.program.endpoints.search or Search()
        generative = settings.generative and not self.options.offline
        if generative and self.options.model is None and not self.models.replaying:
            usable, problems = self._reach(settings.model)
            if not (generative := bool(usable)):
                log.warning("a search says its best passage, as %s", problems[0])
        return answers.Answering(
            settings, self._retriever(settings), self.models if generative else None
        )

    def _retriever(self, settings: Search) -> "Retriever":
        if settings.retriever:
            from flowc_runtime.actions.tracker import tracker_of
            from flowc_runtime.compat import rasa_imports
            from flowc_runtime.search import custom

            self.closing.enter_context(rasa_imports())
            embeddings = custom.Embeddings(
                partial(self.embedder, settings.embeddings or DEFAULT_EMBEDDINGS)
            )
            return custom.CustomRetriever(settings, embeddings, tracker_of, self.models)
        from flowc_runtime.search import answers, index

        documents = self.program.module("_documents").PASSAGES
        hits = answers.passages(documents, extractive=not settings.generative)
        texts = [hit.text for hit in hits]
        found = index.Index(texts, self.models, self._embedder_of(settings.embeddings))
        self.closing.push_async_callback(found.close)
        return answers.Documents(hits, found)

    def embedder(self, group: ModelGroup) -> "Embedder":
        """Whoever asks for it closes it."""
        from flowc_runtime.search.embeddings import Embedder

        return Embedder(group, self.options.addresses)

    def _embedder_of(self, group: ModelGroup | None) -> "Callable[[], Embedder] | None":
        wanted = not self.options.offline and self._may_search
        return partial(self.embedder, group) if group and wanted else None

    @cached_property
    def understanding(self) -> ports.Understanding:
        return self.options.understanding or self.own_understanding

    @cached_property
    def own_understanding(self) -> ports.Understanding:
        """The project's, whatever stands in for it."""
        has_model = self.program.endpoints.command_generator.model or self.options.model is not None
        if self.options.offline or not has_model:
            from flowc_runtime.understanding.offline import OfflineMatcher

            return OfflineMatcher(self.program)
        from flowc_runtime.understanding.by_model import ModelUnderstanding

        embedder = self._embedder_of(self.program.endpoints.command_generator.embeddings)
        return ModelUnderstanding(self.program, self.models, embedder, self.closing)

    @cached_property
    def rephrases(self) -> bool:
        return not self.options.offline and self.program.endpoints.rephraser is not None

    @cached_property
    def rephraser(self) -> ports.Rephraser:
        from flowc_runtime.models.rephrasing import Rephrasing

        return Rephrasing(self.program.endpoints.rephraser or Rephraser(), self.models)

    @cached_property
    def models(self) -> "Models":
        from flowc_runtime.models.prompting import Models

        return Models(self.model, self.options.tape, self.clock)

    def model(self, group: ModelGroup | None) -> Model:
        """The client of a model group; of the default model for None."""
        if self.options.model is not None:
            return self.options.model
        if (key := repr(group)) not in self._models:
            from flowc_runtime.models.client import open_model

            self._models[key] = open_model(group, self.options.addresses, self.closing)
        return self._models[key]

    def tools(self, server: McpServer) -> ports.ToolClient:
        if (client := self._tools.get(server.name)) is None:
            from flowc_runtime.tools.client import McpClient

            url, folder = self.address("mcp", server.name), bundled(self.program.package)
            client = self._tools[server.name] = McpClient(server, url, folder or os.curdir)
            self.closing.push_async_callback(client.close)
        return client

    def agent(self, spec: AgentSpec) -> ports.AgentRunner:
        if spec.name not in self._agents:
            if isinstance(spec, ReActAgent):
                from flowc_runtime.agents.react.runner import ReActRunner

                self._agents[spec.name] = ReActRunner(spec, self.models, self.tools, self.closing)
            else:
                from flowc_runtime.agents.a2a.runner import A2ARunner

                url, push_url = self.address("agent", spec.name), self.address("push")
                self._agents[spec.name] = A2ARunner(spec, url, push_url, self.closing)
        return self._agents[spec.name]

    def own_agents(self) -> list[AgentSpec]:
        """Those that nothing stands in for."""
        names = (name for name in self.program.agents if name not in self.options.agents)
        return list(map(self.program.agent, names))

    async def check_health(self, specs: Sequence[ExternalAgent]) -> None:
        """Raises `ConfigError` unless these agents answer."""
        import asyncio

        runners = [cast("A2ARunner", self.agent(spec)) for spec in specs]
        outcomes = await asyncio.gather(
            *(runner.remote.connect() for runner in runners), return_exceptions=True
        )
        failures = [it for it in outcomes if isinstance(it, BaseException)]
        for failure in failures:
            if not isinstance(failure, CallError):
                raise failure
        if failures:
            raise ConfigError(
                f"{'; '.join(map(str, failures))}. To start all the same, use"
                " `--no-health-check` or `open(health_check=False)`"
            )

    def warm_up(self) -> None:
        """Do the slow imports now: during a turn, they would hold up every other."""
        from importlib.util import find_spec

        program, endpoints = self.program, self.program.endpoints
        if program.actions:
            self.own_actions.prepare()
        if endpoints.mcp_servers and find_spec("mcp"):  # a bundle has it only if a server is used
            with suppress(ImportError):
                import_module("httpcore2")  # which the SDK would leave to its first request
            for server in endpoints.mcp_servers:
                self.tools(server)
        for spec in self.own_agents():
            self.agent(spec)
        if endpoints.command_generator.model and not self.options.offline:
            self.model(endpoints.command_generator.model)
        if program.searches:
            self.search.retriever.prepare()
        _ = self.understanding

    def missing_keys(self) -> list[str]:
        """A sentence for each key or setting that a model in use lacks."""
        if self.options.offline or self.options.model is not None:
            return []
        endpoints = self.program.endpoints
        groups = [agent.model for agent in self.own_agents() if isinstance(agent, ReActAgent)]
        if endpoints.rephraser:
            groups.insert(0, endpoints.rephraser.model)
        if endpoints.command_generator.model and self.options.understanding is None:
            groups.insert(0, endpoints.command_generator.model)
        return list(dict.fromkeys(p for group in groups for p in self._reach(group)[1]))

    def missing_for_commands(self) -> str | None:
        """Why none of the models that the project names for understanding can be called."""
        if (group := self.program.endpoints.command_generator.model) is None:
            return None
        usable, problems = self._reach(group)
        return None if usable else problems[0]

    def why_offline(self) -> str | None:
        """Why a person who tries the assistant out must make do with the offline matcher."""
        if self.program.endpoints.command_generator.model is None:
            return "config.yml has no command generator"
        return self.missing_for_commands()

    def _reach(self, group: ModelGroup | None) -> tuple[Sequence[object], list[str]]:
        from flowc_runtime.models.access import reach

        return reach(group, self.options.addresses)
