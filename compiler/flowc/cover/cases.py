"""Finds a few short conversations that meet a flow's goals, and names each for what it shows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from flowc import ir
from flowc.cover.goals import KINDS, PROMISED, Goal, Goals, Known
from flowc.explore import conditions
from flowc.explore.outcomes import has_failed
from flowc.explore.route import entrances
from flowc.explore.search import Node
from flowc.explore.tour import Tour
from flowc.explore.values import Values
from flowc.ir import Place
from flowc.testing.conversation import Conversation
from flowc_runtime.chat.transcript import literal
from flowc_runtime.spec.program import Program

_ENTRANCES = 6  # flows from which to try
# Turns without news, before giving up. Counted and not timed, so that every run is the same.
_PATIENCE = 250
_PATIENCE_IN_A_PATTERN = 1500  # at whose promised goals there is no aiming

Case = tuple[Node, Mapping[Goal, Known]]


class Covered(NamedTuple):
    conversations: list[Conversation]
    ends: list[Node]  # of those conversations
    goals: Goals
    missed: list[Goal]
    exhausted: bool  # every conversation that could be tried was
    refused: set[Goal]  # met only by breaking a guarantee


def cover(project: ir.Project, program: Program, values: Values, flow: ir.Flow) -> Covered:
    """First by trying every answer, then by aiming at each goal that is left."""
    progress = _Progress(goals := Goals(project, program, flow))
    left, exhausted = progress.left, True
    for root in islice(entrances(project, flow.id.text), _ENTRANCES):
        if not progress.owes:
            break
        tour = Tour(project, program, values, root)
        exhausted &= progress.explore(tour, left)
        # The furthest first, since their conversations meet nearer goals in passing.
        for goal in sorted([*reversed(left)], key=lambda it: it.kind not in PROMISED):
            if goal in left and (narrower := tour.towards(goals.aim(goal))):
                progress.explore(narrower, [goal])
    cases = _needed([progress.met[id(node)] for node in progress.finds])
    missed = [goal for goal in left if goal.kind in PROMISED]
    ends = [end for end, _ in cases]
    return Covered(list(_named(goals, cases)), ends, goals, missed, exhausted, progress.refused)


class _Progress:
    def __init__(self, goals: Goals) -> None:
        self._goals = goals
        self.left = dict.fromkeys(goals.spans)
        self.met: dict[int, Case] = {}  # by each node's id, in its whole conversation
        self.finds: list[Node] = []
        self.refused: set[Goal] = set()
        self._broken: set[int] = set()  # the nodes at or after a broken guarantee

    @property
    def owes(self) -> bool:
        return any(goal.kind in PROMISED for goal in self.left)

    def explore(self, tour: Tour, sought: Iterable[Goal]) -> bool:
        """True if it ran out of conversations to try."""
        sought, place = set(sought), self._goals.place
        wanted: Counter[Place] = Counter(map(place, sought))
        idle = 0
        for node in tour.nodes(wanted):
            if new := self._note(node):
                wanted -= Counter(map(place, sought.intersection(new)))
                idle = 0
            idle += 1
            is_blind = tour.root.is_pattern and self.owes
            if not wanted or idle > (_PATIENCE_IN_A_PATTERN if is_blind else _PATIENCE):
                return False
        return True

    def _note(self, node: Node) -> list[Goal]:
        """The goals that no conversation had met before this one."""
        earlier = self.met.get(id(node.parent), (None, {}))[1]
        here = self._goals.met(node)
        events = (node.played and node.played.events) or ()
        if id(node.parent) in self._broken or any(
            str(event["event"]) == "guarantee_broken" for event in events
        ):
            self._broken.add(id(node))
            self.refused.update(here)
            here = {}
        self.met[id(node)] = node, {**here, **earlier} if here else earlier
        if new := [goal for goal in here if goal in self.left]:
            self.finds.append(node)
        for goal in new:
            del self.left[goal]
        return new


def strike_off(covered: Covered, ends: Iterable[Node]) -> None:
    """Goals that the tests of other flows meet in passing are not missed."""
    for node in ends:
        while covered.missed and node.parent is not None:
            met = covered.goals.met(node)
            covered.missed[:] = [goal for goal in covered.missed if goal not in met]
            node = node.parent


def _needed(cases: list[Case]) -> list[Case]:
    """Each with the goals that it alone meets. A case with none is left out."""

    def shows(case: Case) -> list[Goal]:
        # A failure's case is not the one to show what came before the failure.
        node, goals = case
        failing = node.played is not None and any(map(has_failed, node.played.calls))
        return [
            goal for goal in goals if not failing or goal.kind == "failure" or goal not in sound
        ]

    sound = {
        goal
        for node, goals in cases
        if node.played and not any(map(has_failed, node.played.calls))
        for goal in goals
    }
    counts = Counter(goal for case in cases for goal in shows(case))
    kept = []
    for case in cases:
        if all(counts[goal] > 1 for goal in shows(case)):
            counts.subtract(shows(case))
        else:
            kept.append(case)
    return [(case[0], {g: case[1][g] for g in shows(case) if counts[g] == 1}) for case in kept]


def _named(goals: Goals, cases: list[Case]) -> Iterator[Conversation]:
    order = {goal: at for at, goal in enumerate(goals.spans)}
    titled = []
    for node, own in cases:
        goal = min(own, key=lambda it: (KINDS.index(it.kind), -order[it]))
        titled.append(((goal.kind == "failure", order[goal]), _title(goals, goal, own[goal]), node))
    seen = Counter[str]()
    for _, title, node in sorted(titled, key=lambda it: it[0]):
        seen[title] += 1
        number = f" ({seen[title]})" if seen[title] > 1 else ""
        yield Conversation(f"{goals.flow.id.text}: {title}{number}", node.turns)


def _title(goals: Goals, goal: Goal, known: Known) -> str:
    detail: Any = goal.detail
    if goal.kind == "failure":
        return f"{detail} fails"
    if goal.kind == "apart":
        return f"sends {detail[0]} and {detail[1]} as they were given"
    if goal.kind == "done":
        return "runs to the end"
    if goal.kind == "step":
        return _outcome(goals.flow, goal.step)
    given = _given(goals, goal, known)
    kind = detail[0] if goal.kind == "value" else goal.kind
    if kind in ("guard", "rejection"):
        if kind == "guard":
            stopped = goal.kind == kind or goals.deciding(goal, known) > 0
            return f"{'does not start' if stopped else 'starts'} when {given}"
        step = goals.flow.steps[goal.step]
        assert isinstance(step, ir.Collect)
        slot = step.slot.text
        stopped = goal.kind == kind or goals.deciding(goal, known) < len(goals.rejections(step))
        answer = f"{slot} {_value(known.get(slot))}"
        others = _given(goals, goal, known, but=slot)
        return f"{answer} is {'refused' if stopped else 'accepted'}" + (
            f" when {others}" if others else ""
        )
    if kind == "variation":
        return f"the wording of {detail[1] if goal.kind == 'value' else detail[0]} when {given}"
    edge = goals.flow.steps[goal.step].edges[
        detail if goal.kind == kind else goals.deciding(goal, known)
    ]
    return f"{_outcome(goals.flow, edge.target)} when {given}"


def _given(goals: Goals, goal: Goal, known: Known, but: str = "") -> str:
    tests = goals.tests_of(goal)
    slots = dict.fromkeys(
        slot for test in tests for slot in conditions.slots_in(test) if slot != but
    )
    if slots or but:
        return " and ".join(f"{slot} is {_value(known.get(slot))}" for slot in islice(slots, 3))
    edges = goals.flow.steps[goal.step].edges if goal.kind == "branch" else ()
    condition = edges[int(str(goal.detail))].condition if edges else None
    return _value(condition.source.text, 80) if condition else "no condition holds"


def _outcome(flow: ir.Flow, name: str | None) -> str:
    """What a flow does first from a step on."""
    step = flow.steps.get(name or "")
    for _ in flow.steps:
        if isinstance(step, ir.Noop | ir.SetSlots) and not step.branches and step.targets:
            step = flow.steps[step.targets[0]]
    match step:
        case ir.Say():
            return f"says {_words(step.response.text)}"
        case ir.Collect():
            return f"asks for {step.slot.text}"
        case ir.RunAction():
            return f"runs {step.action.text}"
        case ir.CallTool():
            return f"calls {step.tool.text}"
        case ir.CallAgent():
            return f"hands over to {step.agent.text}"
        case ir.CallFlow() | ir.Link():
            return f"goes on to {step.flow.text}"
        case ir.SetSlots():
            return f"sets {step.assignments[0].slot.text}" if step.assignments else "goes on"
    return "goes on" if step else "ends"


def _words(name: str) -> str:
    return name.removeprefix("utter_").replace("_", " ")


def _value(value: Any, longest: int = 40) -> str:
    if value is None:
        return "not set"
    text = value if isinstance(value, str) and value.strip() else literal(value)
    return " ".join(text.replace("::", ":").split())[:longest]
