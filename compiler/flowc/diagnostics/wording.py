"""Counts and lists, as messages write them."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[object], conjunction: str) -> str:
    """Every name: "`a`, `b` or `c`"."""
    *first, last = (f"`{name}`" for name in names)
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def some_of(names: Iterable[object], limit: int = 8) -> str:
    """The first few of what may be many: "`a`, `b`, ..."."""
    shown = [f"`{name}`" for name in names]
    return ", ".join(shown[:limit] + ["..."] * (len(shown) > limit))
