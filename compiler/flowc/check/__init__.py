"""The check pass: one module a family of checks, each with a `check(project)`."""

from flowc import ir
from flowc.check import confirmations, guarantees, models, search
from flowc.check.agents import cards, classes, configuration, permissions
from flowc.check.conditions import branches
from flowc.check.flows import control, data_flow, loops, rules, slot_values
from flowc.check.python import actions, imports
from flowc.check.python import names as python_names
from flowc.check.responses import buttons, languages, templates, texts, variations
from flowc.check.tools import arguments, corrections, inputs, names, outputs
from flowc.diagnostics import Diagnostic

FAMILIES = (
    *(search, confirmations, guarantees, models),
    *(actions, imports, python_names),
    *(cards, classes, configuration, permissions),
    *(branches,),
    *(control, data_flow, loops, rules, slot_values),
    *(buttons, languages, templates, texts, variations),
    *(arguments, corrections, inputs, names, outputs),
)


def check(project: ir.Project) -> list[Diagnostic]:
    return [found for family in FAMILIES for found in family.check(project)]
