"""Works out the parts of a condition that no conversation can change.

Linters refuse `x or True` and `1 < 2`, and a reader is better off without them too.
"""

from typing import Final

from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression
from flowc_runtime import compare

VARIES: Final = object()

COMPARISONS = {
    "==": compare.equal,
    "!=": compare.unequal,
    "<": compare.less,
    "<=": compare.at_most,
    ">": compare.greater,
    ">=": compare.at_least,
}


def truth(node: Expression) -> bool | None:
    """Whether a condition always holds, never does, or (None) depends."""
    value = constant(node)
    return None if value is VARIES else bool(value)


def constant(node: Expression) -> object:
    """The value that `node` always has, or `VARIES`."""
    match node:
        case tree.Name(parts=("slots" | "context", *_)):
            return VARIES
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
            return constant(node.inner)
        case tree.Logical():
            decisive = node.operator == "or"
            truths = {truth(operand) for operand in node.operands}
            if decisive in truths:
                return decisive
            return VARIES if None in truths else not decisive
    values = [constant(child) for child in tree.children(node)]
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
            return compare.matches(values[0], str(values[1]))
    return frozenset(values)
