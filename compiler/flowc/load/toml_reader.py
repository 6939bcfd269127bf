"""`[tool.flowc]` to nodes. `tomllib` keeps no positions, so they are found afterwards."""

import re
import tomllib
from typing import Any, NamedTuple

from flowc.diagnostics.codes.loading import INVALID_SYNTAX
from flowc.diagnostics.source import Source
from flowc.load.files import Unreadable
from flowc.load.nodes import Node, mapping_at, sequence_at, text_at

_TOKEN = re.compile(
    r"""\#.*|(?P<word>"{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'"""
    r"""|[-+]?\d+\.\d+|[\w+-]+)(?P<ends_key>[ \t]*[=.])?"""
)
_PLACE = re.compile(r" \(at (?:line (\d+), column (\d+)|end of document)\)")


class _Token(NamedTuple):
    word: str
    start: int
    end: int
    is_key: bool


def read_settings(source: Source) -> Node | None:
    """The `[tool.flowc]` table, if there is one. Raises `Unreadable`."""
    if "flowc" not in source.text:
        return None
    try:
        tools = tomllib.loads(source.text).get("tool")
        if not isinstance(tools, dict) or "flowc" not in tools:
            return None
        locator = _Locator(source)
        tool = locator.find("tool", 0, is_key=True)
        return locator.node(tools["flowc"], locator.find("flowc", tool, is_key=True))
    except (ValueError, RecursionError) as error:
        place = _PLACE.search(str(error))
        at = source.offset(int(place[1]), int(place[2])) if place and place[1] else 0
        cause = _PLACE.sub("", str(error)).lower() if place else "it is nested too deeply"
        message = f"this is not valid TOML: {cause}"
        raise Unreadable(INVALID_SYNTAX.at(source.span(at, at + 1), message)) from None


class _Locator:
    """Pairs each key and value with the first token like it after its parent's key."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.tokens = [self._token(t) for t in _TOKEN.finditer(source.text) if t["word"]]

    def _token(self, found: re.Match[str]) -> _Token:
        word = found["word"].strip("\"'")
        start = found.start() + (len(found["word"]) - len(word)) // 2
        line = self.source.text.rfind("\n", 0, start) + 1
        in_header = self.source.text.startswith("[", line)
        return _Token(word, start, start + len(word), bool(found["ends_key"]) or in_header)

    def find(self, word: str, after: int, is_key: bool) -> int:
        for index in range(after, len(self.tokens)):
            token = self.tokens[index]
            if token.word == word and token.is_key == is_key:
                return index
        return min(after, len(self.tokens) - 1)

    def node(self, value: Any, index: int) -> Node:
        """`value`, which is written after the token at `index`."""
        _, start, end, _ = self.tokens[index]
        if isinstance(value, dict):
            mapping = mapping_at(self.source, start, end)
            for key, item in value.items():
                at = self.find(key, index + 1, is_key=True)
                place = self.tokens[at][1:3]
                mapping[text_at(key, self.source, *place, "verbatim")] = self.node(item, at)
            return mapping
        if isinstance(value, list):
            sequence = sequence_at(self.source, start, end)
            sequence.extend(self.node(item, index) for item in value)
            return sequence
        quoted = isinstance(value, str)
        word = value if quoted else str(value).lower()
        at = self.find(word, index + 1, is_key=False)
        return text_at(word, self.source, *self.tokens[at][1:3], "verbatim" if quoted else "")
