"""Names and expressions, each with its place in a file."""

from __future__ import annotations

from collections.abc import Callable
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
    # Where `text[start:end]` is written, through quotes, escapes and folded lines.
    at: Callable[[int, int], Span] = field(repr=False, compare=False)
    style: str = ""  # in YAML: "" if plain, a quote, `|` or `>`


@dataclass(frozen=True, slots=True)
class Condition:
    source: Text
    tree: Expression | None  # None if it does not parse, which has been reported
    slots: tuple[Name, ...] = ()  # each `slots.x`; the span covers `x` alone


class Template(NamedTuple):
    """A Jinja2 file that the YAML names."""

    path: Name
    source: Text | None  # None if the file is missing
