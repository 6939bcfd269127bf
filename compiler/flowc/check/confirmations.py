"""Ways round a yes/no question that stands before a call with effects."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from flowc import ir
from flowc.diagnostics import Diagnostic, Note
from flowc.diagnostics.codes.confirmations import CONFIRMATION_BYPASSED, CONFIRMATION_SKIPPED
from flowc.facts.logic import can_hold, is_one_of
from flowc.facts.slots import slot_facts
from flowc.ir.graph import components, reachable
from flowc_grammar.conditions import Expression, String, walk

_CONFIRMING_NAME = re.compile(
    r"confirm|approv|consent|authori[sz]e|proceed|go_ahead|(?<![a-z])(ok|sure)(?![a-z])"
)
_CONFIRMING_QUESTION = re.compile(r"\b(are you sure|confirm|go ahead)\b", re.IGNORECASE)
_YES = re.compile(r"yes|y|true|ok|(confirm|approve|accept|agree|proceed)(e?d)?")
_NO = re.compile(r"no|n|false|abort|deny|denied|(cancell?|decline|reject|disagree)(e?d)?")
_LEADS_OUT = ir.CallTool | ir.RunAction | ir.CallAgent | ir.CallFlow | ir.Link


class Gate(NamedTuple):
    """A yes/no question, and the steps of one flow that only a yes leads to."""

    question: ir.Collect  # in that flow, or in one above or below it
    steps: list[ir.Step]


def check(project: ir.Project) -> Iterator[Diagnostic]:
    if project.partial or not (gates := [*find_gates(project)]):
        return
    owners = {step.head: flow for flow in project.flows.values() for step in flow.steps.values()}
    skippable = [g for g in gates if _is_skippable(project, owners[g.question.head], g.question)]
    yield from _skipped(project, skippable)
    yield from _bypassed(project, gates)


def _answers(project: ir.Project, step: ir.Collect) -> tuple[Any, Any] | None:
    """The values for yes and no, if the step asks a yes/no question."""
    if not (slot := project.slots.get(step.slot.text)):
        return None
    if slot.type == "bool":
        return True, False
    yes = [value for value in slot.values if _YES.fullmatch(str(value).casefold())]
    no = [value for value in slot.values if _NO.fullmatch(str(value).casefold())]
    if slot.type == "text":
        nodes = (node for branch in step.branches if branch.tree for node in walk(branch.tree))
        words = [str(node.value) for node in nodes if isinstance(node, String)]
        yes = [word for word in words if _YES.fullmatch(word.casefold())]
        no = [word for word in words if _NO.fullmatch(word.casefold())]
        if yes or no:
            return [*yes, "yes"][0], [*no, "no"][0]
        return (True, False) if _says_confirmation(step) else None
    if len(slot.values) == 2 and not (yes or no) and _says_confirmation(step):
        return slot.values[0], slot.values[1]
    return (yes[0], no[0]) if yes and no else None


def _says_confirmation(step: ir.Collect) -> bool:
    name = step.slot.text.lower()
    return bool(_CONFIRMING_NAME.search(name)) and not re.search("code|number|_id$", name)


def _asks_to_confirm(project: ir.Project, step: ir.Collect) -> bool:
    question = project.responses.get(step.ask or "")
    texts = (v.text.text for v in (question.variations if question else ()) if v.text)
    return _says_confirmation(step) or any(map(_CONFIRMING_QUESTION.search, texts))


def _is_skippable(project: ir.Project, flow: ir.Flow, step: ir.Collect) -> bool:
    """Whether a model can answer it in advance: no step clears the slot just before."""
    name = step.slot.text
    if step.ask_before_filling or not project.slots[name].model:
        return False

    def unless_cleared(at: str) -> list[str]:
        here = flow.steps[at]
        sets = isinstance(here, ir.SetSlots) and any(slot.text == name for slot in here.writes)
        return [] if sets or here is step else here.targets

    waiting = (each for each in flow.steps.values() if each.waits and each is not step)
    starts = [*filter(None, [flow.start]), *(target for w in waiting for target in w.targets)]
    return step.name in reachable(starts, unless_cleared)


def find_gates(project: ir.Project) -> Iterator[Gate]:
    questions = {
        id: [
            (step, answers)
            for step in flow.steps.values()
            if isinstance(step, ir.Collect) and (answers := _answers(project, step))
        ]
        for id, flow in project.flows.items()
    }
    by_slot = defaultdict(list)
    for id, each in questions.items():
        for question, answers in each:
            by_slot[question.slot.text].append((id, question, answers))
    for flow in project.own_flows():
        if flow.broken or not any(isinstance(step, _LEADS_OUT) for step in flow.steps.values()):
            continue
        asked: list[tuple[ir.Step, ir.Collect, tuple[Any, Any]]]
        asked = [(step, step, answers) for step, answers in questions[flow.id.text]]
        for step in flow.steps.values():
            if isinstance(step, ir.CallFlow):
                asked += [(step, *each) for each in questions.get(step.flow.text, ())]
        # A test of an answer that was given further up or down the calls.
        near = {question.slot.text for _, question, _ in asked}
        for step in flow.steps.values():
            for slot in sorted({s.text for test in step.branches for s in test.slots} - near):
                related = (it for it in by_slot[slot] if _are_nested(project, it[0], flow.id.text))
                asked += [(step, question, answers) for _, question, answers in islice(related, 1)]
        # What lies behind a question that is always asked is guarded by that one.
        stops = {step.name for step, question, _ in asked if question.ask_before_filling}
        for step, question, (yes, no) in asked:
            only_yes = _after(flow, step, question, yes, stops) - _after(flow, step, question, no)
            if only_yes:
                yield Gate(question, [s for s in flow.steps.values() if s.name in only_yes])


def _are_nested(project: ir.Project, one: str, other: str) -> bool:
    """Whether either flow calls the other, at any depth."""
    writers = slot_facts(project).writers
    calls = writers.calls
    return {one, other} <= writers.flows.keys() and (
        calls.reaches(one, calls.marks([other])) or calls.reaches(other, calls.marks([one]))
    )


def _after(
    flow: ir.Flow, start: ir.Step, question: ir.Collect, value: Any, stops: Collection[str] = ()
) -> set[str]:
    """The steps that can follow while the question's slot keeps this answer."""
    slot = question.slot.text
    answer = is_one_of(slot, [value])
    for rejection in question.rejections:
        if rejection.condition.tree and not can_hold([answer], [rejection.condition.tree]):
            return set()

    def targets(step: ir.Step) -> Iterator[str]:
        if not any(name.text == slot for branch in step.branches for name in branch.slots):
            yield from step.targets
            return
        earlier: list[Expression] = []
        for target, condition, *_ in step.edges:
            tests = [condition.tree] if condition and condition.tree else []
            if target and can_hold([answer, *tests], earlier):
                yield target
            earlier += tests

    def onward(name: str) -> Iterable[str]:
        step = flow.steps[name]
        answered_anew = step is start or any(written.text == slot for written in step.writes)
        clears = isinstance(step, ir.SetSlots)
        if name in stops or (answered_anew and not clears):
            return ()
        return step.targets if answered_anew else targets(step)

    return reachable(targets(start), onward)


def _entered(project: ir.Project, steps: Iterable[ir.Step]) -> list[str]:
    """The flows that these steps call or link to."""
    named = (step.flow.text for step in steps if isinstance(step, ir.CallFlow | ir.Link))
    return [name for name in named if name in project.flows]


def _has_effects(project: ir.Project, step: ir.Step) -> bool:
    """Whether it is known to. Any other action, or an agent, only may."""
    if isinstance(step, ir.CallTool):
        named = step.server.text, step.tool.text
        return not project.lock.is_repeatable(*named, project.repeatable_tools)
    return not project.settings.unrepeatable_actions.isdisjoint(step.actions)


def _skipped(project: ir.Project, gates: list[Gate]) -> Iterator[Diagnostic]:
    flows = project.flows

    def calls(steps: Iterable[ir.Step]) -> list[ir.Step]:
        """A call with effects, if they lead to one; or else an action or an agent."""
        steps = list(steps)
        steps += [call for name in _entered(project, steps) for call in unguarded.get(name, ())]
        known = [step for step in steps if _has_effects(project, step)]
        opaque: list[ir.Step] = [
            step
            for step in steps
            if isinstance(step, ir.CallAgent)
            or (isinstance(step, ir.RunAction) and step.action.text in project.actions)
        ]
        return (known or opaque)[:1]

    unguarded: dict[str, list[ir.Step]] = {}  # in the flows that have no confirmation
    for ring in components(
        flows if gates else (), lambda n: _entered(project, flows[n].steps.values())
    ):
        for name in ring:
            steps = flows[name].steps.values()
            if not any(
                _answers(project, s) and s.ask_before_filling
                for s in steps
                if isinstance(s, ir.Collect)
            ):
                unguarded[name] = calls(steps)
    reported = set()
    for question, gated in gates:
        for call in calls(gated):
            is_sure = _has_effects(project, call) or _asks_to_confirm(project, question)
            if is_sure and question.head not in reported:
                reported.add(question.head)
                yield CONFIRMATION_SKIPPED.at(
                    question.head,
                    f"a model may fill `{question.slot.text}` before this is asked,"
                    " and the question is then skipped",
                    help="add `ask_before_filling: true`",
                    notes=(Note(call.head, "a yes leads to this call"),),
                )


def _bypassed(project: ir.Project, gates: list[Gate]) -> Iterator[Diagnostic]:
    confirmed: dict[tuple[str, str], tuple[ir.Collect, ir.CallTool]] = {}
    seen: set[str] = set()
    for question, steps in gates:
        steps = list(steps)
        for step in steps:  # which grows by the steps of the flows that they enter
            if isinstance(step, ir.CallTool) and _has_effects(project, step):
                confirmed.setdefault((step.server.text, step.tool.text), (question, step))
            for name in {*_entered(project, [step])} - seen:
                seen.add(name)
                steps += project.flows[name].steps.values()
    for (server, tool), (question, call) in confirmed.items():
        for agent, span in project.offering(server, tool):
            guarded = (entry.text for entry in (*agent.confirm, *agent.deny))
            if {tool, f"{server}.{tool}"}.isdisjoint(guarded):
                name = agent.name.text
                yield CONFIRMATION_BYPASSED.at(
                    span,
                    f"`{name}` may call `{tool}` without asking, though a flow asks first",
                    help=f'add `confirm = ["{tool}"]` under `[tool.flowc.agents.{name}]`'
                    " in pyproject.toml, or leave the tool out",
                    notes=(
                        Note(question.head, "the flow asks here"),
                        Note(call.head, "and calls it here"),
                    ),
                )
