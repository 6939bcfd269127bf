"""The parts of a condition that Python's own operators would get wrong.

A slot may hold null, or whatever an action put there. These helpers mean what pypred
means, except that a test which would raise there is false here.
"""

import operator
from collections.abc import Callable, Sized
from typing import Any, TypeVar, overload

from flowc_runtime import regex

T = TypeVar("T")


class _Marker:
    """A value that is false, and has no order."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return self._name

    def __bool__(self) -> bool:
        return False

    def __hash__(self) -> int:
        return 0


class _Undefined(_Marker):
    __hash__ = _Marker.__hash__

    def __eq__(self, other: object) -> bool:
        return other is UNDEFINED or other is EMPTY

    def __ne__(self, other: object) -> bool:
        # As in pypred, `undefined` is both equal and unequal to `empty`.
        return other is not UNDEFINED and other is not _FAILED


class _Empty(_Marker):
    __hash__ = _Marker.__hash__

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Sized):
            return len(other) == 0
        return other is UNDEFINED or other is EMPTY

    def __ne__(self, other: object) -> bool:
        return other is not _FAILED and not self == other


class _Failed(_Marker):
    """What pypred could not work out: every test of it is false."""

    __hash__ = _Marker.__hash__

    def __eq__(self, other: object) -> bool:
        return False

    def __ne__(self, other: object) -> bool:
        return False


UNDEFINED: object = _Undefined("undefined")
EMPTY: object = _Empty("empty")
_FAILED: object = _Failed("failed")


@overload
def lookup(value: T | None, select: Callable[[T], object], /) -> object: ...
@overload
def lookup(value: Any, *path: str) -> object: ...
def lookup(value: Any, *path: Any) -> object:
    """What is at `path` inside `value`, or `UNDEFINED`.

    The path may be one function that subscripts the value, which a type checker can follow.
    """
    try:
        for key in path:
            if callable(key):
                return key(value)
            if key not in value:
                return UNDEFINED
            value = value[key]
    except KeyError:
        return UNDEFINED
    except TypeError:
        return _FAILED
    return value


def text_at(value: object, *path: str) -> str:
    """What `{{context.field}}` stands for inside a name or a string."""
    found = lookup(value, *path)
    return "" if isinstance(found, _Marker) else str(found)


def set_of(*items: object) -> object:
    try:
        return frozenset(items)
    except TypeError:
        return _FAILED


def equal(left: object, right: object) -> bool:
    """`==`, for where a type checker would object that the two sides differ in type."""
    return left == right


def unequal(left: object, right: object) -> bool:
    return left != right


def is_true(value: object) -> bool:
    """Neither truthiness nor identity: 1 is true, and 2 is not."""
    return value == 1


def is_false(value: object) -> bool:
    """0 is false. Null, which is what an unset slot holds, is not."""
    return value == 0


def is_empty(value: object) -> bool:
    """Null is not empty."""
    return value == EMPTY


def less(left: object, right: object) -> bool:
    return _holds(operator.lt, left, right)


def at_most(left: object, right: object) -> bool:
    return _holds(operator.le, left, right)


def greater(left: object, right: object) -> bool:
    return _holds(operator.gt, left, right)


def at_least(left: object, right: object) -> bool:
    return _holds(operator.ge, left, right)


def contains(container: object, item: object) -> bool:
    return _holds(operator.contains, container, item)


def matches(text: object, pattern: str) -> bool:
    return isinstance(text, str) and regex.search(pattern, text)


def _holds(test: Callable[[Any, Any], object], left: object, right: object) -> bool:
    try:
        return bool(test(left, right))
    except TypeError:
        return False
