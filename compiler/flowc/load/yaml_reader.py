"""YAML text to nodes.

It reads the parser's events instead of asking for a document. That keeps scalars as
they were written, and lets it stop at a limit before anything recurses or expands.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import yaml
from yaml import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from flowc.diagnostics import Code, Diagnostic, Note
from flowc.diagnostics.codes.loading import (
    DUPLICATE_KEY,
    INVALID_SYNTAX,
    LIMIT_EXCEEDED,
    MERGE_CONFLICT,
)
from flowc.diagnostics.source import Source
from flowc.load.context import Context
from flowc.load.files import Unreadable
from flowc.load.nodes import (
    Mapping,
    Node,
    Sequence,
    Text,
    is_null,
    mapping_at,
    sequence_at,
    text_at,
)
from flowc.load.yaml_errors import explain

MAX_DEPTH = 128
MAX_VALUES = 1_000_000
MAX_ALIASED_VALUES = 200_000
_CHARACTERS_A_VALUE = 100  # an aliased text counts as one value for each this many

_FAST_PARSER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_CONFLICT = re.compile(r"^(<{7}|>{7})(?= |\r?$)", re.MULTILINE)
_SURROGATE_PAIR = re.compile(r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]")


def read_yaml(source: Source, context: Context) -> list[Node]:
    """The documents of a file, empty ones left out. Raises `Unreadable`."""
    has_markers = "<<<<<<<" in source.text or ">>>>>>>" in source.text  # quicker than the pattern
    if has_markers and (conflict := _CONFLICT.search(source.text)):
        message = "this file has an unresolved merge conflict"
        help = "keep one side, and delete the lines of `<`, `=` and `>`"
        raise Unreadable(MERGE_CONFLICT.at(source.span(*conflict.span()), message, help=help))
    # JSON tools write an emoji as two escapes, which only the Python parser accepts.
    paired = _SURROGATE_PAIR.search(source.text) is not None
    composer = _Composer(source, paired)
    try:
        composer.compose((yaml.BaseLoader if paired else _FAST_PARSER)(source.text).get_event)
    except (yaml.YAMLError, ValueError) as error:
        raise Unreadable(explain(error, source)) from None
    context.diagnostics += composer.diagnostics
    for node in composer.dropped:
        context.hide(node)
    return [document for document in composer.documents if not is_null(document)]


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not been read."""

    event: Any
    items: list[Node]
    size_before: int
    height: int = 0


class _Composer:
    def __init__(self, source: Source, has_surrogates: bool) -> None:
        self.source = source
        self.has_surrogates = has_surrogates
        self.documents: list[Node] = []
        self.diagnostics: list[Diagnostic] = []
        self.dropped: list[Node] = []
        self.anchors: dict[str, tuple[Node, int, int]] = {}  # with its size and height
        self.size = 0  # values so far, as if aliases were written out
        self.aliased = 0

    def compose(self, next_event: Callable[[], Any]) -> None:
        stack = [top := _Open(None, self.documents, 0)]
        while (event := next_event()) is not None:
            kind = type(event)
            if kind is ScalarEvent:
                top.items.append(self._scalar(event))
            elif kind is MappingStartEvent or kind is SequenceStartEvent:
                self._check_depth(len(stack), event)
                stack.append(top := _Open(event, [], self.size))
                self.size += 1
            elif kind is MappingEndEvent or kind is SequenceEndEvent:
                closed, top = stack.pop(), stack[-1]
                top.items.append(self._collection(closed, event))
                top.height = max(top.height, closed.height + 1)
            elif kind is AliasEvent:
                node, height = self._alias(event)
                self._check_depth(len(stack) - 1 + height, event)
                top.items.append(node)
                top.height = max(top.height, height)
            if self.size > MAX_VALUES:
                message = f"this file holds more than {MAX_VALUES:,} values"
                raise self._refuse(LIMIT_EXCEEDED, event, message)

    def _scalar(self, event: Any) -> Text:
        value, style = event.value, event.style or ""
        if self.has_surrogates:
            value = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if event.tag and not style and event.tag.endswith((":str", "!")):
            style = "tagged"
        text = text_at(value, self.source, event.start_mark.index, event.end_mark.index, style)
        size = 1 + len(value) // _CHARACTERS_A_VALUE
        self.size += size
        if event.anchor:
            self.anchors[event.anchor] = text, size, 0
        return text

    def _collection(self, opened: _Open, closing: Any) -> Node:
        start, end = opened.event.start_mark.index, closing.end_mark.index
        if (items := opened.items) and not opened.event.flow_style:
            # The parser ends a block where the next thing starts, after any comments.
            end = max(start, items[-1].end, items[-2].end if len(items) > 1 else 0)
        node: Sequence | Mapping
        if type(closing) is SequenceEndEvent:
            node = sequence_at(self.source, start, end)
            node.extend(items)
        else:
            node = mapping_at(self.source, start, end)
            self._fill(node, items)
        if opened.event.anchor:
            size = self.size - opened.size_before
            self.anchors[opened.event.anchor] = node, size, opened.height + 1
        return node

    def _fill(self, mapping: Mapping, items: list[Node]) -> None:
        merged: list[Node] = []
        first_keys: dict[str, Text] = {}
        pairs = iter(items)
        for key in pairs:
            value = next(pairs)
            if not isinstance(key, Text):
                help = "put text in quotes if it starts with `{` or `[`"
                message = "a key must be text, not a list or a mapping"
                raise Unreadable(INVALID_SYNTAX.at(key.span, message, help=help))
            if key == "<<" and not key.style:
                merged += value if isinstance(value, Sequence) else [value]
            elif key in first_keys:
                self._duplicate(key, first_keys[key])
                self.dropped.append(value)
            else:
                mapping[key], first_keys[key] = value, key
        for other in merged:
            if not isinstance(other, Mapping):
                message = "`<<` merges only mappings"
                raise Unreadable(INVALID_SYNTAX.at(other.span, message))
            for name, value in other.items():
                mapping.setdefault(name, value)

    def _duplicate(self, key: Text, first: Text) -> None:
        self.diagnostics.append(
            DUPLICATE_KEY.at(
                key.span,
                f"`{key}` is given twice",
                help="remove one; or, if this starts a new item, put `- ` before it",
                notes=(Note(first.span, "first given here"),),
            )
        )

    def _alias(self, event: Any) -> tuple[Node, int]:
        if event.anchor not in self.anchors:
            message = "no complete anchor of this name comes before the alias"
            help = "put text in quotes if it starts with `*`"
            raise self._refuse(INVALID_SYNTAX, event, message, help)
        node, size, height = self.anchors[event.anchor]
        self.size += size
        self.aliased += size
        if self.aliased > MAX_ALIASED_VALUES:
            message = f"aliases in this file expand to more than {MAX_ALIASED_VALUES:,} values"
            raise self._refuse(LIMIT_EXCEEDED, event, message)
        return node, height

    def _check_depth(self, depth: int, event: Any) -> None:
        if depth > MAX_DEPTH:
            message = f"this is nested more than {MAX_DEPTH} levels deep"
            raise self._refuse(LIMIT_EXCEEDED, event, message)

    def _refuse(self, code: Code, event: Any, message: str, help: str | None = None) -> Unreadable:
        span = self.source.span(event.start_mark.index, event.end_mark.index)
        return Unreadable(code.at(span, message, help=help))
