"""Names and expressions, each with its place in a file."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from flowc.diagnostics import Span

if TYPE_CHECKING:
    from flowc.ir.jinja import Jinja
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
    # Where `text[start:end]` is written, through quotes, escapes and folded lines.
    at: Callable[[int, int], Span] = field(repr=False, compare=False)
    style: str = ""  # in YAML: "" if plain, a quote, `|` or `>`
    jinja: Jinja | None = field(default=None, repr=False, compare=False)  # if it is Jinja2

    def line(self, number: int) -> Span:
        """One of its lines, without the spaces around."""
        start = self._start_of(number)
        line = self.text[start:].partition("\n")[0]
        return self.at(start + len(line) - len(line.lstrip()), start + len(line.rstrip()))

    def word(self, name: str, line: int = 1) -> Span:
        """A name inside Jinja2's braces, whose own tree has lines but no columns."""
        text, whole_word = self.text, re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
        for found in whole_word.finditer(text, self._start_of(line)):
            opened = max(text.rfind(mark, 0, found.start()) for mark in ("{{", "{%"))
            closed = max(text.rfind(mark, 0, found.start()) for mark in ("}}", "%}"))
            if opened > closed:
                return self.at(*found.span())
        return self.line(line)

    def last_key(self, keys: Sequence[str | int]) -> Span:
        """Where the last key of a path is written."""
        words = [rf"(?<!\w)({re.escape(str(key))})(?!\w)" for key in keys]
        if found := re.search(r"""[\s.\[\]'"]*""".join(words), self.text):
            return self.at(*found.span(len(keys)))
        places = list(re.finditer(words[-1], self.text))
        return self.at(*places[0].span()) if len(places) == 1 else self.span

    def _start_of(self, line: int) -> int:
        starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", self.text))]
        return starts[min(line, len(starts)) - 1]


@dataclass(frozen=True, slots=True)
class Condition:
    source: Text
    tree: Expression | None  # None if it does not parse, which has been reported
    slots: tuple[Name, ...] = ()  # each `slots.x`; the span covers `x` alone


class Template(NamedTuple):
    """A Jinja2 file that the YAML names."""

    path: Name
    source: Text | None  # None if the file is missing
