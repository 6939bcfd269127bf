"""A measurement of flowc, its baseline, and the goal that relates the two.

A goal with no limit only says how to compare them.
"""

from dataclasses import dataclass
from typing import NamedTuple


class Faster(NamedTuple):
    """flowc is at least this many times as fast."""

    limit: float | None = None

    def result(self, ours, theirs):
        return theirs / ours

    def holds(self, result):
        return result >= self.limit

    def show(self, result):
        return f"{result:.3g}× as fast"


class Within(NamedTuple):
    """flowc costs at most this many times as much."""

    limit: float | None = None

    def result(self, ours, theirs):
        return ours / theirs

    def holds(self, result):
        return result <= self.limit

    def show(self, result):
        return f"{result:.3g}× the cost"


class Extra(NamedTuple):
    """flowc needs at most this many MiB more."""

    limit: float | None = None

    def result(self, ours, theirs):
        return ours - theirs

    def holds(self, result):
        return result <= self.limit

    def show(self, result):
        return f"{result:+.3g} MiB"


@dataclass(frozen=True)
class Figure:
    measure: str
    ours: float  # seconds of CPU, or MiB if the goal is `Extra`
    baseline: str
    theirs: float
    goal: Faster | Within | Extra

    @property
    def missed(self):
        result = self.goal.result(self.ours, self.theirs)
        return self.goal.limit is not None and not self.goal.holds(result)

    def cells(self):
        goal = self.goal
        amount = mebibytes if isinstance(goal, Extra) else duration
        wanted = "" if goal.limit is None else goal.show(goal.limit).split()[0]
        return [
            self.measure,
            amount(self.ours),
            self.baseline,
            amount(self.theirs),
            goal.show(goal.result(self.ours, self.theirs)),
            wanted and f"{wanted}: {'**missed**' if self.missed else 'met'}",
        ]


HEADINGS = ["Measure", "flowc", "Against", "Its cost", "Result", "Goal"]


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e3)):
        if seconds * scale >= 0.9995:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def mebibytes(size):
    return f"{size:.1f} MiB"
