"""Why no test takes a step, a branch or a rejection."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from flowc import ir
from flowc.cover.cases import Covered
from flowc.cover.goals import Goal
from flowc.diagnostics import Span
from flowc.diagnostics.wording import listed
from flowc.explore import conditions
from flowc.explore.route import entrances
from flowc.facts.logic import can_hold, is_one_of
from flowc.ir.graph import reachable
from flowc_runtime.spec import patterns

_UNSCRIPTED = {
    patterns.CODE_CHANGE: "only a redeploy starts this pattern",
    patterns.EXTERNAL_AGENT_PROCESSING: "only an agent at work in the background starts this pattern",
}


class Missed(NamedTuple):
    span: Span
    what: str
    reason: str


def missed(project: ir.Project, covered: Covered) -> Iterator[Missed]:
    for goal in covered.missed:
        yield Missed(
            covered.goals.spans[goal], _what(covered, goal), _reason(project, covered, goal)
        )


def _what(covered: Covered, goal: Goal) -> str:
    flow = covered.goals.flow
    detail: Any = goal.detail
    match goal.kind:
        case "branch":
            target = flow.steps[goal.step].edges[detail].target or "END"
            return f"branch from `{goal.step}` to `{target}` of `{flow.id.text}`"
        case "rejection":
            rule = covered.goals.rejections(flow.steps[goal.step])[detail]
            return f"rejection `{rule.response.text}` of `{flow.id.text}`"
        case "failure":
            return f"failure of `{detail}` in `{flow.id.text}`"
    return f"step `{goal.step}` of `{flow.id.text}`"


def _reason(project: ir.Project, covered: Covered, goal: Goal) -> str:
    goals, flow = covered.goals, covered.goals.flow
    if goal in covered.refused:
        return "every conversation found that gets here breaks a guarantee"
    if Goal("step", flow.start or "") in covered.missed:
        return _never_started(project, covered)
    if goal.step not in reachable(filter(None, [flow.start]), lambda it: flow.steps[it].targets):
        return "no step leads to it"
    if Goal("step", goal.step) in covered.missed:
        return _behind(covered, goal.step)
    step = flow.steps[goal.step]
    if goal.kind == "failure":
        return "no conversation makes this call"
    rules = (
        [it.condition for it in goals.rejections(step)]
        if goal.kind == "rejection"
        else step.branches
    )
    tests, number = [it.tree for it in rules if it.tree], int(str(goal.detail))
    if not can_hold(tests[number : number + 1], tests[:number]):
        return "the conditions above it leave no value for it"
    slot = project.slots[step.slot.text] if isinstance(step, ir.Collect) else None
    if slot and (values := (True, False) if slot.type == "bool" else slot.values):
        answered = is_one_of(slot.name.text, values)
        if not can_hold([answered, *tests[number : number + 1]], tests[:number]):
            return f"no answer that `{slot.name.text}` accepts takes it"
    source = " ".join(it.source.text for it in rules[: number + 1])
    if fields := sorted(set(re.findall(r"context\.\w+", source))):
        return f"no conversation tried gives {listed(fields, 'or')} the value that it needs"
    slots = dict.fromkeys(
        slot for test in tests[: number + 1] for slot in conditions.slots_in(test)
    )
    if not slots:
        return "its condition reads no slot, and never has this outcome"
    if covered.exhausted:
        return f"no value tried for {listed(slots, 'and')} both gets here and takes it"
    return f"the search gave up before it found a value for {listed(slots, 'and')} that takes it"


def _never_started(project: ir.Project, covered: Covered) -> str:
    flow = covered.goals.flow
    ways = list(entrances(project, flow.id.text))
    if not ways:
        return "its flow's guard is `false`, and no flow that can start calls it or links to it"
    if flow.id.text in _UNSCRIPTED:
        return _UNSCRIPTED[flow.id.text]
    if flow.id.text == patterns.COLLECT_INFORMATION and not any(
        other.collects for other in project.own_flows()
    ):
        return "no flow of the project collects a slot"
    if flow.is_pattern:
        return "no conversation tried starts this pattern"
    if ways[0] == flow.id.text:
        return "no values were found for which its flow's guard holds"
    return f"no conversation tried gets to its flow from {listed(ways[:3], 'or')}"


def _behind(covered: Covered, name: str) -> str:
    """Names the last place that was reached on the way to a step."""
    goals, steps = covered.goals, covered.goals.flow.steps
    for target in (order := [name]):
        for step in steps.values():
            if target not in step.targets or step.name in order:
                continue
            if Goal("step", step.name) in covered.missed:
                order.append(step.name)
                continue
            if Goal("done", step.name) in goals.spans and not step.edges[1:]:
                return f"no conversation gets past `{step.name}`, on line {step.head.line}"
            edge = next(edge for edge in step.edges if edge.target == target)
            line = (edge.condition.source if edge.condition else edge).span.line
            return f"it lies behind the branch on line {line}, which is never taken"
    return "no step leads to it"
