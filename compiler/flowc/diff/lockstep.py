"""One conversation in two builds, which get the same messages and the same answers from outside."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from flowc import ir
from flowc.diff.changes import Edge
from flowc.diff.content import content
from flowc.explore.machine import Machine
from flowc.explore.outcomes import Request
from flowc.explore.search import Node
from flowc.ir import Place
from flowc.testing.conversation import Call, Played
from flowc.testing.exact import Item, item_of
from flowc.testing.expectations import same
from flowc_runtime.engine.state import State
from flowc_runtime.sourcemap import flow_source
from flowc_runtime.spec.program import Program
from flowc_runtime.spec.values import frozen


class Side(NamedTuple):
    project: ir.Project
    program: Program


class Run:
    """One build's latest turn."""

    def __init__(self, machine: Machine, node: Node) -> None:
        self.machine, self.node = machine, node
        self.events: Sequence[Any] = (node.played and node.played.events) or ()
        self._before = (node.parent or node).state

    def then(self, played: Played, leader: ir.Project | None = None) -> "Run":
        """After a turn that the `leader`, which may be another build, has played."""
        project, left = self.machine.project, list(played.calls)
        if played.set_slots is not None:
            known = {k: v for k, v in played.set_slots.items() if k in project.slots}
            played = played._replace(set_slots=known)
        elif played.meanwhile and leader and _lasts_longer(project, leader):
            return Run(self.machine, Node(self.node.state, played, self.node))

        def choose(request: Request, options: Sequence[Call]) -> Call:
            for at, call in enumerate(left):
                if (call.kind, call.name, call.server) == request[:3]:
                    del left[at]
                    # An agent sets the same slots, and finishes if this build's `exit_if` holds.
                    doing = [it for it in options if it.script == call.script and not it.error]
                    is_told = call.kind == "agent" and len(doing) == 1 and call.error is None
                    return doing[0] if is_told else call
            return options[0]

        played, state, _ = self.machine.play(self.node.state, played, choose)
        return Run(self.machine, Node(state, played, self.node))

    @cached_property
    def answer(self) -> list[tuple[Mapping[str, Any], Item]]:
        """Its messages and calls, each with its event."""
        return [(it, item) for it in self.events if (item := item_of(it, self.machine.project))]

    @cached_property
    def slots(self) -> list[str]:
        """Those that may have changed."""
        named = (event["name"] for event in self.events if event["event"] == "slot")
        return [*named, *(name for name in self._before.slots if name not in self.node.state.slots)]

    def values(self, slot: str) -> list[Any]:
        """What a slot held before the turn, on the way, and after it."""
        on_the_way = (e["value"] for e in self.events if e["event"] == "slot" and e["name"] == slot)
        return [self._held(self._before, slot), *on_the_way, self._held(self.node.state, slot)]

    def _held(self, state: State, slot: str) -> Any:
        definition = self.machine.program.slots.get(slot)
        return state.slots.get(slot, definition and definition.initial)

    @property
    def asked(self) -> str | None:
        return self.machine.asked(self.node.state)

    def comes_to(self, places: Collection[Place]) -> bool:
        """Whether the turn is at one of these steps at some time, or there are none."""
        program, flows = self.machine.program, self.machine.project.flows
        seen = {(f.flow, program.step(f.place).id) for f in self._before.stack if f.place}
        for event in self.events:
            if event["event"] == "flow_started":
                seen.add((event["flow_id"], flows[event["flow_id"]].start or ""))
            elif event["event"] == "step":
                step = program.flow(event["flow_id"]).steps.get(event["next"])
                seen.add((event["flow_id"], step.id if step else ""))
        return not places or not seen.isdisjoint(places)

    def edges(self) -> Iterator[Edge]:
        for event in (event for event in self.events if event["event"] == "step"):
            if source := flow_source(self.machine.program.package, event["flow_id"]):
                step = source.steps[event["step"]]
                yield (event["flow_id"], step.id), step.edge_taken(event) or 0


def _lasts_longer(one: ir.Project, other: ir.Project) -> bool:
    """Of their sessions. One of 0 minutes never expires."""
    own, others = (it.settings.session_minutes or math.inf for it in (one, other))
    return own > others


class Pair:
    def __init__(
        self, old: Run, new: Run, parent: "Pair | None", rechosen: Collection[str]
    ) -> None:
        """`rechosen` responses are compared by their text. Any other's is a matter of wording."""
        self.runs = self.old, self.new = old, new
        self.parent, self._rechosen = parent, rechosen

    def then(self, old: Run, new: Run) -> "Pair":
        return Pair(old, new, self, self._rechosen)

    @property
    def history(self) -> list["Pair"]:
        """Its start, and each turn up to this one."""
        pairs = [self]
        while (parent := pairs[-1].parent) is not None:
            pairs.append(parent)
        return pairs[::-1]

    @cached_property
    def differs(self) -> bool:
        """Whether the builds say or call different things in this turn."""
        old, new = self.old.answer, self.new.answer
        return len(old) != len(new) or not all(map(self._is_alike, old, new))

    def _is_alike(
        self, old: tuple[Mapping[str, Any], Item], new: tuple[Mapping[str, Any], Item]
    ) -> bool:
        if old[0]["event"] == new[0]["event"] == "tool":
            return all(same(old[0][key], new[0][key]) for key in ("server", "name", "arguments"))
        if same(old[1], new[1]):
            return True
        name = old[0].get("response")
        if name is None or name != new[0].get("response") or name in self._rechosen:
            return False
        before, now = (run.machine.project.responses[name].variations for run in self.runs)
        # A pattern's context holds the names of flows, which are wording too.
        shows_context = any("context." in text.text for it in now for text in it.texts)
        return shows_context or content(before) != content(now)

    @cached_property
    def set_otherwise(self) -> dict[str, tuple[Any, Any]]:
        """The slots that this turn leaves with different values, or sets differently on the way."""
        found = {}
        for name in dict.fromkeys((*self.old.slots, *self.new.slots)):
            old, new = ({frozen(it): it for it in run.values(name)} for run in self.runs)
            ends = self.old.values(name)[-1], self.new.values(name)[-1]
            if frozen(ends[0]) != frozen(ends[1]):
                found[name] = ends
            elif old.keys() != new.keys() and next(iter(old)) == next(iter(new)):
                found[name] = (
                    next((old[key] for key in old if key not in new), ends[0]),
                    next((new[key] for key in new if key not in old), ends[1]),
                )
        return found
