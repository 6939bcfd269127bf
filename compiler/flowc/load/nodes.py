"""What a file holds: text, lists and mappings that know where they were written."""

import re
from typing import Any, TypeAlias

from flowc.diagnostics import Span
from flowc.diagnostics.source import Source

_CONSTANTS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **{
        sign + word: float(f"{sign}inf")
        for sign in ("", "+", "-")
        for word in (".inf", ".Inf", ".INF")
    },
    **dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]{1,300})|(?P<prefixed>0o[0-7]{1,300}|0x[0-9a-fA-F]{1,200})"
    r"|[-+]?(?:\.[0-9]+|[0-9]{1,300}(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)
_PROPERTIES = re.compile(r"(?:[&!]\S*(?:\s|#.*)*)*")  # an anchor and a tag
_BLOCK_HEADER = re.compile(r"[^\r\n]*")
_VISIBLE = re.compile(r"\S")
# What stands in the file for one character of the value, white space aside.
_CHARACTER = {
    "'": re.compile(r"''|\S"),
    '"': re.compile(r"\\u[dD][89abAB]..\\u....|\\(?:x..|u....|U........|.)|\S", re.DOTALL),
}
_ESCAPED_SPACE = re.compile(r"\\[\snrtvfN_LP]")


class Text(str):
    """A scalar as it was written. It is a `str`, so `5` and `true` are text too."""

    __slots__ = ("_characters", "end", "source", "start", "style")
    source: Source
    start: int
    end: int
    style: str  # "" if plain; a quote; `|` or `>`; "verbatim" for any other text
    _characters: list[tuple[int, int]]

    @property
    def value(self) -> Any:
        """What YAML 1.2 makes of it: None, a bool, a number, or this text."""
        if self.style:
            return self
        if self in _CONSTANTS:
            return _CONSTANTS[self]
        number = _NUMBER.fullmatch(self)
        if number is None:
            return self
        if number.lastgroup is None:
            return float(self)
        return int(self, 10 if number.lastgroup == "decimal" else 0)

    @property
    def span(self) -> Span:
        """Where the text is, inside any quotes."""
        if self.end - self.start == len(self) and not self.style or not self.strip():
            return self.source.span(self.start, self.end)
        return self.span_of(len(self) - len(self.lstrip()), len(self.rstrip()))

    def span_of(self, start: int, end: int) -> Span:
        """Where `self[start:end]` is, through quotes, escapes and folded lines."""
        if self.end - self.start == len(self) and self.style in ("", "verbatim"):
            return self.source.span(self.start + start, self.start + end)
        if not hasattr(self, "_characters"):
            self._characters = self._align()
        places, last = self._characters, len(self)
        first = places[min(start, last)][0]
        after = places[min(end - 1, last)][1] if end > start else first
        return self.source.span(first, max(first, after))

    def replaced(self, value: str, style: str | None = None) -> "Text":
        """Other text, in the same place."""
        style = self.style if style is None else style
        return text_at(value, self.source, self.start, self.end, style)

    def _align(self) -> list[tuple[int, int]]:
        """The offsets in the file of each character, and of the end.

        Folding and indenting change only white space, so the visible characters of
        the file and of the value pair off in order.
        """
        raw, position = self.source.text, self.start
        if self.style != "verbatim":
            position = _skip(_PROPERTIES, raw, position, self.end)
        if self.style in ("|", ">"):
            position = _skip(_BLOCK_HEADER, raw, position, self.end)
        elif self.style in _CHARACTER:
            position += 1
        written = (
            found.span()
            for found in _CHARACTER.get(self.style, _VISIBLE).finditer(raw, position, self.end)
            if not _is_escaped_space(found[0])
        )
        places = []
        for character in self:
            place = (position, position)
            if not character.isspace():
                place = next(written, place)
            places.append(place)
            position = place[1]
        return [*places, (position, position)]


class Sequence(list["Node"]):
    __slots__ = ("end", "source", "start")
    source: Source
    start: int
    end: int

    @property
    def span(self) -> Span:
        return self.source.span(self.start, self.end)


class Mapping(dict[str, "Node"]):
    """Its keys are `Text` too."""

    __slots__ = ("end", "source", "start")
    source: Source
    start: int
    end: int

    @property
    def span(self) -> Span:
        return self.source.span(self.start, self.end)

    def names(self) -> list[Text]:
        return [key for key in self if isinstance(key, Text)]

    def key(self, name: str) -> Text:
        return next(key for key in self.names() if key == name)

    def replaced(self, entries: "dict[str, Node]") -> "Mapping":
        """Other entries, in the same place."""
        other = Mapping(entries)
        other.source, other.start, other.end = self.source, self.start, self.end
        return other

    def replaced_with(self, key: Text, value: "Node") -> "Mapping":
        return self.replaced({**self, key: value})


Node: TypeAlias = Text | Sequence | Mapping


def text_at(value: str, source: Source, start: int, end: int, style: str) -> Text:
    text = Text(value)
    text.source, text.start, text.end, text.style = source, start, end, style
    return text


def mapping_at(source: Source, start: int, end: int) -> Mapping:
    mapping = Mapping()
    mapping.source, mapping.start, mapping.end = source, start, end
    return mapping


def sequence_at(source: Source, start: int, end: int) -> Sequence:
    sequence = Sequence()
    sequence.source, sequence.start, sequence.end = source, start, end
    return sequence


def is_null(node: Node | None) -> bool:
    return node is None or (isinstance(node, Text) and len(node) < 5 and node.value is None)


def plain(node: Node) -> Any:
    """JSON-like data. Its strings are still `Text`."""
    if isinstance(node, Text):
        return node.value
    if isinstance(node, Sequence):
        return [plain(item) for item in node]
    return {key: plain(item) for key, item in node.items()}


def _skip(pattern: re.Pattern[str], text: str, start: int, end: int) -> int:
    found = pattern.match(text, start, end)
    return found.end() if found else start


def _is_escaped_space(written: str) -> bool:
    if len(written) in (4, 6, 10):
        return chr(int("0x" + written[2:], 0)).isspace()
    return _ESCAPED_SPACE.fullmatch(written) is not None
