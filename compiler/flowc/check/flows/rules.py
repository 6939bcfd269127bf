"""Rasa's documented rules that still have a meaning here when they are broken."""

import re
from collections.abc import Iterator

from flowc import ir
from flowc.check.patterns import PATTERN_CONTEXT
from flowc.diagnostics import Diagnostic, Note
from flowc.diagnostics.codes import control as codes
from flowc.facts.slots import slot_facts
from flowc.ir.graph import reachable
from flowc_runtime.spec import patterns

_LINKABLE_FROM_FLOWS = (patterns.HUMAN_HANDOFF, patterns.SEARCH)
_LINKABLE_FROM_PATTERNS = (*_LINKABLE_FROM_FLOWS, patterns.CHITCHAT, patterns.CUSTOMER_SATISFACTION)


def check(project: ir.Project) -> Iterator[Diagnostic]:
    calls = {
        step.flow.text: step.flow
        for _, step in project.own_steps()
        if isinstance(step, ir.CallFlow)
    }
    for flow in project.own_flows():
        if not re.fullmatch(r"\w[\w-]*", flow.id.text):
            yield codes.INVALID_FLOW_ID.at(
                flow.id.span,
                f"`{flow.id.text}` is not a valid id for a flow",
                help="use letters, digits, `_` and `-`, and do not start with `-`",
            )
        yield from _persistence(project, flow)
        for step in flow.steps.values():
            if isinstance(step, ir.Link) and step.flow.text in project.flows:
                yield from _link(flow, step.flow, calls.get(flow.id.text))
            elif isinstance(step, ir.CallFlow) and step.flow.text in project.flows:
                yield from _call(flow, step.flow)
            elif isinstance(step, ir.Collect):
                yield from _question(project, step)


def _link(flow: ir.Flow, target: ir.Name, call: ir.Name | None) -> Iterator[Diagnostic]:
    allowed = _LINKABLE_FROM_PATTERNS if flow.is_pattern else _LINKABLE_FROM_FLOWS
    if call:
        yield codes.MISPLACED_LINK.at(
            target.span,
            f"`{flow.id.text}` is called by another flow, so it should not link",
            help="this ends the caller too; to say so, move the link there",
            notes=(Note(call.span, "called here"),),
        )
    elif flow.id.text == patterns.INTERNAL_ERROR:
        yield codes.MISPLACED_LINK.at(
            target.span,
            "`pattern_internal_error` should not link: if that flow fails too, the error repeats",
            help="put the steps in the pattern itself",
        )
    elif target.text in PATTERN_CONTEXT and target.text not in (*allowed, flow.id.text):
        yield codes.MISPLACED_LINK.at(
            target.span,
            f"`{target.text}` is started by the assistant itself, not by a link",
            help="the patterns that can be linked to from here are "
            + ", ".join(f"`{name}`" for name in allowed),
        )


def _call(flow: ir.Flow, target: ir.Name) -> Iterator[Diagnostic]:
    if flow.id.text in PATTERN_CONTEXT:
        message = "Rasa does not let a pattern call a flow"
    elif target.text in PATTERN_CONTEXT:
        message = "Rasa does not let a flow call a pattern"
    else:
        return
    help = f"if nothing need follow it, use `link: {target.text}`"
    yield codes.MISPLACED_CALL.at(target.span, message, help=help)


def _question(project: ir.Project, step: ir.Collect) -> Iterator[Diagnostic]:
    if not step.ask or not step.ask_action or project.responses[step.ask].is_default:
        return
    yield codes.TWO_QUESTIONS.at(
        step.slot.span,
        f"both `{step.ask}` and `{step.ask_action}` ask for `{step.slot.text}`",
        help="remove one of them",
        notes=(
            Note(project.responses[step.ask].name.span, "the response"),
            Note(project.actions[step.ask_action].span, "the action"),
        ),
    )


def _persistence(project: ir.Project, flow: ir.Flow) -> Iterator[Diagnostic]:
    if not flow.persisted_slots:
        return
    flows = project.flows
    for step in flow.steps.values():
        if isinstance(step, ir.Collect) and step.keep:
            yield codes.NEEDLESS_PERSISTENCE.at(
                step.keep,
                "this flow has both `reset_after_flow_ends` and `persisted_slots`",
                help=f"remove this key, and list `{step.slot.text}` in `persisted_slots`",
            )
    writers = slot_facts(project).writers
    if all(writers.does(flow.id.text, "collects", slot.text) for slot in flow.persisted_slots):
        return
    family = reachable([flow.id.text], lambda n: flows[n].called if n in flows else ())
    if any(name not in flows or flows[name].broken for name in family):
        return
    steps = (step for name in family for step in flows[name].steps.values())
    written = {w.text for s in steps if isinstance(s, ir.Collect | ir.SetSlots) for w in s.writes}
    if not written <= project.slots.keys():
        return  # the slot in error may be the one that is listed
    for slot in flow.persisted_slots:
        if slot.text in project.slots and slot.text not in written:
            yield codes.NEEDLESS_PERSISTENCE.at(
                slot.span,
                f"`{flow.id.text}` never resets `{slot.text}`: no `collect` or "
                "`set_slots` step of it names that slot",
                help="remove it from `persisted_slots`",
            )
