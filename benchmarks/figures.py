"""A measurement of flowc, its baseline, and the goal that relates the two.

A goal with no limit only says how to compare them.
"""

from collections.abc import Callable
from typing import NamedTuple

HEADINGS = ["Measure", "flowc", "Against", "Its cost", "Result", "Goal"]


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e3)):
        if seconds * scale >= 0.9995:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def mebibytes(size):
    return f"{size:.1f} MiB"


class Faster(NamedTuple):
    """flowc is at least this many times as fast."""

    limit: float | None = None

    def result(self, ours, theirs):
        return f"{theirs / ours:.3g}× as fast"

    def verdict(self, ours, theirs):
        return f"{self.limit}× or more", theirs >= self.limit * ours


class Within(NamedTuple):
    """flowc costs at most this many times as much."""

    limit: float | None = None

    def result(self, ours, theirs):
        return f"{ours / theirs:.3g}× as much"

    def verdict(self, ours, theirs):
        return f"{self.limit}× or less", ours <= self.limit * theirs


class Extra(NamedTuple):
    """flowc needs at most this many MiB more."""

    limit: float | None = None

    def result(self, ours, theirs):
        return f"{mebibytes(abs(ours - theirs))} {'less' if ours < theirs else 'more'}"

    def verdict(self, ours, theirs):
        return f"{self.limit} MiB or less", ours <= theirs + self.limit


class Figure(NamedTuple):
    measure: str
    ours: float
    baseline: str
    theirs: float
    goal: Faster | Within | Extra
    show: Callable[[float], str] = duration

    @property
    def result(self):
        return self.goal.result(self.ours, self.theirs)

    def cells(self):
        verdict = ""
        if self.goal.limit is not None:
            wanted, met = self.goal.verdict(self.ours, self.theirs)
            verdict = f"{wanted}: {'met' if met else '**missed**'}"
        ours, theirs = self.show(self.ours), self.show(self.theirs)
        return [self.measure, ours, self.baseline, theirs, self.result, verdict]
