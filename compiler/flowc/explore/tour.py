"""A search of one flow's conversations, which tries each of its tests each way.

Whatever the flow reads and nothing in it sets comes from outside: from the last action before
it, if that action's source cannot be read, and otherwise from the application, at the start.
"""

import copy
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import count, islice, pairwise
from typing import Any

import flowc_runtime as rt
from flowc import ir
from flowc.explore import conditions, samples
from flowc.explore.aiming import Aim, Planner
from flowc.explore.machine import Machine
from flowc.explore.moves import Moves, message
from flowc.explore.outcomes import KEPT, Outcomes, Request
from flowc.explore.route import Needs, Point, Route, entrances
from flowc.explore.search import Node, search
from flowc.explore.values import Values, distinct
from flowc.facts.logic import leaves
from flowc.ir import Place
from flowc.ir.graph import callees, reachable
from flowc.testing.conversation import Call, Played
from flowc_runtime.engine.state import State
from flowc_runtime.spec import patterns
from flowc_runtime.spec.builtin_names import SEARCH
from flowc_runtime.spec.program import Program
from flowc_runtime.spec.values import frozen

_HOSTS = 3  # flows in which to try a pattern
_CROWDING = 0.2  # how much each state that is already at a step puts off the next
_DETOUR = 5.0  # the cost of a move off the ordinary path, in turns
_LONGEST = 600  # events in a turn; more is a loop that only the outside world could end


class Tour:
    """Conversations that start with `root`. A pattern is set off from within a few flows."""

    def __init__(
        self,
        project: ir.Project,
        program: Program,
        values: Values,
        root: str,
        *,
        varied: Collection[str] = (),
    ) -> None:
        """`varied` slots get every value, tested or not."""
        self.project, self.root = project, project.flows[root]
        self._hosts = _hosts(project, self.root) if self.root.is_pattern else []
        self.route = route = Route(project, [root, *self._hosts])
        points = {point for flow in (root, *self._hosts) for point in route.ahead(Point(flow))}
        self._varied = varied
        self._emptiness: dict[str, bool] = {}
        self.volunteered: Sequence[rt.SetSlot] = ()  # in the message that starts the flow
        tested = {*route.tested_at(points), *varied, *_confusable(route)}
        tested.update(
            name for name, slot in project.slots.items() if slot.builtin and values.is_tested(name)
        )
        self._tested, self._always = tested, [*varied, *_confusable(route)]
        self._use(program, _kept_apart(values, route))
        self._planner = Planner(route, self.values)

    def _use(self, program: Program, values: Values) -> None:
        self.values = values
        self.machine = Machine(self.project, program, _Outcomes(self.route, values, self._tested))
        self.moves = Moves(self.machine, [self.root.id.text])

    def towards(self, aim: Aim) -> "Tour | None":
        """A narrower tour, of the few values that should lead there. None if there seem none."""
        if self.root.is_pattern or (plan := self._planner.plan(aim)) is None:
            return None

        def only(planned: dict[str, list[Any]], others: Callable[[str], list[Any]]) -> Any:
            return cache(lambda slot: distinct(planned.get(slot) or others(slot)))

        tour, view = copy.copy(self), copy.copy(self.values)
        vars(view).update(
            answers=only(plan.answers, view.answers), results=only(plan.results, view.results)
        )
        tour._use(self.machine.program, view)
        return tour

    def nodes(
        self,
        wanted: Collection[Place] | None = None,
        extra: Callable[[Node], Iterable[Played]] = lambda node: (),
    ) -> Iterator[Node]:
        """Each turn tried, while a `wanted` step lies ahead. The caller may shrink `wanted`.

        `extra` gives further moves, which come after the ordinary ones.
        """
        crowd = Counter[Hashable]()

        def is_promising(state: State) -> bool:
            if wanted is None or self.root.is_pattern or not state.stack:
                return True
            return any(
                it[:2] in wanted for at in self._points(state) for it in self.route.ahead(at)
            )

        def moves(node: Node) -> Iterator[tuple[float, Played]]:
            for cost, found in ((1.0, self._moves(node)), (_DETOUR, extra(node))):
                for move in found:
                    if not is_promising(node.state):
                        return
                    yield cost, move

        def delay(node: Node) -> float | None:
            if node.played and len(node.played.events or ()) > _LONGEST:
                return None
            crowd[at := tuple(frame.place for frame in node.state.stack)] += 1
            return _CROWDING * (crowd[at] - 1) if at else 0

        return search(self.machine, moves, start=self._openings(), key=self._key, delay=delay)

    def _openings(self) -> Iterator[Node]:
        nobody = Node(State())
        needs = self.route.needs(start := Point(self.root.id.text))
        slots = self.project.slots
        tested = distinct([*needs.tested, *self._varied])
        initial = {slot: slots[slot].initial for slot in tested}
        choices = {
            slot: [
                KEPT,
                *(v for v in self.values.results(slot) if frozen(v) != frozen(initial[slot])),
            ]
            for slot in tested
        }
        shown = {
            slot: value
            for slot, value in _dressing(self.route, self.values, needs).items()
            if slots[slot].initial is None and not slots[slot].builtin
        }
        settings = self.route.settings(start, {it: choices[it] for it in needs.tested}, initial)
        usual = len(settings)
        for setting in islice(filter(self._opens_guard, settings[:]), 1):
            settings += (setting | {slot: v} for slot in self._varied for v in choices[slot])
        for number, setting in enumerate(settings):
            given = {slot: value for slot, value in setting.items() if value is not KEPT}
            if not (values := {s: v for s, v in shown.items() if s not in setting} | given):
                yield nobody
            else:
                played, state, _ = self.machine.play(nobody.state, Played(set_slots=values))
                yield Node(
                    state, played, nobody, 0.3 * len(given) + (number >= usual) * 2 * _DETOUR
                )

    def _opens_guard(self, setting: dict[str, Any]) -> bool:
        slots = self.project.slots
        known = {name: slots[name].initial if v is KEPT else v for name, v in setting.items()}
        return bool(self.route.onward(Point(self.root.id.text), known))

    def _points(self, state: State) -> list[Point]:
        """Where each of the route's flows on the stack goes on from."""
        program, points = self.machine.program, []
        for frame in state.stack:
            if frame.flow in self.route.flows:
                points.append(
                    Point(frame.flow, program.step(frame.place).id if frame.place else "")
                )
        return points

    def _key(self, state: State) -> Hashable:
        """Leaves out the values that nothing ahead tests, or there would be too many states."""
        points = self._points(state)
        if self.root.is_pattern or not state.stack:
            points.append(Point(self.root.id.text))
        live = {slot for point in points for slot in self.route.tested_ahead(point)}
        live.update(self._always)
        return (
            state.status,
            bool(state.history),
            frozen(
                {
                    s: v if s in live else v is None
                    for s, v in state.slots.items()
                    if s in live or s in self.route.filled
                }
            ),
            tuple(
                (f.flow, f.place, f.phase, f.paused, frozen(f.agents), frozen(_plain(f.context)))
                for f in state.stack
            ),
        )

    def _moves(self, node: Node) -> Iterator[Played]:
        state = node.state
        if state.stack:
            yield from (it for it in self.moves.ordinary(state) if not _starts(it) or self._hosts)
            if (slot := self.machine.asked(state)) and self._is_emptiness_tested(slot):
                yield self.moves.setting(slot, "", slot)._replace(user="(nothing)")
        if self.root.is_pattern:
            if not any(frame.user for frame in state.stack) and len(node.turns) < 3:
                yield from self.moves.starts(self.project.flows[host] for host in self._hosts)
            yield from self._provocations(state)
        elif not any(turn.set_slots is None for turn in node.turns):
            for move in self.moves.starts():
                is_fuller = self.volunteered and move.commands
                yield message(*move.commands or (), *self.volunteered) if is_fuller else move

    def _is_emptiness_tested(self, slot: str) -> bool:
        """Whether an empty text passes its tests as no answer does."""
        if self.project.slots[slot].type not in ("text", "any") or slot not in self._tested:
            return False
        if slot not in self._emptiness:
            points = self.route.ahead(Point(self.root.id.text))
            found = (
                leaf for it in points for test in self.route.tests(it) for leaf in leaves(test)
            )
            tests = [leaf for leaf in found if conditions.slots_in(leaf) == [slot]]
            empty, *others = (
                [conditions.outcome(test, {slot: value}) for test in tests]
                for value in ("", *self.values.answers(slot))
            )
            self._emptiness[slot] = empty not in others
        return self._emptiness[slot]

    def _provocations(self, state: State) -> Iterator[Played]:
        """What sets the root pattern off, in a conversation that has got this far."""
        running = [frame.flow for frame in state.stack if frame.user and not frame.called]
        if self.root.id.text != patterns.CLARIFICATION:
            yield from self.moves.starts()
        match self.root.id.text:
            case patterns.CANCEL_FLOW if running:
                yield message(rt.CancelFlow())
            case patterns.CORRECTION:
                yield from self.corrections(state)
            case patterns.CONTINUE_INTERRUPTED if 0 < len(running) < 3:
                others = (self.project.flows[it] for it in self._hosts if it not in running)
                yield from self.moves.starts(others)
                yield from [message(rt.CancelFlow())] * (len(running) > 1)
            case patterns.CLARIFICATION:
                hosts = self._hosts
                pairs = [*pairwise(hosts), hosts, hosts[:1], []]
                yield from (message(rt.Clarify(*flows)) for flows in pairs)
            case patterns.CANNOT_HANDLE:
                yield Played("blue elephants", [])
                yield message(rt.SearchAndReply())  # which may find nothing
            case patterns.INTERNAL_ERROR:
                yield Played("")
                yield from too_long(self.project.settings.max_characters)

    def corrections(self, state: State) -> Iterator[Played]:
        """A change of mind about each answer that has been given."""
        passed = (it for frame in state.stack if frame.user for it in frame.passed.values())
        for slot, old in {it.name: it.value for it in passed if it.kind == "collect"}.items():
            options = [*self.values.second(slot), *self.values.answers(slot)]
            for value in islice((value for value in options if value != old), 1):
                yield self.moves.setting(slot, value)


def too_long(limit: int) -> list[Played]:
    return [Played(("and so on, " * limit)[:limit] + ".", [])] if 0 <= limit < 10_000 else []


def _plain(context: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in context.items() if key != "canceled_frames"}


def _starts(move: Played) -> bool:
    return any(isinstance(command, rt.StartFlow) for command in move.commands or ())


def _hosts(project: ir.Project, pattern: ir.Flow) -> list[str]:
    """The flows that a pattern's conditions name, and a few that ask early and often."""
    flows = [flow for flow in project.own_flows() if flow.guard is True and not flow.is_pattern]
    flows.sort(key=lambda flow: flow.id.text)
    words = {it for test in conditions.of_flow(pattern) for it in conditions.literals_in(test)}
    named = [
        project.flows[root]
        for it in sorted(project.own_flows(), key=lambda flow: flow.id.text)
        if not it.is_pattern and words & {it.id.text, it.name or it.id.text, *it.collects}
        for root in islice(entrances(project, it.id.text), 1)
    ]
    flows = [flow for flow in flows if all(flow is not it for it in named)]

    def questions(flow: ir.Flow) -> list[ir.Collect]:
        inside = reachable([flow.id.text], callees(project.flows))
        steps = (step for name in sorted(inside) for step in project.flows[name].steps.values())
        return [step for step in steps if isinstance(step, ir.Collect)]

    def first(fits: Callable[[ir.Flow], object], most: int = 1) -> list[ir.Flow]:
        return list(islice(filter(fits, flows), most))

    chosen = first(lambda f: questions(f)[1:] and f.steps[f.start or ""].waits)
    match pattern.id.text:
        case patterns.CORRECTION:
            chosen += first(lambda f: any(it.ask_before_filling for it in questions(f)[:-1]), 2)
            chosen += first(lambda f: questions(f)[1:], _HOSTS)
        case patterns.VALIDATE_SLOT:
            chosen = first(lambda f: any(project.slots[slot].validation for slot in f.collects), 2)
        case patterns.COLLECT_INFORMATION:
            chosen += first(lambda f: any(it.rejections for it in questions(f)))
        case patterns.INTERNAL_ERROR:
            chosen = first(
                lambda f: any(it.actions or isinstance(it, ir.CallTool) for it in f.steps.values())
            )
        case patterns.COMPLETED:
            ending = (f for f in flows if not any(isinstance(s, ir.Link) for s in f.steps.values()))
            chosen = sorted((f for f in ending if f.run_completed), key=lambda f: len(f.steps))[:2]
        case patterns.CONTINUE_INTERRUPTED | patterns.CLARIFICATION | patterns.CANCEL_FLOW:
            chosen += first(questions, _HOSTS) + first(lambda f: not questions(f))
    return list(
        dict.fromkeys(flow.id.text for flow in (*named, *(chosen or first(questions) or flows[:1])))
    )


def _confusable(route: Route) -> list[str]:
    """Slots with few values that one call sends together: a swap shows only if they differ."""
    found: list[str] = []
    for step in route.steps:
        if isinstance(step, ir.CallTool):
            sent = {it.slot.text: route.project.slots[it.slot.text].type for it in step.inputs}
            kinds = Counter(sent.values())
            found += (
                s for s, kind in sent.items() if kind in ("bool", "categorical") and kinds[kind] > 1
            )
    return found


def _kept_apart(values: Values, route: Route) -> Values:
    """The same values, but no two slots start with the same one, so that a mix-up shows."""
    names = (name.text for step in route.steps for name in (*step.writes, *step.reads))
    firsts: dict[str, Any] = {}

    def first(slot: str) -> list[Any]:
        if slot not in firsts and route.project.slots[slot].type in ("text", "float", "any"):
            usual, taken = values.answers(slot)[:1], list(firsts.values())
            others = islice((other for value in usual for other in _variants(value)), 12)
            options = (
                value
                for value in (*usual, *values.second(slot), *others)
                if value not in taken
                and not values.classes(slot, [*usual, value])[1:]
                and values.is_accepted(slot, value)
            )
            firsts[slot] = next(options, None)
        return [] if firsts.get(slot) is None else [firsts[slot]]

    def led(original: Callable[[str], list[Any]]) -> Callable[[str], list[Any]]:
        return cache(lambda slot: distinct([*first(slot), *original(slot)]))

    for name in names:
        first(name)
    view = copy.copy(values)
    vars(view).update(answers=led(values.answers), results=led(values.results))
    return view


def _variants(value: Any) -> Iterator[Any]:
    for number in count(1):
        if type(value) in (int, float):
            yield from (value + number * (10 if value >= 20 else 1), value - number)
        elif isinstance(value, str) and value.isdecimal():
            yield str(int(value) + number * 10)
        elif isinstance(value, str):
            yield f"{value} {number + 1}"
        else:
            return


def _dressing(route: Route, values: Values, needs: Needs) -> dict[str, Any]:
    """Something to show in each slot that no step fills."""
    found = {}
    for slot, paths in needs.shown.items():
        if slot not in route.filled and slot not in needs.tested:
            value = values.results(slot)[0]
            if route.project.slots[slot].type in ("any", "list") and any(paths):
                value = None
                for path in sorted(filter(None, paths), key=len):
                    words = [key for key in (slot, *path) if isinstance(key, str)]
                    value = samples.placed(value, path, samples.texts_for(words[-1])[0])
            found[slot] = value
    return found


class _Outcomes(Outcomes):
    def __init__(self, route: Route, values: Values, slots: Collection[str]) -> None:
        super().__init__(route.project, values, slots)
        self._route = route

    def of_action(self, request: Request) -> Iterator[Call]:
        """One that runs outside the route, at every turn or to open a session, does not fail."""
        calls = super().of_action(request)
        if request.place and request.place[0] in self._route.flows:
            return calls
        return islice(calls, 2 if request.name == SEARCH else 1)

    def events(self, request: Request) -> Iterator[list[dict[str, Any]]]:
        route = self._route
        source = Point(*request.place, True) if request.place else None
        step = route.step(source) if source and source.flow in route.flows else None
        if source is None or not isinstance(step, ir.RunAction | ir.CallAgent):
            yield []
            return
        effects, needs = self.effects(request), route.needs(source)
        own = {slot.text for slot in step.writes}
        tested = [
            s
            for s in (
                sorted(effects.fills | effects.clears) if effects is not None else needs.tested
            )
            if s not in own and s in route.tested_ahead(source)
        ]
        settled = route.filled | self._settled_before(source) if effects is None else set()
        choices = {}
        for slot in tested:
            if effects is not None and slot not in effects.fills:
                choices[slot] = [KEPT, None]
            else:
                optional = slot in settled or (effects is not None and slot in route.filled)
                choices[slot] = [*[KEPT] * optional, *self.values.results(slot)]
        shown = _dressing(route, self.values, needs)
        if effects is None:
            shown = {
                s: v
                for s, v in shown.items()
                if s not in settled and not self.project.slots[s].builtin
            }
        else:
            fills = (s for s in sorted(effects.fills) if s not in route.filled and s not in choices)
            shown = {slot: shown.get(slot, self.values.results(slot)[0]) for slot in fills}
        settings = [
            [
                {"event": "slot", "name": s, "value": v}
                for s, v in (shown | it).items()
                if v is not KEPT
            ]
            for it in route.settings(source, choices, {})
        ]
        yield from settings
        for name in sorted(effects.followups if effects else ()):
            yield [*settings[0], {"event": "followup", "name": name}]

    def _settled_before(self, source: Point) -> set[str]:
        """The slots that the start, or an earlier action, has been left to set."""
        route, settled = self._route, set[str]()
        start = Point(route.flows[0])
        actions = (
            it for it in route.ahead(start) if it.done and route.effects(route.step(it)) is None
        )
        for point in (start, *actions):
            if source in route.ahead(point) and point not in route.ahead(source):
                needs = route.needs(point)
                settled.update(needs.tested, needs.shown)
        return settled
