"""One build's flows, seen as the steps that do something and the ways between them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from flowc import ir
from flowc.diff.changes import Edge
from flowc.diff.conditions import Guard, after, guards, tree_of
from flowc.ir import Place
from flowc.ir.graph import callees, reachable

_FARTHEST = 48  # steps that are looked through, or looked ahead
_MOST_CALLS = 8  # inside one another

Position = tuple[Place, ...]  # the `call` steps that were entered, then a step; () is the end


class Way(NamedTuple):
    guard: Guard
    assigned: Mapping[str, Any]
    trail: tuple[Edge, ...]  # the steps passed, and the edge taken from each
    target: Position

    @property
    def places(self) -> list[Place]:
        return [*(place for place, _ in self.trail), *self.target[-1:]]


class Ways:
    def __init__(self, project: ir.Project) -> None:
        self.project = project
        self._filled, self.ahead = cache(self._filled_in), cache(self._ahead)

    def step(self, place: Place) -> ir.Step:
        return self.project.flows[place[0]].steps[place[1]]

    def acting(self, places: Sequence[Place]) -> Place | None:
        """The first that does more than branch."""
        return next((it for it in places if not isinstance(self.step(it), ir.Noop)), None)

    def first(self, flow: str, within: Position = ()) -> Position:
        start = self.project.flows[flow].start
        return (*within, (flow, start)) if start else ()

    def onward(
        self, start: Position, done: bool, inlined: Collection[str], reach: int = _FARTHEST
    ) -> Iterator[Way]:
        """Through up to `reach` steps that only branch, set slots or call an `inlined` flow."""
        return self._follow(Way(Guard(), {}, (), start), done, inlined, reach)

    def _follow(self, way: Way, done: bool, inlined: Collection[str], reach: int) -> Iterator[Way]:
        if not way.target:
            yield way
            return
        *calls, place = way.target
        step, assigned = self.step(place), way.assigned
        if not done:
            inner: Position = ()
            if isinstance(step, ir.CallFlow) and step.flow.text in inlined:
                inner = self.first(step.flow.text, way.target) if len(calls) < _MOST_CALLS else ()
            if reach <= 0 or not (inner or is_silent(step)) or place in way.places[1:-1]:
                yield way
                return
            if inner:
                yield from self._follow(way._replace(target=inner), False, inlined, reach - 1)
                return
            assigned = {**assigned, **assignments(step)}
        tests = [(it := tree_of(edge.condition)) and after(it, assigned) for edge in step.edges]
        for number, (edge, guard) in enumerate(zip(step.edges, guards(tests), strict=False)):
            target = (*calls, (place[0], edge.target)) if edge.target else tuple(calls)
            onward = Way(way.guard.join(guard), assigned, (*way.trail, (place, number)), target)
            yield from self._follow(onward, edge.target is None, inlined, reach - 1)

    def _ahead(self, position: Position) -> dict[Position, int]:
        """The nearest steps of the same flow that do something, and how far each is."""
        if not position:
            return {}
        *calls, (flow, name) = position
        distances = {name: 0}
        for step in islice(order := [name], _FARTHEST):
            for target in self.step((flow, step)).targets:
                if target not in distances:
                    distances[target] = distances[step] + 1
                    order.append(target)
        return {
            (*calls, (flow, step)): far
            for step, far in distances.items()
            if not is_silent(self.step((flow, step)))
        }

    def filled(self, position: Position) -> frozenset[str]:
        """The slots that are sure to hold a collected value once a step is done."""
        if not position:
            return frozenset()
        flow, step = position[-1]
        return self._filled(flow).get(step, frozenset())

    def _filled_in(self, flow_id: str) -> dict[str, frozenset[str]]:
        flow = self.project.flows[flow_id]
        done: dict[str, frozenset[str]] = {}
        pending = [(flow.start, frozenset[str]())] if flow.start else []
        while pending:
            name, before = pending.pop()
            step = flow.steps[name]
            now = before.difference(self._may_change(step))
            if isinstance(step, ir.Collect):
                now |= {step.slot.text}
            if (now := now & done.get(name, now)) != done.get(name):
                done[name] = now
                pending += ((target, now) for target in step.targets)
        return done

    def _may_change(self, step: ir.Step) -> Sequence[str]:
        project = self.project
        if isinstance(step, ir.CallFlow):
            called = reachable([step.flow.text], callees(project.flows))
            steps = (it for flow in called for it in project.flows[flow].steps.values())
            own = (it for it in steps if not isinstance(it, ir.CallFlow))
            return [slot for it in own for slot in self._may_change(it)]
        effects = [project.action_effects.get(it) for it in step.actions if it in project.actions]
        if isinstance(step, ir.CallAgent):
            effects.append(project.hook_effects.get(step.agent.text))
        builtin = isinstance(step, ir.RunAction) and not effects
        if (
            builtin
            or isinstance(step, ir.RunComputed | ir.Listen)
            or any(it is None or it.followups or it.events for it in effects)
        ):
            return list(project.slots)
        changed = (slot for it in effects if it for slot in (*it.fills, *it.clears))
        return [*changed, *(slot.text for slot in step.writes)]


def is_silent(step: ir.Step) -> bool:
    return isinstance(step, ir.Noop | ir.SetSlots)


def assignments(step: ir.Step) -> dict[str, Any]:
    found = step.assignments if isinstance(step, ir.SetSlots) else ()
    return {each.slot.text: each.value for each in found}
