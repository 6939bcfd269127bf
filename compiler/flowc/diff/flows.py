"""Walks two versions of a flow side by side, to prove them alike or find where they part.

Names, nesting and order in the file do not count, nor do `noop` steps, nor how `set_slots` steps
are divided, nor whether steps stand in the flow or in one that it calls.
"""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, product

from flowc import ir
from flowc.diagnostics import Span
from flowc.diff import wording
from flowc.diff.changes import Cause
from flowc.diff.conditions import Guard, Judge, all_of, guards, tree_of
from flowc.diff.content import content, differing
from flowc.diff.ways import Position, Way, Ways, is_silent
from flowc.diff.wording import doing
from flowc.explore.aiming import Aim
from flowc.explore.route import Point
from flowc.ir import Place
from flowc.ir.graph import callees, reachable

_MOST_WAYS = 32  # from one step, that are compared with each other
_NOT_BEHAVIOUR = ("name", "id", "within", "edges", "namesake", "anchor", "description", "utter")
_JUDGED_APART = ("keep", "rejections", "exit_if", "response", "ask", "inputs", "outputs")


class FlowComparison:
    def __init__(self, old: ir.Project, new: ir.Project) -> None:
        self._old, self._new = Ways(old), Ways(new)
        self.judge = Judge(old, new)
        # A mapping's `active_flow` makes it matter in which flow a step stands.
        slots = [*old.slots.values(), *new.slots.values()]
        self._named = {flow for it in slots if isinstance(it.model, tuple) for flow in it.model}
        self._named.update(flow for it in slots for each in it.mappings for flow in each.flows)

    def causes(self, flow: str) -> list[Cause]:
        """None at all proves that the steps behave alike, if the flows that both call do."""
        old, new = self._old.project, self._new.project
        before, now = old.flows[flow], new.flows[flow]
        if before.start == now.start and content(before.steps) == content(now.steps):
            return []
        one, other = (reachable(it.flows[flow].called, callees(it.flows)) for it in (old, new))
        found = self._walk(flow, one ^ other | {*before.called} ^ {*now.called})
        return found + list(_hidden_assignments(before, now, found)) if found else []

    def is_alike_with_its_calls(self, flow: str) -> bool:
        """Steps may have moved between a flow and one that both its versions call."""
        return not self._walk(flow, {*self._old.project.flows, *self._new.project.flows})

    def _walk(self, flow: str, inlined: Collection[str]) -> list[Cause]:
        found: list[Cause] = []
        inlined = () if flow in self._named else {*inlined} - self._named
        pending = deque([(self._old.first(flow), self._new.first(flow), False)])
        seen: set[tuple[Position, Position]] = set()
        while pending:
            old, new, done = pending.popleft()
            for before, now in self._ways(old, new, done, inlined):
                if (cause := self._compare(flow, before, now)) is not None:
                    if cause.parts_ways and old and new:
                        guard = before.guard.join(now.guard)
                        cause.aims = [_aims(old[-1], new[-1], guard, done=done)]
                    _merge(found, cause)
                for pair in self._realigned(before.target, now.target):
                    if pair not in seen:
                        seen.add(pair)
                        pending.append((*pair, True))
                        if pair != (before.target, now.target) and (cause := self._details(*pair)):
                            _merge(found, cause)
        return found

    def _ways(
        self, old: Position, new: Position, done: bool, inlined: Collection[str]
    ) -> Iterator[tuple[Way, Way]]:
        """The ways on that one conversation may take in the two builds."""
        sides = (self._old, old), (self._new, new)
        ways = [list(islice(it.onward(at, done, inlined), _MOST_WAYS + 1)) for it, at in sides]
        if max(map(len, ways)) > _MOST_WAYS:  # so go a step at a time
            ways = [list(it.onward(at, done, inlined, reach=0)) for it, at in sides]
        filled = self._old.filled(old) & self._new.filled(new) if done else ()
        for before, now in product(*ways):
            if self.judge.possible(before.guard.join(now.guard), filled):
                yield before, now

    def _realigned(self, old: Position, new: Position) -> list[tuple[Position, Position]]:
        """Where to go on comparing: here, or past the steps that only one build has."""
        if self._are_akin(old, new):
            return [(old, new)]
        ahead = product(self._old.ahead(old).items(), self._new.ahead(new).items())
        pairs = [(a + b, x, y) for (x, a), (y, b) in ahead if self._are_akin(x, y)]
        taken: list[tuple[Position, Position]] = []
        for _, x, y in sorted(pairs):
            if not any(x in self._old.ahead(a) or y in self._new.ahead(b) for a, b in taken):
                taken.append((x, y))
        return taken

    def _are_akin(self, old: Position, new: Position) -> bool:
        """Whether two steps are about the same thing, whatever their details."""
        if not (old and new):
            return False
        before, now = self._old.step(old[-1]), self._new.step(new[-1])
        if isinstance(before, ir.Say) and isinstance(now, ir.Say):
            return self.same_response(before.response.text, now.response.text)
        return doing(before) == doing(now)

    def same_response(self, old: str | None, new: str | None) -> bool:
        """A change to one response is found where it is defined."""
        if old == new or old is None or new is None:
            return old == new
        before, now = self._old.project.responses[old], self._new.project.responses[new]
        return content(before.variations) == content(now.variations)

    def _compare(self, flow: str, before: Way, now: Way) -> Cause | None:
        akin = self._are_akin(before.target, now.target)
        arrive = akin or not (before.target or now.target)
        assigned = wording.assignment_changes(before.assigned, now.assigned)
        if not arrive:
            was, does = self._doing(self._old, before), self._doing(self._new, now)
            message = f"the flow now {does} where the old one {was}"
        elif assigned:
            message = f"the flow {wording.joined(list(assigned.values()))}"
        else:
            return self._details(before.target, now.target) if akin else None
        cause = Cause(flow, None, message, slots=list(assigned), parts_ways=True)
        self._locate(cause, flow, before, now)
        ends = ((self._doing(self._old, before), before), (self._doing(self._new, now), now))
        cause.swap = now.places[:1], {(does, content(way.assigned)) for does, way in ends}
        return cause

    def _doing(self, side: Ways, way: Way) -> str:
        return doing(side.step(way.target[-1])) if way.target else "ends"

    def _locate(self, cause: Cause, flow: str, before: Way, now: Way) -> None:
        """Two ways part at the first step, or the first choice, that is not the same."""
        old, new = before.places, now.places
        cause.given = [it for it in _deciding(before.guard, now.guard) if it not in cause.slots]
        at = 0
        for one, other in zip(map(self._old.step, old), map(self._new.step, new), strict=False):
            # The step that they start from is akin, though its response may be renamed.
            if doing(one) != doing(other) and (
                at or is_silent(one) or not before.trail or not now.trail
            ):
                break
            passed = at < min(len(before.trail), len(now.trail))
            is_same_way = passed and content(one.edges[before.trail[at][1]]) == content(
                other.edges[now.trail[at][1]]
            )
            if passed and not is_same_way and content(one.branches) != content(other.branches):
                known = content(one.branches)
                fresh = [it for it in other.branches if content(it) not in known]  # type: ignore[operator]
                cause.span = next((it.source.span for it in (*fresh, *other.branches)), other.head)
                cause.edges = {(before.trail[at], now.trail[at]): cause.message}
                cause.slots = [*before.guard.join(now.guard).slots, *cause.slots]
                break
            at += 1
        for side, places in ((self._old, old), (self._new, new)):
            # With an `initial_value` it asks nothing, and shows only when the user gives another.
            asks = (it for it in map(side.step, places[at : at + 1]) if isinstance(it, ir.Collect))
            slots = (side.project.slots[it.slot.text] for it in asks)
            cause.slots = [*cause.slots, *(it.name.text for it in slots if it.initial is not None)]
        cause.sites = {(self._old.acting(old[at:]), self._new.acting(new[at:])): cause.message}
        if cause.span is not None:
            return
        step = self._new.step(new[at]) if new[at:] else None
        known_steps = self._old.project.flows[flow].steps.values()
        if step and (not at or all(doing(it) != doing(step) for it in known_steps)):
            cause.span = step.head
        elif 0 < at <= len(now.trail):
            edge = self._new.step(new[at - 1]).edges[now.trail[at - 1][1]]
            cause.span = step.head if step and (edge.implicit or edge.inline) else edge.span
        else:
            cause.span = self._new.project.flows[flow].id.span

    def _details(self, old: Position, new: Position) -> Cause | None:
        before, now = self._old.step(old[-1]), self._new.step(new[-1])
        cause = Cause(new[-1][0], now.head, "", aims=[_aims(old[-1], new[-1], Guard())])
        names = differing(before, now, but=_NOT_BEHAVIOUR + _JUDGED_APART)
        said = [wording.is_now(name, getattr(now, name)) for name in names]
        if isinstance(before, ir.Collect) and isinstance(now, ir.Collect):
            cause.slots = [now.slot.text]
            if not self.same_response(before.ask, now.ask):
                said.append(wording.is_now("utter", now.ask))
            filled = self._old.filled(old) & self._new.filled(new)
            if apart := self.rejected_otherwise(before.rejections, now.rejections, filled):
                cause.aims = [_aims(old[-1], new[-1], it, of_answer=True) for it in apart]
                cause.slots = [now.slot.text, *(slot for it in apart for slot in it.slots)]
                cause.refusal = None if said else now.slot.text
                cause.span = changed_rejection(before.rejections, now.rejections) or now.head
                said.append("the rejections have changed")
        elif isinstance(before, ir.CallAgent) and isinstance(now, ir.CallAgent):
            one, other = (all_of(list(map(tree_of, it.exit_if))) for it in (before, now))
            if {*before.exit_slots} != {*now.exit_slots} or not self.judge.equivalent(one, other):
                said.append("`exit_if` has changed")
        elif isinstance(before, ir.CallTool) and isinstance(now, ir.CallTool):
            said += wording.mapping_changes(before, now)
        cause.message = f"where the flow {doing(now)}, {'; '.join(said)}"
        cause.sites = {(old[-1], new[-1]): cause.message}
        return cause if said else None

    def rejected_otherwise(
        self, old: Sequence[ir.Rejection], new: Sequence[ir.Rejection], filled: Collection[str]
    ) -> list[Guard]:
        """When an answer may meet another fate."""
        before, now = (
            zip(
                guards([*(tree_of(it.condition) for it in rules), None]),
                [*(it.response.text for it in rules), None],
                strict=True,
            )
            for rules in (old, new)
        )
        return [
            both
            for (one, was), (other, response) in product(before, now)
            if not self.same_response(was, response)
            and self.judge.possible(both := one.join(other), filled)
        ]


def _deciding(old: Guard, new: Guard) -> list[str]:
    """The slots of the tests that two ways do not share, or else of the last on them."""
    before, now = ({content(it): it for it in (*way.false, *way.true)} for way in (old, new))
    tests = [it for key, it in (before | now).items() if key not in before or key not in now]
    return Guard(tuple(tests) or new.true[-1:] or new.false[-1:]).slots


def _aims(
    old: Place, new: Place, guard: Guard, *, done: bool = False, of_answer: bool = False
) -> tuple[Aim, Aim]:
    before, now = (Aim(Point(*place, done), *guard, of_answer) for place in (old, new))
    return before, now


def _hidden_assignments(old: ir.Flow, new: ir.Flow, found: Sequence[Cause]) -> Iterator[Cause]:
    """The walk passes over the `set_slots` steps right beside a step that one version lacks."""
    before, now = (
        [
            it
            for step in flow.steps.values()
            if isinstance(step, ir.SetSlots)
            for it in step.assignments
        ]
        for flow in (old, new)
    )
    for slot in dict.fromkeys(it.slot.text for it in now):
        was, values = (
            {content(it.value): it for it in side if it.slot.text == slot} for side in (before, now)
        )
        gone, fresh = (
            [own[key] for key in own if key not in other]
            for own, other in ((was, values), (values, was))
        )
        if gone and fresh and not any(f"sets `{slot}`" in it.message for it in found):
            words = wording.assignment_changes({slot: gone[0].value}, {slot: fresh[0].value})
            yield Cause(new.id.text, fresh[0].span, f"the flow {words[slot]}", stored=slot)


def changed_rejection(old: Sequence[ir.Rejection], new: Sequence[ir.Rejection]) -> Span | None:
    known = set(map(content, old))
    return next((it.condition.source.span for it in new if content(it) not in known), None)


def _merge(causes: list[Cause], cause: Cause) -> None:
    """One edit shows on every way that leads to it, and on both sides of a swap."""
    steps = cause.steps(0) | cause.steps(1)
    for other in causes:
        meet = not steps.isdisjoint(other.steps(0) | other.steps(1))
        is_mirror = cause.swap is not None and cause.swap == other.swap
        same_sort = (other.parts_ways, bool(other.edges)) == (cause.parts_ways, bool(cause.edges))
        if same_sort and (meet or other.span == cause.span or is_mirror):
            other.sites |= {k: v for k, v in cause.sites.items() if k not in other.sites}
            other.aims += cause.aims
            other.given = list(dict.fromkeys((*other.given, *cause.given)))
            other.edges = cause.edges | other.edges
            other.slots = list(dict.fromkeys((*other.slots, *cause.slots)))
            return
    causes.append(cause)
