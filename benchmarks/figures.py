"""A measurement of flowc, its baseline, and how to compare the two."""

from collections.abc import Callable
from typing import NamedTuple

HEADINGS = ["Measure", "flowc", "Against", "Its cost", "Result"]


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e3)):
        if seconds * scale >= 0.9995:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def mebibytes(size):
    return f"{size:.1f} MiB"


def as_fast(ours, theirs):
    return f"{theirs / ours:.3g}× as fast"


def as_much(ours, theirs):
    return f"{ours / theirs:.3g}× as much"


def difference(ours, theirs):
    return f"{mebibytes(abs(ours - theirs))} {'less' if ours < theirs else 'more'}"


class Figure(NamedTuple):
    measure: str
    ours: float
    baseline: str = ""  # none for a figure that stands alone
    theirs: float = 0.0
    compare: Callable[[float, float], str] = as_much
    show: Callable[[float], str] = duration

    @property
    def result(self):
        return self.compare(self.ours, self.theirs)

    def cells(self):
        against = (
            [self.baseline, self.show(self.theirs), self.result] if self.baseline else [""] * 3
        )
        return [self.measure, self.show(self.ours), *against]
