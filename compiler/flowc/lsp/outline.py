"""The structure of a YAML or JSON text, judged by indentation and brackets alone.

A parser gives up on a half-typed file, which is where an editor's help is wanted.
This never fails, and a mistake on one line leaves the others as they are.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

_LINE = re.compile(r"(?<![^\r\n])[ \t]*(?P<content>[^\s][^\r\n]*)")
_DASH = re.compile(r"-(?:[ \t]+|$)")
_KEY = re.compile(r"""(?P<key>"[^"]*"|'[^']*'|[^\s"'{\[#][^#]{0,200}?)[ \t]*:(?:[ \t]+|$)""")
_PROPERTIES = re.compile(r"(?:[&!]\S*[ \t]*)*")  # an anchor and a tag
_QUOTED = r""""(?P<double>(?:\\.|[^"\\])*)"?|'(?P<single>(?:''|[^'])*)'?"""
_SCALAR = re.compile(
    rf"{_QUOTED}|[|>][^\r\n]*\s*(?P<block>.*)|(?P<plain>(?:\S|\s+(?=[^\s#]))*)", re.DOTALL
)
_INLINE = re.compile(
    r"(?P<mark>[\[\]{},])|#[^\r\n]*|[&!]\S*|"
    rf"(?:{_QUOTED}|(?P<plain>(?=\S)(?:[^\s,\[\]{{}}:]|:(?=\S)|[ \t]+(?=[^\s,\[\]{{}}:#]))+))"
    r"(?P<colon>[ \t]*:)?"
)
_DEEPEST = 128


@dataclass(eq=False, slots=True)
class Node:
    """A key with its value, or an item of a list."""

    parent: "Node | None"
    key: str | None = None
    value: str = ""  # if it is a scalar
    children: list["Node"] = field(default_factory=list)

    def add(self, key: str | None = None) -> "Node":
        self.children.append(Node(self, key))
        return self.children[-1]

    def lineage(self) -> Iterator["Node"]:
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    @property
    def path(self) -> tuple[str, ...]:
        """The keys that lead here, its own included."""
        return tuple(n.key for n in self.lineage() if n.key is not None)[::-1]

    def beside(self, key: str, other: str) -> str:
        """The value of `other`, in the nearest mapping around here that has `key`."""
        for node in self.lineage():
            values = {child.key: child.value for child in node.children}
            if key in values:
                return values.get(other, "")
        return ""


@dataclass(frozen=True, slots=True)
class Word:
    """A key or a scalar value, at `text[start:end]`, inside any quotes."""

    start: int
    end: int
    node: Node
    is_key: bool


class Outline:
    def __init__(self, text: str) -> None:
        self.text = text
        self.words: list[Word] = []  # in the order of the text
        self._read_lines()

    def word_at(self, offset: int) -> Word | None:
        index = bisect_right(self.words, offset, key=lambda word: word.start)
        word = self.words[index - 1] if index else None
        return word if word and offset <= word.end else None

    def _read_lines(self) -> None:
        text = self.text
        stack: list[tuple[float, Node]] = [(-1, Node(None))]
        start = end = 0  # of the innermost node's value, which deeper lines continue
        for line in _LINE.finditer(text):
            at, last = line.span("content")
            if start < end and at - line.start() > stack[-1][0]:
                end = last
                continue
            if text[at] == "#":
                continue
            self._read_value(stack[-1][1], start, end)
            # A list may stand as far left as its key, so a dash counts as deeper.
            while dash := _DASH.match(text, at, last):
                _open(stack, at - line.start() + 0.5, None)
                at = dash.end()
            if key := _KEY.match(text, at, last):
                quotes = text[at] in "\"'"
                inside = at + quotes, key.end("key") - quotes
                node = _open(stack, at - line.start(), text[slice(*inside)])
                self.words.append(Word(*inside, node, True))
                at = key.end()
            elif at == line.start("content"):
                _open(stack, at - line.start(), None)
            properties = _PROPERTIES.match(text, at, last)
            start = properties.end() if properties else at
            end = start if text.startswith("#", start) else last
        self._read_value(stack[-1][1], start, end)

    def _read_value(self, node: Node, start: int, end: int) -> None:
        if start == end:
            return
        if self.text[start] in "[{":
            self._read_inline(node, start, end)
        elif scalar := _SCALAR.match(self.text, start, end):
            self._note_value(node, *scalar.span(scalar.lastgroup or 0))

    def _read_inline(self, node: Node, start: int, end: int) -> None:
        holders: list[Node] = []
        waiting: Node | None = node  # a key whose value comes next
        for token in _INLINE.finditer(self.text, start, end):
            style = next((s for s in ("plain", "double", "single") if token[s] is not None), None)
            if token["mark"] in ("[", "{"):
                holders.append(waiting or holders[-1].add())
            elif token["mark"] in ("]", "}"):
                holders.pop()
            elif style and token["colon"]:
                waiting = holders[-1].add(token[style])
                self.words.append(Word(*token.span(style), waiting, True))
                continue
            elif style:
                self._note_value(waiting or holders[-1].add(), *token.span(style))
            elif not token["mark"]:
                continue
            waiting = None
            if not 0 < len(holders) < _DEEPEST:
                return

    def _note_value(self, node: Node, start: int, end: int) -> None:
        node.value = self.text[start:end]
        self.words.append(Word(start, end, node, False))


def _open(stack: list[tuple[float, Node]], indent: float, key: str | None) -> Node:
    while len(stack) > 1 and stack[-1][0] >= indent:
        stack.pop()
    stack.append((indent, stack[-1][1].add(key)))
    return stack[-1][1]
