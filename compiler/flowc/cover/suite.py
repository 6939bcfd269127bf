"""A project's generated tests, as files."""

from collections import Counter
from typing import NamedTuple

from flowc import ir
from flowc.build import Build
from flowc.cover.cases import cover, strike_off
from flowc.cover.goals import PROMISED
from flowc.cover.reasons import Missed, missed
from flowc.emit import header
from flowc.emit.names import ModuleNames
from flowc.explore.machine import quiet
from flowc.explore.values import Values
from flowc.testing.stubs import unset_variables
from flowc.testing.writing import write_tests

SUFFIX = ".yml"


class Suite(NamedTuple):
    files: dict[str, str]
    cases: int
    goals: Counter[str]  # by kind
    taken: Counter[str]
    missed: list[Missed]


def generate(project: ir.Project) -> Suite:
    flows = {flow.id.text: flow for flow in project.own_flows()}
    names = ModuleNames()
    names.claim("conftest", "flow")  # which `flowc test` does not run
    stems = names.claim_all(flows, "flow")
    values = Values(project)
    with Build(project) as build, quiet(), unset_variables(project):
        program = build.assistant.program
        found = {name: cover(project, program, values, flow) for name, flow in flows.items()}
        for covered in filter(lambda it: it.missed, found.values()):
            strike_off(covered, (end for other in found.values() for end in other.ends))
    files = {
        (path := stems[name] + SUFFIX): f"{header(path)}\n{write_tests(it.conversations, project)}"
        for name, it in found.items()
        if it.conversations
    }
    goals = Counter(g.kind for it in found.values() for g in it.goals.spans if g.kind in PROMISED)
    return Suite(
        files,
        sum(len(it.conversations) for it in found.values()),
        goals,
        goals - Counter(goal.kind for it in found.values() for goal in it.missed),
        sorted(miss for it in found.values() for miss in missed(project, it)),
    )
