"""The templates that a project gives to a language model."""

from collections.abc import Iterator

from flowc import ir
from flowc.check.responses.templates import check_prompt
from flowc.diagnostics import Diagnostic
from flowc.ir.walks import own_variations
from flowc_runtime.spec.prompt_variables import AGENT, COMMANDS, REPHRASE


def check(project: ir.Project) -> Iterator[Diagnostic]:
    for source, variables, sees_slots in _prompts(project):
        yield from check_prompt(source, variables, project if sees_slots else None)


def _prompts(project: ir.Project) -> Iterator[tuple[ir.Text, frozenset[str], bool]]:
    """Each with its variables, and whether `slots` there is just the domain's slots."""
    for file, variables in (
        (project.command_prompt, COMMANDS),
        (project.rephrase_prompt, REPHRASE),
    ):
        if file and file.source:
            yield file.source, variables, False
    for agent in project.agents.values():
        if isinstance(agent, ir.ReActAgent) and agent.prompt and agent.prompt.source:
            yield agent.prompt.source, AGENT, agent.module is None  # a hook may add some
    for _, variation in own_variations(project):
        if variation.rephrase_prompt:
            yield variation.rephrase_prompt, REPHRASE, False
