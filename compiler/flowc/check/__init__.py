"""The check pass: one module a family of checks, each with a `check(project)`."""

from flowc import ir
from flowc.check import (
    actions,
    agents,
    agents_cards,
    classes,
    conditions,
    control,
    data_flow,
    languages,
    loops,
    models,
    permissions,
    prompts,
    responses,
    responses_buttons,
    rules,
    slot_values,
    tools,
    tools_corrections,
    tools_inputs,
    tools_outputs,
)
from flowc.diagnostics import Diagnostic

FAMILIES = (
    actions,
    agents,
    agents_cards,
    classes,
    conditions,
    control,
    data_flow,
    languages,
    loops,
    models,
    permissions,
    prompts,
    responses,
    responses_buttons,
    rules,
    slot_values,
    tools,
    tools_corrections,
    tools_inputs,
    tools_outputs,
)


def check(project: ir.Project) -> list[Diagnostic]:
    return [found for family in FAMILIES for found in family.check(project)]
