"""Whether a value fits a tool's parameter, and if not, what to tell the user.

It knows the keywords of JSON Schema that the compiler leaves in a reduced schema, which
has no references. The server has the last word, so whatever is in doubt fits.
"""

import math
import operator
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from flowc_runtime.compare import matches
from flowc_runtime.errors import CallError
from flowc_runtime.spec.slots import Slot
from flowc_runtime.spec.values import Misfit, coerce, whole

Schema = Mapping[str, Any]

_NOUNS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "a yes or a no",
    "array": "a list",
    "object": "an object",
}
_ONLY_NULL = "nothing"
_KINDS = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array"}
# By keyword: the types that it applies to, its test, and its words.
LIMITS = {
    "minimum": ((int, float), operator.ge, "a number of at least {}"),
    "maximum": ((int, float), operator.le, "a number of at most {}"),
    "exclusiveMinimum": ((int, float), operator.gt, "a number above {}"),
    "exclusiveMaximum": ((int, float), operator.lt, "a number below {}"),
    "minLength": ((str,), operator.ge, "at least {} characters"),
    "maxLength": ((str,), operator.le, "at most {} characters"),
    "minItems": ((list,), operator.ge, "at least {} items"),
    "maxItems": ((list,), operator.le, "at most {} items"),
}


def kind_of(value: object) -> str:
    """The JSON type of a Python value."""
    return "null" if value is None else _KINDS.get(type(value), "object")


def expected(schema: Schema, value: Any) -> str | None:
    """What the schema wants instead of `value`, in a few words. None if it fits."""
    if "anyOf" in schema:
        wanted = dict.fromkeys(expected(option, value) for option in schema["anyOf"])
        if None in wanted:
            return None
        return ", or ".join(str(each) for each in wanted if each != _ONLY_NULL) or _ONLY_NULL
    return next(_unmet(schema, whole(value)), None)


def expected_of_slot(schema: Schema, slot: Slot, value: Any) -> str | None:
    """Likewise for a slot's value, which a call converts between text and numbers."""
    kinds = _types(schema)
    if slot.type == "any" or not kinds or not isinstance(value, str | int | float):
        return expected(schema, value)
    if isinstance(value, str) and "string" not in kinds:
        with suppress(Misfit):
            value = coerce(Slot("float"), value)
    elif "string" in kinds and kinds.isdisjoint(
        ["boolean"] if isinstance(value, bool) else ["integer", "number"]
    ):
        value = coerce(Slot("text"), value)
    return expected(schema, value)


def _types(schema: Schema) -> set[str]:
    stated = schema.get("type", ())
    own = {stated} if isinstance(stated, str) else set(stated)
    return own.union(*map(_types, schema.get("anyOf", ())))


def _unmet(schema: Schema, value: Any) -> Iterator[str]:
    kind, kinds = kind_of(value), _types(schema)
    if "enum" in schema and value not in schema["enum"]:
        yield "one of " + ", ".join(str(whole(each)) for each in schema["enum"] if each is not None)
    if kinds and kind not in kinds and not (kind == "integer" and "number" in kinds):
        yield " or ".join(_NOUNS[name] for name in _NOUNS if name in kinds) or _ONLY_NULL
    if "not" in schema and value in schema["not"]["enum"]:
        yield "something else"
    for keyword, (types, holds, words) in LIMITS.items():
        if keyword in schema and type(value) in types:
            size = len(value) if isinstance(value, str | list) else value
            if not holds(size, schema[keyword]):
                yield words.format(whole(schema[keyword]))
    if kind in ("integer", "number") and (step := schema.get("multipleOf")):
        with suppress(OverflowError):
            if not math.isclose(value / step, round(value / step), rel_tol=1e-12):
                yield f"a multiple of {whole(step)}"
    elif kind == "string":
        yield from _unmet_by_text(schema, value)
    elif kind == "array" and "items" in schema:
        inner = filter(None, (expected(schema["items"], item) for item in value))
        yield from (f"a list in which each item is {wanted}" for wanted in inner)
    elif kind == "object":
        yield from (f"a value for {key}" for key in schema.get("required", ()) if key not in value)
        fields = schema.get("properties", {})
        for key, item in value.items():
            if key in fields and (wanted := expected(fields[key], item)):
                yield f"{wanted} for {key}"
            elif key not in fields and schema.get("additionalProperties") is False:
                yield f"an object without {key}"


def _unmet_by_text(schema: Schema, text: str) -> Iterator[str]:
    with suppress(re.error, CallError):  # a pattern that only JavaScript reads, or a slow one
        if "pattern" in schema and not matches(text, schema["pattern"]):
            yield f"text that matches {schema['pattern']}"
    if schema.get("format") == "date":
        from datetime import date

        try:
            date.fromisoformat(text)
        except ValueError:
            yield "a date, written like 2030-12-31"
