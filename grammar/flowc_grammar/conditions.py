"""The syntax tree of a condition. A node covers `text[node.start : node.end]`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from flowc_grammar.templates import Text

Operator = Literal["==", "!=", "<", "<=", ">", ">="]


@dataclass(frozen=True, slots=True)
class Node:
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Name(Node):
    """`slots.city`, `context.flow_id` or a bare word, split at its dots.

    `{{context.x}}` on its own is read as `context.x`.
    """

    parts: tuple[Text, ...]


@dataclass(frozen=True, slots=True)
class String(Node):
    value: Text


@dataclass(frozen=True, slots=True)
class Number(Node):
    value: float


@dataclass(frozen=True, slots=True)
class Constant(Node):
    """`true`, `false` or `null`."""

    value: bool | None


@dataclass(frozen=True, slots=True)
class Undefined(Node):
    """`undefined`: what a name that does not resolve stands for."""


@dataclass(frozen=True, slots=True)
class Empty(Node):
    """`empty`: equal to anything of length zero, and to `undefined`."""


Scalar = Name | String | Number | Constant


@dataclass(frozen=True, slots=True)
class Set(Node):
    items: tuple[Scalar, ...]


@dataclass(frozen=True, slots=True)
class Group(Node):
    """Brackets that the author wrote."""

    inner: Expression


@dataclass(frozen=True, slots=True)
class Not(Node):
    operand: Expression


@dataclass(frozen=True, slots=True)
class Logical(Node):
    """A run of one operator. Mixed ones nest, with no `Group`, in the last operand.

    `a and b and c or d` is `Logical("and", (a, b, Logical("or", (c, d))))`.
    """

    operator: Literal["and", "or"]
    operands: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Comparison(Node):
    """`=` and `is` are read as `==`, and `is not` as `!=`."""

    operator: Operator
    left: Expression
    right: Expression


@dataclass(frozen=True, slots=True)
class Contains(Node):
    container: Expression
    item: Scalar


@dataclass(frozen=True, slots=True)
class Matches(Node):
    """`pattern` is known to compile. Its placeholders stand for literal text."""

    subject: Expression
    pattern: String


Expression = (
    Scalar | Undefined | Empty | Set | Group | Not | Logical | Comparison | Contains | Matches
)


def children(node: Expression) -> tuple[Expression, ...]:
    match node:
        case Comparison():
            return node.left, node.right
        case Logical():
            return node.operands
        case Not():
            return (node.operand,)
        case Group():
            return (node.inner,)
        case Set():
            return node.items
        case Contains():
            return node.container, node.item
        case Matches():
            return node.subject, node.pattern
    return ()


def walk(node: Expression) -> Iterator[Expression]:
    """`node` and everything under it, in the order of the text."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(children(node))


def rewrite(node: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """A copy of `node` in which each part has gone through `change`, innermost first."""
    parts: dict[str, Any] = {}
    for field in fields(node) if children(node) else ():
        value = getattr(node, field.name)
        if isinstance(value, tuple):
            parts[field.name] = tuple(rewrite(item, change) for item in value)
        elif isinstance(value, Expression):
            parts[field.name] = rewrite(value, change)
    return change(replace(node, **parts))


def ungrouped(node: Expression) -> Expression:
    """`node` without the brackets around it."""
    while isinstance(node, Group):
        node = node.inner
    return node
