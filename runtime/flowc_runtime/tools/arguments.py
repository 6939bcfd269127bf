"""Turning a slot's value into what a tool's parameter takes.

An unset slot stays None, and is left out of the call. Errors never show the value.
"""

import math
from typing import TypeVar

from flowc_runtime.errors import CallError

T = TypeVar("T")


def required(value: T | None, parameter: str = "") -> T:
    if value is None:
        name = f" `{parameter}`" if parameter else ""
        raise CallError(f"the slot for the required parameter{name} is not set")
    return value


def as_number(value: object) -> float | None:
    if value is None or type(value) is int:
        return value
    if isinstance(value, str | float):
        for convert in (int, float) if isinstance(value, str) else (float,):
            try:
                number: float = convert(value)
                if math.isfinite(number):
                    return number
            except (ValueError, OverflowError):
                continue
    raise CallError("the tool takes a number, and the slot holds something else")


def as_int(value: object) -> int | None:
    number = as_number(value)
    if number is None:
        return None
    if number != int(number):
        raise CallError("the tool takes a whole number, and the slot holds a fraction")
    return int(number)


def as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return str(value).removesuffix(".0")
    raise CallError("the tool takes text, and the slot holds something else")
