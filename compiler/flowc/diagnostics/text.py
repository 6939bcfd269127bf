"""Diagnostics for people: a title, the marked source, and what to do."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import TextIO

from flowc.diagnostics.masking import masked_line
from flowc.diagnostics.record import Diagnostic, Span
from flowc.diagnostics.source import Source
from flowc.diagnostics.wording import count

_STYLES = {"error": "1;31", "warning": "1;33", "note": "36", "title": "1", "frame": "2"}
_WIDEST_LINE = 120
_RUNNER_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|##(?=(?:vso)?\[)", re.MULTILINE)
_ASCII = str.maketrans({"┌": "-", "─": ">", "│": "|", "…": "~"})


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def write(text: str, stream: TextIO) -> None:
    """Write `text` even where the stream's encoding lacks some of its characters."""
    encoding = stream.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.translate(_ASCII)
    stream.write(text.encode(encoding, "replace").decode(encoding))


def render_text(
    diagnostics: Sequence[Diagnostic],
    sources: Mapping[str, Source],
    *,
    colour: bool = False,
    folder: str = "",
) -> str:
    """`folder` goes before each file's name, so that a terminal can open it."""
    page = _Page(sources, colour, folder)
    return inert("".join(f"{line}\n" for each in diagnostics for line in page.lines(each)))


def inert(text: str) -> str:
    """`text` with nothing that a CI runner would obey, such as a line that starts `::error`."""
    return _RUNNER_COMMAND.sub(r"\g<0> ", text)


def summary(diagnostics: Sequence[Diagnostic]) -> str:
    errors = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
    counts = {"error": errors, "warning": len(diagnostics) - errors}
    found = " and ".join(count(n, noun) for noun, n in counts.items() if n)
    return f"Found {found}." if found else "No problems found."


def shown_path(file: str, folder: str) -> str:
    return file if file.startswith("<") else folder + file


class _Page:
    def __init__(self, sources: Mapping[str, Source], colour: bool, folder: str) -> None:
        self.sources = sources
        self.colour = colour
        self.folder = folder

    def lines(self, diagnostic: Diagnostic) -> Iterator[str]:
        severity, code = diagnostic.severity, diagnostic.code
        spans = [diagnostic.span, *(note.span for note in diagnostic.notes)]
        margin = " " * max(len(str(span.line)) for span in spans)
        heading = self._paint(f"{severity}[{code.name}]", severity)
        yield heading + self._paint(f": {code.title}", "title")
        yield from self._excerpt(diagnostic.span, diagnostic.message, severity, margin)
        for note in diagnostic.notes:
            yield self._paint(f"{margin} │", "frame")
            yield from self._excerpt(note.span, note.message, "note", margin)
        if diagnostic.help:
            first, *rest = map(one_line, diagnostic.help.split("\n"))
            yield self._paint(f"{margin} │", "frame")
            yield f"{margin} {self._paint('= help:', 'title')} {first}"
            yield from (f"{margin}   {line}" for line in rest)
        yield ""

    def _excerpt(self, span: Span, label: str, style: str, margin: str) -> Iterator[str]:
        """Only the marked line: its neighbours could hold a secret."""
        place = f"{shown_path(span.file, self.folder)}:{span.line}:{span.column}"
        bar = self._paint(f"{margin} │", "frame")
        label = one_line(label)
        yield f"{self._paint(f'{margin} ┌─', 'frame')} {one_line(place)}"
        yield bar
        source = self.sources.get(span.file)
        line = masked_line(source, span.line).rstrip() if source else ""
        if not line:
            yield f"{bar} {self._paint(label, style)}"
            return
        end = span.end_column - 1 if span.end_line == span.line else len(line)
        before, marked, after = _window(line, span.column - 1, end)
        marker = ("-" if style == "note" else "^") * max(1, columns(marked))
        number = self._paint(f"{span.line:>{len(margin)}} │", "frame")
        yield f"{number} {before}{self._paint(marked, style)}{after}"
        yield f"{bar} {' ' * columns(before)}{self._paint(f'{marker} {label}', style)}"

    def _paint(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.colour else text


def _window(line: str, start: int, end: int) -> tuple[str, str, str]:
    """A line in three parts around the mark, cut down if it is long."""
    before, marked, after = line[:start], line[start:end], line[max(start, end) :]
    if len(line) > _WIDEST_LINE:
        part = _WIDEST_LINE // 3
        if len(before) > part:
            before = f"…{before[-part:]}"
        if len(marked) > part:
            marked, after = marked[:part], "…"
        if len(after) > part:
            after = f"{after[:part]}…"
    return one_line(before), one_line(marked), one_line(after)


def one_line(text: str) -> str:
    """Control characters in a project must not drive the terminal."""
    if text.isprintable():
        return text
    return "".join(
        (" " if c.isspace() else "\ufffd") if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c
        for c in text
    )


def columns(text: str) -> int:
    return sum(
        2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
        if unicodedata.category(c) not in ("Mn", "Cf")
    )
