"""Values on their way into a slot, or out to a reader."""

import json
import math
from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any, cast

from flowc_runtime.spec.slots import Slot

_FITS_AS_IT_IS = {"text": str, "bool": bool}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class Misfit(ValueError):
    """A value cannot take its slot's type."""


def coerce(slot: Slot, value: Any) -> Any:
    """A user's or a model's `value` in the slot's type. Raises `Misfit`."""
    if slot.boolean and isinstance(value, str | bool):
        return {"true": True, "false": False}.get(str(value).strip().lower(), value)
    kind = slot.type
    if value is None or type(value) is _FITS_AS_IT_IS.get(kind):
        return value
    match kind:
        case "float" if type(value) is float and math.isfinite(value):
            return value
        case "any":
            return plain(value)
        case "list":
            return _as_list(value)
        case _ if not isinstance(value, (str, int, float)):
            raise Misfit
        case "text":
            return _spell(value)
        case "float":
            return _as_float(value)
        case "bool":
            choices: dict[str, Any] = _BOOLEANS
        case "categorical":
            if isinstance(value, str) and value in slot.values:
                return value
            choices = {_spell(choice).casefold(): choice for choice in reversed(slot.values)}
    try:
        return choices[_spell(value).strip().casefold()]
    except KeyError:
        raise Misfit from None


def whole(value: Any, up_to: float = math.inf) -> Any:
    """4.0 as 4: there is no integer slot, yet nobody books a table for 4.0."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) <= up_to
    return int(value) if is_whole else value


def nests_deeper(value: object, limit: int) -> bool:
    """Whether JSON data has more than `limit` arrays and objects inside one another."""
    level: Iterable[object] = [value]
    for _ in range(limit + 1):
        if not (nested := [it for it in level if isinstance(it, dict | list)]):
            return False
        level = chain.from_iterable(it.values() if isinstance(it, dict) else it for it in nested)
    return True


def plain(value: Any) -> Any:
    """A private copy of `value` that JSON can hold, so that every store treats it alike."""
    if value is None or type(value) in (str, bool, int):
        return value
    return json.loads(json.dumps(value, default=_simplify), parse_constant=lambda _: None)


def frozen(value: Any) -> Hashable:
    """JSON data as a key. The order of an object's fields does not count, and true is not 1."""
    if isinstance(value, dict):
        return frozenset((name, frozen(item)) for name, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(frozen, value))
    return (bool, value) if isinstance(value, bool) else cast(Hashable, value)


def _simplify(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return list(value) if isinstance(value, set | frozenset) else str(value)


def _spell(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(whole(value))


def _as_float(value: str | float) -> float:
    if isinstance(value, bool) or (isinstance(value, str) and "_" in value):
        raise Misfit
    try:
        number = float(value)
    except (ValueError, OverflowError):
        raise Misfit from None
    if not math.isfinite(number):
        raise Misfit
    return number


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise Misfit from None
    if not isinstance(value, list | tuple):
        raise Misfit
    return plain(value)
