"""What a flow's tests should show, and which of it one turn does."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple, cast

from flowc import ir
from flowc.diagnostics import Span
from flowc.explore import conditions
from flowc.explore.aiming import Aim
from flowc.explore.route import Point
from flowc.explore.search import Node
from flowc.facts.folding import truth
from flowc.facts.logic import leaves, structure
from flowc.ir import Place
from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression
from flowc_runtime import compare
from flowc_runtime.engine.state import State
from flowc_runtime.sourcemap import flow_source
from flowc_runtime.spec.builtin_names import SEARCH
from flowc_runtime.spec.program import Program
from flowc_runtime.spec.values import frozen

# A case is named for the first of these kinds that it alone shows.
KINDS = ("failure", "rejection", "guard", "branch", "variation", "value", "done", "step", "apart")
PROMISED = ("step", "branch", "rejection", "failure")  # a miss of any other is not reported
_MOST_MEMBERS = 8  # of a set, that each get a case

Known = Mapping[str, Any]


class Goal(NamedTuple):
    kind: str
    step: str = ""  # none for the flow's guard
    detail: Hashable = None


class Choice(NamedTuple):
    """Tests that are tried in order: a step's branches or rejections, or a response's conditions."""

    kind: str
    step: str
    tests: Sequence[Expression]
    name: str = ""  # of the response


class Goals:
    def __init__(self, project: ir.Project, program: Program, flow: ir.Flow) -> None:
        self._project, self._program, self.flow = project, program, flow
        source = flow_source(program.package, flow.id.text)
        assert source is not None
        self._source = source.steps
        self.spans: dict[Goal, Span] = {}  # every goal, in the order of the file
        self._choices: dict[tuple[str, str, str], Choice] = {}
        if isinstance(flow.guard, ir.Condition) and flow.guard.tree:
            self.spans[Goal("guard")] = flow.guard.source.span
            self._add_choice(Choice("guard", "", [flow.guard.tree]), flow.guard.source.span)
        for function, written in source.steps.items():
            self._add_step(flow.steps[written.id], function)
        tests = (test for choice in self._choices.values() for test in choice.tests)
        read = [slot for test in tests for slot in conditions.slots_in(test)]
        read += (slot.text for step in flow.steps.values() for slot in step.reads)
        self._watched = {slot for slot in read if slot in project.slots}

    def _add_step(self, step: ir.Step, function: str) -> None:
        name, add = step.name, self.spans.setdefault
        add(Goal("step", name), step.span)
        add(Goal("done", name), step.span)
        for call in self._calls(step):
            add(Goal("failure", name, call), step.head)
        if rules := self.rejections(step):
            for number, rule in enumerate(rules):
                add(Goal("rejection", name, number), rule.condition.source.span)
            tests = [it.condition.tree for it in rules if it.condition.tree]
            self._add_choice(Choice("rejection", name, tests), step.head)
        if step.edges[1:]:
            for number, edge in enumerate(step.edges):
                if self._source[function].branches[number].python_line is not None:
                    add(
                        Goal("branch", name, number),
                        (edge.condition.source if edge.condition else edge).span,
                    )
            self._add_choice(
                Choice("branch", name, [it.tree for it in step.branches if it.tree]), step.head
            )
        for response in filter(None, map(self._project.responses.get, step.responses)):
            found = (list(conditions.of_variation(it)) for it in response.variations)
            tests = [
                it[0] if len(it) == 1 else tree.Logical(0, 0, "and", tuple(it))
                for it in found
                if it
            ]
            if tests:
                for number in range(len(tests) + 1):
                    add(Goal("variation", name, (response.name.text, number)), step.head)
                self._add_choice(Choice("variation", name, tests, response.name.text), step.head)
        if isinstance(step, ir.CallTool):
            for pair in combinations(dict.fromkeys(it.slot.text for it in step.inputs), 2):
                add(Goal("apart", name, pair), step.head)

    def _add_choice(self, choice: Choice, span: Span) -> None:
        self._choices[choice.kind, choice.step, choice.name] = choice
        for number, test in enumerate(choice.tests):
            for at, leaf in enumerate(leaves(test)):
                if conditions.slots_in(leaf):
                    for mark in (True, False, *(("is", v) for v in _edge_values(leaf))):
                        self.spans[
                            Goal("value", choice.step, (choice.kind, choice.name, number, at, mark))
                        ] = span

    def rejections(self, step: ir.Step) -> list[ir.Rejection]:
        if not isinstance(step, ir.Collect):
            return []
        own = self._project.slots[step.slot.text].validation
        return [*(own.rejections if own else ()), *step.rejections]

    def _calls(self, step: ir.Step) -> list[str]:
        if isinstance(step, ir.CallTool):
            return [step.tool.text]
        if isinstance(step, ir.CallAgent):
            return [step.agent.text]
        outside = [*self._project.actions, *([SEARCH] if self._project.endpoints.search else [])]
        return [action for action in step.actions if action in outside]

    def met(self, node: Node) -> dict[Goal, Known]:
        """The goals that a node's last turn meets, each with the slots as they then were."""
        assert node.parent is not None and node.played is not None
        before, id = node.parent.state, self.flow.id.text
        view = self._program.view(before.slots.copy())
        known = {slot: view[slot] for slot in self._watched}
        at = self._waiting_at(before)
        met: dict[Goal, Known] = {}

        def note(*goals: Goal) -> None:
            met.update((goal, dict(known)) for goal in goals if goal not in met)

        events: Sequence[Any] = node.played.events or ()
        for event, following in zip(events, [*events[1:], {"event": ""}], strict=True):
            kind, name = event["event"], event.get("name") or event.get("agent_id")
            if kind == "slot":
                known[name] = event["value"]
            elif kind == "command" and event["command"] == f"StartFlow({id!r})":
                note(*self._decided("guard", "", known), *[Goal("guard")] * bool(event["dropped"]))
            elif kind == "flow_started" and event["flow_id"] == id:
                note(Goal("step", at := self.flow.start or ""))
            elif kind == "step" and event["flow_id"] == id:
                written = self._source[event["step"]]
                note(
                    Goal("done", written.id), Goal("branch", written.id, written.edge_taken(event))
                )
                for choice in ("rejection", "branch"):
                    note(*self._decided(choice, written.id, known))
                at = self._source[event["next"]].id if event["next"] in self._source else None
                note(Goal("step", at or ""))
            elif at is not None:
                if _has_failed(event, following):
                    note(Goal("failure", at, name))
                elif kind == "action":
                    note(*self._said(at, name, known))
                elif kind == "tool":
                    note(*self._apart(at, known))
        return {goal: slots for goal, slots in met.items() if goal in self.spans}

    def _waiting_at(self, state: State) -> str | None:
        places = (f.place for f in reversed(state.stack) if f.flow == self.flow.id.text and f.place)
        return next((self._program.step(place).id for place in places), None)

    def _said(self, at: str, response: str, known: Known) -> Iterator[Goal]:
        rules = self.rejections(self.flow.steps[at])
        for number, rule in enumerate(rules):
            test = rule.condition.tree
            if (
                rule.response.text == response
                and test
                and conditions.outcome(test, known) is not False
            ):
                yield Goal("rejection", at, number)
                yield from self._decided("rejection", at, known)
                break
        if choice := self._choices.get(("variation", at, response)):
            # Any variation that fits may be sent, so one is sure only when it alone does.
            fitting = [n for n, test in enumerate(choice.tests) if conditions.outcome(test, known)]
            if len(fitting) < 2:
                yield Goal("variation", at, (response, min(fitting, default=len(choice.tests))))
                yield from self._decided("variation", at, known, response)

    def _apart(self, at: str, known: Known) -> Iterator[Goal]:
        for goal in self.spans:
            if goal[:2] == ("apart", at):
                one, other = (known.get(slot) for slot in goal.detail)  # type: ignore[attr-defined]
                if one != other:
                    yield goal

    def _decided(self, kind: str, step: str, known: Known, name: str = "") -> Iterator[Goal]:
        """The goals of the parts of a choice's tests on which the outcome depended."""
        choice = self._choices.get((kind, step, name))
        for number, test in enumerate(choice.tests if choice else ()):
            outcomes = {id(leaf): conditions.outcome(leaf, known) for leaf in leaves(test)}
            whole = _holds(test, outcomes)
            for at, leaf in enumerate(leaves(test)):
                own = outcomes[id(leaf)]
                if own is not None and _holds(test, outcomes | {id(leaf): not own}) != whole:
                    values = (_value_of(name, known) for name in _names(leaf))
                    for mark in (own, *(("is", frozen(value)) for value in values)):
                        yield Goal("value", step, (kind, name, number, at, mark))
            if whole:
                return

    def tests_of(self, goal: Goal) -> Sequence[Expression]:
        """The tests that decide whether a goal is met."""
        detail: Any = goal.detail
        if goal.kind == "value":
            return [
                list(leaves(self._choices[detail[0], goal.step, detail[1]].tests[detail[2]]))[
                    detail[3]
                ]
            ]
        name, number = detail if goal.kind == "variation" else ("", detail or 0)
        choice = self._choices.get((goal.kind, goal.step, name))
        return (choice.tests[number : number + 1] or choice.tests) if choice else ()

    def deciding(self, goal: Goal, known: Known) -> int:
        """Which test of its choice holds, for a `value` goal; their number if none does."""
        kind, name, *_ = cast(tuple[str, str], goal.detail)
        tests = self._choices[kind, goal.step, name].tests
        return next((n for n, it in enumerate(tests) if conditions.outcome(it, known)), len(tests))

    def aim(self, goal: Goal) -> Aim:
        """Where a conversation meets a goal, and what must hold there."""
        detail: Any = goal.detail
        kind, name, number = goal.kind, "", detail
        if kind == "value":
            kind, name, number, at, mark = detail
        elif kind == "variation":
            name, number = detail
        point = Point(self.flow.id.text, goal.step, kind in ("branch", "done"))
        if (choice := self._choices.get((kind, goal.step, name))) is None:
            return Aim(point)
        tests = tuple(choice.tests)
        if goal.kind == "guard":
            return Aim(point, (), tests)
        true, false = tests[number : number + 1], tests[:number]
        if goal.kind == "value":
            true = _hinging(tests[number], at, mark)
        if kind == "variation":
            false += tests[number + 1 :]
        return Aim(point, true, false, of_answer=kind == "rejection")

    def place(self, goal: Goal) -> Place:
        return self.flow.id.text, goal.step


def _has_failed(event: Mapping[str, Any], following: Mapping[str, Any]) -> bool:
    if event["event"] == "action":
        return bool(following["event"] == "error")
    return bool(event.get("failed")) or event.get("status") == "fatal_error"


def _holds(node: Expression, outcomes: Mapping[int, bool | None]) -> bool:
    match node:
        case tree.Logical():
            combine = all if node.operator == "and" else any
            return combine(_holds(operand, outcomes) for operand in node.operands)
        case tree.Not():
            return not _holds(node.operand, outcomes)
        case tree.Group():
            return _holds(node.inner, outcomes)
    return bool(outcomes[id(node)])


def _hinging(test: Expression, at: int, mark: Any) -> tuple[Expression, ...]:
    """That `test` hangs on one of its parts, which has the outcome or the value of `mark`."""
    leaf = list(leaves(test))[at]

    def fixed(outcome: bool) -> Expression:
        constant = tree.Constant(0, 0, outcome)
        return tree.rewrite(test, lambda it: constant if structure(it) == structure(leaf) else it)

    either = tree.Logical(0, 0, "or", both := (fixed(True), fixed(False)))
    hinges = either, tree.Not(0, 0, tree.Logical(0, 0, "and", both))
    if isinstance(mark, bool):
        return *hinges, leaf if mark else tree.Not(0, 0, leaf)
    return *hinges, tree.Comparison(0, 0, "==", _names(leaf)[0], tree.Constant(0, 0, mark[1]))


def _names(leaf: Expression) -> list[tree.Name]:
    return [it for it in tree.walk(leaf) if isinstance(it, tree.Name) and conditions.slots_in(it)]


def _value_of(name: tree.Name, known: Known) -> object:
    """Of a slot, or of a field inside one."""
    slot, *path = map(str, name.parts[1:])
    return compare.lookup(known.get(slot), *path)


def _edge_values(leaf: Expression) -> list[Any]:
    """The values at which a test would show that its constant, or its operator, had changed."""
    constants = list(conditions.literals_in(leaf))
    if len(conditions.slots_in(leaf)) != 1:
        return []
    if isinstance(leaf, tree.Contains):
        return constants[:_MOST_MEMBERS] if isinstance(leaf.container, tree.Set) else []
    if not (isinstance(leaf, tree.Comparison) and len(constants) == 1):
        return []
    if isinstance(bound := constants[0], str) or leaf.operator in ("==", "!="):
        return []
    parts = _names(leaf)[0].parts
    step = 1 if bound == int(bound) else 0.01
    beside = (round(bound + step, 9), round(bound - step, 9))
    at_bound = truth(leaf, {parts: bound})
    return [bound, *(it for it in beside if truth(leaf, {parts: it}) != at_bound)]
