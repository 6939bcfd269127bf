"""Names and expressions, each with its place in a file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from flowc.diagnostics import Span

if TYPE_CHECKING:
    from flowc_grammar.conditions import Expression

DEFAULTS_FOLDER = "<flowc>/"


class Name(NamedTuple):
    """A name where it is written: a definition, or one use."""

    text: str
    span: Span

    @property
    def is_default(self) -> bool:
        """Whether flowc's own defaults say this, not the project."""
        return self.span.file.startswith(DEFAULTS_FOLDER)


@dataclass(frozen=True, slots=True)
class Text:
    """A text that diagnostics may point inside."""

    text: str
    span: Span
    lines: Sequence[str] = field(default=(), repr=False, compare=False)  # of the file

    def at(self, start: int, end: int) -> Span:
        """Where `text[start:end]` is written, through quotes, escapes and folding."""
        file, line, column, end_line, end_column = self.span
        extra = end_column - column - len(self.text)
        if line == end_line and extra in (0, 2):  # plain, or quoted with no escape
            column += extra // 2
            return Span(file, line, column + start, line, column + end)
        # Folding changes only white space, so the other characters pair off in order.
        written = self._visible_characters()
        if not written or len(written) != _count_visible(self.text):
            return self.span
        before = _count_visible(self.text[:start])
        inside = _count_visible(self.text[start:end])
        if not inside:
            _, line, _, _, column = written[max(before - 1, 0)]
            return Span(file, line, column, line, column)
        return Span(file, *written[before][1:3], *written[before + inside - 1][3:])

    def _visible_characters(self) -> list[Span]:
        """Where each character other than white space is written."""
        file, line, column, end_line, end_column = self.span
        rows = list(self.lines[line - 1 : end_line])
        if not rows:
            return []
        if len(rows) == end_line - line + 1:
            rows[-1] = rows[-1][: end_column - 1]
        style = rows[0][column - 1 : column]
        quoted = style in ("'", '"')
        first = len(rows[0]) if style in ("|", ">") else column - 1 + quoted
        if quoted:
            rows[-1] = rows[-1][:-1]
        character = re.compile(_CHARACTER.get(style, r"\S"))
        return [
            Span(file, number, found.start() + 1, number, found.end() + 1)
            for number, row in enumerate(rows, line)
            for found in character.finditer(row, first if number == line else 0)
            if not found.lastgroup
        ]


# One character of a value, as each style of quoting writes it.
_CHARACTER = {
    "'": r"''|\S",
    '"': r"(?P<blank>\\(?:[ntr\s]|$))|\\(?:x..|u.{4}|U.{8}|.)|\S",
}


def _count_visible(text: str) -> int:
    return sum(map(len, text.split()))


@dataclass(frozen=True, slots=True)
class Condition:
    source: Text
    tree: Expression | None  # None if it does not parse, which has been reported
    slots: tuple[Name, ...] = ()  # each `slots.x`; the span covers `x` alone


class Template(NamedTuple):
    """A Jinja2 file that the YAML names."""

    path: Name
    source: Text | None  # None if the file is missing
