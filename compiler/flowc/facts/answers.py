"""Which answers are on their way to which parameters, so that a tool's limits reach the question."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from flowc import ir
from flowc.facts.paths import State, Tested, are_consistent
from flowc.facts.slots import SlotFacts, slot_facts
from flowc.facts.values import NULL
from flowc.ir.graph import reachable
from flowc_runtime.spec.schema import expected_of_slot
from flowc_runtime.spec.slots import Slot

_MAX_STEPS = 2000  # between a question and a call; past that, only the call checks
_QUIET = ir.Say | ir.Noop | ir.SetSlots | ir.Collect | ir.Listen
# A value of each type of slot that a parameter takes only if it takes them all.
_AWKWARD: dict[str, list[Any]] = {
    "text": ["x"],
    "float": [0.5],
    "bool": [True, False],
    "list": [[]],
}

_Node = tuple[ir.Place, ...]  # the calls that the walk has entered, then a step


class Limit(NamedTuple):
    """What an answer must be. It applies if these tests of the answer have these outcomes."""

    schema: dict[str, Any]
    when: tuple[Tested, ...]


class Askable(NamedTuple):
    """A call's input for which the user may have to be asked at the last moment."""

    slot: str
    schema: dict[str, Any]
    required: bool
    question: ir.Collect


class Answers(NamedTuple):
    at_question: dict[ir.Place, list[Limit]]
    at_call: dict[ir.Place, list[Askable]]


def answers(project: ir.Project) -> Answers:
    found = Answers(defaultdict(list), defaultdict(list))
    for flow, call in project.own_steps():
        tool = isinstance(call, ir.CallTool) and project.lock.tool(call.server.text, call.tool.text)
        for param, slot in call.inputs if tool and isinstance(call, ir.CallTool) else ():
            if tool and slot.text in project.slots:
                shape = tool.parameters.child(param.text)
                schema = _binding(project.slots[slot.text], shape.reduced if shape else {})
                required = param.text in tool.parameters.required
                _follow(
                    slot_facts(project),
                    (flow.id.text, call.name),
                    slot.text,
                    schema,
                    required,
                    found,
                )
    return found


def _binding(slot: ir.Slot, schema: dict[str, Any]) -> dict[str, Any]:
    """`schema`, or an empty one if it takes every answer that the slot's type does."""
    options = schema.get("anyOf", [schema])
    if slot.values or (slot.type in _AWKWARD and all(it.keys() <= {"type"} for it in options)):
        samples = slot.values or _AWKWARD[slot.type]
        if not any(expected_of_slot(schema, Slot(slot.type), value) for value in samples):
            return {}
    return schema


def _follow(
    facts: SlotFacts,
    call: ir.Place,
    slot: str,
    schema: dict[str, Any],
    required: bool,
    found: Answers,
) -> None:
    writers = facts.writers
    if not (schema or required) or not (asking := writers.question_for(slot, call[0])):
        return
    state = facts.before(call, slot)
    asked: dict[ir.Place, State] = defaultdict(dict)
    for value, path in state.items():
        if value.origin and value.origin.how == "answer" and not value.by_chance:
            asked[value.origin.place][value] = path
    checked: set[ir.Place] = set()
    for place, values in asked.items() if schema else ():
        question = writers.flows[place[0]].steps[place[1]]
        assert isinstance(question, ir.Collect)
        limit = Limit(schema, _own_tests(question, values))
        # An action that validates may also mend the answer, and it runs later.
        if not question.validate and _is_bound_for(facts, place, call, slot, limit.when):
            checked.add(place)
            if limit not in found.at_question[place]:
                found.at_question[place].append(limit)
    origins = [value.origin for value in state if value.content != NULL]
    is_asked_here = all(o and o.how == "answer" and o.flow == call[0] for o in origins)
    # A message may have set the slot, unless a step has since.
    may_be_answer = any(
        by_chance or not origin or not (origin.how in ("set", "tool") or origin.place in checked)
        for _, origin, by_chance, _ in state
    )
    late = schema if may_be_answer else {}
    if (late or (required and not is_asked_here)) and (asking.ask or asking.ask_action):
        found.at_call[call].append(Askable(slot, late, required, asking))


def _own_tests(question: ir.Collect, values: State) -> tuple[Tested, ...]:
    """The branches on the answer alone that it takes, on every way to the call."""
    first, *others = (path.facts for path in values.values())
    rejections = {Tested.of(c.tree, False) for c, _ in question.rejections if c.tree}
    return tuple(
        fact
        for fact in first
        if isinstance(fact, Tested) and fact.slots == {question.slot.text}
        if fact not in rejections and all(fact in facts for facts in others)
    )


def _is_bound_for(
    facts: SlotFacts, question: ir.Place, call: ir.Place, slot: str, when: tuple[Tested, ...]
) -> bool:
    """Whether refusing the answer early can do no harm.

    Every way on leads to the call, or else only talks and ends, as after a "no".
    """
    writers, target = facts.writers, facts.writers.calls.marks([call[0]])

    def step_at(node: _Node) -> ir.Step:
        return writers.flows[node[-1][0]].steps[node[-1][1]]

    def first_of(flow: str) -> ir.Place:
        return flow, writers.flows[flow].start or ""

    def leaving(node: _Node) -> Iterator[_Node]:
        failed: list[Tested] = []
        for edge in step_at(node).edges:
            tree = edge.condition.tree if edge.condition else None
            tests = [*failed, *([Tested.of(tree, True)] if tree else [])]
            if not when or are_consistent(
                frozenset([*when, *(t for t in tests if slot in t.slots)])
            ):
                yield (*node[:-1], (node[-1][0], edge.target or ""))
            failed += [Tested.of(tree, False)] if tree else []

    def onward(node: _Node) -> list[_Node]:
        flow, name = node[-1]
        if node[-1] == call or len(graph) > _MAX_STEPS:
            return []
        if not name:  # the flow's end
            sites = (
                site
                for site in writers.entered_at[flow]
                if isinstance(step_at((site,)), ir.CallFlow)
            )
            return [
                n for caller in ([node[:-1]] if node[1:] else zip(sites)) for n in leaving(caller)
            ]
        step = step_at(node)
        if isinstance(step, ir.CallFlow | ir.Link) and step.flow.text in writers.flows:
            entered = first_of(step.flow.text)
            if isinstance(step, ir.Link):
                return [] if writers.resets(flow, slot) else [(entered,)]
            if writers.calls.reaches(step.flow.text, target) and node[-1] not in node[:-1]:
                return [(*node, entered)]
        return list(leaving(node))

    graph: dict[_Node, list[_Node]] = {}
    start: _Node = (question,)
    reachable([start], lambda node: graph.setdefault(node, onward(node)))
    sources = defaultdict(list)
    for node, following in graph.items():
        for each in following:
            sources[each].append(node)
    bound = reachable([node for node in graph if node[-1] == call], sources.__getitem__)
    return (
        start in bound
        and len(graph) <= _MAX_STEPS
        and all(
            isinstance(step_at(node), _QUIET) if node[-1][1] else writers.resets(node[0][0], slot)
            for node in graph.keys() - bound
        )
    )
