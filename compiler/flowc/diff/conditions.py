"""Which branches of one build's choice can be taken together with which of the other's."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from flowc import ir
from flowc.explore.conditions import as_literal, slots_in
from flowc.facts.logic import can_hold, is_one_of, leaves, structure, subjects
from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression, ungrouped

_MIRRORED: dict[str, tree.Operator] = {">": "<", ">=": "<="}


class Guard(NamedTuple):
    """When a way is taken."""

    true: tuple[Expression, ...] = ()
    false: tuple[Expression, ...] = ()

    def join(self, other: "Guard") -> "Guard":
        return Guard(self.true + other.true, self.false + other.false)

    @property
    def slots(self) -> list[str]:
        return list(dict.fromkeys(s for it in (*self.true, *self.false) for s in slots_in(it)))


def guards(conditions: Sequence[Expression | None]) -> Iterator[Guard]:
    """For tests that are tried in order. None is `else`."""
    failed: tuple[Expression, ...] = ()
    for condition in conditions:
        yield Guard((condition,) if condition else (), failed)
        if condition is None:
            return
        failed += (condition,)


def tree_of(condition: ir.Condition | bool | None) -> Expression | None:
    if isinstance(condition, bool):
        return tree.Constant(0, 0, condition)
    return condition.tree if condition else None


def all_of(nodes: Sequence[Expression | None]) -> Expression:
    return tree.Logical(0, 0, "and", (tree.Constant(0, 0, True), *filter(None, nodes)))


def equals(slot: str, value: Any) -> Expression:
    return tree.Comparison(0, 0, "==", tree.Name(0, 0, ("slots", slot)), _literal(value))


def after(node: Expression, assigned: Mapping[str, Any]) -> Expression:
    """The condition as it reads once these slots have been set."""

    def filled_in(part: Expression) -> Expression:
        match part:
            case tree.Name(parts=("slots", str(slot), *path)) if slot in assigned:
                value = assigned[slot]
                return tree.Name(0, 0, (repr(value), *path)) if path else _literal(value)
        return part

    return tree.rewrite(node, filled_in) if assigned else node


def _literal(value: Any) -> Expression:
    return as_literal(value) or tree.Name(0, 0, (repr(value),))


class Judge:
    """Never calls a guard impossible that is not, as long as slots hold their own types."""

    def __init__(self, old: ir.Project, new: ir.Project) -> None:
        self._slots = {
            name: slot
            for name, slot in new.slots.items()
            if (was := old.slots.get(name)) and (was.type, was.values) == (slot.type, slot.values)
        }
        for name in {*_given_misfits(old), *_given_misfits(new)}:
            self._slots.pop(name, None)

    def possible(self, guard: Guard, filled: Collection[str] = ()) -> bool:
        """`filled` slots have passed a `collect`, so are not null."""
        if not set(map(structure, guard.true)).isdisjoint(map(structure, guard.false)):
            return False
        tests = [leaf for node in (*guard.true, *guard.false) for leaf in leaves(node)]
        types = [known for s in guard.slots if (known := self._type(s, s in filled, tests))]
        numbers = {s for s in filled if s in self._slots and self._slots[s].type == "float"}
        true, false = ([_normal(node, numbers) for node in side] for side in guard)
        demands = [*true, *types, *(tree.Not(0, 0, it) for it in false)]
        tested = [subjects(it) - {None} for it in demands]
        # A long choice has too many cases to try whole, but a part may be impossible by itself.
        return all(
            can_hold([it for it, own in zip(demands, tested, strict=True) if own <= part])
            for part in dict.fromkeys((*tested, frozenset().union(*tested)))
        )

    def equivalent(self, old: Expression | None, new: Expression | None) -> bool:
        one, other = all_of([old]), all_of([new])
        return not (
            self.possible(Guard((one,), (other,))) or self.possible(Guard((other,), (one,)))
        )

    def _type(self, name: str, filled: bool, tests: Sequence[Expression]) -> Expression | None:
        subject, null = tree.Name(0, 0, ("slots", name)), equals(name, None)
        slot = self._slots.get(name)
        compared = [
            node.value
            for test in tests
            if name in slots_in(test)
            for node in tree.walk(test)
            if isinstance(node, tree.String | tree.Number | tree.Constant)
            and node.value is not None
        ]
        options: list[Expression]
        match slot and slot.type:
            case "bool":
                options = [equals(name, True), equals(name, False)]
                fits = all(isinstance(value, bool) for value in compared)
            case "float":
                zero = tree.Number(0, 0, 0.0)
                options = [tree.Comparison(0, 0, op, subject, zero) for op in ("<", ">=")]
                fits = all(isinstance(value, float) for value in compared)
            case "categorical" if slot and filled:
                options, fits = [is_one_of(name, slot.values)], True
            case _:
                return tree.Not(0, 0, null) if filled else None
        if filled:
            return tree.Logical(0, 0, "or", tuple(options))
        # A test for a value of another type says that something puts one there.
        return tree.Logical(0, 0, "or", (null, *options)) if fits else None


def _given_misfits(project: ir.Project) -> Iterator[str]:
    """The slots to which the YAML itself gives a value that is not of their type."""
    given = [(name, slot.initial) for name, slot in project.slots.items()]
    for _, step in project.own_steps():
        if isinstance(step, ir.SetSlots):
            given += ((it.slot.text, it.value) for it in step.assignments)
    for name, value in given:
        slot = project.slots[name]
        fits = value in slot.values if slot.values else type(value) in slot.holds.classes
        if value is not None and not fits:
            yield name


def _normal(node: Expression, numbers: Collection[str]) -> Expression:
    """One spelling for each test that `can_hold` cannot evaluate."""
    match node := ungrouped(node):
        case tree.Not():
            return tree.Not(0, 0, _normal(node.operand, numbers))
        case tree.Logical():
            return replace(node, operands=tuple(_normal(it, numbers) for it in node.operands))
        case tree.Comparison():
            return _comparison(node, numbers)
    return node


def _comparison(node: tree.Comparison, numbers: Collection[str]) -> Expression:
    left, right, operator = ungrouped(node.left), ungrouped(node.right), node.operator
    sides = left, right
    if deep := [it for it in sides if isinstance(it, tree.Name) and it.parts[2:]]:
        # Where a look-up fails, `=` and `!=` are both false.
        return all_of([node, *(tree.Name(0, 0, ("can look up", *it.parts)) for it in deep)])
    if any(isinstance(side, tree.Undefined) for side in sides):
        return node
    if operator in _MIRRORED:
        left, right, operator = right, left, _MIRRORED[operator]
    if operator in ("==", "!="):
        left, right = sorted(sides, key=lambda side: repr(structure(side)))
        same = tree.Comparison(0, 0, "==", left, right)
        return same if operator == "==" else tree.Not(0, 0, same)
    if operator == "<=" and all(
        isinstance(side, tree.Name) and {*slots_in(side)} & {*numbers} for side in sides
    ):
        return tree.Not(0, 0, tree.Comparison(0, 0, "<", right, left))
    return tree.Comparison(0, 0, operator, left, right)
