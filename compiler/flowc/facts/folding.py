"""Constant folding: the value of a condition, or a part of one, where it is certain."""

from collections.abc import Mapping
from typing import Final

from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression
from flowc_runtime import compare
from flowc_runtime.errors import CallError

VARIES: Final = object()
Known = Mapping[tuple[object, ...], object]  # the values of some names, by their parts
_NOTHING: Known = {}

COMPARISONS = {
    "==": compare.equal,
    "!=": compare.unequal,
    "<": compare.less,
    "<=": compare.at_most,
    ">": compare.greater,
    ">=": compare.at_least,
}


def truth(node: Expression, known: Known = _NOTHING) -> bool | None:
    """Whether a condition always holds, never does, or (None) depends."""
    value = constant(node, known)
    return None if value is VARIES else bool(value)


def constant(node: Expression, known: Known = _NOTHING) -> object:
    """The value that `node` always has, or `VARIES`."""
    match node:
        case tree.Name(parts=("slots" | "context", *_)):
            return known.get(node.parts, VARIES)
        case tree.Name() | tree.Undefined():
            return compare.UNDEFINED
        case tree.Empty():
            return compare.EMPTY
        case tree.String(value=value):
            return value if isinstance(value, str) else VARIES
        case tree.Number(value=number):
            exact = number.is_integer() and abs(number) < 2**53
            return int(number) if exact else number
        case tree.Constant():
            return node.value
        case tree.Group():
            return constant(node.inner, known)
        case tree.Logical():
            decisive = node.operator == "or"
            truths = {truth(operand, known) for operand in node.operands}
            if decisive in truths:
                return decisive
            return VARIES if None in truths else not decisive
    values = [constant(child, known) for child in tree.children(node)]
    if any(value is VARIES for value in values):
        return VARIES
    match node:
        case tree.Not():
            return not values[0]
        case tree.Comparison():
            return COMPARISONS[node.operator](*values)
        case tree.Contains():
            return compare.contains(*values)
        case tree.Matches():
            try:
                return compare.matches(values[0], str(values[1]))
            except CallError:  # the pattern is too slow
                return VARIES
    return frozenset(values)
