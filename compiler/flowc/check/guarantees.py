"""Guarantees that cannot work, or that promise less than they seem to."""

from collections.abc import Iterator
from dataclasses import replace

from flowc import ir
from flowc.check.conditions.lints import Lints
from flowc.check.patterns import FRAME_FIELDS
from flowc.check.wording import declared
from flowc.diagnostics import Diagnostic, Note
from flowc.diagnostics.codes import guarantees as codes
from flowc.diagnostics.codes.tools import UNKNOWN_PARAMETER
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc.diagnostics.wording import some_of
from flowc.facts.questions import shown_by, unknown_in
from flowc.ir.domain import slot_type_for
from flowc.ir.graph import reachable
from flowc.ir.guarantees import ARGUMENT, means, runs
from flowc_runtime.spec.guarantees import agrees

Found = Iterator[Diagnostic]


def check(project: ir.Project) -> Found:
    for guarantee in project.guarantees.values():
        calls = [
            (flow, step)
            for flow, step in project.own_steps()
            if isinstance(step, ir.CallTool)
            and means(guarantee.before, step.tool.text, step.server.text)
        ]
        if guarantee.requires:
            yield from _requires(project, guarantee, guarantee.requires, [s for _, s in calls])
        if guarantee.confirmed and not project.partial:
            yield from _confirmed(project, guarantee, guarantee.confirmed, calls)


def _requires(
    project: ir.Project, guarantee: ir.Guarantee, condition: ir.Condition, calls: list[ir.CallTool]
) -> Found:
    before = guarantee.before
    locked = [
        tool.parameters
        for server, tools in project.lock.servers.items()
        for name, tool in tools.items()
        if means(before, name, server)
    ]
    is_other = any(before.text in t for t in (project.actions, project.agents, project.responses))
    known = {name for shape in locked for name in shape.fields}
    known |= {each.param.text for step in calls for each in step.inputs}
    slots = dict(project.slots)
    for argument in guarantee.arguments:
        name = argument.text
        if is_other and not (locked or calls):
            message = f"`{before.text}` is not a tool, so it has no arguments"
            yield codes.INVALID_GUARANTEE.at(argument.span, message, help="test a slot instead")
        elif (locked or calls) and name not in known:
            message = f"`{before.text}` has no parameter `{name}`"
            help = f"it has {some_of(sorted(known)) or 'none'}"
            found = unknown_name(
                UNKNOWN_PARAMETER, argument.span, message, name, known, otherwise=help
            )
            yield replace(found, severity="error" if locked else "warning")
        shape = locked[0].child(name) if locked else None
        kinds = shape.kinds - {"null", "integer"} or shape.kinds if shape else frozenset()
        slots[ARGUMENT + name] = ir.Slot(
            name=ir.Name(ARGUMENT + name, argument.span),
            type=slot_type_for(kinds) if len(kinds) == 1 else "any",
        )
    yield from Lints(replace(project, slots=slots)).find(condition, FRAME_FIELDS)


def _confirmed(
    project: ir.Project,
    guarantee: ir.Guarantee,
    confirmed: ir.Confirmed,
    calls: list[tuple[ir.Flow, ir.CallTool]],
) -> Found:
    by, values = confirmed
    if (slot := project.slots.get(by.text)) is None:
        return
    collects = [(f, step) for f, step in project.own_steps() if isinstance(step, ir.Collect)]
    questions = [(flow, step) for flow, step in collects if step.slot.text == by.text]
    if slot.type in ("float", "list") or (slot.values and not any(map(agrees, slot.values))):
        message = f"`{by.text}` is never true, so nothing is ever confirmed"
        help = "give it the type `bool`"
        yield codes.INVALID_GUARANTEE.at(by.span, message, help=help, notes=declared(slot))
        return
    if not questions and not any(project.agents):
        message = f"no `collect` step asks for `{by.text}`, so nothing is ever confirmed"
        yield codes.INVALID_GUARANTEE.at(by.span, message, severity="warning")
    leading = _flows_that_lead_to(project, guarantee.before)
    questions = [(flow, step) for flow, step in questions if flow.id.text in leading] or questions
    for value in (value for value in values if value.text in project.slots):
        for _, step in questions:
            if step.ask_action or value.text in shown_by(project, step.ask):
                continue
            if not any(suggest(typo, [value.text]) for typo in unknown_in(project, step.ask)):
                yield codes.VALUE_NOT_SHOWN.at(
                    value.span,
                    f"the question for `{by.text}` does not show `{value.text}`",
                    help=f"put `{{{value.text}}}` in `{step.ask or f'utter_ask_{by.text}'}`",
                    notes=(Note(step.head, "it is asked here"),),
                )
                break
    if not all(value.text in project.slots for value in values):
        return
    given = {step.slot.text for _, step in collects} - {by.text, *(v.text for v in values)}
    sent = {i.slot.text: i.slot for _, step in calls[::-1] for i in step.inputs}
    for name in sorted(given & sent.keys()):
        yield codes.VALUE_NOT_CONFIRMED.at(
            (values[-1] if values else by).span,
            f"`{guarantee.before.text}` is also sent the user's `{name}`",
            help=f"add `{name}` to `values`, and show it in the question",
            notes=(Note(sent[name].span, "it is sent here"),),
        )


def _flows_that_lead_to(project: ir.Project, before: ir.Name) -> set[str]:
    """Those with a step that runs it, those that enter them, and the flows that any of them call."""
    entered_by: dict[str, list[str]] = {name: [] for name in project.flows}
    running = set()
    for flow, step in project.own_steps():
        if isinstance(step, ir.CallFlow | ir.Link) and step.flow.text in entered_by:
            entered_by[step.flow.text].append(flow.id.text)
        if any(means(before, *each) for each in runs(step)):
            running.add(flow.id.text)
    entering = reachable(running, entered_by.__getitem__)
    return reachable(
        entering, lambda name: [c for c in project.flows[name].called if c in entered_by]
    )
