"""Finds the name that a misspelt one was meant to be."""

from collections.abc import Iterable
from functools import lru_cache
from os.path import commonprefix
from typing import NamedTuple

from flowc.diagnostics.record import Code, Diagnostic, Fix, Note, Span

_LONGEST_NAME = 200
_SHORTLIST = 12  # the nearest names, among which ties are broken


class Suggestion(NamedTuple):
    name: str
    confident: bool  # a small typo, with no rival as near


def suggest(name: str, known: Iterable[str]) -> Suggestion | None:
    """The nearest of `known`, ignoring case. A swap of neighbouring letters is one edit."""
    if len(name) > _LONGEST_NAME:
        return None
    from rapidfuzz.distance import OSA, JaroWinkler  # late: a sound project needs neither
    from rapidfuzz.process import extract

    (names, choices), folded, ranked = _index(tuple(known)), _fold(name), []
    for other, distance, index in extract(folded, choices, scorer=OSA.distance, limit=_SHORTLIST):
        if names[index] != name and distance <= _tolerance(folded, other) and distance < len(other):
            ranked.append((distance, JaroWinkler.distance(folded, other), names[index]))
    if not ranked:
        return None
    (distance, _, best), *rivals = sorted(ranked)
    alone = not rivals or rivals[0][0] > distance
    return Suggestion(best, alone and distance <= min(2, len(name) // 4))


def unknown_name(
    code: Code,
    span: Span,
    message: str,
    name: str,
    known: Iterable[str],
    *,
    otherwise: str | None = None,
    if_unsure: str | None = None,
    notes: tuple[Note, ...] = (),
) -> Diagnostic:
    """A diagnostic that suggests a name for `span`, or else has the help `otherwise`.

    `if_unsure` follows a suggestion that is not confident.
    """
    found = suggest(name, known)
    if found is None:
        return code.at(span, message, help=otherwise, notes=notes)
    # Only where the span is the bare name, and the new one needs no quotes or escapes.
    replaceable = span.fits(name) and _fold(found.name).replace(".", "").replace("_", "").isalnum()
    fix = Fix(span, found.name) if found.confident and replaceable else None
    help = f"did you mean `{found.name}`?"
    if if_unsure and not found.confident:
        help += f" Or, {if_unsure}"
    return code.at(span, message, help=help, notes=notes, fix=fix)


def _fold(name: str) -> str:
    return name.casefold().replace("-", "_").replace(" ", "_")


@lru_cache(maxsize=8)
def _index(known: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Names in order, and folded. Many unknown ones may be looked up among the same thousands."""
    names = sorted(set(map(str, known)))
    return names, [*map(_fold, names)]


def _tolerance(name: str, other: str) -> int:
    """A third of the length, not counting shared leading words such as `utter_ask_`."""
    shared = commonprefix([name, other]).rfind("_") + 1
    return max(1, (max(len(name), len(other)) - shared) // 3)
