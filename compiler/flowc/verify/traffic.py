"""What flows do to each other: the values that each leaves in the tracked slots.

The proof follows one run at a time. However many others lie above and below it on the stack,
they reach it only through these values.
"""

from collections import defaultdict
from typing import NamedTuple

OUTSIDE = ""  # the user, the application, and the actions that run outside any flow


class Changes(NamedTuple):
    """Classes of values, as masks."""

    lasting: int = 0  # a flow that owns the slot takes these as corrections
    borrowed: int = 0  # it never sees these; any other flow may

    @property
    def any(self) -> int:
        return self.lasting | self.borrowed


class Traffic:
    """Each value is filed by whether the guarantee's `after` is known to have run by then."""

    def __init__(self) -> None:
        self.writers: dict[tuple[str, bool], Changes] = defaultdict(Changes)
        self.found = [0, 0]  # what a flow may find when it starts
        self.answers = 0  # what an action may give as the answer to an open question
        self.after_runs = False
        self._replaced = 0  # what a slot may hold just before it is written
        self._blind = 0  # what may be written whatever the slot holds
        self._once, self._twice = [Changes(), Changes()], [Changes(), Changes()]

    def add(self, root: str, seen: bool, changes: Changes, replaced: int | None = None) -> None:
        """`replaced` has the classes that the slots are in when they are written, if it is known."""
        self._replaced |= replaced or 0
        self._blind |= changes.any if replaced is None else 0
        self.leave(changes.any, seen)
        for layer in (True,) if seen else (False, True):
            own, once, twice = self.writers[root, layer], self._once[layer], self._twice[layer]
            lasting, borrowed = changes.lasting & ~own.lasting, changes.borrowed & ~own.borrowed
            if lasting or borrowed:
                self.writers[root, layer] = Changes(own.lasting | lasting, own.borrowed | borrowed)
                self._once[layer] = Changes(once.lasting | lasting, once.borrowed | borrowed)
                self._twice[layer] = Changes(
                    twice.lasting | once.lasting & lasting,
                    twice.borrowed | once.borrowed & borrowed,
                )

    def leave(self, values: int, seen: bool) -> None:
        """Values that a flow may start with, though none in progress sees them change."""
        self.found[True] |= values
        self.found[False] |= 0 if seen else values

    def is_left_alone(self, field: int, values: int) -> bool:
        """Whether nothing writes a slot while it is in one of these classes."""
        return not field & (self._blind | self._replaced & values)

    def by_all(self, seen: bool) -> Changes:
        return self._once[seen]

    def by_others(self, root: str, seen: bool) -> Changes:
        own, once, twice = self.writers[root, seen], self._once[seen], self._twice[seen]
        return Changes(
            twice.lasting | once.lasting & ~own.lasting,
            twice.borrowed | once.borrowed & ~own.borrowed,
        )

    def summary(self) -> object:
        writes = *self._once, *self._twice, self._replaced, self._blind
        return *self.found, *writes, self.answers, self.after_runs
