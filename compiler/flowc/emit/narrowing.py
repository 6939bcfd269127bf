"""What mypy will have concluded about slots, at some point in a function.

It refuses `x == "a"` where it has worked out that `x` cannot be "a", so such a test is
written `equal(x, "a")`. We conclude at least as much as it does, and never less.
"""

# (slot, a value that it does not have); or (slot,) if it may be down to a few values.
Known = frozenset[tuple[str] | tuple[str, object]]

NOTHING: Known = frozenset()


def narrowed(*slots: str) -> Known:
    return frozenset((slot,) for slot in slots)


def excluded(slot: str, *values: object) -> Known:
    return frozenset((slot, value) for value in values)


def allows(known: Known, slot: str, value: object) -> bool:
    return (slot,) not in known and (slot, value) not in known
