"""What the flows' outlines tell about the way to a step, and the way on from it."""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, Protocol, TypeGuard

from flowc_runtime.spec.flow import (
    END,
    Call,
    Collect,
    Exit,
    Flow,
    FlowEntry,
    FlowStep,
    Parameter,
    Path,
    Place,
    Step,
    Wait,
)


class Flows(Protocol):
    entries: dict[str, FlowEntry]

    def flow(self, flow_id: str) -> Flow[Any]: ...
    def is_confirmation(self, wait: Wait | None) -> TypeGuard[Collect]: ...


class Outlines:
    """A path is where a flow stands: at its last step, inside the calls before it."""

    def __init__(self, flows: Flows) -> None:
        self._flows = flows
        self.calls_ahead = cache(self._calls_ahead)
        self.sent_ahead = cache(self._sent_ahead)
        self.confirmations_before = cache(self._confirmations_before)
        self.confirmed_before_link = cache(self._confirmed_before_link)
        self.relies_on_values = cache(self._relies_on_values)
        self.is_harmless = cache(self._is_harmless)
        self.offered = cache(self._offered)
        self.shape = cache(self._shape)
        self._ranks = cache(self._rank_steps)

    def _calls_ahead(self, path: Path, short_of: str | None = None) -> frozenset[str]:
        """The calls with effects that may still be made, in linked flows too.

        With `short_of`, only those that may be made before a confirmation of that slot, or by
        that response.
        """
        calls: set[str] = set()
        ends: dict[Step, bool] = {}

        def onwards(step: FlowStep) -> Iterable[Step]:
            wait = step.wait
            if isinstance(wait, Call) and not may_end(self._first(wait.flow)):
                return ()
            if self._flows.is_confirmation(wait) and short_of and short_of in _names_of(wait):
                return ()
            calls.update([step.calls] if step.calls else ())
            return step.then

        def may_end(start: Step) -> bool:
            if start not in ends:
                ends[start] = True  # for a flow that calls or links to itself
                reached = [start, *(s for it in self._walk([start], onwards) for s in onwards(it))]
                for link in {it.link for it in reached if isinstance(it, Exit) and it.link}:
                    may_end(self._first(link))
                ends[start] = END in reached
            return ends[start]

        *callers, last = map(self._step, path)
        for starts in [last], *(caller.then for caller in reversed(callers)):
            if True not in set(map(may_end, starts)):  # not `any`: each walk adds to `calls`
                break
        return frozenset(calls)

    def _sent_ahead(self, path: Path) -> frozenset[str]:
        steps = self._walk(self._starts(path), self._deeper)
        return frozenset(name for step in steps for name in step.sends)

    def _confirmations_before(self, path: Path) -> tuple[tuple[Place, Collect], ...]:
        """The confirmations that lie on every way to `path`."""
        found: list[tuple[Place, Collect]] = []
        pending: list[tuple[str, Step]] = [(place.flow, self._step(place)) for place in path]
        called = set()
        for flow, goal in pending:
            for step in self._flows.flow(flow).steps.values():
                wait = step.wait
                if self._flows.is_confirmation(wait) and self._is_unavoidable(step, goal):
                    found.append((step.place, wait))
                elif (
                    isinstance(wait, Call)
                    and wait.flow not in called
                    and self._is_unavoidable(step, goal)
                ):
                    called.add(wait.flow)
                    pending.append((wait.flow, END))
        return tuple(found)

    def _confirmed_before_link(self, flow: str, target: str) -> frozenset[str]:
        """The slots of the confirmations on every way from the start of `flow` to its link."""
        found: list[set[str]] = []
        for path in self._paths(flow):
            if any(isinstance(it, Exit) and it.link == target for it in self._step(path[-1]).then):
                found.append({question.slot for _, question in self.confirmations_before(path)})
        return frozenset(set.intersection(*found) if found else ())

    def has_effects(self, flow: str) -> bool:
        """Whether a call with effects can follow the start of `flow`."""
        return bool(self.calls_ahead((self._first(flow).place,)))

    def _relies_on_values(self, flow: str) -> bool:
        """Whether a flow sends a slot to a tool, or has a confirmation that may show one."""

        def shows(wait: Wait | None) -> bool:
            is_confirmation = self._flows.is_confirmation
            return is_confirmation(wait) and bool(wait.ask_action or (wait.ask and wait.ask.names))

        steps = self._walk([self._first(flow)], self._deeper)
        return any(step.sends or shows(step.wait) for step in steps)

    def _is_harmless(self, flow: str) -> bool:
        """Whether no confirmation and no call with effects can follow the start of `flow`."""
        steps = self._walk([self._first(flow)], self._onwards)
        return not any(it.calls or self._flows.is_confirmation(it.wait) for it in steps)

    def _offered(self, flow: str) -> frozenset[str]:
        """The slots that `flow` collects, or the flows that it calls or links to."""
        steps = self._walk([self._first(flow)], self._onwards)
        return frozenset(step.wait.slot for step in steps if isinstance(step.wait, Collect))

    def needs(self, path: Path, slot: str) -> Parameter | None:
        """A required parameter that the slot may be sent as, with no question for it on the way."""
        ahead = (each for step in self._up_to_question(path, slot) for each in step.parameters)
        return next((each for each in ahead if each.slot == slot and each.required), None)

    def asks_ahead(self, path: Path, slot: str) -> bool:
        """Whether a question for the slot lies ahead, and no tool is sent the slot before it."""
        steps = list(self._up_to_question(path, slot))
        return any(_collects(it, slot) for it in steps) and all(slot not in s.sends for s in steps)

    def _up_to_question(self, path: Path, slot: str) -> Iterator[FlowStep]:
        return self._walk(
            self._starts(path), lambda s: () if _collects(s, slot) else self._deeper(s)
        )

    def _shape(self, flow: str) -> int:
        """A checksum of the steps' order, in `flow` and the flows that it calls."""
        steps = self._walk([self._first(flow)], self._deeper)
        return zlib.crc32(ascii([(s.place, [n.name for n in s.then]) for s in steps]).encode())

    def rank(self, path: Path) -> tuple[float, ...]:
        """Sorts paths into the order of a first round. A call is over after its flow's steps."""
        return (*(self._ranks(place.flow).get(self._step(place), 0) for place in path), math.inf)

    def _rank_steps(self, flow: str) -> dict[Step, int]:
        """Numbers the steps in reverse postorder: but for loops, each follows what leads to it."""
        first = self._first(flow)
        ranks: dict[Step, int] = {}
        seen, pending = {first}, [(first, iter(first.then))]
        while pending:
            onward = (s for s in pending[-1][1] if isinstance(s, FlowStep) and s not in seen)
            if step := next(onward, None):
                seen.add(step)
                pending.append((step, iter(step.then)))
            else:
                ranks[pending.pop()[0]] = -len(ranks) - 1
        return ranks

    def leads_to(self, start: Path, goal: Path) -> bool:
        here, there = next(
            ((a, b) for a, b in zip(start, goal, strict=False) if a != b), (None, None)
        )
        return bool(here and there and self._step(there) in self._walk([self._step(here)], _next))

    def between(self, start: Path, goal: Path) -> list[Path]:
        """The steps on the ways from `start` to `goal`, loops left out, in order."""
        ranked = (
            path
            for path in sorted(self._paths(start[0].flow), key=self.rank)
            if self.rank(start) < self.rank(path) < self.rank(goal)
        )
        return [it for it in ranked if self.leads_to(start, it) and self.leads_to(it, goal)]

    def must_pass(self, start: Path, goal: Path) -> bool:
        """Whether every way from `start` comes to `goal` before any confirmation or effect."""
        level = next(
            (at for at, (a, b) in enumerate(zip(start, goal, strict=False)) if a != b), None
        )
        if level is None:
            return start == goal
        target, inner = self._step(goal[level]), map(self._step, goal[level + 1 :])

        def short_of_target(step: FlowStep) -> Iterable[Step]:
            return () if step is target else self._deeper(step)

        starts = self._starts(start[level:])
        steps = [step for step in self._walk(starts, short_of_target) if step is not target]
        returns = level and any(END in s.then for s in steps if s.place.flow == target.place.flow)
        return (
            not returns
            and not any(step.calls or self._flows.is_confirmation(step.wait) for step in steps)
            and all(self._is_unavoidable(step, END) for step in inner)
        )

    def _is_unavoidable(self, step: FlowStep, goal: Step) -> bool:
        """Whether `goal`, another step of its flow or the end, can be reached only through it."""

        def reaches(successors: Callable[[FlowStep], Iterable[Step]]) -> bool:
            first = self._first(step.place.flow)
            return first is goal or any(
                goal in successors(s) for s in self._walk([first], successors)
            )

        return (
            step is not goal
            and reaches(_next)
            and not reaches(lambda s: () if s is step else s.then)
        )

    def _paths(self, flow: str, callers: Path = ()) -> Iterator[Path]:
        """Every step of `flow`, and of the flows that it calls."""
        for step in self._flows.flow(flow).steps.values():
            yield (path := (*callers, step.place))
            if isinstance(wait := step.wait, Call) and all(it.flow != wait.flow for it in path):
                yield from self._paths(wait.flow, path)

    def _starts(self, path: Path) -> list[Step]:
        *callers, last = map(self._step, path)
        return [last, *(step for caller in callers for step in caller.then)]

    def _deeper(self, step: FlowStep) -> Iterator[Step]:
        yield from step.then
        if isinstance(step.wait, Call):
            yield self._first(step.wait.flow)

    def _onwards(self, step: FlowStep) -> Iterator[Step]:
        for each in self._deeper(step):
            yield self._first(each.link) if isinstance(each, Exit) and each.link else each

    def _step(self, place: Place) -> FlowStep:
        return self._flows.flow(place.flow).steps[place.step]

    def _first(self, flow: str) -> FlowStep:
        return next(iter(self._flows.flow(flow).steps.values()))

    @staticmethod
    def _walk(
        starts: Iterable[Step], successors: Callable[[FlowStep], Iterable[Step]]
    ) -> Iterator[FlowStep]:
        pending, seen = list(starts), set()
        while pending:
            if isinstance(step := pending.pop(), FlowStep) and step not in seen:
                seen.add(step)
                yield step
                pending += successors(step)


def _collects(step: FlowStep, slot: str) -> bool:
    return isinstance(step.wait, Collect) and step.wait.slot == slot


def _next(step: FlowStep) -> Iterable[Step]:
    return step.then


def _names_of(question: Collect) -> tuple[str, ...]:
    return (question.slot, question.ask.name) if question.ask else (question.slot,)
