"""A first guarantees.yml, from the confirmations, limits and effects that a project has."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from flowc import ir
from flowc.check.confirmations import find_gates
from flowc.facts.questions import shown_by
from flowc.ir.graph import reachable
from flowc.ir.guarantees import runs
from flowc.verify.runs import Runs
from flowc_grammar import conditions as tree
from flowc_runtime.spec.guarantees import agrees

_HEAD = "# What this assistant must never do. `flowc verify` proves it, and the build enforces it."


def suggest(project: ir.Project) -> str:
    blocks = list(_guarantees(project))
    lines = [line for _, block in blocks for line in block]
    parts = [_HEAD, "guarantees:" if lines else "guarantees: {}", *lines]
    covered = {name for name, _ in blocks}
    tools = dict.fromkeys(s.tool.text for s in project.tool_calls() if _has_effects(project, s))
    if unconfirmed := [name for name in tools if name not in covered]:
        parts += ["", "# These have effects, and no yes/no question stands before them:"]
        parts += (f"#   {_quoted(name)}" for name in unconfirmed)
    return "\n".join([*parts, *_assumptions(project)]) + "\n"


def _guarantees(project: ir.Project) -> Iterator[tuple[str, list[str]]]:
    """The lines of each, with the name of what it guards."""
    behind: dict[str, list[tuple[ir.Collect, ir.Step]]] = defaultdict(list)
    for question, steps in find_gates(project):
        slot = project.slots[question.slot.text]
        if not slot.values or any(map(agrees, slot.values)):
            for step in _effects(project, steps):
                behind[_name(step)].append((question, step))
    taken = set()
    for name, pairs in behind.items():
        question, step = pairs[0]
        everywhere = [
            s
            for _, s in project.own_steps()
            if (name, None) in runs(s) or s in (p[1] for p in pairs)
        ]
        is_gated = all(any(each is gated for _, gated in pairs) for each in everywhere)
        is_tool = isinstance(step, ir.CallTool)
        is_first = question.head not in taken
        if len({q.slot.text for q, _ in pairs}) > 1 or not (is_tool or (is_gated and is_first)):
            continue
        taken.add(question.head)
        by = question.slot.text
        shown = [shown_by(project, each.ask) for each, _ in pairs]
        values = [s for s in shown[0] if s != by and all(s in other for other in shown)]
        listing = ", ".join(map(_quoted, values))
        before = name
        if isinstance(step, ir.CallTool) and _may_have_a_namesake(project, step):
            before = f"{step.server.text}.{name}"
        yield (
            name,
            _block(
                f"{name}_is_confirmed",
                before,
                f"confirmed: {{by: {_quoted(by)}, values: [{listing}]}}",
            ),
        )
        if limits := list(_limits(project, question, values)):
            yield (
                name,
                _block(
                    f"{name}_is_within_limits", before, f"requires: {_quoted(' and '.join(limits))}"
                ),
            )


def _effects(project: ir.Project, steps: Sequence[ir.Step]) -> list[ir.Step]:
    """What a yes leads to, the tools with effects first. Another confirmation guards its own."""
    flows = project.flows

    def entered(steps: Sequence[ir.Step]) -> list[str]:
        named = (s.flow.text for s in steps if isinstance(s, ir.CallFlow | ir.Link))
        return [
            name for name in named if not any(_asks(project, s) for s in flows[name].steps.values())
        ]

    own = set(map(id, steps))
    inner = sorted(reachable(entered(steps), lambda name: entered([*flows[name].steps.values()])))
    steps = [*steps, *(step for name in inner for step in flows[name].steps.values())]
    tools = [s for s in steps if isinstance(s, ir.CallTool) and _has_effects(project, s)]
    # An action in a flow that others use too, such as logging in, is not what the yes is for.
    behind = set(map(id, steps))
    outside = [step for _, step in project.own_steps() if id(step) not in behind]
    shared = {*entered(outside), *(name for name in inner if flows[name].guard is not False)}
    apart = {id(step) for name in shared for step in flows[name].steps.values()}
    others = [
        step
        for step in steps
        if id(step) not in apart or id(step) in own
        if isinstance(step, ir.CallAgent)
        or (isinstance(step, ir.RunAction) and step.action.text in project.actions)
    ]
    return [*(tools or others)]


def _limits(project: ir.Project, question: ir.Collect, values: Sequence[str]) -> Iterator[str]:
    """The opposite of each rejection that bounds one of the confirmed numbers."""
    flow = next(flow for flow, step in project.own_steps() if step is question)
    steps = (s for s in flow.steps.values() if isinstance(s, ir.Collect) and s.slot.text in values)
    opposite = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}
    for step in steps:
        for condition, _ in (
            step.rejections if project.slots[step.slot.text].type == "float" else ()
        ):
            match condition.tree:
                case tree.Comparison(
                    operator=operator,
                    left=tree.Name(parts=("slots", name)),
                    right=tree.Number() as bound,
                ) if operator in opposite and name == step.slot.text:
                    yield f"slots.{name} {opposite[operator]} {condition.source.text[bound.start : bound.end]}"


def _assumptions(project: ir.Project) -> Iterator[str]:
    known = Runs(project)
    powers = {name: known.powers.of_action(name) for name in project.actions}
    written = {slot.text for _, step in project.own_steps() for slot in step.writes}
    written.update(slot for power in powers.values() if not power.guessed for slot in power.fills)
    guards = (flow.guard for flow in project.own_flows() if isinstance(flow.guard, ir.Condition))
    unset = dict.fromkeys(s.text for guard in guards for s in guard.slots if s.text not in written)
    unread = [name for name, power in powers.items() if power.guessed]
    if unset and not unread:
        yield from ("", "assume:", "  # Guards test these, and nothing in the project sets them.")
        yield f"  application_sets: [{', '.join(map(_quoted, unset))}]"
    elif unread:
        yield from (
            "",
            "# flowc cannot tell which slots these set, so it takes each to set any. List them:",
        )
        yield from (
            "# assume:",
            "#   action_sets:",
            *(f"#     {_quoted(name)}: []" for name in unread),
        )


def _block(name: str, before: str, key: str) -> list[str]:
    return [f"  {_quoted(name)}:", f"    before: {_quoted(before)}", f"    {key}"]


def _asks(project: ir.Project, step: ir.Step) -> bool:
    return isinstance(step, ir.Collect) and project.slots[step.slot.text].type == "bool"


def _has_effects(project: ir.Project, step: ir.CallTool) -> bool:
    return not project.lock.is_repeatable(
        step.server.text, step.tool.text, project.repeatable_tools
    )


def _may_have_a_namesake(project: ir.Project, step: ir.CallTool) -> bool:
    others = project.servers.keys() - {step.server.text}
    locked = project.lock.servers
    return any(name not in locked or step.tool.text in locked[name] for name in others)


def _name(step: ir.Step) -> str:
    return runs(step)[0][0]


def _quoted(text: str) -> str:
    return (
        text
        if re.fullmatch(r"[A-Za-z_][\w.<>= -]*\w", text) and text != "null"
        else json.dumps(text)
    )
