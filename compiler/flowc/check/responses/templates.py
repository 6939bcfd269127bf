"""Jinja2 in responses and prompts: its syntax, and the names that it reads."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from flowc import ir
from flowc.check.patterns import ALL_FIELDS
from flowc.diagnostics import Code, Diagnostic, Span
from flowc.diagnostics.codes.conditions import UNKNOWN_CONTEXT_FIELD
from flowc.diagnostics.codes.names import UNKNOWN_SLOT
from flowc.diagnostics.codes.responses import INVALID_TEMPLATE, UNKNOWN_VARIABLE
from flowc.diagnostics.suggest import unknown_name
from flowc.diagnostics.wording import listed
from flowc_runtime.spec.prompt_variables import AGENT, COMMANDS, REPHRASE, SEARCH


def check(project: ir.Project) -> Iterator[Diagnostic]:
    for file, given in ((project.command_prompt, COMMANDS), (project.rephrase_prompt, REPHRASE)):
        yield from _prompt(file.source if file else None, given)
    if project.knowledge and project.knowledge.prompt:
        found = _prompt(project.knowledge.prompt.source, SEARCH)
        yield from (replace(it, severity="warning") for it in found)
    for agent in project.agents.values():
        if isinstance(agent, ir.ReActAgent) and agent.prompt and agent.prompt.source:
            yield from _prompt(agent.prompt.source, AGENT)
            if agent.module is None:  # else a hook may add to `slots`
                yield from _slots(agent.prompt.source, project)
    for _, variation in project.own_variations():
        yield from _prompt(variation.rephrase_prompt, REPHRASE)


def check_response(
    source: ir.Text, project: ir.Project, lacks: Callable[[str], bool]
) -> Iterator[Diagnostic]:
    yield from _syntax(source)
    help = "a response is given each slot by its name, and `context`"
    for name, line in _read_from(source):
        if name not in ("slots", "context") and lacks(name):
            span = source.word(name, line)
            yield _unknown(UNKNOWN_VARIABLE, "variable", name, span, project.slots, help)
    yield from _slots(source, project)
    if "context" not in project.slots:
        yield from _fields(
            source, "context", ALL_FIELDS, UNKNOWN_CONTEXT_FIELD, "field of `context`"
        )


def _prompt(source: ir.Text | None, given: frozenset[str]) -> Iterator[Diagnostic]:
    if source is None:
        return
    yield from _syntax(source)
    help = f"this kind of prompt is given {listed(sorted(given), 'and')}"
    for name, line in _read_from(source):
        if name not in given:
            yield _unknown(UNKNOWN_VARIABLE, "variable", name, source.word(name, line), given, help)


def _syntax(source: ir.Text) -> Iterator[Diagnostic]:
    if (jinja := source.jinja) is None:
        return
    if cause := getattr(jinja.error, "message", None):
        message, line = f"this is not valid Jinja: {cause.rstrip('.')}", vars(jinja.error)["lineno"]
        # A folded text is all one line to Jinja2, so look for the word that it names.
        named = re.search(r"(?:unknown tag|got) '(\w+)'", message)
        yield INVALID_TEMPLATE.at(
            source.word(named[1], line) if named else source.line(line), message
        )
    elif jinja.error:
        message = "this template is nested too deeply, or has too long a number"
        yield INVALID_TEMPLATE.at(source.line(1), message)
    for kind, name, line, known in jinja.unknown_functions():
        yield _unknown(INVALID_TEMPLATE, kind, name, source.word(name, line), known)
    for line in jinja.loads:
        yield INVALID_TEMPLATE.at(source.line(line), "a template cannot load another one")


def _read_from(source: ir.Text, *owner: str) -> Iterator[tuple[str, int]]:
    """The variables that it counts on, or the fields of one, each with its first line."""
    if (jinja := source.jinja) and not jinja.loads:
        optional = jinja.optional
        for keys, line in jinja.paths.items():
            if keys[:-1] == owner and keys[0] not in optional and isinstance(keys[-1], str):
                yield keys[-1], line


def _slots(source: ir.Text, project: ir.Project) -> Iterator[Diagnostic]:
    if not project.partial and "slots" not in project.slots:
        yield from _fields(source, "slots", project.slots, UNKNOWN_SLOT, "slot")


def _fields(
    source: ir.Text, variable: str, known: Collection[str], code: Code, kind: str
) -> Iterator[Diagnostic]:
    for name, line in _read_from(source, variable):
        if name not in known and not hasattr(dict, name):
            yield _unknown(code, kind, name, source.word(name, line), known)


def _unknown(
    code: Code, kind: str, name: str, span: Span, known: Collection[str], help: str | None = None
) -> Diagnostic:
    found = unknown_name(code, span, f"no {kind} is named `{name}`", name, known, otherwise=help)
    return replace(found, severity="warning")
