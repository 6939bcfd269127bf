"""Text with `{{context.field}}` in it: action names, and parts of conditions."""

import re
from dataclasses import dataclass

from flowc_grammar.errors import ParseError

MAX_PLACEHOLDERS = 32

_BRACES = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_CONTEXT_FIELD = re.compile(r"\s*context((?:\.\w+)+)\s*")


@dataclass(frozen=True, slots=True)
class Placeholder:
    """`{{context.a.b}}`, whose path is `("a", "b")`."""

    start: int
    end: int
    path: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Template:
    """Text that holds at least one placeholder."""

    pieces: tuple[str | Placeholder, ...]

    @property
    def placeholders(self) -> tuple[Placeholder, ...]:
        return tuple(piece for piece in self.pieces if isinstance(piece, Placeholder))


Text = str | Template


def parse_template(text: str, offset: int = 0) -> Text:
    """`text` itself if it has no placeholder. Positions count from `offset`."""
    if "}}" not in text:
        return text
    pieces: list[str | Placeholder] = []
    position = 0
    for braces in _BRACES.finditer(text, 0, text.rindex("}}") + 2):
        start, end = offset + braces.start(), offset + braces.end()
        field = _CONTEXT_FIELD.fullmatch(braces[1])
        if not field:
            raise ParseError(
                "only a field of `context` can go between `{{` and `}}` here",
                start,
                end,
                "write it like `{{context.collect}}`; a slot needs no braces",
            )
        if len(pieces) == 2 * MAX_PLACEHOLDERS:
            message = f"one text can have at most {MAX_PLACEHOLDERS} look-ups"
            raise ParseError(message, start, end)
        path = tuple(field[1][1:].split("."))
        pieces += [text[position : braces.start()], Placeholder(start, end, path)]
        position = braces.end()
    if not pieces:
        return text
    return Template(tuple(piece for piece in (*pieces, text[position:]) if piece))
