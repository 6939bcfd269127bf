"""The project's languages, against its translations."""

import re
from collections.abc import Iterator

from flowc import ir
from flowc.diagnostics import Diagnostic, Note, Span
from flowc.diagnostics.codes.responses import INVALID_LANGUAGE, MISSING_TRANSLATION
from flowc.diagnostics.suggest import suggest

_CODE = re.compile(r"(?:[a-z]{2,3}|x(?=-))(?:-[a-z0-9]+)*", re.IGNORECASE)


def check(project: ir.Project) -> Iterator[Diagnostic]:
    declared: set[str] = set() if project.language else {project.settings.language}
    for code, span in filter(None, (project.language, *project.additional_languages)):
        if code in declared:
            yield INVALID_LANGUAGE.at(span, f"`{code}` is one of the languages already")
        elif not _CODE.fullmatch(code):
            help = "write a BCP 47 code, such as `en` or `pt-BR`"
            yield INVALID_LANGUAGE.at(span, f"`{code}` is not a language code", help=help)
        declared.add(code)
    if project.language and not project.partial:  # else config.yml may be kept elsewhere
        yield from _undeclared(project, declared)
    if project.endpoints.rephraser is None:  # which is told the language, and translates
        yield from _untranslated(project)


def _undeclared(project: ir.Project, declared: set[str]) -> Iterator[Diagnostic]:
    first_uses: dict[str, Span] = {}
    for _, variation in project.own_variations():
        for code, text in variation.translations.items():
            first_uses.setdefault(code, text.span)
    for code in first_uses.keys() - declared:
        near = suggest(code, declared)
        yield INVALID_LANGUAGE.at(
            first_uses[code],
            f"this is a translation into `{code}`, which config.yml does not declare",
            help=f"did you mean `{near.name}`?"
            if near and near.confident
            else "add it to `additional_languages`",
        )


def _untranslated(project: ir.Project) -> Iterator[Diagnostic]:
    """One warning for each language, however many responses lack it."""
    for code, span in project.additional_languages:
        if code == project.settings.language or not _CODE.fullmatch(code):
            continue
        lacking = {
            name: variation.text.span
            for name, variation in project.own_variations()
            if variation.text
            and code not in variation.translations
            and re.search(r"[^\W\d_]", re.sub(r"\{[^{}]*\}", "", variation.text.text))
        }
        if lacking:
            name, place = next(iter(lacking.items()))
            others = f", nor have {len(lacking) - 1} more" if len(lacking) > 1 else ""
            message = f"`{name}` has no translation into `{code}`{others}"
            notes = (Note(place, "sent as it is here"),)
            yield MISSING_TRANSLATION.at(span, message, notes=notes)
