"""Believable values: by a name, for a pattern, and within a JSON Schema."""

import math
import re
from collections.abc import Iterator
from typing import Any

from flowc.ir.shape import Keys, Shape
from flowc_runtime import regex

_TEXTS = {
    "mail": ("ada@example.com", "bob@example.com"),
    "phone|mobile": ("5550100123", "5550100456"),
    "guests|people|persons|passengers|nights|days|tickets|seats|quantity|(^|_)num_": ("2", "3"),
    "date|day|birth|dob": ("2030-01-15", "2030-02-20"),
    "time": ("10:30", "14:00"),
    "city|destination|origin|location|place": ("Paris", "Lisbon"),
    "address|street": ("1 Main Street", "2 Park Lane"),
    "zip|postal|postcode": ("10115", "94105"),
    "amount|price|total|balance|cost|sum|count": ("50", "20"),
    "(^|_)id|number|code|pin": ("1001", "1002"),
    "name|payee|recipient|user|contact|customer": ("Ada", "Bob"),
}
_CATEGORIES = {"DIGIT": "1", "SPACE": " ", "NOT_WORD": "-"}
_DEEPEST = 6
ABSENT: Any = object()


def texts_for(name: str) -> tuple[str, str]:
    """Two different answers to a question of this name."""
    words = name.replace("_", " ")
    fitting = (texts for pattern, texts in _TEXTS.items() if re.search(pattern, name.lower()))
    return next(fitting, (f"some {words}", f"another {words}"))


def matching(pattern: str) -> list[str]:
    """Texts in which `pattern` is found. There may be none, if it looks around."""
    try:
        parsed = regex.parse(pattern)
    except re.error:
        return []
    believable = (text for texts in _TEXTS.values() for text in texts[:1])
    made = ("".join(_spell(parsed, choice)) for choice in range(3))
    return [text for text in dict.fromkeys((*made, *believable)) if regex.search(pattern, text)]


def _spell(parsed: Any, choice: int) -> Iterator[str]:
    for operator, argument in parsed:
        match str(operator):
            case "LITERAL":
                yield chr(argument)
            case "RANGE":
                yield chr(min(argument[0] + (argument[0] == ord("0")), argument[1]))
            case "CATEGORY":
                yield _CATEGORIES.get(str(argument).removeprefix("CATEGORY_"), "a")
            case "ANY" | "NOT_LITERAL" | "NEGATE":
                yield "a1-"[choice]
            case "IN":
                yield from _spell(argument[:1], choice)
            case "BRANCH":
                yield from _spell(argument[1][choice % len(argument[1])], choice)
            case "SUBPATTERN":
                yield from _spell(argument[-1], choice)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, inner = argument
                yield "".join(_spell(inner, choice)) * min(max(least, (1, 0, 8)[choice]), most, 400)


def _stated(shape: Shape, word: str) -> Any:
    return next((p[word] for a in shape._alternatives for p in a if word in p), None)


def limits(shape: Shape) -> list[float]:
    words = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
    return [limit for word in words if type(limit := _stated(shape, word)) in (int, float)]


def within(shape: Shape, name: str = "value", depth: int = 0) -> Any:
    """A value that the schema is likely to allow. An object has its required fields alone."""
    if shape.enum:
        return shape.enum[0]
    kinds = shape.kinds
    if "string" in kinds:
        if isinstance(pattern := _stated(shape, "pattern"), str) and (texts := matching(pattern)):
            return texts[0]
        text = texts_for(str(_stated(shape, "format") or name))[0]
        return text.ljust(_stated(shape, "minLength") or 0, "x")[: _stated(shape, "maxLength")]
    if kinds & {"number", "integer"}:
        stated = limits(shape)
        low = (
            _stated(shape, "minimum") is not None or _stated(shape, "exclusiveMinimum") is not None
        )
        if len(stated) > 1:
            middle = (min(stated) + max(stated)) / 2
            return middle if "number" in kinds else math.floor(middle)
        usual = next(map(int, filter(str.isdecimal, texts_for(name))), 50)
        return math.floor(stated[0]) + (1 if low else -1) if stated else usual
    if "boolean" in kinds:
        return True
    if depth > _DEEPEST or (depth > 2 and "null" in kinds):
        return None
    if "object" in kinds:
        only = shape.only("object")
        fields = ((key, only.child(key)) for key in sorted(only.required))
        return {key: within(field, key, depth + 1) if field else key for key, field in fields}
    if "array" in kinds:
        return [within(shape.items, name, depth + 1)] * (_stated(shape, "minItems") or 1)
    return None


def placed(data: Any, path: Keys, value: Any, shape: Shape | None = None) -> Any:
    """A copy of `data` with `value` at `path`, or with nothing there if it is `ABSENT`."""
    if not path:
        return value
    key, rest = path[0], path[1:]
    inner = shape and shape.child(key)
    fresh = within(inner, str(key)) if inner else None
    if isinstance(key, int):
        items = list(data) if isinstance(data, list) else []
        if value is ABSENT:
            return items[: max(key, 0)]
        items += [fresh] * ((key + 1 if key >= 0 else -key) - len(items))
        items[key] = placed(items[key], rest, value, inner)
        return items
    if not isinstance(data, dict):
        data = within(shape.only("object")) if shape and "object" in shape.kinds else {}
    fields = {**data, key: placed(data.get(key, fresh), rest, value, inner)}
    return {name: field for name, field in fields.items() if field is not ABSENT}
