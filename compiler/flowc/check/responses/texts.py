"""Placeholders, templates and older-style conditions in responses."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property, partial

from flowc import ir
from flowc.check.responses.templates import check_response
from flowc.check.wording import (
    declared,
    kind_in,
    kind_of,
    listed_values,
    same_value_for,
    spelt,
    written,
)
from flowc.diagnostics import Diagnostic
from flowc.diagnostics.codes.conditions import IMPOSSIBLE_VALUE, MISMATCHED_TYPES
from flowc.diagnostics.codes.responses import JINJA_NOT_ENABLED, UNKNOWN_PLACEHOLDER
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc_runtime.spec import placeholders

# What the runtime passes to responses of its own, which a project may override.
_PASSED = {
    "utter_ask_to_run_tool": ("tool", "arguments", "question"),
    "utter_boolean_slot_rejection": ("value",),
    "utter_categorical_slot_rejection": ("value",),
    "utter_float_slot_rejection": ("value",),
    "utter_tool_input_rejection": ("value", "expected"),
}
_JINJA_ROOTS = ("slots", "context")
_WORD = re.compile(r"[^\W\d][\w-]*")
# `{city}` and what is meant as such: `{ city }`, `{price:.2f}`, `{user.name}`.
_BRACED = re.compile(r"(?<!\{)\{ *([^\W\d][\w-]*)([.\[:!][^{}\s]*)? *\}(?!\})")
_JINJA = re.compile(r"\{%-?\s*(?:if|for|set)\b|\{\{-?\s*([\w-]+)[^{}]*\}\}")


def check(project: ir.Project) -> Iterator[Diagnostic]:
    variables = Variables(project)
    # A typo that variations and translations repeat is one mistake.
    found: dict[tuple[str, str], Diagnostic] = {}
    for name, variation in project.own_variations():
        for test in variation.equals:
            yield from _check_equals(test, project)
        for text in variation.texts:
            if "{" in text.text:
                for each in _check_text(text, name, variation, variables):
                    found.setdefault((name, each.message), each)
    yield from found.values()


def _check_text(
    text: ir.Text, response: str, variation: ir.Variation, variables: "Variables"
) -> Iterator[Diagnostic]:
    project = variables.project
    if variation.jinja:
        yield from check_response(text, project, partial(variables.lacks, response))
        yield from _placeholders_in_jinja(text, project)
    # `custom` may hold a channel's own kind of template.
    elif (found := _unmarked_jinja(text, project)) and text not in variation.embedded:
        yield found
    else:
        yield from _check_placeholders(text, response, variables)


class Variables:
    """Which names a response may use."""

    def __init__(self, project: ir.Project) -> None:
        self.project = project

    def lacks(self, response: str, name: str) -> bool:
        """Whether it is safe to say that nothing gives `response` this variable."""
        project = self.project
        if name in project.slots or name in _PASSED.get(response, ()) or project.partial:
            return False
        if response in self._said_by_flows or not project.actions:
            return True
        if self._words_in_actions:
            return name not in self._words_in_actions
        near = suggest(
            name, project.slots
        )  # the actions are elsewhere, so report only a likely typo
        return near is not None and near.confident

    @cached_property
    def _said_by_flows(self) -> set[str]:
        steps = (step for flow in self.project.flows.values() for step in flow.steps.values())
        return {response for step in steps for response in step.responses}

    @cached_property
    def _words_in_actions(self) -> set[str | None]:
        """Their keywords and strings; none if they are absent or may compute a name."""
        package = self.project.actions_module
        words: set[str | None] = set()
        for module in self.project.python.under(package.text if package else "actions"):
            keywords = (n.arg for n in ast.walk(module.tree) if isinstance(n, ast.keyword))
            words.update(module.strings, keywords)
        return set() if None in words else words  # `**values` has no `arg`


def _check_placeholders(text: ir.Text, response: str, variables: Variables) -> Iterator[Diagnostic]:
    slots = variables.project.slots
    for name in dict.fromkeys(placeholders.split(text.text)[1::2]):
        if _WORD.fullmatch(name) and variables.lacks(response, name):
            start = text.text.find(f"{{{name}}}") + 1
            yield unknown_name(
                UNKNOWN_PLACEHOLDER,
                text.at(start, start + len(name)),
                f"no slot is named `{name}`, so the user reads `{{{name}}}`",
                name,
                [*slots, *_PASSED.get(response, ())],
                otherwise="add the slot to the domain, or double the braces to keep them",
            )
    for found in _BRACED.finditer(text.text):
        name, rest = found[1], found[2] or ""
        meant = name in slots or (name in _JINJA_ROOTS and rest)
        if not meant or found[0][1:-1] in slots:
            continue
        bare = rest[1:] if name == "slots" else name
        yield UNKNOWN_PLACEHOLDER.at(
            text.at(*found.span()),
            "a placeholder is a slot's name alone, so the user reads this as it is",
            help=f"write `{{{bare}}}`, or use Jinja with `metadata: {{template: jinja}}`"
            if bare in slots
            else "use Jinja, with `metadata: {template: jinja}`",
        )


def _unmarked_jinja(text: ir.Text, project: ir.Project) -> Diagnostic | None:
    for found in _JINJA.finditer(text.text):
        if found[1] in (None, *_JINJA_ROOTS) or found[1] in project.slots:
            help = "add `metadata: {template: jinja}` to this variation"
            if found[0].strip("{} ") in project.slots:
                help = f"write `{{{found[1]}}}`, or {help}"
            message = "this is Jinja, and the variation does not ask for Jinja"
            return JINJA_NOT_ENABLED.at(text.at(*found.span()), message, help=help)
    return None


def _placeholders_in_jinja(text: ir.Text, project: ir.Project) -> Iterator[Diagnostic]:
    for found in _BRACED.finditer(text.text):
        if found[0][1:-1] in project.slots:
            yield UNKNOWN_PLACEHOLDER.at(
                text.at(*found.span()),
                f"this variation is Jinja, so the user reads `{found[0]}`",
                help=f"write `{{{{ {found[1]} }}}}`",
            )


def _check_equals(test: ir.SlotEquals, project: ir.Project) -> Iterator[Diagnostic]:
    slot, value = project.slots.get(test.slot.text), test.value
    if slot is None or value is None or value == slot.initial:
        return
    name, meant = slot.name.text, same_value_for(slot, value)
    notes = declared(slot)
    help = None if meant is None else f"write `{written(meant)}`"
    if slot.type == "categorical":
        if slot.values and value not in slot.values:
            message = f"`{name}` never holds this, so the variation is never chosen"
            known = [] if help else map(spelt, slot.values)
            help = help or listed_values(slot)
            yield unknown_name(
                IMPOSSIBLE_VALUE,
                test.span,
                message,
                spelt(value),
                known,
                otherwise=help,
                notes=notes,
            )
    elif (holds := kind_in(slot)) and holds != kind_of(value):
        message = (
            f"`{name}` holds {holds} and this is {kind_of(value)}, so the variation is never chosen"
        )
        yield MISMATCHED_TYPES.at(test.span, message, help=help, notes=notes)
