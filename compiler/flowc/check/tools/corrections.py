"""Calls that a correction could rewind past: a question before, and a wait after."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from flowc import ir
from flowc.diagnostics import Diagnostic, Note, Span
from flowc.diagnostics.codes.tools import CORRECTION_PAST_CALL
from flowc.facts.slots import slot_facts
from flowc.ir.graph import callees, components, reachable


class _Exposure(NamedTuple):
    call: ir.CallTool
    question: ir.Step | None  # a collect that can come before it
    wait: ir.Step | None  # a step after it at which the user can speak


@dataclass
class _Summary:
    """What a flow brings to those that call it."""

    question: ir.Step | None = None
    wait: ir.Step | None = None
    # By the call, and by which of the two it has so far.
    exposures: dict[tuple[Span, bool, bool], _Exposure] = field(default_factory=dict)


def check(project: ir.Project) -> Iterator[Diagnostic]:
    lock, flows = project.lock, project.flows
    risky = {
        call.head
        for call in project.tool_calls()
        if not lock.is_repeatable(call.server.text, call.tool.text, project.repeatable_tools)
        and not _already_in_error(project, call)
    }
    if not risky:
        return
    summaries: dict[str, _Summary] = {}
    for ring in components(flows, callees(flows)):
        for name in ring:
            summary = summaries[name] = _Summary()
            for exposure in _exposures(project, flows[name], summary, summaries):
                call, question, wait = exposure
                if call.head not in risky:
                    continue
                if isinstance(question, ir.Collect) and wait:
                    risky.remove(call.head)
                    yield _report(project, call, question, wait)
                else:
                    summary.exposures[call.head, not question, not wait] = exposure


def _already_in_error(project: ir.Project, call: ir.CallTool) -> bool:
    tools = project.lock.servers.get(call.server.text)
    unknown_tool = tools is not None and call.tool.text not in tools
    return project.lock.damaged or unknown_tool or call.server.text not in project.servers


def _exposures(
    project: ir.Project, flow: ir.Flow, summary: _Summary, summaries: Mapping[str, _Summary]
) -> list[_Exposure]:
    """Fills in the summary's question and wait, and gives the flow's tool calls."""
    if flow.broken or flow.is_default or flow.start is None:
        return []
    facts = slot_facts(project)
    targets = {
        name: [edge.target for edge in facts.edges((flow.id.text, name)) if edge.target]
        for name in flow.steps
    }
    live = reachable([flow.start], targets.__getitem__)
    steps = [step for step in flow.steps.values() if step.name in live]
    questions: dict[str, ir.Step] = {}
    waits: dict[str, ir.Step] = {}
    inner: list[tuple[str, _Exposure]] = []
    sources: dict[str, list[str]] = {step.name: [] for step in steps}
    for step in steps:
        for target in targets[step.name]:
            sources[target].append(step.name)
        if isinstance(step, ir.Collect):
            questions[step.name] = step
        if step.waits:
            waits[step.name] = step
        elif isinstance(step, ir.CallTool):
            inner.append((step.name, _Exposure(step, None, None)))
        elif isinstance(step, ir.CallFlow) and (child := summaries.get(step.flow.text)):
            questions |= {step.name: child.question} if child.question else {}
            waits |= {step.name: child.wait} if child.wait else {}
            inner += [(step.name, exposure) for exposure in child.exposures.values()]
    summary.question = next(iter(questions.values()), None)
    summary.wait = next(iter(waits.values()), None)
    before = _nearest(questions, targets)
    after = _nearest(waits, sources)
    return [
        _Exposure(call, question or before.get(name), wait or after.get(name))
        for name, (call, question, wait) in inner
    ]


def _nearest(
    marks: Mapping[str, ir.Step], neighbours: Mapping[str, Sequence[str]]
) -> dict[str, ir.Step]:
    """For each step that lies one edge or more beyond a marked one, the nearest mark."""
    found: dict[str, ir.Step] = {}
    pending = deque(marks.items())
    while pending:
        name, mark = pending.popleft()
        for neighbour in neighbours[name]:
            if neighbour not in found:
                found[neighbour] = mark
                pending.append((neighbour, mark))
    return found


def _report(
    project: ir.Project, call: ir.CallTool, question: ir.Collect, wait: ir.Step
) -> Diagnostic:
    help = (
        "ask everything before the call; or, if calling it twice is harmless, "
        f"add `{call.tool.text}` to `[tool.flowc] repeatable-tools`"
    )
    if call.server.text not in project.lock.servers:
        help += " (`flowc lock` finds the tools that say so themselves)"
    return CORRECTION_PAST_CALL.at(
        call.tool.span,
        f"a user who corrects `{question.slot.text}` after `{call.tool.text}` has run "
        "is told that it is too late",
        help=help,
        notes=(
            Note(question.head, "asked before the call"),
            Note(wait.head, "the user can still correct it here"),
        ),
    )
