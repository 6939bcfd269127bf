"""Abstract values: what is known of the content of a slot, and how conditions go for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import product
from typing import Any

from flowc import ir
from flowc.facts.folding import VARIES, constant, truth
from flowc.ir.shape import Keys, Shape
from flowc_grammar import conditions as tree
from flowc_runtime import compare
from flowc_runtime.spec.schema import expected

MAX_CASES = 64  # of an enum or a union; a larger one is taken as a whole


@dataclass(frozen=True, slots=True)
class Constant:
    key: str  # tells `true` from `1`, and lets a list be hashed
    value: Any = field(compare=False)

    @staticmethod
    def of(value: object) -> "Constant":
        return Constant(repr(value), value)


class Open(Enum):
    """A value of which little is known."""

    UNKNOWN = "anything at all, from a writer that cannot be read"
    ANSWER = "whatever a user may answer, which is not null"
    # While one flow is followed, these stand for what the slot held when the flow began.
    ENTRY = "the value on entry, if it was not null"
    ENTRY_NULL = "null on entry"


# A `Shape` here is one member of a union, and is not null.
Content = Constant | Shape | Open
# Which case was taken at each path inside a value, so that two paths agree.
Choices = Mapping[Keys, Content]

NULL = Constant.of(None)
ABSENT = Constant.of(compare.UNDEFINED)  # a field or an item that is not there
UNDER_NULL = Constant.of(compare.lookup(None, "field"))  # a field of null, which fails every test
MISSING = (NULL, ABSENT, UNDER_NULL)


def split(shape: Shape) -> list[Content]:
    """The cases of a shape that conditions can tell apart."""
    if shape.is_any or len(shape.alternatives) > MAX_CASES:
        return [Open.UNKNOWN]
    cases: list[Content] = []
    for member in shape.alternatives:
        kinds = member.kinds - {"null"}
        listed = member.enum or ((True, False) if kinds == {"boolean"} else ())
        if 0 < len(listed) <= MAX_CASES:
            cases += map(Constant.of, listed)
        elif kinds:
            cases.append(member)
        if "null" in member.kinds:
            cases.append(NULL)
    return list(dict.fromkeys(cases))


def at_path(
    content: Content, keys: Keys, choices: Choices, *, any_item: bool = False
) -> list[tuple[Content, Choices]]:
    """Each case of what lies at `keys` inside a value, with the choices that lead to it.

    With `any_item`, an index stands for an item that is there, as in a loop.
    """
    found = [(content, choices)]
    for depth, key in enumerate(keys, 1):
        here = keys[:depth]
        found = [
            (case, {**made, here: case})
            for parent, made in found
            for case in ([made[here]] if here in made else _inside(parent, key, any_item))
        ]
        if len(found) > MAX_CASES * 4:
            return [(Open.UNKNOWN, choices)]
    # A list that lacks its first item is empty.
    return [
        (Constant.of([]) if _is_list(case) and made.get((*keys, 0)) == ABSENT else case, made)
        for case, made in found
    ]


def _is_list(content: Content) -> bool:
    return isinstance(content, Shape) and "array" in content.kinds


def _inside(parent: Content, key: str | int, any_item: bool) -> Sequence[Content]:
    nothing = [] if any_item and isinstance(key, int) else [ABSENT]
    if isinstance(parent, Open):
        return [Open.UNKNOWN]
    if parent in MISSING:
        return nothing and [ABSENT if parent == ABSENT else UNDER_NULL]
    if isinstance(parent, Constant):
        try:
            return [Constant.of(parent.value[key])]
        except (LookupError, TypeError):
            return nothing
    if isinstance(key, int):
        if "array" not in parent.kinds:
            return [Open.UNKNOWN]  # a character, or a key that is a number
        fewest = parent.reduced.get("minItems", 0)
        return split(parent.items) + ([] if -fewest <= key < fewest else nothing)
    if (child := parent.fields.get(key)) is None:
        return [Open.UNKNOWN] if parent.extra else nothing
    is_sent = key in parent.required or key in parent.defaulted
    return split(child) + ([] if is_sent else nothing)


def slots_in(node: tree.Expression) -> frozenset[str]:
    names = (name.parts for name in tree.walk(node) if isinstance(name, tree.Name))
    return frozenset(str(parts[1]) for parts in names if parts[0] == "slots" and parts[1:])


def path_of(node: tree.Expression) -> tuple[str, Keys] | None:
    """For `slots.order.total`, the slot and the keys inside it."""
    match tree.ungrouped(node):
        case tree.Name(parts=("slots", str(slot), *rest)):
            keys = tuple(key for key in rest if isinstance(key, str | int))
            return (slot, keys) if len(keys) == len(rest) else None
    return None


# The cases of what a slot holds at a path; None if nothing is known of that slot.
Lookup = Callable[[str, Keys], Sequence[Content] | None]


def may_be(outcome: bool, node: tree.Expression, lookup: Lookup) -> bool:
    """Whether a condition can have this outcome. False is certain."""
    match node:
        case tree.Group():
            return may_be(outcome, node.inner, lookup)
        case tree.Not():
            return may_be(not outcome, node.operand, lookup)
        case tree.Logical():
            combine = all if (node.operator == "and") == outcome else any
            return combine(may_be(outcome, operand, lookup) for operand in node.operands)
    cases: dict[tuple[object, ...], Sequence[Content]] = {}
    for name in map(tree.ungrouped, tree.children(node) or [node]):
        path = path_of(name)
        if isinstance(name, tree.Name) and path and (found := lookup(*path)) is not None:
            cases[name.parts] = found
    return any(
        _outcome(node, dict(zip(cases, combination, strict=True))) in (outcome, None)
        for combination in product(*cases.values())
    )


def _outcome(node: tree.Expression, held: Mapping[tuple[object, ...], Content]) -> bool | None:
    """Of a test with no `and`, `or` or `not`. None if it can go either way."""
    known = {
        name: None if content is Open.ENTRY_NULL else content.value
        for name, content in held.items()
        if isinstance(content, Constant) or content is Open.ENTRY_NULL
    }
    if (certain := truth(node, known)) is not None:
        return certain
    if isinstance(node, tree.Name):
        content = held.get(node.parts)
        is_object = isinstance(content, Shape) and content.kinds - {"null"} == {"object"}
        return True if is_object and isinstance(content, Shape) and content.required else None
    sides = [tree.ungrouped(side) for side in tree.children(node)]
    values = [constant(side, known) for side in sides]
    if isinstance(node, tree.Comparison) and node.operator in ("==", "!="):
        for side, value in zip(sides, reversed(values), strict=True):
            content = held.get(side.parts) if isinstance(side, tree.Name) else None
            if content is not None and value is not VARIES and not can_equal(content, value):
                return node.operator == "!="
        return None
    if isinstance(node, tree.Contains):  # null has no items, but may be one
        values = values[:1]
    return False if any(Constant.of(value) in MISSING for value in values) else None


def can_equal(content: Content, value: object) -> bool:
    if isinstance(content, Constant):
        return bool(content.value == value)
    if content is Open.UNKNOWN or value is compare.EMPTY:
        return True
    if value is None or value is compare.UNDEFINED:
        return False
    if isinstance(content, Open):
        return True
    # In a condition, `true` is 1.
    twins = (value, int(value)) if isinstance(value, bool) else (value,)
    return any(expected(content.reduced, each) is None for each in twins)


def answers_to(slot: ir.Slot) -> list[Content]:
    """The cases of a value that a `collect` step accepts."""
    listed = (True, False) if slot.type == "bool" else slot.values
    return [*map(Constant.of, listed)] if 0 < len(listed) <= MAX_CASES else [Open.ANSWER]
