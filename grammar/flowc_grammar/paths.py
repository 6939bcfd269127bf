"""Dot paths in output mappings, such as `result.structuredContent.rows[0].id`."""

from dataclasses import dataclass
from functools import cache

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from flowc_grammar.loading import extent, load_parser

_JINJA_CONSTANTS = ("true", "false", "none", "True", "False", "None")


@dataclass(frozen=True, slots=True)
class Segment:
    """A key or an index, written at `text[start:end]` (without dot or brackets)."""

    start: int
    end: int
    key: str | int


@dataclass(frozen=True, slots=True)
class Path:
    """The first segment is the variable: `result`, if the mapping is right."""

    segments: tuple[Segment, ...]

    @property
    def keys(self) -> tuple[str | int, ...]:
        return tuple(segment.key for segment in self.segments)


def parse_path(text: str) -> Path | None:
    """The path that `text` spells, or None if it is any other expression."""
    try:
        path = _parser().parse(text)
    except UnexpectedInput:
        return None
    assert isinstance(path, Path)
    return None if path.keys[0] in _JINJA_CONSTANTS else path


@v_args(inline=True)
class _Builder(Transformer[Token, Path]):
    def start(self, variable: Token, *accessors: Segment) -> Path:
        return Path((self.key(variable), *accessors))

    def key(self, name: Token) -> Segment:
        return Segment(*extent(name), str(name))

    def quoted_key(self, string: Token) -> Segment:
        start, end = extent(string)
        return Segment(start + 1, end - 1, string[1:-1])

    def index(self, digits: Token) -> Segment:
        return Segment(*extent(digits), int(digits))


@cache
def _parser() -> Lark:
    return load_parser("paths.lark", _Builder())
