"""Loops that never wait for the user, and flows that call themselves."""

from collections.abc import Iterator

from flowc import ir
from flowc.diagnostics import Diagnostic, Note
from flowc.diagnostics.codes.control import ENDLESS_LOOP, RECURSIVE_CALL
from flowc.facts.slots import slot_facts
from flowc.ir import Place
from flowc.ir.graph import callees, components, cycles


def check(project: ir.Project) -> Iterator[Diagnostic]:
    yield from _recursive_calls(project)
    closed: set[Place] = set()
    yield from _closed_loops(project, closed)
    for flow in project.own_flows():
        if not flow.broken and _goes_back(flow):
            yield from _idle_loops(project, flow, closed)


def _goes_back(flow: ir.Flow) -> bool:
    """Whether a step leads to itself or an earlier one. Most flows have none, and so no loop."""
    passed = set()
    for name, step in flow.steps.items():
        passed.add(name)
        if not passed.isdisjoint(step.targets):
            return True
    return False


def _recursive_calls(project: ir.Project) -> Iterator[Diagnostic]:
    flows = project.flows
    for ring in cycles(flows, callees(flows)):
        members = set(ring)
        *others, last = (
            step.flow
            for name in ring
            for step in flows[name].steps.values()
            if isinstance(step, ir.CallFlow) and step.flow.text in members
        )
        through = f", through `{ring[-1]}`" if ring[-1] != last.text else ""
        yield RECURSIVE_CALL.at(
            last.span,
            f"`{last.text}` calls itself{through}",
            help="to repeat steps, go back to one with `next`; to start again, use `link`",
            notes=tuple(Note(c.span, "part of the same ring") for c in others[:3]),
        )


def _closed_loops(project: ir.Project, found: set[Place]) -> Iterator[Diagnostic]:
    """Loops, through links too, in which no step waits and no edge leads out."""
    flows = [
        flow
        for flow in project.own_flows()
        if _goes_back(flow) or any(isinstance(step, ir.Link) for step in flow.steps.values())
    ]
    brief = _brief_flows(project) if flows else set()
    steps = {
        (flow.id.text, step.name): step
        for flow in flows
        for step in flow.steps.values()
        if not flow.broken and not _may_wait(step, brief)
    }

    def onward(place: Place) -> list[Place]:
        step = steps[place]
        if not isinstance(step, ir.Link):
            return [(place[0], edge.target or "") for edge in step.edges]
        linked = project.flows.get(step.flow.text)
        return [(step.flow.text, (linked.start if linked else None) or "")]

    for loop in cycles(steps, lambda place: [p for p in onward(place) if p in steps]):
        members = set(loop)
        if all(following in members for place in loop for following in onward(place)):
            found |= members
            last = next(steps[p] for p in reversed(loop) if loop[0] in onward(p))
            back = (edge.span for edge in last.edges if edge.target == loop[0][1])
            # An action can wait or leave by the events that it returns.
            acts = any(isinstance(steps[place], ir.RunAction) for place in loop)
            yield ENDLESS_LOOP.at(
                next(back, last.head),
                "this loop never waits for the user, and has no way out",
                help="add a `collect` or a branch that leads to `END`",
                notes=(Note(steps[loop[0]].head, "it starts again here"),),
                severity="warning" if acts else "error",
            )


def _brief_flows(project: ir.Project) -> set[str]:
    """The flows that surely return to their caller within the turn."""
    flows, brief = project.flows, set[str]()
    for name, *_ in components(flows, callees(flows)):
        if not flows[name].broken and not any(
            _may_wait(step, brief) or isinstance(step, ir.Link | ir.RunAction)
            for step in flows[name].steps.values()
        ):
            brief.add(name)
    return brief


def _may_wait(step: ir.Step, brief: set[str]) -> bool:
    if isinstance(step, ir.CallFlow):
        return step.flow.text not in brief
    return step.waits or isinstance(step, ir.RunComputed)


def _idle_loops(project: ir.Project, flow: ir.Flow, reported: set[Place]) -> Iterator[Diagnostic]:
    """Loops that change nothing, so that a second round goes as the first did."""
    idle = _idle_steps(project, flow)
    looping = {
        name: _possible_targets(project, flow, idle[name])
        for loop in cycles(idle, lambda n: [t for t in idle[n].targets if t in idle])
        for name in loop
    }
    loops = list(cycles(looping, lambda n: [t for t in looping[n] if t in looping]))
    if not loops:
        return
    loop_of = {name: index for index, loop in enumerate(loops) for name in loop}
    entries = {flow.start} | {
        target
        for step in flow.steps.values()
        for target in step.targets
        if loop_of.get(target) != loop_of.get(step.name)
    }
    for loop in loops:
        starts = [name for name in loop if name in entries]
        if len(starts) != 1 or (flow.id.text, loop[0]) in reported:
            continue
        # A question after the first branch may change how that branch goes next time.
        asked = [s for name in loop if isinstance(s := idle[name], ir.Collect)]
        if not {step.name for step in asked} <= _before_any_branch(flow, starts[0]):
            continue
        members = set(loop)
        edges = [e for name in loop for e in idle[name].edges if e.target in members]
        back = next((e for e in edges if e.target == starts[0]), edges[0])
        if asked:
            slot = asked[0].slot
            yield ENDLESS_LOOP.at(
                back.span,
                f"`{slot.text}` is still filled when the flow comes back, so it is not "
                "asked again and the loop never ends",
                help="give the `collect` step `ask_before_filling: true`, or set the "
                "slot to null before going back",
                notes=(Note(slot.span, "skipped while the slot has a value"),),
            )
        else:
            yield ENDLESS_LOOP.at(
                back.span,
                "nothing in this loop waits or changes what it tests, so once it repeats it never ends",
                help="add a `collect`, or a step that changes what the branch tests",
            )


def _possible_targets(project: ir.Project, flow: ir.Flow, step: ir.Step) -> list[str]:
    """Leaves out an `else` after branches that cover every answer, or were meant to."""
    edges = slot_facts(project).edges((flow.id.text, step.name))
    in_error = any(edge not in edges for edge in step.edges[:-1]) or any(
        test.tree is None or any(slot.text not in project.slots for slot in test.slots)
        for test in step.branches
    )
    return [e.target for e in edges if e.target and not (in_error and e is step.edges[-1])]


def _idle_steps(project: ir.Project, flow: ir.Flow) -> dict[str, ir.Step]:
    """The steps that do not wait when run a second time, nor change how their loop goes."""
    idle: dict[str, ir.Step] = {
        name: step
        for name, step in flow.steps.items()
        if isinstance(step, ir.Say | ir.Noop | ir.SetSlots)
        or (isinstance(step, ir.Collect) and not (step.ask_before_filling or step.validate))
    }
    for loop in list(cycles(idle, lambda n: [t for t in idle[n].targets if t in idle])):
        steps = [idle[name] for name in loop]
        tests = [test for step in steps for test in step.branches]
        read = {slot.text for test in tests for slot in test.slots}
        read.update(step.slot.text for step in steps if isinstance(step, ir.Collect))
        computed = any("{{" in test.source.text for test in tests)
        for step in steps:
            if isinstance(step, ir.SetSlots):
                written = {item.slot.text for item in step.assignments}
                if computed or written & read or not written | read <= project.slots.keys():
                    del idle[step.name]
    return idle


def _before_any_branch(flow: ir.Flow, start: str | None) -> set[str]:
    passed: set[str] = set()
    while start is not None and start not in passed:
        passed.add(start)
        edges = flow.steps[start].edges
        start = edges[0].target if len(edges) == 1 else None
    return passed
