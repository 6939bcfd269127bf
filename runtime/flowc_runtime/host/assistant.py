"""A compiled assistant, as its package exports it."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic

from flowc_runtime.engine.ports import AgentRunner, Store, ToolClient, Tracer, Understanding
from flowc_runtime.errors import ConfigError
from flowc_runtime.host import project_folder
from flowc_runtime.host.bot import Bot
from flowc_runtime.host.conversations import Host
from flowc_runtime.host.services import Options, Services
from flowc_runtime.host.store_urls import open_url, url_of
from flowc_runtime.models import Model
from flowc_runtime.spec.agents import ExternalAgent
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.program import Program
from flowc_runtime.spec.reply import SlotsT

if TYPE_CHECKING:
    from flowc_runtime.models.recording import Tape

# The newest interface that generated code may ask for. Every older one keeps working.
INTERFACE = 2


class Assistant(Generic[SlotsT]):
    def __init__(self, package: str, *, interface: int) -> None:
        if interface > INTERFACE:
            raise ConfigError(
                f"{package} was compiled for runtime interface {interface}, and this"
                f" flowc_runtime has only {INTERFACE}; upgrade flowc where it runs"
            )
        self.package, self.interface = package, interface

    @cached_property
    def program(self) -> Program:
        project_folder.make_importable(self.package)
        return Program(self.package)

    @asynccontextmanager
    async def open(
        self,
        *,
        store: str | Store | None = None,
        model: Model | None = None,
        understanding: Understanding | None = None,
        actions: Mapping[str, Callable[..., Any]] = EMPTY,
        tools: Mapping[str, ToolClient] = EMPTY,
        agents: Mapping[str, AgentRunner] = EMPTY,
        addresses: Mapping[str, str] = EMPTY,
        offline: bool = False,
        health_check: bool = True,
        seed: int | None = None,
        tracer: Tracer | None = None,
        tape: "Tape | None" = None,
        journal: bool = False,
    ) -> AsyncIterator[Bot[SlotsT]]:
        """Get ready to hold conversations.

        Args:
            store: `memory://`, `sqlite:///PATH`, `postgresql://...`, or a store of your own.
                Left out, it is the project's `tracker_store`, or else memory.
            model: stands in for every language model.
            understanding: turns text into commands, in place of the model.
            actions: functions that stand in for custom actions, by name.
            tools: clients that stand in for MCP servers, by name.
            agents: runners that stand in for sub-agents, by name.
            addresses: URLs by the name of an MCP server, agent or model group, or by
                `actions`, `push` or `callback`.
            offline: understand text with the offline matcher, and rephrase nothing.
            health_check: fail now if an A2A agent cannot be reached.
            seed: makes the choice among a response's variations repeatable.
            tracer: times turns, steps and calls.
            tape: records the models' replies, or plays them back in their place.
            journal: keep a record of each turn in the store, for `flowc journal`.
        """
        options = Options(
            model, understanding, actions, tools, agents, addresses, offline, seed, tracer, tape
        )
        services = Services(self.program, options)
        async with services.closing:
            if store is None or isinstance(store, str):
                url = store or services.address("store") or url_of(self.program.endpoints.store)
                store = await open_url(url)
                services.closing.push_async_callback(store.close)
            host = Host(services, store)
            if journal:
                await host.keep_journal()
            if external := [it for it in services.own_agents() if isinstance(it, ExternalAgent)]:
                if health_check:
                    await services.check_health(external)
                host.background.start(for_good=any(it.push_notification_url for it in external))
            try:
                yield Bot(host)
            finally:
                if external:  # before the adapters that its turns use
                    await host.background.close()
