"""Finds the name that a misspelt one was meant to be."""

import heapq
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from os.path import commonprefix
from typing import NamedTuple

from flowc.diagnostics.record import Code, Diagnostic, Fix, Note, Span

_SHORTLIST = 12  # names whose edit distance is worth computing
_LONGEST_NAME = 200


class Suggestion(NamedTuple):
    name: str
    confident: bool  # a small slip, with no rival as near


def suggest(name: str, known: Iterable[str]) -> Suggestion | None:
    """The nearest of `known`: a slip of case first, then by edit distance."""
    if len(name) > _LONGEST_NAME:
        return None
    folded, ranked = _fold(name), []
    for unlikeness, other in _shortlist(name, tuple(known)):
        distance = _distance(folded, _fold(other))
        if distance <= _tolerance(folded, _fold(other)) and distance < len(other):
            ranked.append((distance, unlikeness, other))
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


def _shortlist(name: str, known: tuple[str, ...]) -> list[tuple[int, str]]:
    """The other names that differ least in their pairs of letters, and by how many."""
    names, pairs = _index(known)
    own = _letter_pairs(name)
    unlikeness = [(own ^ other).bit_count() for other in pairs]
    nearest = heapq.nsmallest(_SHORTLIST + 1, zip(unlikeness, names, strict=True))
    return [each for each in nearest if each[1] != name][:_SHORTLIST]


@lru_cache(maxsize=8)
def _index(known: tuple[str, ...]) -> tuple[list[str], list[int]]:
    """Made once, since many unknown names may be looked up among the same thousands."""
    names = sorted({str(name) for name in known if len(name) <= 2 * _LONGEST_NAME})
    return names, [_letter_pairs(name) for name in names]


@lru_cache(maxsize=1 << 16)
def _letter_pairs(name: str) -> int:
    """The neighbouring letters of a name as bits, so that likeness is one XOR."""
    codes = [0, *map(ord, _fold(name)), 0]
    bits = 0
    for first, second in pairwise(codes):
        bits |= 1 << (first * 131 + second) % 1021
    return bits


def _tolerance(name: str, other: str) -> int:
    """A third of the length, not counting shared leading words such as `utter_ask_`."""
    shared = commonprefix([name, other]).rfind("_") + 1
    return max(1, (max(len(name), len(other)) - shared) // 3)


def _distance(a: str, b: str) -> int:
    """Edits from `a` to `b`, a swap of neighbours being one.

    This is Hyyrö's bit-parallel form of the usual table. A column is two integers with a
    bit for each letter of `a`: where going down it `rises` by one, and where it `falls`.
    """
    places: dict[str, int] = {}
    for index, letter in enumerate(a):
        places[letter] = places.get(letter, 0) | 1 << index
    column = (1 << len(a)) - 1
    rises, falls, level, matched = column, 0, 0, 0
    for letter in b:
        matches = places.get(letter, 0)
        swaps = (~level & matches) << 1 & matched
        # Where a cell equals the one above and to its left.
        level = ((matches & rises) + rises) ^ rises | matches | falls | swaps
        gains, losses = (falls | ~(level | rises)) << 1 | 1, (level & rises) << 1
        rises, falls = (losses | ~(level | gains)) & column, level & gains & column
        matched = matches
    return len(b) + rises.bit_count() - falls.bit_count()
