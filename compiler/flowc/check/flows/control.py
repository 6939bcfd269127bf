"""Steps that cannot run, flows that cannot start, and steps that run by accident."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from flowc import ir
from flowc.check.patterns import PATTERN_CONTEXT
from flowc.diagnostics import Diagnostic, Note
from flowc.diagnostics.codes import control as codes
from flowc.diagnostics.suggest import unknown_name
from flowc.ir.graph import Successors, components, reachable


def check(project: ir.Project) -> Iterator[Diagnostic]:
    yield from _never_started(project)
    for flow in project.own_flows():
        if flow.steps and not flow.broken:
            yield from _unreachable(flow)
            yield from _falling_through(flow)
            for step in flow.steps.values():
                yield from _left_open(flow, step)


def _never_started(project: ir.Project) -> Iterator[Diagnostic]:
    flows = project.flows
    leads_to = {
        name: [s.flow.text for s in flow.steps.values() if isinstance(s, ir.CallFlow | ir.Link)]
        for name, flow in flows.items()
    }
    if project.partial or any(name not in flows for each in leads_to.values() for name in each):
        return  # the step that is in error may be the one that starts it
    starts = (name for name, flow in flows.items() if _starts_unaided(flow))
    for lost in _first_unreached(flows, starts, leads_to.__getitem__):
        name, span = (flow := flows[lost]).id
        help = "`call` it or `link` to it from another flow, or "
        if flow.is_pattern:
            message = f"`{name}` is not a built-in pattern, and no flow leads to it"
            help += "rename it so that users can start it"
            yield unknown_name(
                codes.FLOW_NEVER_STARTS, span, message, name, PATTERN_CONTEXT, otherwise=help
            )
        else:
            message = f"`{name}` has `if: false`, and no flow leads to it"
            help += "remove the guard"
            yield codes.FLOW_NEVER_STARTS.at(span, message, help=help)


def _starts_unaided(flow: ir.Flow) -> bool:
    if flow.is_default or flow.triggers or flow.id.text in PATTERN_CONTEXT:
        return True
    return not flow.is_pattern and flow.guard is not False


def _first_unreached(
    names: Iterable[str], starts: Iterable[str], onward: Successors[str]
) -> Iterator[str]:
    """The nodes that `starts` do not lead to, less those that follow from another such."""
    seen = reachable(starts, onward)
    lost = [name for name in names if name not in seen]
    for name, *_ in reversed(list(components(lost, onward))):
        if name not in seen:
            reachable([name], onward, seen)
            yield name


def _unreachable(flow: ir.Flow) -> Iterator[Diagnostic]:
    first = next(iter(flow.steps))
    for name in _first_unreached(flow.steps, [first], lambda name: flow.steps[name].targets):
        step = flow.steps[name]
        if step.id:
            message = f"no step that can run leads to `{name}`"
            help = f"go to it with `next: {name}`, or remove it"
        else:
            message = "the step before this one never goes on to it"
            help = "give it an `id` and name that in a `next`, or remove it"
        yield codes.UNREACHABLE_STEP.at(step.id.span if step.id else step.head, message, help=help)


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


def _falling_through(flow: ir.Flow) -> Iterator[Diagnostic]:
    """Finds a branch that says its piece, and then runs on into another branch.

    A branch that asks a question, or ends by acting, before it joins another is the
    usual way to write an optional step, and is left alone.
    """
    position = {name: index for index, name in enumerate(flow.steps)}
    previous: dict[str, ir.Step] = {}  # the step that runs on into this one
    run_start: dict[str, str] = {}
    for step in flow.steps.values():
        start = run_start.setdefault(step.name, step.name)
        match step.edges:
            case [ir.Edge(target=str(target), implicit=True)] if not isinstance(
                step, ir.Collect
            ) and len(flow.steps[target].within) == len(step.within):
                previous[target], run_start[target] = step, start
    for owner in flow.steps.values():
        branches = {e.target: e.span for e in owner.edges if e.target and not e.implicit}
        for first, second in pairwise(sorted(branches, key=position.__getitem__)):
            if (
                run_start[first] == run_start[second]
                and isinstance(last := previous[second], ir.Say)
                and any(isinstance(flow.steps[n], ir.Say) for n in (first, second))
            ):
                yield codes.BRANCH_FALLS_THROUGH.at(
                    last.head,
                    f"after this step the flow runs on into `{second}`, which is another branch",
                    help=f"add `next: END`, or `next: {second}` if that is meant",
                    notes=(Note(branches[second], "the other branch"),),
                )
