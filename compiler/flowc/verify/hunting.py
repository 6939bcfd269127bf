"""The search for a conversation that breaks a guarantee, on the real engine."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from flowc import ir
from flowc.explore import conditions
from flowc.explore.machine import Machine
from flowc.explore.moves import message
from flowc.explore.outcomes import Request
from flowc.explore.search import Node, search
from flowc.explore.values import Values
from flowc.ir.guarantees import ARGUMENT
from flowc.testing.conversation import Call, Played
from flowc.verify.focus import MOST_TESTS, Casting, Focus
from flowc.verify.prover import Proof
from flowc.verify.subject import Subject
from flowc.verify.wandering import wander
from flowc.verify.worst import WorstOutcomes
from flowc_runtime.engine import ownership
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.guarantees import Monitor
from flowc_runtime.engine.plan import NOT_OFFERED
from flowc_runtime.engine.ports import ActionResult
from flowc_runtime.engine.state import Consent, State
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.guarantees import Arguments, Guarantee
from flowc_runtime.spec.program import Program

_MOST_ROOTS = 6
_MOST_OUTCOMES = 40  # of one move


class Scene(NamedTuple):
    """How things stood when a guarantee was broken."""

    key: str
    at: int  # how many of the turn's events came before
    place: ir.Place | None
    root: str | None
    slots: dict[str, Any]
    arguments: Arguments
    consent: Consent | None


class Witness(NamedTuple):
    turns: list[Played]
    scene: Scene


class _Spy(Monitor):
    """Enforces nothing, and keeps the first scene in which its guarantee is broken."""

    def __init__(self, guarantee: Guarantee) -> None:
        super().__init__([guarantee], enforcing=False)
        self._by = guarantee.confirmed.by if guarantee.confirmed else ""
        self._names = (guarantee.before, guarantee.before.partition(".")[2])
        self.scene: Scene | None = None

    def before(
        self, ctx: TurnContext, name: str, server: str | None = None, arguments: Arguments = EMPTY
    ) -> None:
        if name not in self._names:
            return
        frame, frames, at = ctx.frame, ctx.state.stack, len(ctx.events)
        root = ownership.served(frames) if frame and frames else None
        consent = root.consents.get(self._by) if root else None
        super().before(ctx, name, server, arguments)
        if self.scene is None and (event := ctx.events[-1])["event"] == "guarantee_broken":
            place = (frame.flow, ctx.step_id(frame) or "") if frame and frame.place else None
            slots = dict(ctx.state.slots)
            self.scene = Scene(
                event["key"], at, place, root.flow if root else None, slots, arguments, consent
            )


class Hunt:
    """It can be run for a while, and taken up again."""

    def __init__(
        self,
        subject: Subject,
        program: Program,
        casting: Casting,
        proof: Proof | None,
        watched: Guarantee,
        *,
        narrow: bool = False,
    ) -> None:
        """A `narrow` one keeps to the flows that run `before`, and lets no Python that cannot be
        read touch the guarantee's slots. So what it finds is plain, and surely a defect.
        """
        project = subject.project
        alarming = sorted({alarm.root for alarm in proof.alarms if alarm.root} if proof else ())
        roots = alarming or (proof.reached if proof else sorted(subject.sites))
        roots = sorted(filter(None, roots), key=lambda it: len(project.flows[it].steps))[
            :_MOST_ROOTS
        ]
        entries = sorted(subject.leading_to(roots) - {*roots})[:_MOST_ROOTS]
        writers = proof.writers if proof else subject.bearing_on(subject.slots)
        after = sorted(subject.running(subject.guarantee.after))[:2]
        linking = sorted(subject.leading_to(writers[:_MOST_ROOTS]) - {*writers})[:2]
        collected = [project.flows[root].collects for root in roots]
        alien = [slot for slot in subject.slots if not all(slot in it for it in collected)]
        offering = casting.offering(alien, roots) + casting.showing(alien)
        flows = [*roots, *entries, *writers[:_MOST_ROOTS], *linking, *after, *offering]
        flows = casting.around(flows)
        flows += [name for name in dict.fromkeys(casting.provoking(flows)) if name not in flows]
        flows += casting.digression(flows)
        if narrow:
            is_open = all(project.flows[root].guard is True for root in roots)
            flows = roots if is_open else casting.around(roots)
        tests = [*filter(None, [subject.requires, *map(subject.requires_at, subject.calls)])]
        slots = {**project.slots, **_arguments_as_slots(subject)}
        near = (flow for root in flows for flow in subject.runs.flows(root))
        tests += (test for flow in near for test in conditions.of_flow(flow))
        values = Values(replace(project, slots=slots), extra=tests, most=MOST_TESTS)
        asked = (name for flow in flows for name in project.flows[flow].collects)
        validated = (name for name in asked if project.slots[name].validation)
        varied = {*subject.slots, *subject.tested_in(flows), *validated}
        outcomes = WorstOutcomes(subject, values, varied, subject.slots if narrow else ())
        self.machine = Machine(project, program, outcomes)
        self.machine.by_model = True
        self.machine.monitor = self._spy = _Spy(watched)
        focus = Focus(self.machine, flows, subject.slots)
        self._nodes = search(
            self.machine, focus.moves, delay=focus.delay, surprise=0.1, most=_MOST_OUTCOMES
        )
        self._wandering = wander(self.machine, Focus(self.machine, flows, subject.slots), roots)

    def reaches(self, turns: int, deadline: float) -> bool:
        """Whether it finds any conversation within so many turns."""
        for _ in islice(self._nodes, turns):
            if self._spy.scene or time.monotonic() > deadline:
                break
        return self._spy.scene is not None

    def run(self, turns: int, deadline: float, accept: Callable[[Witness], bool]) -> Witness | None:
        """The first conversation that is accepted, within so many more turns."""
        shortest = self._first(self._nodes, turns - turns // 2, deadline, accept)
        return shortest or self._first(self._wandering, turns // 2, deadline, accept)

    def _first(
        self, nodes: Iterator[Node], turns: int, deadline: float, accept: Callable[[Witness], bool]
    ) -> Witness | None:
        self._spy.scene, refused = None, 0
        for node in islice(nodes, turns):
            if self._spy.scene:
                if (witness := self._shortened(node, deadline)) and accept(witness):
                    return witness
                self._spy.scene, refused = None, refused + 1
            if refused > 5 or time.monotonic() > deadline:
                return None
        return None

    def _shortened(self, node: Node, deadline: float) -> Witness | None:
        best = self._replay([_as_obeyed(turn) for turn in node.turns])
        is_shrinking = True
        while best and is_shrinking and time.monotonic() < deadline:
            is_shrinking = False
            for simpler in _simpler(best.turns):
                if (found := self._replay(simpler)) and _size(found.turns) < _size(best.turns):
                    best, is_shrinking = found, True
                    break
        return best

    def _replay(self, turns: Sequence[Played]) -> Witness | None:
        state, played, self._spy.scene = State(), [], None
        for turn in turns:
            done, state, _ = self.machine.play(state, turn, _as_before(turn.calls))
            played.append(_as_obeyed(done))
            if self._spy.scene:
                return Witness(played, self._spy.scene)
        return None


def _arguments_as_slots(subject: Subject) -> dict[str, ir.Slot]:
    shapes, slots = dict(subject.parameters()), {}
    for name in (name for name in subject.slots if name.startswith(ARGUMENT)):
        kinds = shapes[name].kinds - {"null"} if name in shapes else frozenset()
        slots[name] = ir.Slot(
            name=ir.Name(name, subject.guarantee.name.span),
            type="float" if kinds and kinds <= {"number", "integer"} else "any",
        )
    return slots


def _as_before(calls: Sequence[Call]) -> Callable[[Request, Sequence[Call]], Call]:
    """Each call gets the answer that it had, if that is still possible."""
    left = [replace(call, arguments=None) for call in calls]

    def choose(request: Request, options: Sequence[Call]) -> Call:
        earlier = next((c for c in left if (c.kind, c.name, c.server) == request[:3]), None)
        if earlier:
            left.remove(earlier)
        is_possible = earlier and any(_is_part_of(earlier, option) for option in options)
        return earlier if earlier and is_possible else options[0]

    return choose


def _is_part_of(call: Call, option: Call) -> bool:
    """An action may return fewer events than it can."""
    if not (isinstance(call.result, ActionResult) and isinstance(option.result, ActionResult)):
        return call == option
    is_subset = all(event in option.result.events for event in call.result.events)
    return is_subset and call.result.responses == option.result.responses


def _lesser(call: Call) -> Iterator[Call]:
    events = list(call.result.events) if isinstance(call.result, ActionResult) else []
    for kept in ([], *(events[:at] + events[at + 1 :] for at in range(len(events)))):
        if len(kept) < len(events):
            yield replace(call, result=ActionResult(kept, call.result.responses))


def _as_obeyed(turn: Played) -> Played:
    """A test's commands are not held to what a model may set, so those that it may not go."""
    dropped = {
        e["command"]
        for e in turn.events or ()
        if e["event"] == "command" and e["dropped"] == NOT_OFFERED
    }
    if not (dropped and turn.commands):
        return turn
    kept = message(*(command for command in turn.commands if repr(command) not in dropped))
    return turn._replace(user=kept.user or turn.user, commands=kept.commands)


def _simpler(turns: list[Played]) -> Iterator[list[Played]]:
    for length in reversed(range(1, min(len(turns), 9))):
        for at in range(len(turns) - length + 1):
            yield turns[:at] + turns[at + length :]
    for at, turn in enumerate(turns):
        commands, calls = turn.commands or [], turn.calls
        for drop in range(len(commands)) if commands[1:] else ():
            rest = message(*commands[:drop], *commands[drop + 1 :])
            yield [*turns[:at], rest._replace(calls=calls), *turns[at + 1 :]]
        for drop, call in enumerate(calls):
            for instead in ([], *([it] for it in _lesser(call))):
                fewer = turn._replace(calls=[*calls[:drop], *instead, *calls[drop + 1 :]])
                yield [*turns[:at], fewer, *turns[at + 1 :]]


def _size(turns: list[Played]) -> tuple[int, int, int]:
    calls = [call for turn in turns for call in turn.calls]
    odd = sum(bool(c.error) + len(c.script) + len(getattr(c.result, "events", ())) for c in calls)
    return len(turns), sum(len(turn.commands or ()) for turn in turns), odd
