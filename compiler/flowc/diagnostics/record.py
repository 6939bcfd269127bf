"""The diagnostic record, and the places in source files that it points at."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Severity = Literal["error", "warning"]


class Span(NamedTuple):
    """A stretch of a file. Lines and columns count from 1; the end is exclusive."""

    file: str  # relative to the project, with forward slashes
    line: int
    column: int
    end_line: int
    end_column: int

    def fits(self, text: str) -> bool:
        """Whether it is as long as `text`, on one line: so with no quote, escape or fold."""
        return self.line == self.end_line and self.end_column - self.column == len(text)


class Note(NamedTuple):
    """A second place that explains the first, such as "declared here"."""

    span: Span
    message: str


class Fix(NamedTuple):
    """Text to put in place of a span. It is `safe` if it cannot change behaviour."""

    span: Span
    replacement: str
    safe: bool = False


@dataclass(frozen=True, slots=True)
class Code:
    """A kind of mistake."""

    name: str  # "unknown-slot"
    severity: Severity
    title: str  # "Unknown slot"
    explanation: str  # why it matters and what to do, in Markdown

    def at(
        self,
        span: Span,
        message: str,
        *,
        help: str | None = None,
        notes: tuple[Note, ...] = (),
        fix: Fix | None = None,
        severity: Severity | None = None,
    ) -> "Diagnostic":
        return Diagnostic(self, severity or self.severity, span, message, help, notes, fix)


@dataclass(frozen=True, slots=True)
class Diagnostic:
    code: Code
    severity: Severity
    span: Span
    message: str  # "no slot is named `amout`"
    help: str | None = None  # "did you mean `amount`?"
    notes: tuple[Note, ...] = ()
    fix: Fix | None = None
