"""A whole project, with flowc's defaults merged in."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from flowc.diagnostics import Span
from flowc.ir.domain import Response, Slot, Variation
from flowc.ir.flows import CallTool, Flow, Step
from flowc.ir.guarantees import Assumptions, Guarantee
from flowc.ir.lock import Lock
from flowc.ir.python import Definition, Python, PythonEffects
from flowc.ir.services import Agent, Knowledge, ReActAgent, Server
from flowc.ir.text import Name, Template
from flowc_runtime.spec import config

Kind = Literal["slot", "step", "flow", "response", "action", "agent", "server", "model group"]


class Symbol(NamedTuple):
    kind: Kind
    name: str
    flow: str | None = None  # a step's id belongs to one flow


class Reference(NamedTuple):
    symbol: Symbol
    span: Span


@dataclass(frozen=True, kw_only=True, eq=False)
class Project:
    """Where errors were reported, a name that is used may be absent from its table."""

    root: Path
    flows: Mapping[str, Flow]
    slots: Mapping[str, Slot]
    responses: Mapping[str, Response]
    actions: Mapping[str, Name]  # the custom ones, which the domain lists
    intents: frozenset[str]
    agents: Mapping[str, Agent]
    servers: Mapping[str, Server]
    model_groups: Mapping[str, config.ModelGroup]
    providers: tuple[Name, ...]  # as written, of the models in use that have no `api_base`
    endpoints: config.Endpoints
    settings: config.Settings
    language: Name | None
    additional_languages: tuple[Name, ...]
    actions_module: Name | None
    command_prompt: Template | None
    rephrase_prompt: Template | None
    repeatable_tools: Mapping[str, Span]
    guarantees: Mapping[str, Guarantee]
    assumptions: Assumptions
    lock: Lock
    python: Python
    implementations: Mapping[str, Definition]  # of the actions that were found in it
    candidates: Mapping[str, tuple[Definition, ...]]  # likewise, with any namesakes
    # By custom action and by agent. One that is absent cannot be read, so may do anything.
    action_effects: Mapping[str, PythonEffects]
    hook_effects: Mapping[str, PythonEffects]
    definitions: Mapping[Symbol, Span]
    references: tuple[Reference, ...]  # each use of a defined name
    # Something that the project defines could not be loaded, so a check that
    # concludes from an absence ("nothing sets this slot") should stay silent.
    partial: bool = False
    knowledge: Knowledge | None = None

    def own_flows(self) -> Iterator[Flow]:
        """The flows that the project itself defines."""
        return iter(self._own_flows)

    def own_steps(self) -> Iterator[tuple[Flow, Step]]:
        return iter(self._own_steps)

    def tool_calls(self) -> Iterator[CallTool]:
        return (step for _, step in self.own_steps() if isinstance(step, CallTool))

    def offering(self, server: str, tool: str) -> Iterator[tuple[ReActAgent, Span]]:
        """The agents whose connections offer a tool, and where."""
        for agent in self.agents.values():
            if isinstance(agent, ReActAgent):
                for connection in agent.connections:
                    if connection.server.text == server and (span := connection.offers(tool)):
                        yield agent, span

    def own_variations(self) -> Iterator[tuple[str, Variation]]:
        return iter(self._own_variations)

    # Every check goes through these.

    @cached_property
    def _own_flows(self) -> list[Flow]:
        return [flow for flow in self.flows.values() if not flow.is_default]

    @cached_property
    def _own_steps(self) -> list[tuple[Flow, Step]]:
        return [(flow, step) for flow in self._own_flows for step in flow.steps.values()]

    @cached_property
    def _own_variations(self) -> list[tuple[str, Variation]]:
        own = ((name, each) for name, each in self.responses.items() if not each.is_default)
        return [(name, variation) for name, each in own for variation in each.variations]
