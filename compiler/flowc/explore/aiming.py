"""Values that should lead a conversation to one place, worked out from the conditions on the way.

A long form has too many combinations of answers to try them all. This only suggests which to try:
the engine then plays them, so a wrong guess costs time and nothing else.
"""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, Literal, NamedTuple

from flowc import ir
from flowc.explore import conditions
from flowc.explore.route import Point, Route
from flowc.explore.values import Values
from flowc_grammar.conditions import Expression
from flowc_runtime.spec.values import frozen

_MOST_POINTS = 1500  # visited for one aim
_MOST_TRIES = 3000  # values tried to meet one more condition
_MOST_CALLS = 16  # inside one another

Origin = Literal["start", "answer", "result", "constant"]


class Aim(NamedTuple):
    """To be at `point` while some conditions hold and others do not."""

    point: Point
    true: tuple[Expression, ...] = ()
    false: tuple[Expression, ...] = ()
    # They are about the answer that a `collect` is given, which its rejections need not accept.
    of_answer: bool = False


class Plan(NamedTuple):
    """By slot, in the order in which they are needed."""

    answers: dict[str, list[Any]]
    results: dict[str, list[Any]]


class _Variable(NamedTuple):
    """What a slot holds from one time that it is set to the next."""

    serial: int
    slot: str
    origin: Origin


class _Demand(NamedTuple):
    test: Expression
    outcome: bool
    variables: tuple[_Variable, ...]


class _Path(NamedTuple):
    point: Point
    returns: tuple[Point, ...]
    holding: Mapping[str, _Variable]
    demands: tuple[_Demand, ...]
    chosen: Mapping[_Variable, Any]  # which meets every demand


class Planner:
    def __init__(self, route: Route, values: Values) -> None:
        self._route, self._values, self._slots = route, values, route.project.slots
        self._serials = count(1)
        self._outcomes: dict[Hashable, bool | None] = {}
        self._read: dict[int, tuple[Expression, list[str]]] = {}  # keeps each test's id its own

    def plan(self, aim: Aim) -> Plan | None:
        """For a shortest way there on which the conditions agree, if one is found."""
        distances, order = self._distances(aim.point), count()
        aimed = {slot for test in (*aim.true, *aim.false) for slot in self._slots_in(test)}
        queue = [(0, 0, 0, _Path(Point(self._route.flows[0]), (), {}, (), {}))]
        seen: set[Hashable] = set()
        while queue and len(seen) < _MOST_POINTS:
            _, back, _, path = heapq.heappop(queue)
            if (mark := self._mark(path, aimed)) in seen:
                continue
            seen.add(mark)
            if path.point == aim.point:
                there = self._answered(path) if aim.of_answer else path
                if found := self._given(there, aim.true, aim.false):
                    return _plan(found)
            for onward in self._onward(path):
                if onward.point in distances:
                    length = 1 - back + distances[onward.point]
                    heapq.heappush(queue, (length, back - 1, next(order), onward))
        return None

    def _distances(self, goal: Point) -> dict[Point, int]:
        sources = defaultdict(list)
        for point in self._route.ahead(Point(self._route.flows[0])):
            for onward in self._route.onward(point):
                sources[onward].append(point)
        distances = {goal: 0}
        for point in (order := [goal]):
            for source in sources[point]:
                if source not in distances:
                    distances[source] = distances[point] + 1
                    order.append(source)
        return distances

    def _mark(self, path: _Path, aimed: set[str]) -> Hashable:
        """Paths that differ only in slots that nothing ahead tests are as good as each other."""
        live = aimed.union(self._route.tested_ahead(path.point))
        held = {it for slot, it in path.holding.items() if slot in live}
        demands = (it for it in path.demands if not held.isdisjoint(it.variables))
        return (
            path.point,
            path.returns,
            frozenset((id(it.test), it.outcome) for it in demands),
            frozenset(
                (it.slot, it.origin, it.origin == "constant" and frozen(path.chosen[it]))
                for it in held
            ),
        )

    def _onward(self, path: _Path) -> Iterator[_Path]:
        route, point = self._route, path.point
        step = route.step(point)
        if step is not None and point.done:
            failed: list[Expression] = []
            for edge in step.edges:
                test = [edge.condition.tree] if edge.condition and edge.condition.tree else []
                if (edge.target or path.returns) and (taken := self._given(path, test, failed)):
                    yield (
                        taken._replace(point=Point(point.flow, edge.target))
                        if edge.target
                        else taken._replace(point=path.returns[-1], returns=path.returns[:-1])
                    )
                failed += test
        elif acted := self._given(path, route.tests(point)) if not step else self._act(path, step):
            yield from (acted._replace(point=onward) for onward in route.onward(point))

    def _act(self, path: _Path, step: ir.Step) -> _Path | None:
        route, done = self._route, path.point._replace(done=True)
        if isinstance(step, ir.CallFlow):
            returns = (*path.returns, done)
            return path._replace(returns=returns) if len(returns) <= _MOST_CALLS else None
        if isinstance(step, ir.Link):
            return path._replace(returns=())
        if isinstance(step, ir.Collect):
            own = conditions.of_slot(self._slots[step.slot.text])
            rules = [*own, *(it.condition.tree for it in step.rejections if it.condition.tree)]
            return self._given(self._answered(path), (), rules)
        if isinstance(step, ir.SetSlots):
            path = self._set(path, (it.slot.text for it in step.assignments), "constant")
            values = {path.holding[it.slot.text]: it.value for it in step.assignments}
            return path._replace(chosen={**path.chosen, **values})
        if (effects := route.effects(step)) is None:
            tested = sorted(route.tested_ahead(done))
            free = (it for it in tested if it not in route.filled or it not in path.holding)
            path = self._set(path, free, "result")
        else:
            path = self._set(path, sorted(effects.fills), "result")
        if isinstance(step, ir.CallAgent):
            exits = [it.tree for it in step.exit_if if it.tree]
            return self._given(self._set(path, step.exit_slots, "answer"), exits)
        return self._set(path, (it.text for it in step.writes), "result")

    def _answered(self, path: _Path) -> _Path:
        """A `collect` asks unless the slot is known to be filled."""
        step = self._route.step(path.point)
        if not isinstance(step, ir.Collect):
            return path
        held = path.holding.get(slot := step.slot.text)
        is_filled = self._slots[slot].initial is not None
        if held and held.origin != "start":
            is_filled = held.origin == "answer" or path.chosen.get(held) is not None
        is_asked = step.ask_before_filling or not is_filled
        return self._set(path, [slot], "answer") if is_asked else path

    def _set(self, path: _Path, slots: Iterable[str], origin: Origin) -> _Path:
        fresh = {slot: _Variable(next(self._serials), slot, origin) for slot in slots}
        return path._replace(holding={**path.holding, **fresh})

    def _slots_in(self, test: Expression) -> list[str]:
        if id(test) not in self._read:
            self._read[id(test)] = test, [s for s in conditions.slots_in(test) if s in self._slots]
        return self._read[id(test)][1]

    def _given(
        self, path: _Path, true: Sequence[Expression], false: Sequence[Expression] = ()
    ) -> _Path | None:
        """The path with these demands too, unless no values meet them all."""
        for test, outcome in (*((it, False) for it in false), *((it, True) for it in true)):
            slots = self._slots_in(test)
            path = self._set(path, (it for it in slots if it not in path.holding), "start")
            demand = _Demand(test, outcome, tuple(path.holding[it] for it in slots))
            path = path._replace(demands=(*path.demands, demand))
            is_settled = all(it in path.chosen for it in demand.variables)
            if not (is_settled and self._allows(demand, path.chosen)):
                if (chosen := self._solve(path)) is None:
                    return None
                path = path._replace(chosen={**path.chosen, **chosen})
        return path

    def _solve(self, path: _Path) -> dict[_Variable, Any] | None:
        """New values for all that the last demand is bound up with, by backtracking."""
        about = defaultdict(list)
        for demand in path.demands:
            for variable in demand.variables:
                about[variable].append(demand)
        for variable in (order := list(path.demands[-1].variables)):
            bound = (other for it in about[variable] for other in it.variables)
            order += [it for it in dict.fromkeys(bound) if it not in order]
        tries = count()

        def extend(chosen: dict[_Variable, Any]) -> dict[_Variable, Any] | None:
            if len(chosen) == len(order):
                return chosen
            variable = order[len(chosen)]
            for value in self._domain(variable, path):
                more = chosen | {variable: value}
                if next(tries) > _MOST_TRIES:
                    break
                fits = all(self._allows(it, more) for it in about[variable])
                if fits and (found := extend(more)):
                    return found
            return None

        return extend({}) if order else None

    def _domain(self, variable: _Variable, path: _Path) -> list[Any]:
        if variable.origin == "constant":
            return [path.chosen[variable]]
        if variable.origin == "answer":
            return self._values.answers(variable.slot)
        initial = [self._slots[variable.slot].initial] * (variable.origin == "start")
        return [*initial, *self._values.results(variable.slot)]

    def _allows(self, demand: _Demand, chosen: Mapping[_Variable, Any]) -> bool:
        known = {it.slot: chosen[it] for it in demand.variables if it in chosen}
        if (key := (id(demand.test), frozen(known))) not in self._outcomes:
            self._outcomes[key] = conditions.outcome(demand.test, known)
        return self._outcomes[key] in (None, demand.outcome)


def _plan(path: _Path) -> Plan:
    plan = Plan({}, {})
    for variable in sorted(path.chosen):
        if variable.origin != "constant":
            table = plan.answers if variable.origin == "answer" else plan.results
            table.setdefault(variable.slot, []).append(path.chosen[variable])
    return plan
