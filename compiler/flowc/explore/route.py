"""The steps that may follow the start of some flows, and the slots that they need from outside."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from flowc import ir
from flowc.explore import conditions
from flowc.explore.outcomes import KEPT, combinations
from flowc.ir import Place
from flowc.ir.shape import Keys
from flowc_grammar.conditions import Expression
from flowc_runtime.spec import placeholders
from flowc_runtime.spec.values import frozen

_MOST_SETTINGS = 400  # from one source


class Point(NamedTuple):
    """Before a step acts, or when it is `done` and chooses where to go. "" is a flow's guard."""

    flow: str
    step: str = ""
    done: bool = False


class Needs(NamedTuple):
    tested: list[str]
    shown: dict[str, list[Keys]]  # or sent; with the paths inside them that are read


class Route:
    """Calls return to every caller here, so it may have ways that no conversation takes."""

    def __init__(self, project: ir.Project, roots: Sequence[str]) -> None:
        self.project = project
        self.flows = list(roots)
        self._callers: dict[str, list[Point]] = defaultdict(list)
        for name in self.flows:
            for step in project.flows[name].steps.values():
                if isinstance(step, ir.CallFlow | ir.Link):
                    self.flows += {step.flow.text}.difference(self.flows)
                if isinstance(step, ir.CallFlow):
                    self._callers[step.flow.text].append(Point(name, step.name, True))
        self.ahead, self.tests, self.needs = (
            cache(self._ahead),
            cache(self._tests),
            cache(self._needs),
        )
        self.steps = [step for name in self.flows for step in project.flows[name].steps.values()]
        self.filled = {slot for step in self.steps for slot in self._fills(step)}

    def step(self, point: Point) -> ir.Step | None:
        return self.project.flows[point.flow].steps.get(point.step)

    def _first(self, flow: str) -> list[Point]:
        start = self.project.flows[flow].start
        return [Point(flow, start)] if start else []

    def onward(self, point: Point, known: Mapping[Any, Any] | None = None) -> list[Point]:
        """Where it may go next, given what is `known` of the slots."""
        step = self.step(point)
        if step is None:
            shut = known is not None and any(
                conditions.outcome(it, known) is False for it in self.tests(point)
            )
            return [] if shut else self._first(point.flow)
        if not point.done:
            enters = isinstance(step, ir.CallFlow | ir.Link)
            return self._first(step.flow.text) if enters else [point._replace(done=True)]  # type: ignore[attr-defined]
        found = []
        for edge in step.edges:
            test = edge.condition and edge.condition.tree
            holds = conditions.outcome(test, known) if test and known is not None else None
            if holds is not False:
                found += (
                    [Point(point.flow, edge.target)] if edge.target else self._callers[point.flow]
                )
            if holds:
                break
        return found

    def _walk(self, start: Point, stops: Callable[[Point], bool]) -> list[Point]:
        order, seen = [start], {start}
        for point in order:
            if point == start or not stops(point):
                order += (it for it in dict.fromkeys(self.onward(point)) if it not in seen)
                seen.update(self.onward(point))
        return order

    def _ahead(self, start: Point) -> frozenset[Point]:
        return frozenset(self._walk(start, lambda _: False))

    def places_ahead(self, start: Point) -> set[Place]:
        return {point[:2] for point in self.ahead(start)}

    def _tests(self, point: Point) -> list[Expression]:
        """The conditions that are evaluated at a point."""
        step = self.step(point)
        if step is None:
            guard = self.project.flows[point.flow].guard
            return [guard.tree] if isinstance(guard, ir.Condition) and guard.tree else []
        branches = [condition.tree for condition in step.branches if condition.tree]
        if point.done:
            return branches
        found = list(conditions.of_step(step))[len(branches) :]
        if isinstance(step, ir.Collect):
            found += conditions.of_slot(self.project.slots[step.slot.text])
        for variation in self._variations(step):
            found += conditions.of_variation(variation)
        return found

    def _variations(self, step: ir.Step) -> Iterator[ir.Variation]:
        for name in step.responses:
            if response := self.project.responses.get(name):
                yield from response.variations

    def _shown(self, point: Point) -> Iterator[Keys]:
        if point.done or (step := self.step(point)) is None:
            return
        if isinstance(step, ir.CallTool):
            yield from ((each.slot.text,) for each in step.inputs)
        for variation in self._variations(step):
            for text in variation.texts:
                if text.jinja:
                    yield from (it[1:] if it[0] == "slots" else it for it in text.jinja.paths)
                else:
                    yield from ((name,) for name in placeholders.split(text.text)[1::2])

    def effects(self, step: ir.Step | None) -> ir.PythonEffects | None:
        """Of the Python that is the step's own work. None if that may set any slot."""
        if isinstance(step, ir.RunAction) and step.action.text in self.project.actions:
            return self.project.action_effects.get(step.action.text)
        if isinstance(step, ir.CallAgent):
            return self.project.hook_effects.get(step.agent.text)
        return ir.PythonEffects()

    def _fills(self, step: ir.Step) -> list[str]:
        if isinstance(step, ir.SetSlots):
            return [it.slot.text for it in step.assignments if it.value is not None]
        return [slot.text for slot in step.writes]

    def _needs(self, source: Point) -> Needs:
        """The slots that are read from here on, before anything else has had a chance to set them.

        So each is left to the last action before it whose source cannot be read.
        """
        tested: dict[str, None] = {}
        shown: dict[str, list[Keys]] = defaultdict(list)
        written_before = {source: frozenset[str]()}
        pending = deque([source])
        while pending:
            written = written_before[point := pending.popleft()]
            step = None if point.done else self.step(point)
            asked = {step.slot.text} if isinstance(step, ir.Collect) else set()
            for test in self.tests(point):
                tested |= dict.fromkeys(
                    s for s in conditions.slots_in(test) if s not in written | asked
                )
            for slot, *path in filter(None, self._shown(point)):
                if slot not in written:
                    shown[str(slot)].append(tuple(path))
            if (effects := self.effects(step)) is None:
                continue
            written = written.union(
                effects.fills, (it.text for it in (step.writes if step else ()))
            )
            for onward in self.onward(point):
                if (now := written & written_before.get(onward, written)) != written_before.get(
                    onward
                ):
                    written_before[onward] = now
                    pending.append(onward)
        slots = self.project.slots
        return Needs(
            [s for s in tested if s in slots], {s: p for s, p in shown.items() if s in slots}
        )

    def settings(
        self, source: Point, choices: Mapping[str, Sequence[Any]], kept: Mapping[str, Any]
    ) -> list[dict[str, Any]]:
        """Values for some slots: enough sets of them to try every test from here on each way.

        A slot gets a value only on the way to a test of it. `kept` is what `KEPT` stands for.
        """
        found: dict[Hashable, dict[str, Any]] = {}
        tried: set[Hashable] = set()
        pending = deque[tuple[Point, dict[str, Any]]]([(source, {})])
        while pending and len(found) < _MOST_SETTINGS:
            point, given = pending.popleft()
            here = [s for s in self.tested_at([point]) if s in choices]
            later = self.tested_ahead(point)
            if (mark := (point, frozen({s: v for s, v in given.items() if s in later}))) in tried:
                continue
            tried.add(mark)
            for more in combinations({s: choices[s] for s in here if s not in given}):
                now = given | more
                if here:
                    found.setdefault((point, frozen([now[slot] for slot in here])), now)
                known = {
                    slot: kept[slot] if value is KEPT else value
                    for slot, value in now.items()
                    if value is not KEPT or slot in kept
                }
                pending += ((onward, now) for onward in self.onward(point, known))
        usual = {slot: values[0] for slot, values in choices.items()}
        complete = (usual | given for given in ({}, *found.values()))
        return list({frozen(it): it for it in complete}.values())

    def tested_at(self, points: Iterable[Point]) -> list[str]:
        tests = (test for point in points for test in self.tests(point))
        return list(dict.fromkeys(slot for test in tests for slot in conditions.slots_in(test)))

    @cache  # noqa: B019
    def tested_ahead(self, point: Point) -> Collection[str]:
        return frozenset(self.tested_at(self.ahead(point)))


def entrances(project: ir.Project, flow: str) -> Iterator[str]:
    """The flows through which a conversation may come to `flow`, nearest first."""
    sources = _sources(project)
    for name in (order := [flow]):
        found = project.flows[name]
        if found.guard is not False or found.triggers or found.is_pattern:
            yield name
        order += sorted(sources[name].difference(order))


_latest: list[tuple[ir.Project, dict[str, set[str]]]] = []


def _sources(project: ir.Project) -> dict[str, set[str]]:
    for known, sources in _latest:
        if known is project:
            return sources
    sources = defaultdict(set)
    for name, flow in project.flows.items():
        for step in flow.steps.values():
            if isinstance(step, ir.CallFlow | ir.Link):
                sources[step.flow.text].add(name)
    _latest[:] = [*_latest[-1:], (project, sources)]
    return sources
