"""What becomes of the old build's waiting conversations under the new one.

The engine's own recovery decides, on states that the old build saves when it is explored, and on
those in a store.
"""

import json
import time
from collections import Counter
from collections.abc import AsyncIterator, Collection, Hashable, Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

from flowc import ir
from flowc.diff.changes import Waiting
from flowc.diff.content import content
from flowc.diff.lockstep import Side
from flowc.diff.wording import doing, joined
from flowc.explore.aiming import Aim
from flowc.explore.route import Point, Route, entrances
from flowc.explore.tour import Tour
from flowc.explore.values import Values
from flowc.ir import Place
from flowc_runtime.engine import ports, recovery, sessions
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Frame, State, chain
from flowc_runtime.engine.turn import Turn
from flowc_runtime.host.store_urls import open_url
from flowc_runtime.spec import patterns

if TYPE_CHECKING:
    from flowc_runtime.stores.database import DatabaseStore

_PATIENCE = 300  # turns that come to no new step

Fate = Literal["stranded", "skips"]


class _Outcome(NamedTuple):
    fate: Fate
    place: Place  # in the old build
    reason: str


class Redeploy:
    def __init__(self, old: Side, new: Side, behaving_otherwise: Collection[str]) -> None:
        """`behaving_otherwise` are the flows whose steps were not proved alike."""
        self._old, self._new, self._otherwise = old, new, behaving_otherwise
        self._values = Values(old.project, new.project)
        self._routes: dict[tuple[int, str], Route] = {}

    def waiting(self, stored: Iterable[State] | None) -> dict[Fate, list[Waiting]]:
        reasons: dict[tuple[Fate, Place], str] = {}
        for state in self._explored():
            saved = State.from_json(json.loads(json.dumps(state.to_json())))
            for fate, place, reason in self._outcomes(saved, by_its_answers=False):
                reasons.setdefault((fate, place), reason)
        counts = Counter[tuple[Fate, Place]]()
        for state in stored or ():
            outcomes = {(fate, place): why for fate, place, why in self._outcomes(state, True)}
            counts.update(outcomes.keys())
            reasons = outcomes | reasons
        found: dict[Fate, list[Waiting]] = {"stranded": [], "skips": []}
        for (fate, (flow, name)), reason in reasons.items():
            number = None if stored is None else counts[fate, (flow, name)]
            found[fate].append(Waiting(flow, name, reason, number))
        for entries in found.values():
            entries.sort(key=lambda it: it.flow)
        return found

    def is_live(self, state: State) -> bool:
        """Whether its next message would find it where it is."""
        is_over = state.status == "ended" or sessions.is_due(self._context(state, time.time()))
        return bool(state.stack) and not is_over

    def _context(self, state: State, now: float) -> TurnContext:
        """Enough of a turn in the new build for its recovery, which calls nothing outside."""
        parts = SimpleNamespace(program=self._new.program, state=state, clock=lambda: now)
        ctx = TurnContext(cast(ports.Adapters, parts), cast(ports.Lease, parts))
        ctx.turn = Turn[Any](ctx, "", now)
        return ctx

    def _explored(self) -> Iterator[State]:
        """States at each waiting step of the flows that a change may concern."""
        old, new = self._old.project, self._new.project
        touched = {
            name
            for name, flow in old.flows.items()
            if name not in new.flows
            or content(flow.steps) != content(new.flows[name].steps)
            or any(content(old.slots[it]) != content(new.slots.get(it)) for it in flow.collects)
        }
        if {*old.repeatable_tools} != {*new.repeatable_tools} or old.lock.text() != new.lock.text():
            touched |= {
                flow.id.text for flow, step in old.own_steps() if isinstance(step, ir.CallTool)
            }
        for root in dict.fromkeys(
            root for name in sorted(touched) for root in entrances(old, name)
        ):
            tour, seen = Tour(*self._old, self._values, root), set[Hashable]()
            flows = ((flow, old.flows[flow].steps.values()) for flow in tour.route.flows)
            waits = [(flow, step.name) for flow, steps in flows for step in steps if step.waits]
            yield from self._states(tour, seen, None) if waits else ()
            for place in reversed(waits):
                if place not in seen and (narrower := tour.towards(Aim(Point(*place)))):
                    yield from self._states(narrower, seen, [place])

    def _states(
        self, tour: Tour, seen: set[Hashable], wanted: list[Place] | None
    ) -> Iterator[State]:
        """`seen` gets each state's mark, and the steps at which it is."""
        idle = 0
        for node in tour.nodes(wanted):
            # The engine goes by where a conversation is, and by what it has passed.
            frames = node.state.stack
            mark = tuple(
                (f.place, frozenset(f.passed), frozenset(map(repr, self._strict(f))))
                for f in frames
            )
            if frames and mark not in seen:
                places = {self._place(frame) for frame in frames if frame.place}
                idle = idle if places <= seen else 0
                seen.update(places, [mark])
                yield node.state
            if (idle := idle + 1) > _PATIENCE or (wanted and seen.issuperset(wanted)):
                break

    def _strict(self, frame: Frame) -> list[Any]:
        """Its answers that a changed slot may no longer hold."""
        old, new = self._old.project.slots, self._new.project.slots
        return [
            it.value
            for it in frame.passed.values()
            if it.kind == "collect"
            and it.name in new
            and old[it.name].values != new[it.name].values
        ]

    def _outcomes(self, state: State, by_its_answers: bool) -> Iterator[_Outcome]:
        frames = state.stack[:]
        waiting = {frame: self._place(frame) for frame in frames if _waits(frame)}
        reasons: list[str] = []
        recovery.adopt(self._context(state, state.updated), lambda _, why: reasons.append(why))
        lost = [frame for frame in waiting if frame not in state.stack]
        if reasons:
            for frame in [frame for frame in lost if frame.user] or lost:
                yield _Outcome("stranded", waiting[frame], "; ".join(dict.fromkeys(reasons)))
        for frame, place in waiting.items():
            goes_on = frame in state.stack and frame.user and frame.phase == "waiting"
            if goes_on and (steps := self._skipped(state, frame, place, by_its_answers)):
                yield _Outcome("skips", place, f"before it, the flow now {joined(steps[:3])}")

    def _place(self, frame: Frame) -> Place:
        assert frame.place is not None
        program, place = self._old.program, frame.place
        return frame.flow, program.step(place).id if program.has(place) else place.step

    def _skipped(self, state: State, frame: Frame, was: Place, by_its_answers: bool) -> list[str]:
        """What may come before its step in the new build, and could not in the old."""
        root = chain(state.stack, frame)[0]
        if root.flow not in self._old.project.flows or frame.place is None:
            return []
        routes = [self._route(side, root.flow) for side in (0, 1)]
        if all(flow not in self._otherwise for route in routes for flow in route.flows):
            return []
        now = frame.flow, self._new.program.step(frame.place).id
        answers = {it.name: it.value for it in root.passed.values() if it.kind == "collect"}
        before, after = (
            _before(routes[0], was, None),
            _before(routes[1], now, answers if by_its_answers else None),
        )
        left = Counter(self._label(routes[0], step) for step in before)
        skipped = []
        for step in after:
            left[label := self._label(routes[1], step)] -= 1
            skipped += [doing(step)] * (left[label] < 0)
        return skipped

    def _route(self, side: int, root: str) -> Route:
        if (side, root) not in self._routes:
            self._routes[side, root] = Route((self._old, self._new)[side].project, [root])
        return self._routes[side, root]

    def _label(self, route: Route, step: ir.Step) -> Hashable:
        """A response that has only been renamed is the same step, and so is a changed value."""
        if isinstance(step, ir.SetSlots):
            return frozenset(slot.text for slot in step.writes)
        projects = self._old.project, self._new.project
        if isinstance(step, ir.Say) and not all(
            step.response.text in it.responses for it in projects
        ):
            return content(route.project.responses[step.response.text].variations)
        return doing(step)


def _waits(frame: Frame) -> bool:
    return (
        frame.phase == "waiting"
        and frame.place is not None
        and not frame.place.fingerprint.startswith("call ")
        and frame.flow != patterns.COLLECT_INFORMATION
    )


def _before(route: Route, place: Place, answers: Mapping[str, Any] | None) -> list[ir.Step]:
    """The steps on the ways from the start to `place`, for these answers if they are given."""
    goal = Point(*place)
    sources: dict[Point, list[Point]] = {}
    for point in (order := [Point(route.flows[0])]):
        if point != goal and not isinstance(route.step(point), ir.Link):
            for onward in route.onward(point, answers if point.step else None):
                order += [onward] * (onward not in sources)
                sources.setdefault(onward, []).append(point)
    for point in (leading := [goal]):
        leading += (it for it in sources.pop(point, ()))
    found = set(leading) - {goal}
    steps = (route.step(it) for it in order if it in found and not it.done)
    return [
        step
        for step in steps
        if step
        and not isinstance(step, ir.CallFlow)
        and (step.branches or not isinstance(step, ir.Noop))
    ]


async def read_store(url: str) -> AsyncIterator[State]:
    """Every conversation. Nothing is locked, changed or made."""
    store = cast("DatabaseStore", await open_url(url, read_only=True))
    try:
        for id in await store.recent("", 2**31 - 1):
            if (state := await store.read(id)) is not None:
                yield state
    finally:
        await store.close()
