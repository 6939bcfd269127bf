"""Results as text."""

import os
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from flowc.diagnostics import Span
from flowc.diagnostics.source import Source
from flowc.diagnostics.text import one_line
from flowc.diagnostics.wording import count
from flowc.testing.cases import Failure, Result
from flowc_runtime.chat.transcript import printable, transcript

_LABELS = {"passed": ("PASS", 32), "failed": ("FAIL", 31), "skipped": ("SKIP", 33)}


class Display:
    def __init__(self, root: Path, sources: Mapping[str, Source], colour: bool = False) -> None:
        self._root = root
        self._sources = sources
        self._colour = colour
        self._here = Path.cwd()  # the tests themselves run in the project's folder

    def place(self, file: str, line: int) -> str:
        """From the current folder, so that a terminal can open it."""
        root = self._root.resolve() if file.startswith("..") else self._root
        return one_line(f"{os.path.relpath(root / file, self._here)}:{line}")

    def headline(self, result: Result) -> str:
        label, code = _LABELS[result.status]
        case = result.case
        place = self._paint(self.place(case.file, case.span.line), 2)
        line = f"{self._paint(label, code)} {one_line(case.name)}  {place}"
        if result.status == "skipped":
            line += f"\n     {why_skipped(result)}"
        return line

    def details(self, result: Result, every_turn: bool = False) -> str:
        """The conversation, its last turn in full, then what was expected instead."""
        lines = [
            line
            for turn in result.turns
            for line in transcript(turn, details=every_turn or turn is result.turns[-1])
        ]
        blocks = [printable("\n".join(lines)), printable(result.log).rstrip()]
        blocks += ["\n".join(self._failure(failure)) for failure in result.failures]
        return textwrap.indent("\n\n".join(filter(None, blocks)), "    ")

    def _failure(self, failure: Failure) -> Iterator[str]:
        span = failure.span
        yield f"{self.place(span.file, span.line)}: {self._paint(printable(failure.message), 31)}"
        yield self._excerpt(span)
        for number, got in enumerate(failure.got):
            yield f"{'' if number else 'got:':>6} {printable(got)}"

    def _excerpt(self, span: Span) -> str:
        line = self._sources[span.file].line(span.line).strip()
        return f"{span.line:>4} │ {textwrap.shorten(printable(line), 160)}"

    def _paint(self, text: str, code: int) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._colour else text


def why_skipped(result: Result) -> str:
    skipped = count(len(result.unjudged), "assertion")
    return f"{skipped} would need a judging model; every other one held"


def summary(results: Sequence[Result], unreadable: int, seconds: float) -> str:
    tally = Counter[str](result.status for result in results)
    parts = [f"{tally[s]} {s}" for s in _LABELS if tally[s] or s == "passed"]
    if unreadable:
        parts.append(f"{count(unreadable, 'file')} with errors")
    return f"{', '.join(parts)} in {seconds:.1f}s."
