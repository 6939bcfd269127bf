"""What mypy will have concluded about slots, at some point in a function.

It refuses `x == "a"` where it has worked out that `x` cannot be "a", so such a test is
written `equal(x, "a")`. We conclude at least as much as it does, and never less.
"""

from typing import NamedTuple


class Known(NamedTuple):
    narrowed: frozenset[str] = frozenset()  # slots that may be down to one value
    excluded: frozenset[tuple[str, object]] = frozenset()  # (slot, what it is not)

    def narrowing(self, *slots: str) -> "Known":
        return Known(self.narrowed.union(slots), self.excluded)

    def excluding(self, slot: str, *values: object) -> "Known":
        return Known(self.narrowed, self.excluded.union((slot, v) for v in values))

    def merged(self, other: "Known") -> "Known":
        return Known(self.narrowed | other.narrowed, self.excluded | other.excluded)

    def allows(self, slot: str, value: object) -> bool:
        return slot not in self.narrowed and (slot, value) not in self.excluded


NOTHING = Known()
