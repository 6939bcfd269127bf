"""`EnterpriseSearchPolicy`: its class, its time zone, and whether anything uses it."""

from collections.abc import Iterator
from dataclasses import replace

from flowc import ir
from flowc.check.agents.classes import class_not_found
from flowc.check.agents.configuration import invalid_timezone
from flowc.diagnostics import Diagnostic
from flowc.diagnostics.codes.loading import CANNOT_START
from flowc.diagnostics.codes.search import NEVER_SEARCHED
from flowc.diagnostics.suggest import suggest
from flowc_runtime.spec.builtin_names import ACTIONS, SEARCH


def check(project: ir.Project) -> Iterator[Diagnostic]:
    if (knowledge := project.knowledge) is None:
        return
    found = list(invalid_timezone(knowledge.timezone))
    path, python = knowledge.retriever, project.python
    if path and "${" not in path.text:
        if not (lineage := python.lineage(python.find(path.text))):
            found += class_not_found(python, path)
        elif {*lineage.foreign} <= {"object", "abc.ABC"}:
            message = "`serve` will not start: this class must extend `InformationRetrieval`"
            found.append(CANNOT_START.at(path.span, message))
    yield from (replace(it, severity="warning") for it in found)  # the flows run all the same

    steps = [step for _, step in project.own_steps()]
    used = any(SEARCH in step.actions or isinstance(step, ir.RunComputed) for step in steps)
    used |= any(SEARCH in it.followups for it in project.action_effects.values())
    used |= any(suggest(name, [SEARCH]) for name in _unknown_actions(project))  # a typo for it
    if project.endpoints.search and not (used or project.partial):
        yield NEVER_SEARCHED.at(
            knowledge.span,
            f"no flow runs `{SEARCH}`, so nothing is ever searched",
            help=f"define the flow `pattern_search`, with the step `action: {SEARCH}`",
        )


def _unknown_actions(project: ir.Project) -> set[str]:
    named = {name for _, step in project.own_steps() for name in step.actions}
    return named - project.actions.keys() - {*ACTIONS}
