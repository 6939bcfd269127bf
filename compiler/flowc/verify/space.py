"""Sets of slot values, exact enough to decide the conditions that test them.

The constants in conditions cut each tracked slot's values into *classes*. A *cube* is an integer
with a bit for each class that each slot may be in. Its higher bits record what is known of the
tests that classes do not decide: a `matches`, say, or two slots compared.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from flowc.explore.conditions import literals_in, outcome, slots_in
from flowc.facts.logic import leaves, structure
from flowc.ir.graph import reachable
from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression, ungrouped
from flowc_runtime import compare
from flowc_runtime.spec.values import frozen

Cube = int
Halves = tuple[list[Cube], list[Cube]]  # where a condition holds, and where it does not

# How two values can relate. The last two are for values that have no order, such as nulls.
_BELOW, _LEVEL, _ABOVE, _SAME, _APART = _RELATIONS = (1, 2, 4, 8, 16)
_HOLDS = {
    "<": _BELOW,
    "<=": _BELOW | _LEVEL,
    ">": _ABOVE,
    ">=": _ABOVE | _LEVEL,
    "==": _LEVEL | _SAME,
    "!=": _BELOW | _ABOVE | _APART,
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Class(NamedTuple):
    value: Any  # one of its values
    exact: bool = True  # it has no other
    whole: bool = False  # it has a whole number

    @property
    def is_number(self) -> bool:
        return type(self.value) in (int, float)


class _Numbers(NamedTuple):
    ascending: list[Class]
    below: list[int]  # by position, the mask of those before it
    others: list[tuple[int, Class]]  # the slot's classes that are not numbers


class Space:
    def __init__(
        self, slots: Mapping[str, Sequence[Any]], conditions: Iterable[Expression]
    ) -> None:
        """`slots` has, for each one that is tracked, the values that need a class of their own."""
        constants = {name: list(values) for name, values in slots.items()}
        peers: dict[str, list[str]] = defaultdict(list)
        ordered = set()
        for test in (test for condition in conditions for test in leaves(condition)):
            names = [name for name in slots_in(test) if name in slots]
            for name in names:
                constants[name] += literals_in(test)
                peers[name] += names
            if any(getattr(node, "operator", "") in _MIRRORED for node in tree.walk(test)):
                ordered.update(names)
        self.classes: dict[str, dict[int, Class]] = {}  # by bit
        self.field: dict[str, int] = {}
        self._size = 0
        for name in slots:
            group = reachable([name], peers.__getitem__)  # slots that are compared share classes
            shared = [value for peer in group for value in constants[peer]]
            classes = _classes(shared, not ordered.isdisjoint(group))
            self.classes[name] = {1 << self._size + at: each for at, each in enumerate(classes)}
            self.field[name] = sum(self.classes[name])
            self._size += len(classes)
        self.slots = (1 << self._size) - 1
        self._exact, self._numbers = cache(self._exact_in), cache(self._numbers_in)
        self._facts: dict[Hashable, int] = {}  # the position of each one's bits
        self._facts_about = dict.fromkeys(slots, 0)
        self._tests: dict[int, tuple[Expression, Callable[[Cube], Halves]]] = {}

    def cube(self, values: int) -> Cube:
        """In which the slots may be in these classes, and nothing else is known."""
        return values | ~self.slots

    def where(self, slot: str, test: Callable[[Class], object]) -> int:
        return sum(bit for bit, each in self.classes[slot].items() if test(each))

    def of(self, slot: str, value: Any) -> int:
        """The class of a value, or the classes that it might be in."""
        exact = self._exact(slot).get(frozen(value))
        return exact or self.where(slot, lambda c: not c.exact and _kind(c.value) is _kind(value))

    def is_one_value(self, slot: str, mask: int) -> bool:
        return mask in self.classes[slot] and self.classes[slot][mask].exact

    def put(self, cube: Cube, slot: str, mask: int) -> Cube:
        return cube & ~self.field[slot] | mask | self._facts_about[slot]

    def narrow(self, cube: Cube, slot: str, mask: int) -> list[Cube]:
        """The part of `cube` in which the slot is in `mask`, if there is one."""
        return [cube & (mask | ~self.field[slot])] if cube & mask else []

    def split(self, cube: Cube, condition: Expression) -> Halves:
        match condition:
            case tree.Group():
                return self.split(cube, condition.inner)
            case tree.Not():
                failing, holding = self.split(cube, condition.operand)
                return holding, failing
            case tree.Logical():
                is_or = condition.operator == "or"
                undecided, decided = [cube], list[Cube]()
                for operand in condition.operands:
                    halves = [self.split(each, operand) for each in undecided]
                    undecided = list(dict.fromkeys(c for half in halves for c in half[is_or]))
                    decided += (c for half in halves for c in half[not is_or])
                decided = list(dict.fromkeys(decided))
                return (decided, undecided) if is_or else (undecided, decided)
        if id(condition) not in self._tests:
            self._tests[id(condition)] = condition, self._compile(condition)
        return self._tests[id(condition)][1](cube)

    def _compile(self, test: Expression) -> Callable[[Cube], Halves]:
        if (always := outcome(test, {})) is not None:
            return lambda cube: ([cube], []) if always else ([], [cube])
        names = slots_in(test)
        if not names or not all(map(self.field.__contains__, names)) or _reads_context(test):
            return lambda cube: ([cube], [cube])
        if isinstance(test, tree.Comparison) and len(names) == 2 and _is_plain(test):
            return self._comparison(test.operator, *names)
        true = false = 0
        slot = names[0]
        for bit, each in self._alike(slot, test) if len(names) == 1 else ():
            if self._is_decided(test, slot, each):
                holds = outcome(test, {slot: each.value})
                true, false = true | bit * (holds is True), false | bit * (holds is False)
        open_ = self.field[slot] & ~(true | false)
        at = self._fact(structure(test), names, 2) if open_ else 0

        def split(cube: Cube) -> Halves:
            halves = self.narrow(cube, slot, true), self.narrow(cube, slot, false)
            for rest in self.narrow(cube, slot, open_):
                for side, half in enumerate(halves):
                    if rest >> at + side & 1:
                        half.append(rest & ~(1 << at + 1 - side))
            return halves

        return split

    def _exact_in(self, slot: str) -> dict[Hashable, int]:
        found: dict[Hashable, int] = defaultdict(int)
        for bit, each in self.classes[slot].items():
            found[frozen(each.value)] |= bit if each.exact else 0
        return found

    def _numbers_in(self, slot: str) -> "_Numbers":
        classes = self.classes[slot]
        bits = sorted((b for b in classes if classes[b].is_number), key=lambda b: classes[b].value)
        others = [(bit, each) for bit, each in classes.items() if not each.is_number]
        return _Numbers([classes[bit] for bit in bits], [0, *accumulate(bits)], others)

    def _alike(self, slot: str, test: Expression) -> Iterable[tuple[int, Class]]:
        """Masks of classes that a test cannot tell apart, each with one of its classes.

        Where many flows test one slot, it has many more numbers than any one test.
        """
        literals = list[Any](literals_in(test))
        is_cut = (type(it) is not str and self._exact(slot).get(frozen(it)) for it in literals)
        if not (_is_plain(test) and all(is_cut)):
            return self.classes[slot].items()
        numbers, below, others = self._numbers(slot)
        cuts = {
            find(numbers, literal, key=lambda each: each.value)
            for literal in (0, 1, *literals)
            for find in (bisect_left, bisect_right)
        }
        stretches = pairwise(sorted({0, len(numbers), *cuts}))
        return [*others, *((below[end] - below[start], numbers[start]) for start, end in stretches)]

    def _is_decided(self, test: Expression, slot: str, each: Class) -> bool:
        """Whether all the values of a class pass the test, or none does."""
        if each.exact:
            return True
        if not all(self.is_one_value(slot, self.of(slot, it)) for it in literals_in(test)):
            return False
        if _is_plain(test):  # lists are ordered too, but by no constant
            return True
        if isinstance(test, tree.Matches):
            return _is_name(test.subject) and not isinstance(each.value, str)
        return isinstance(test, tree.Contains) and _is_name(test.container) and each.is_number

    def _comparison(self, operator: str, left: str, right: str) -> Callable[[Cube], Halves]:
        if right < left:
            left, right, operator = right, left, _MIRRORED.get(operator, operator)
        at = self._fact((left, right), [left, right], len(_RELATIONS))
        possible = {
            (one, other): _relations(self.classes[left][one], self.classes[right][other])
            for one in self.classes[left]
            for other in self.classes[right]
        }

        def split(cube: Cube) -> Halves:
            parts: dict[tuple[int, int], int] = defaultdict(int)
            for one in filter(cube.__and__, self.classes[left]):
                others = list(filter(cube.__and__, self.classes[right]))
                for relation in filter((cube >> at).__and__, _RELATIONS):
                    if mask := sum(it for it in others if possible[one, it] & relation):
                        parts[relation, mask] |= one
            halves: Halves = [], []
            rest = cube & ~(self.field[left] | self.field[right] | sum(_RELATIONS) << at)
            for (relation, mask), ones in parts.items():
                halves[not relation & _HOLDS[operator]].append(rest | mask | ones | relation << at)
            return halves

        return split

    def _fact(self, key: Hashable, slots: Iterable[str], width: int) -> int:
        """Where a fact's bits are. In a cube that knows nothing of it, they are all set."""
        if key not in self._facts:
            self._facts[key] = self._size
            for slot in slots:
                self._facts_about[slot] |= (1 << width) - 1 << self._size
            self._size += width
        return self._facts[key]


def _classes(constants: Sequence[Any], ordered: bool) -> list[Class]:
    numbers = {float(n) for n in constants if type(n) in (int, float) and abs(n) < 1e300}
    points = sorted(numbers | {0.0, 1.0})
    texts = sorted({"", *(text for text in constants if isinstance(text, str))})
    single: list[Any] = [None, True, False, [], {}, *texts]
    classes = list(map(Class, single))
    classes += (Class(number, whole=number.is_integer()) for number in points)
    for low, high in pairwise([points[0] * 2 - 2, *points, points[-1] * 2 + 2]):
        classes.append(Class((low + high) / 2, False, math.floor(low) + 1 < high))
    others = [text + "\0" for text in texts] if ordered else [texts[-1] + "\0"]
    return classes + [Class(value, False) for value in (*others, [None], {"": None})]


def _kind(value: Any) -> type:
    return float if type(value) is int else list if type(value) is tuple else type(value)


def _relations(one: Class, other: Class) -> int:
    a, b = one.value, other.value
    if not (one.exact or other.exact) and a == b:
        return _BELOW | _LEVEL | _ABOVE if one.is_number or isinstance(a, str) else sum(_RELATIONS)
    if a == b:
        return _LEVEL if compare.at_most(a, b) else _SAME
    return _BELOW if compare.less(a, b) else _ABOVE if compare.greater(a, b) else _APART


def _is_name(node: Expression) -> bool:
    node = ungrouped(node)
    return isinstance(node, tree.Name) and node.parts[0] == "slots" and len(node.parts) == 2


def _is_plain(test: Expression) -> bool:
    """Whether it tests whole slots, for their truth or against each other or constants."""

    def is_constant(node: Expression) -> bool:
        return not slots_in(node)

    if isinstance(test, tree.Comparison):
        return all(_is_name(side) or is_constant(side) for side in (test.left, test.right))
    if isinstance(test, tree.Contains):
        is_set = isinstance(ungrouped(test.container), tree.Set)
        return is_set and is_constant(test.container) and _is_name(test.item)
    return _is_name(test)


def _reads_context(test: Expression) -> bool:
    def texts(node: Expression) -> Iterator[object]:
        yield from node.parts if isinstance(node, tree.Name) else ()
        yield from [node.value] if isinstance(node, tree.String) else ()

    for node in tree.walk(test):
        if not all(isinstance(text, str) for text in texts(node)):
            return True
        if isinstance(node, tree.Name) and (node.parts[0] == "context" or node.parts == ("slots",)):
            return True
    return False
