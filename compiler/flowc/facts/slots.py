"""What each slot may hold at each step, through branches, calls, links, resets and waits.

It is worked out on demand: a question about one slot at one step follows that slot back to
the steps that write it. Each flow is followed once a slot, in terms of what the slot held
on entry, and that summary serves every call. docs/diagnostics.md says what is assumed.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from flowc import ir
from flowc.diagnostics import Note
from flowc.facts.paths import (
    UNKNOWN,
    Holds,
    Origin,
    Path,
    State,
    Tested,
    Unchanged,
    Value,
    is_possible,
    merge,
    narrow,
)
from flowc.facts.values import NULL, Open
from flowc.facts.writers import ANY_SLOT, Writers
from flowc.ir import Place

_ON_ENTRY = (Value(Open.ENTRY), Value(Open.ENTRY_NULL))
_MAX_WATCHED = 6
_MAX_LOOK_BACK = 16  # steps
_UNMENTIONED = ""  # a slot that no step names, which shows what becomes of all such slots
_STOPPING = ("action_cancel_flow", "action_hangup", "action_restart")

_Equation = tuple[Any, ...]  # a function that gives a `State`, and its arguments


class _Solver:
    """The least fixed point of equations that are discovered as they are asked for."""

    def __init__(self) -> None:
        self._states: dict[Hashable, State] = {}
        self._users: dict[_Equation, dict[_Equation, None]] = defaultdict(dict)
        self._pending: dict[_Equation, None] = {}  # a stack
        self._current: _Equation | None = None

    def __call__(self, function: Callable[..., State], *arguments: object) -> State:
        equation = (function, *arguments)
        if equation not in self._states:
            self._states[equation], self._pending[equation] = {}, None
        if self._current:
            self._users[equation][self._current] = None
        elif self._pending:
            self._run()
        return self._states[equation]

    def _run(self) -> None:
        while self._pending:
            self._current = equation = next(reversed(self._pending))
            waiting = len(self._pending)
            state = equation[0](*equation[1:])
            if len(self._pending) == waiting:  # else it asked for more, and comes again
                del self._pending[equation]
                if merge(self._states[equation], state):
                    self._pending.update(self._users[equation])
        self._current = None
        self._users.clear()


@lru_cache(maxsize=1)
def slot_facts(project: ir.Project) -> "SlotFacts":
    """The one analysis of a project, which its checks and its emitter share."""
    return SlotFacts(project)


class SlotFacts:
    """Places are those of the project's own flows. A state is not to be changed."""

    def __init__(self, project: ir.Project) -> None:
        self._project = project
        self.writers = Writers(project)
        self._flows = self.writers.flows
        self._solve = _Solver()
        self._sources = cache(self._sources_in)
        self._tested = cache(self._tested_at)
        self._untouched = cache(self._path_into)

    def before(self, place: Place, slot: str) -> State:
        """What a slot may hold when a step is reached."""
        return self._solve(self._resolved, self._arriving, place, slot)

    def after(self, place: Place, slot: str) -> State:
        """What it may hold when the step has acted, and chooses where to go."""
        return self._solve(self._resolved, self._leaving, place, slot, 0)

    def is_answered(self, place: Place, slot: str) -> bool:
        """Whether the slot is sure to hold the flow's own answer when a step is reached.

        Most reads are of such a slot, and this is much quicker than `before`. False is in doubt.
        """
        flow, sources, ahead = self._flows[place[0]], self._sources(place[0]), [place]
        for _, name in ahead:  # which grows
            if name == flow.start or len(ahead) > _MAX_LOOK_BACK:
                return False
            for source, _ in sources.get(name, ()):
                step = self._step(source)
                if not isinstance(step, ir.Collect | ir.Say) or self.writers.hidden(source):
                    return False
                is_question = isinstance(step, ir.Collect) and step.slot.text == slot
                if not is_question and source not in ahead:
                    ahead.append(source)
        return True

    def at_start(self, flow: ir.Flow, slot: str) -> State:
        """What the guard of a flow may find."""
        return self.writers.at_start(flow, slot)

    def edges(self, place: Place) -> list[ir.Edge]:
        """The edges of a step that some value of the slots it tests can take."""
        edges = enumerate(self._step(place).edges)
        return [edge for number, edge in edges if self._is_open(place, number)]

    def _step(self, place: Place) -> ir.Step:
        return self._flows[place[0]].steps[place[1]]

    # Inside one flow. These states may have the two values of `_ON_ENTRY`.

    def _sources_in(self, flow: str) -> dict[str | None, list[tuple[Place, int]]]:
        """The edges that lead to each step, and under None to the end."""
        sources = defaultdict(list)
        for step in self._flows[flow].steps.values():
            if not any(a in _STOPPING and a not in self._project.actions for a in step.actions):
                for number, edge in enumerate(step.edges):
                    sources[edge.target].append(((flow, step.name), number))
        return sources

    def _path_into(self, flow: str) -> Path:
        """Watches the slots that a flow both tests and writes, until it writes them."""
        conditions = (c for step in self._flows[flow].steps.values() for c in step.branches)
        tested = dict.fromkeys(slot.text for condition in conditions for slot in condition.slots)
        watched = islice((s for s in tested if self.writers.does(flow, "writes", s)), _MAX_WATCHED)
        return Path(tuple(Unchanged(frozenset([slot])) for slot in watched))

    def _arriving(self, place: tuple[str, str | None], slot: str) -> State:
        is_first = place[1] == self._flows[place[0]].start
        state = dict.fromkeys(_ON_ENTRY, self._untouched(place[0])) if is_first else {}
        for source, number in self._sources(place[0]).get(place[1], ()):
            if self._is_open(source, number):
                merge(state, self._taking(source, slot, number))
        return state

    def _is_open(self, place: Place, number: int) -> bool:
        return len(self._step(place).edges) == 1 or bool(self._solve(self._opening, place, number))

    def _opening(self, place: Place, number: int) -> State:
        """Any state but an empty one, if the edge can be taken."""
        tests = [self._tested(place, n, n == number) for n in range(max(number - 1, 0), number + 1)]
        slots = {slot for test in tests if test for slot in test.slots} & self._project.slots.keys()
        states = [
            self._solve(self._resolved, self._taking, place, s, number) for s in sorted(slots)
        ]
        return {UNKNOWN: Path()} if all(states) else {}

    def _tested_at(self, place: Place, number: int, outcome: bool) -> Tested | None:
        condition = self._step(place).edges[number].condition
        return Tested.of(condition.tree, outcome) if condition and condition.tree else None

    def _narrowed(self, state: State, slot: str, test: Tested | None) -> State:
        return narrow(state, slot, test) if test else state

    def _taking(self, place: Place, slot: str, number: int) -> State:
        step, state = self._step(place), self._solve(self._leaving, place, slot, number)
        if len(step.edges) == 1:
            return state
        if condition := step.edges[number].condition:
            turn = Note(condition.source.span, "where this is true")
        else:
            others = ", and so is each test above it" if step.branches[1:] else ""
            turn = Note(step.branches[-1].source.span, f"where this is false{others}")
        state = self._narrowed(state, slot, self._tested(place, number, True))
        return {value: path.through(turn) for value, path in state.items()}

    def _leaving(self, place: Place, slot: str, number: int) -> State:
        """After a step has acted, and the conditions of its first `number` edges have failed."""
        if number:
            state = self._solve(self._leaving, place, slot, number - 1)
            return self._narrowed(state, slot, self._tested(place, number - 1, False))
        step, writers = self._step(place), self.writers
        written = [name.text for name in step.writes]
        hidden = writers.hidden(place)
        if slot in written and not isinstance(step, ir.CallAgent):
            state = writers.values_of(place, slot)
            is_cleared = any(value.content == NULL for value in state)
            return {UNKNOWN: Path()} if is_cleared and writers.is_set_anytime(slot) else state
        if slot in hidden or ANY_SLOT in hidden:
            return {UNKNOWN: Path()}
        state = self._arriving(place, slot)
        if isinstance(step, ir.CallFlow):
            return self._called(place, step, slot, state)
        if changed := {*written, *hidden, *writers.cleared_by(step)}:
            known = self._known_after(place, step)
            state = {
                value: path if value == UNKNOWN else path.forgetting(changed).knowing(known)
                for value, path in state.items()
            }
        if state and slot in writers.cleared_by(step):
            state[Value(NULL, Origin("code", *place, step.head))] = Path()
        if step.waits:
            state = self._waited(place[0], slot, state)
        if isinstance(step, ir.CallAgent) and slot in written:
            state = state | {UNKNOWN: Path()}
            for node in filter(None, (condition.tree for condition in step.exit_if)):
                state = self._narrowed(state, slot, Tested.of(node, True))
        return state

    def _known_after(self, place: Place, step: ir.Step) -> list[Holds]:
        return [
            Holds(name.text, tuple(v.content for v in self.writers.values_of(place, name.text)))
            for name in (step.writes if isinstance(step, ir.SetSlots) else ())
            if name.text in self.writers.tested
        ]

    def _waited(self, flow: str, slot: str, state: State) -> State:
        """A flow's own answers and `set_slots` are safe: a change rewinds it, or is undone."""
        exposed = [
            path
            for value, path in state.items()
            if not (
                value.origin and value.origin.how in ("answer", "set") and value.content != NULL
            )
            if not value.by_chance
            # What a called flow was given is its caller's, and is dealt with at the call.
            if value not in _ON_ENTRY or flow not in self.writers.called
        ]
        if exposed and (meanwhile := self.writers.meanwhile(flow, slot)):
            state = dict(state)
            for path in exposed[:1]:
                tests = [f for f in path.facts if all(f in other.facts for other in exposed)]
                if not self.writers.is_covered(flow, slot):  # else the branches come again
                    tests = [fact for fact in tests if slot not in fact.slots]
                for value in meanwhile:
                    if is_possible(slot, value.content, (), tests):
                        merge(state, {value: Path(tuple(tests))})
        return state

    def _called(self, place: Place, call: ir.CallFlow, slot: str, state: State) -> State:
        callee, writers = call.flow.text, self.writers
        if callee not in self._flows:
            return state
        is_mentioned = writers.does(callee, "mentions", slot)
        if writers.waits(callee):
            state = self._waited(place[0], slot, state)
        if not state or not (is_mentioned or writers.does(callee, "writes", ANY_SLOT)):
            return {value: self._outlasting(callee, path) for value, path in state.items()}
        summary = self._solve(
            self._arriving, (callee, None), slot if is_mentioned else _UNMENTIONED
        )
        return self._substituted(callee, summary, slot, state)

    def _outlasting(self, flow: str, path: Path, inside: Path | None = None) -> Path:
        """Forgets what is known of the slots that a flow may change, on the path `inside`."""
        kept = (
            (fact.slots for fact in inside.facts if isinstance(fact, Unchanged)) if inside else ()
        )
        slots = {slot for fact in path.facts for slot in fact.slots}.difference(*kept)
        return path.forgetting([slot for slot in slots if self.writers.does(flow, "writes", slot)])

    def _substituted(self, flow: str, state: State, slot: str, entry: State) -> State:
        """Puts the values that a slot had on entry in place of the two that stand for them."""
        result: State = {}
        for value, path in state.items():
            if value not in _ON_ENTRY:
                merge(result, {value: path})
                continue
            facts = [fact for fact in path.facts if not isinstance(fact, Unchanged)]
            for given, way_in in entry.items():
                is_null = given.content in (NULL, Open.ENTRY_NULL)
                if given.content is Open.UNKNOWN:
                    merge(result, {given: way_in})
                elif is_null == (value.content is Open.ENTRY_NULL):
                    way_in = self._outlasting(flow, way_in, path)
                    if is_possible(slot, given.content, way_in.facts, facts):
                        merge(result, {given: way_in.knowing(facts).through(*path.turns)})
        return result

    # Between flows.

    def _resolved(self, inside: Callable[..., State], place: Place, slot: str, *rest: int) -> State:
        state = inside(place, slot, *rest)
        if state.keys().isdisjoint(_ON_ENTRY):
            return state
        return self._substituted(place[0], state, slot, self._solve(self._entry, place[0], slot))

    def _entry(self, name: str, slot: str) -> State:
        flow, writers = self._flows[name], self.writers
        state: State = {}
        if flow.guard is not False or flow.triggers or flow.is_pattern:
            state = writers.at_start(flow, slot)
            if isinstance(flow.guard, ir.Condition) and flow.guard.tree:
                state = narrow(state, slot, Tested.of(flow.guard.tree, True))
        # Asking the callers about a slot that they never name would take a walk up every one.
        is_private = slot != _UNMENTIONED and writers.is_private(name, slot)
        for place in writers.entered_at[name]:
            step, asked = self._step(place), _UNMENTIONED if is_private else slot
            given = self._solve(self._resolved, self._arriving, place, asked)
            if isinstance(step, ir.Link) and writers.resets(place[0], slot):
                kept = given if writers.may_keep(place[0], slot) and not is_private else {}
                given = given and kept | writers.initial(slot, Origin("reset", *place, step.head))
            elif is_private:
                given = self._instantiated(given, slot)
            turn = Note(
                step.head, "through this " + ("link" if isinstance(step, ir.Link) else "call")
            )
            if isinstance(step, ir.Link):
                given = {value: self._past_link(place[0], path) for value, path in given.items()}
            merge(state, {value: path.through(turn) for value, path in given.items()})
        if writers.entered_at[name] and state:
            merge(
                state, {v: p for v, p in writers.by_chance(name, slot).items() if v.content != NULL}
            )
        return state

    def _past_link(self, flow: str, path: Path) -> Path:
        slots = {slot for fact in path.facts for slot in fact.slots}
        return path.forgetting([slot for slot in slots if self.writers.resets(flow, slot)])

    def _instantiated(self, unmentioned: State, slot: str) -> State:
        state: State = {}
        for value, path in unmentioned.items():
            if value.content == NULL and value.origin and not self.writers.is_set_at_start(slot):
                merge(state, dict.fromkeys(self.writers.initial(slot, value.origin), path))
            else:
                merge(state, {UNKNOWN._replace(by_chance=value.by_chance): Path()})
        return state
