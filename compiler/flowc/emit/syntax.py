"""Python expressions, built from parts so that `layout` can break them over lines."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

# Controls, invisible and bidirectional marks, and lone surrogates. The list is fixed,
# since `str.isprintable` changes with Python's version and the output must not.
_UNSEEN = re.compile(
    "[\x00-\x1f\x7f-\xa0\xad\u061c\u1680\u180e\u2000-\u200f\u2028-\u202f\u205f-\u206f"
    "\u3000\ud800-\udfff\ufeff\ufff9-\uffff]"
)
_RAW_STRING = re.compile(r"[ !#-~]*[ !#-\[\]-~]")


@dataclass(slots=True)
class Code:
    """An expression, of which `flat` is the whole on one line."""

    flat: str


@dataclass(slots=True)
class String(Code):
    text: str


@dataclass(slots=True)
class Labelled(Code):
    """`name=value`, `"key": value`, `await value` and the like."""

    label: str
    value: Code


@dataclass(slots=True)
class Brackets(Code):
    opening: str
    items: list[Code]
    closing: str


@dataclass(slots=True)
class Joined(Code):
    """Operands with `and` or `or` between them."""

    operator: str
    operands: list[Code]


def string(text: str) -> String:
    return String(quote(text), text)


def quote(text: str) -> str:
    """A string literal, in the quotes that black would choose."""
    if text.isascii() and text.isidentifier():  # most texts are names
        return f'"{text}"'
    mark = "'" if text.count('"') > text.count("'") else '"'
    return mark + escape(text).replace(mark, "\\" + mark) + mark


def escape(text: str) -> str:
    text = text.replace("\\", "\\\\")
    if text.isascii() and text.isprintable():  # quicker than the pattern
        return text
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


def pattern(text: str) -> Code:
    """A regular expression: a raw string, where that spares the backslashes."""
    if "\\" in text and _RAW_STRING.fullmatch(text):
        return Code(f'r"{text}"')
    return Code(quote(text))


def labelled(label: str, value: Code) -> Labelled:
    return Labelled(label + value.flat, label, value)


def brackets(opening: str, items: Iterable[Code], closing: str) -> Brackets:
    items = list(items)
    inside = ", ".join([item.flat for item in items])
    if opening == "(" and len(items) == 1:
        inside += ","
    return Brackets(opening + inside + closing, opening, items, closing)


def joined(operator: str, operands: list[Code]) -> Joined:
    operands = [parenthesised(o) if isinstance(o, Joined) else o for o in operands]
    flat = f" {operator} ".join(operand.flat for operand in operands)
    return Joined(flat, operator, operands)


def parenthesised(code: Code) -> Code:
    return Code(f"({code.flat})")


def call(function: str, /, *arguments: object, **keywords: object) -> Brackets:
    """Arguments are code or plain data. A keyword that is None is left out."""
    items = [*map(literal, arguments)]
    for name, value in keywords.items():
        if value is not None:
            items.append(labelled(f"{name}=", literal(value)))
    return brackets(f"{function}(", items, ")")


def literal(value: object) -> Code:
    """Plain data as Python. Code may stand anywhere inside it."""
    if isinstance(value, Code):  # these two are most values, and `match` is slower
        return value
    if isinstance(value, str):
        return String(quote(value), value)
    match value:
        case float() if not math.isfinite(value):
            return Code(f'float("{value}")')
        case None | int() | float():
            return Code(repr(value).replace("e+", "e"))
        case tuple():
            return brackets("(", map(literal, value), ")")
        case list():
            return brackets("[", map(literal, value), "]")
        case frozenset():
            members = brackets("{", map(literal, sorted(value)), "}")
            return call("frozenset", members) if value else Code("frozenset()")
        case Mapping():
            entries = (
                labelled(f"{literal(key).flat}: ", literal(item)) for key, item in value.items()
            )
            return brackets("{", entries, "}")
    raise TypeError(f"{type(value).__name__} has no literal")
