"""Whether conditions can hold, decided by trying every kind of value that matters.

A test of one name against literals is evaluated. Any other test is taken to be able
to go either way, so "cannot hold" is never said wrongly.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple, TypeGuard

from flowc_grammar import Template
from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression, ungrouped

Literal = tree.String | tree.Number | tree.Constant

_MOST_CASES = 4096
_UNDEFINED, _SUBJECT = object(), object()
_ANY_VALUES: tuple[Any, ...] = (None, False, True, "", "\0", [], [None], -1.5)
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class _Test(NamedTuple):
    """A part of a condition that has no `and`, `or` or `not`."""

    subject: Hashable  # tests of one subject see the same value
    holds: Callable[[Any], bool]
    literals: Sequence[Any] = ()


def can_hold(true: Sequence[Expression], false: Sequence[Expression] = ()) -> bool:
    """Whether all of `true` can be true while all of `false` are false."""
    cases = _cases([*true, *false])
    return cases is None or any(
        all(_holds(c, passed) for c in true) and not any(_holds(c, passed) for c in false)
        for passed in cases
    )


def only_outcome(condition: Expression) -> bool | None:
    """The value that a condition always has, if it has just one."""
    if not isinstance(condition, tree.Logical | tree.Not | tree.Group):  # one test, as most are
        test = _test(condition)
        outcomes = map(test.holds, _telling_values(test.literals))
        first = next(outcomes)
        return None if (not first) in outcomes else first
    seen = set()
    for passed in _cases([condition]) or ():
        seen.add(_holds(condition, passed))
        if len(seen) == 2:
            return None
    return seen.pop() if seen else None


def _cases(conditions: Sequence[Expression]) -> Iterator[frozenset[int]] | None:
    """Each set of tests that can pass together; None if there are too many."""
    by_subject: dict[Hashable, dict[int, _Test]] = defaultdict(dict)
    for condition in conditions:
        for node in leaves(condition):
            test = _test(node)
            by_subject[test.subject][id(node)] = test
    outcomes = [_outcomes(tests) for tests in by_subject.values()]
    if math.prod(map(len, outcomes)) > _MOST_CASES:
        return None
    return (frozenset[int]().union(*case) for case in product(*outcomes))


def subjects(condition: Expression) -> frozenset[Hashable]:
    """What a condition tests. Conditions with none in common are independent."""
    return frozenset(_test(node).subject for node in leaves(condition))


def is_one_of(slot: str, values: Iterable[str | float | bool]) -> Expression:
    """The condition that a slot has one of these values."""
    items = tuple(
        tree.String(0, 0, v) if isinstance(v, str) else tree.Number(0, 0, float(v)) for v in values
    )
    return tree.Contains(0, 0, tree.Set(0, 0, items), tree.Name(0, 0, ("slots", slot)))


def is_literal(node: Expression) -> TypeGuard[Literal]:
    if isinstance(node, tree.String):
        return isinstance(node.value, str)
    return isinstance(node, tree.Number | tree.Constant)


def leaves(node: Expression) -> Iterable[Expression]:
    if isinstance(node, tree.Logical | tree.Not | tree.Group):
        return [leaf for child in tree.children(node) for leaf in leaves(child)]
    return [node]


def _holds(node: Expression, passed: frozenset[int]) -> bool:
    match node:
        case tree.Logical():
            combine = all if node.operator == "and" else any
            return combine(_holds(operand, passed) for operand in node.operands)
        case tree.Not():
            return not _holds(node.operand, passed)
        case tree.Group():
            return _holds(node.inner, passed)
    return id(node) in passed


def _outcomes(tests: dict[int, _Test]) -> set[frozenset[int]]:
    """The sets of these tests that some one value passes."""
    literals = [literal for test in tests.values() for literal in test.literals]
    return {
        frozenset([key for key, test in tests.items() if test.holds(value)])
        for value in _telling_values(literals)
    }


def _telling_values(literals: Sequence[Any]) -> list[Any]:
    """One of each kind, the literals, and their neighbours."""
    values = [*_ANY_VALUES, *literals]
    for literal in literals:
        if isinstance(literal, str):
            values.append(literal + "\0")
        elif isinstance(literal, int | float):
            values += [math.nextafter(literal, side) for side in (-math.inf, math.inf)]
    return values


def _test(node: Expression) -> _Test:
    match node:
        case tree.Name():
            return _Test(structure(node), bool)
        case tree.String(value=str(value)) | tree.Number(value=value) | tree.Constant(value=value):
            return _Test(None, lambda _: bool(value))
        case tree.Contains(container=tree.Set(items=items), item=tree.Name()) if all(
            map(is_literal, items)
        ):
            members = [_value(item) for item in items]
            return _Test(structure(node.item), lambda value: value in members, members)
        case tree.Comparison():
            return _comparison(node) or _Test(structure(node), bool)
    return _Test(structure(node), bool)


def _comparison(node: tree.Comparison) -> _Test | None:
    sides = [ungrouped(node.left), ungrouped(node.right)]
    names = {structure(side) for side in sides if isinstance(side, tree.Name)}
    if len(names) > 1 or not all(
        isinstance(side, tree.Name) or is_literal(side) or _is_undefined(side, sides)
        for side in sides
    ):
        return None

    compare = _OPERATORS[node.operator]
    left, right = (_SUBJECT if isinstance(s, tree.Name) else _value(s) for s in sides)

    def holds(value: Any) -> bool:
        try:
            return bool(
                compare(value if left is _SUBJECT else left, value if right is _SUBJECT else right)
            )
        except TypeError:
            return False

    literals = [_value(side) for side in sides if is_literal(side)]
    return _Test(next(iter(names), None), holds, literals)


def _is_undefined(node: Expression, sides: list[Expression]) -> bool:
    """Whether this is `undefined` beside a slot, which is always defined."""
    return isinstance(node, tree.Undefined) and any(
        isinstance(side, tree.Name) and side.parts[0] == "slots" and len(side.parts) == 2
        for side in sides
    )


def _value(node: Expression) -> Any:
    return getattr(node, "value", _UNDEFINED)


def structure(node: object) -> Hashable:
    """A key that is equal for equal expressions, wherever they are written."""
    if isinstance(node, tree.Name) and all(isinstance(p, str) for p in node.parts):
        return node.parts
    if isinstance(node, tree.Node):
        own: tuple[str, ...] = node.__match_args__[2:]  # after `start` and `end`
        return type(node), *[structure(getattr(node, name)) for name in own]
    if isinstance(node, Template):
        return Template, *[getattr(piece, "path", piece) for piece in node.pieces]
    if isinstance(node, list | dict):  # a variation's condition may compare with any data
        return type(node), repr(node)
    return tuple(map(structure, node)) if isinstance(node, tuple) else node
