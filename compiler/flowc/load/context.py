"""The state of one load: what has been reported, and what was lost to mistakes."""

import re
from typing import NamedTuple

from flowc.diagnostics import Diagnostic, Fix
from flowc.diagnostics.codes.loading import WRONG_SHAPE
from flowc.load.files import Files
from flowc.load.nodes import Mapping, Node, Sequence, Text, is_null

_WORD = re.compile(r"[\w-]+")


class Unusable(Exception):
    """A value cannot be used, and a diagnostic already says why."""


class Typo(NamedTuple):
    """A key that is ignored, and seems meant for another."""

    key: str
    fix: Fix


class Hidden:
    """The names that unreadable parts of the project may define: `name in hidden`."""

    def __init__(self) -> None:
        self.words: set[str] = set()
        self.anything = False

    def __contains__(self, name: str) -> bool:
        return self.anything or (bool(self.words) and self.words.issuperset(_WORD.findall(name)))

    def __bool__(self) -> bool:
        return self.anything or bool(self.words)


class Context:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.diagnostics: list[Diagnostic] = []
        self.hidden = Hidden()
        self.typos: list[Typo] = []
        self.open_models: list[tuple[Mapping, set[str]]] = []

    def report(self, diagnostic: Diagnostic) -> None:
        self.diagnostics.append(diagnostic)

    def hide(self, lost: Node | str) -> None:
        """Note that `lost` will not reach the later passes."""
        if isinstance(lost, str):
            self.hidden.words.update(_WORD.findall(lost))
            return
        for item in [*lost, *lost.values()] if isinstance(lost, Mapping) else lost:
            self.hide(item)

    def lose(self, field: str | None, node: Node) -> None:
        self.open_models[-1][1].add(field or "")
        if not isinstance(node, Text):
            self.hide(node)

    def wrong_shape(
        self, node: Node, wanted: str, key: Text | None = None, help: str | None = None
    ) -> Unusable:
        """Report that `node` is not what was `wanted`, without quoting a secret."""
        if key is None and self.open_models:
            owner = self.open_models[-1][0]
            key = next((k for k in owner.names() if owner[k] is node), None)
        subject = "this" if key is None else f"`{key}`"
        span = key.span if key is not None and is_null(node) else node.span
        message = f"{subject} should be {wanted}, but it is {_describe(node)}"
        self.report(WRONG_SHAPE.at(span, message, help=help))
        return Unusable()


def _describe(node: Node) -> str:
    if isinstance(node, Mapping):
        return "a mapping"
    if isinstance(node, Sequence):
        return "a list"
    if node.value is None:
        return "empty"
    if isinstance(node.value, bool):
        return f"`{node}`"
    return "text" if isinstance(node.value, str) else "a number"
