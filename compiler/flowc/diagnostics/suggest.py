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
    folded, pairs = _fold(name), _letter_pairs(name)
    shortlist = heapq.nsmallest(
        _SHORTLIST,
        {((pairs ^ _letter_pairs(o)).bit_count(), o) for o in known if o != name},
    )
    ranked = []
    for unlikeness, other in shortlist:
        limit = _tolerance(folded, _fold(other))
        distance = _distance(folded, _fold(other), limit)
        if distance <= limit:
            ranked.append((distance, unlikeness, other))
    if not ranked:
        return None
    (distance, _, best), *rivals = sorted(ranked)
    alone = not rivals or rivals[0][0] > distance
    return Suggestion(str(best), alone and distance <= min(2, len(name) // 4))


def unknown_name(
    code: Code,
    span: Span,
    message: str,
    name: str,
    known: Iterable[str],
    *,
    otherwise: str | None = None,
    notes: tuple[Note, ...] = (),
) -> Diagnostic:
    """A diagnostic that suggests a name for `span`, or else has the help `otherwise`."""
    found = suggest(name, known)
    if found is None:
        return code.at(span, message, help=otherwise, notes=notes)
    # Only where the span is the bare name, and the new one needs no quotes or escapes.
    replaceable = (
        span.line == span.end_line
        and span.end_column - span.column == len(name)
        and _fold(found.name).replace(".", "").replace("_", "").isalnum()
    )
    fix = Fix(span, found.name) if found.confident and replaceable else None
    help = f"did you mean `{found.name}`?"
    return code.at(span, message, help=help, notes=notes, fix=fix)


def _fold(name: str) -> str:
    return name.casefold().replace("-", "_").replace(" ", "_")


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


def _distance(a: str, b: str, limit: int) -> int:
    """Edits from `a` to `b`, a swap of neighbours being one. Gives up past `limit`."""
    if abs(len(a) - len(b)) > limit:
        return limit + 1
    shared = len(commonprefix([a, b]))
    a, b = a[shared:], b[shared:]
    before = previous = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        row = [i]
        for j, y in enumerate(b, 1):
            cost = min(previous[j] + 1, row[-1] + 1, previous[j - 1] + (x != y))
            if i > 1 and j > 1 and x == b[j - 2] and y == a[i - 2]:
                cost = min(cost, before[j - 2] + 1)
            row.append(cost)
        if min(row) > limit:
            return limit + 1
        before, previous = previous, row
    return previous[-1]
