"""Steps that cannot run, flows that cannot start, and steps that run by accident."""

from collections.abc import Iterator

from flowc import ir
from flowc.check.patterns import PATTERN_CONTEXT
from flowc.codes import control as codes
from flowc.diagnostics import Diagnostic, Note
from flowc.diagnostics.suggest import unknown_name
from flowc.ir.graph import components, reachable


def check(project: ir.Project) -> Iterator[Diagnostic]:
    yield from _never_started(project)
    for flow in project.own_flows():
        if flow.steps and not flow.broken:
            yield from _unreachable(flow)
            for step in flow.steps.values():
                yield from _left_open(flow, step)
                yield from _falling_through(flow, step)


def _never_started(project: ir.Project) -> Iterator[Diagnostic]:
    entered = {
        step.flow.text
        for flow in project.flows.values()
        for step in flow.steps.values()
        if isinstance(step, ir.CallFlow | ir.Link) and step.flow.text != flow.id.text
    }
    if project.partial or not entered <= project.flows.keys():
        return  # the step that is in error may be the one that starts it
    for flow in project.own_flows():
        name, span = flow.id
        if flow.triggers or name in entered or name in PATTERN_CONTEXT:
            continue
        help = "`call` it or `link` to it from another flow, or "
        if flow.is_pattern:
            message = f"`{name}` is not a built-in pattern, and no flow leads to it"
            help += "rename it so that users can start it"
            yield unknown_name(
                codes.FLOW_NEVER_STARTS,
                span,
                message,
                name,
                PATTERN_CONTEXT,
                otherwise=help,
            )
        elif flow.guard is False:
            message = f"`{name}` has `if: false`, and no flow leads to it"
            help += "remove the guard"
            yield codes.FLOW_NEVER_STARTS.at(span, message, help=help)


def _unreachable(flow: ir.Flow) -> Iterator[Diagnostic]:
    """Reports the first step of each stretch that cannot run, not those after it."""

    def targets(name: str) -> list[str]:
        return flow.steps[name].targets

    seen = reachable([next(iter(flow.steps))], targets)
    lost = [name for name in flow.steps if name not in seen]
    for name, *_ in reversed(list(components(lost, targets))):
        if name not in seen:
            reachable([name], targets, seen)
            step = flow.steps[name]
            if step.id:
                message = f"no step that can run leads to `{name}`"
                help = f"go to it with `next: {name}`, or remove it"
            else:
                message = "the step before this one never goes on to it"
                help = "give it an `id` and name that in a `next`, or remove it"
            span = step.id.span if step.id else step.head
            yield codes.UNREACHABLE_STEP.at(span, message, help=help)


def _left_open(flow: ir.Flow, step: ir.Step) -> Iterator[Diagnostic]:
    if not step.edges or not (edge := step.edges[-1]).implicit:
        return
    if isinstance(step, ir.Noop) and len(step.edges) == 1:
        help = "add `next:` with branches, a step's id or `END`"
        yield codes.MISSING_NEXT.at(step.head, "this `noop` has no `next`", help=help)
        return
    if edge.target is None:
        return
    following = flow.steps[edge.target]
    notes = (Note(following.head, "the flow goes on here"),)
    if len(step.edges) > 1:
        last = step.edges[-2].condition
        yield codes.MISSING_ELSE.at(
            last.source.span if last else step.head,
            "nothing says where to go when no branch holds",
            help="add `- else:` with a step's id, or `END`",
            notes=notes,
        )
    elif len(following.within) < len(step.within):
        yield codes.MISSING_NEXT.at(
            step.head,
            "nothing says where to go after this step, the last of its list",
            help="add `next:` with a step's id, or `END`",
            notes=notes,
        )


def _falling_through(flow: ir.Flow, owner: ir.Step) -> Iterator[Diagnostic]:
    """Finds a branch that only speaks, and then runs on into another that speaks.

    A branch that asks or acts before it joins another is the usual way to write an
    optional step, and is left alone.
    """
    siblings = {e.target: e for e in owner.edges if e.target and not e.implicit}
    if len(siblings) < 2:
        return
    for start in siblings:
        step = flow.steps[start]
        while isinstance(step, ir.Say) and len(step.edges) == 1:
            edge = step.edges[0]
            if not edge.implicit or not edge.target:
                break
            following = flow.steps[edge.target]
            if len(following.within) < len(step.within):
                break  # `missing-next` says so
            if edge.target in siblings:
                if isinstance(following, ir.Say):
                    yield codes.BRANCH_FALLS_THROUGH.at(
                        step.head,
                        f"after this step the flow runs on into `{edge.target}`, "
                        "which is another branch",
                        help=f"add `next: END`, or `next: {edge.target}` if both "
                        "should be said",
                        notes=(Note(siblings[edge.target].span, "the other branch"),),
                    )
                break
            step = following
