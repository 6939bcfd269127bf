"""A compiled package, as the engine reads it. Each module loads when it is first needed."""

import importlib
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeGuard

from flowc_runtime.events import Event
from flowc_runtime.spec.agents import AgentSpec
from flowc_runtime.spec.builtin_names import SEARCH
from flowc_runtime.spec.config import Endpoints, Settings
from flowc_runtime.spec.flow import END, Collect, Flow, FlowEntry, FlowStep, Place, Validation, Wait
from flowc_runtime.spec.outlines import Outlines
from flowc_runtime.spec.responses import Response
from flowc_runtime.spec.slots import BaseSlots, Slot

if TYPE_CHECKING:
    from flowc_runtime.spec.guarantees import Guarantee


class Program:
    def __init__(self, package: str) -> None:
        self.package = package
        index, slots = self.module("index"), self.module("slots")
        self.settings: Settings = index.settings
        self.actions: frozenset[str] = index.actions
        self.intents: frozenset[str] = index.intents
        self.agents: Mapping[str, str] = index.agents
        self.entries: dict[str, FlowEntry] = self.module("_defaults.index").flows | index.flows
        self.slots: dict[str, Slot] = dict(slots.definitions)
        language = self.slots["language"]
        self.slots["language"] = language._replace(
            initial=language.initial or self.settings.language
        )
        self.every_turn = list(
            dict.fromkeys(name for slot in self.slots.values() for name in slot.every_turn)
        )
        self._slots_class: type[BaseSlots] = slots.Slots
        self._renamed = {s.attribute: name for name, s in self.slots.items() if s.attribute}
        self._flows: dict[str, Flow[Any]] = {}
        self.step = cache(self._find_step)
        self.outlined: bool = importlib.import_module(package).assistant.interface > 1

    def module(self, name: str) -> ModuleType:
        return importlib.import_module(f"{self.package}.{name}")

    def view(self, values: dict[str, Any], events: list[Event] | None = None) -> Any:
        """`values` as the package's `Slots`; read-only without `events` to record in."""
        return self._slots_class(values, self.slots, self._renamed, events)

    def flow(self, flow_id: str) -> Flow[Any]:
        if (flow := self._flows.get(flow_id)) is None:
            flow = self._flows[flow_id] = self.module(self.entries[flow_id].module).flow
            if not self.outlined:
                self._outline_from_source_map(flow)
        return flow

    def _outline_from_source_map(self, flow: Flow[Any]) -> None:
        """Interface 1 has no outlines. Any branch may test any slot, and a dry run tells the rest."""
        from flowc_runtime.sourcemap import flow_source
        from flowc_runtime.spec import dry_runs

        source = flow_source(self.package, flow.id)
        for name, step in flow.steps.items():
            known = source and source.steps.get(name)
            targets = [branch.target for branch in known.branches] if known else []
            tool, sends, action, link = dry_runs.doings(step, self.view)
            flow.outline(
                step,
                then=[link] if link else [flow.steps.get(target or "", END) for target in targets],
                tests=self.slots if len(targets) > 1 or getattr(step.wait, "reject", None) else (),
                sends=sends,
                calls=action if action in self.actions else tool,
            )

    def is_confirmation(self, wait: Wait | None) -> TypeGuard[Collect]:
        return (
            isinstance(wait, Collect)
            and wait.ask_before_filling
            and (wait.confirms or self.slots[wait.slot].type == "bool")
        )

    def _find_step(self, place: Place) -> FlowStep:
        return self.flow(place.flow).steps[place.step]

    def has(self, place: Place) -> bool:
        """Whether a place that another build saved is the same step in this one."""
        if place.flow not in self.entries:
            return False
        step = self.flow(place.flow).steps.get(place.step)
        return step is not None and step.place == place

    def flow_name(self, flow_id: str, language: str) -> str:
        """What to call a flow in front of the user."""
        entry = self.entries[flow_id]
        return entry.translations.get(language) or entry.name or flow_id

    @cached_property
    def searches(self) -> bool:
        """Whether `action_trigger_search` is flowc's own, and has something to search."""
        return self.endpoints.search is not None and SEARCH not in self.actions

    def agent(self, name: str) -> AgentSpec:
        spec: AgentSpec = self.module(f"agents.{self.agents[name]}").agent
        return spec

    @cached_property
    def outlines(self) -> Outlines:
        return Outlines(self)

    @cached_property
    def endpoints(self) -> Endpoints:
        endpoints: Endpoints = self.module("endpoints").endpoints
        return endpoints

    @cached_property
    def responses(self) -> dict[str, Response]:
        return {
            value.name: value
            for module in ("_defaults.responses", "responses")
            for value in vars(self.module(module)).values()
            if isinstance(value, Response)
        }

    @cached_property
    def guarantees(self) -> Sequence["Guarantee"]:
        return self.module("guarantees").guarantees if self.settings.has_guarantees else ()

    @cached_property
    def validations(self) -> Mapping[str, Validation]:
        if not any(slot.validated for slot in self.slots.values()):
            return {}
        rules: Mapping[str, Validation] = self.module("validations").rules
        return rules
