"""A source file's text, and the arithmetic between offsets and lines."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property

from flowc.diagnostics.record import Fix, Span

_LINE_END = re.compile(r"\r\n?|\n")


class Source:
    """A decoded file. `text` keeps its line ends, and has no byte order mark."""

    def __init__(self, name: str, text: str, encoding: str = "utf-8", bom: bytes = b"") -> None:
        self.name = name
        self.text = text
        self.encoding = encoding
        self.bom = bom
        self.holds_secrets = False  # it configures services, so excerpts take more care

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *map(re.Match.end, _LINE_END.finditer(self.text))]

    def span(self, start: int, end: int) -> Span:
        starts = self._line_starts
        line, end_line = bisect_right(starts, start), bisect_right(starts, end)
        column, end_column = start - starts[line - 1] + 1, end - starts[end_line - 1] + 1
        # `Span(...)` takes twice as long, and a build makes one for nearly every word.
        return tuple.__new__(Span, (self.name, line, column, end_line, end_column))

    def offset(self, line: int, column: int) -> int:
        starts = self._line_starts
        return starts[line - 1] + column - 1 if line <= len(starts) else len(self.text)

    def line(self, number: int) -> str:
        """A line without its end. Past the end of the file, it is empty."""
        start, end = self.offset(number, 1), self.offset(number + 1, 1)
        return self.text[start:end].rstrip("\r\n")

    def fixed(self, fixes: Iterable[Fix]) -> tuple[str, int]:
        """The text after `fixes`, and how many were made: one that overlaps another is not."""
        pieces, done = [], 0
        for (_, line, column, end_line, end_column), replacement, _ in sorted(fixes):
            start, end = self.offset(line, column), self.offset(end_line, end_column)
            if start >= done and self.text[start:end] != replacement:
                pieces.append(self.text[done:start] + replacement)
                done = end
        return "".join(pieces) + self.text[done:], len(pieces)
