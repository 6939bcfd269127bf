"""A condition as a Python expression.

Python's own operators are used wherever they mean the same and mypy accepts them.
The rest goes through `flowc_runtime.compare`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from flowc import ir
from flowc.emit.module import Module
from flowc.emit.narrowing import NOTHING, Known, allows, excluded, narrowed
from flowc.emit.shapes import Type
from flowc.emit.symbols import Symbols, holds, is_untyped
from flowc.emit.syntax import Code, call, joined, labelled, literal, pattern
from flowc.facts.folding import COMPARISONS, VARIES, constant, truth
from flowc.ir.guarantees import ARGUMENT
from flowc_grammar import Text
from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression
from flowc_runtime.compare import EMPTY, UNDEFINED

COMPARE = "flowc_runtime.compare"


class Test(NamedTuple):
    code: Code
    is_bool: bool = True  # to mypy; otherwise only its truth counts
    if_true: Known = NOTHING  # what each outcome adds to what is known
    if_false: Known = NOTHING


class Conditions:
    """Writes conditions for one module, and adds the imports that they need."""

    def __init__(self, symbols: Symbols, module: Module) -> None:
        self._symbols = symbols
        self._module = module

    def test(self, node: Expression, known: Known, negated: bool = False) -> Test:
        """`node` must not be constant: ask `truth` first."""
        match node:
            case tree.Group():
                return self.test(node.inner, known, negated)
            case tree.Not():
                return self.test(node.operand, known, not negated)
            case tree.Logical():
                operands = [o for o in node.operands if truth(o) is None]
                if len(operands) == 1:
                    return self.test(operands[0], known, negated)
                test = self._logical(node.operator, operands, known)
                if negated:
                    test = test._replace(code=Code(f"({test.code.flat})"))
            case tree.Comparison(operator="==" | "!="):
                return self._equality(node, known, negated)
            case tree.Comparison():
                name = COMPARISONS[node.operator].__name__
                test = self._helper(name, known, node.left, node.right)
            case tree.Contains():
                return self._membership(node, known, negated)
            case tree.Matches():
                regex = self.text(node.pattern.value, as_pattern=True)
                test = self._helper("matches", known, node.subject, regex)
            case _:
                test = Test(self._value(node, known), is_bool=False)
                if slot := self._slot(node):
                    name = slot.name.text
                    test = Test(test.code, False, excluded(name, "", 0), narrowed(name))
        return _negation(test) if negated else test

    def boolean(self, node: Expression, known: Known = NOTHING) -> Code:
        """The condition as a value of type `bool`."""
        if (always := truth(node)) is not None:
            return literal(always)
        test = self.test(node, known)
        return test.code if test.is_bool else call("bool", test.code)

    def text(self, text: Text, *, as_pattern: bool = False) -> Code:
        """Text with its placeholders looked up. What they hold is never parsed."""
        codes = []
        for piece in (text,) if isinstance(text, str) else text.pieces:
            if isinstance(piece, str):
                codes.append(pattern(piece) if as_pattern else literal(piece))
                continue
            code = self._call("text_at", Code("turn.context"), *piece.path)
            if as_pattern:
                code = call(self._module.use("re", "escape"), code)
            codes.append(code)
        return codes[0] if len(codes) == 1 else Code(" + ".join(c.flat for c in codes))

    def _logical(self, word: str, operands: list[Expression], known: Known) -> Test:
        tests, went_on, stopped = [], NOTHING, NOTHING
        for operand in operands:
            tests.append(test := self.test(operand, known | went_on))
            went_on |= test.if_true if word == "and" else test.if_false
            stopped |= test.if_false if word == "and" else test.if_true
        code = joined(word, [test.code for test in tests])
        outcomes = (went_on, stopped) if word == "and" else (stopped, went_on)
        return Test(code, all(test.is_bool for test in tests), *outcomes)

    def _equality(self, node: tree.Comparison, known: Known, negated: bool) -> Test:
        left, right = tree.ungrouped(node.left), tree.ungrouped(node.right)
        if _is_plain(constant(left)):
            left, right = right, left
        differs = node.operator == "!="
        # `!=` is the opposite of `==`, except where a look-up fails: both are false.
        if _has_natural_spelling(left, constant(right), not (differs or negated)):
            test = self._natural_equality(left, right, known, differs != negated)
            if test is not None:
                return test
        test = self._helper("unequal" if differs else "equal", known, left, right)
        return _negation(test) if negated else test

    def _natural_equality(
        self, left: Expression, right: Expression, known: Known, differs: bool
    ) -> Test | None:
        """None if mypy would object."""
        slot, value = self._slot(left), constant(right)
        if isinstance(value, bool) or value is EMPTY:
            test = self._helper(f"is_{str(value).lower()}", known, left)
            return _negation(test) if differs else test
        same = other = NOTHING
        if slot:
            name, twin = slot.name.text, self._slot(right)
            if twin and _are_comparable(slot, twin, known):
                same = other = narrowed(name, twin.name.text)
            elif value is None or _can_equal(slot, value, known):
                same, other = narrowed(name), excluded(name, value)
            else:
                return None
        operator = ("is", "is not") if value is None else ("==", "!=")
        sides = self._value(left, known).flat, self._value(right, known).flat
        code = Code(f" {operator[differs]} ".join(sides))
        is_bool = value is None or not (slot and is_untyped(slot))
        return Test(code, is_bool, *((other, same) if differs else (same, other)))

    def _membership(self, node: tree.Contains, known: Known, negated: bool) -> Test:
        container: Expression | Code = tree.ungrouped(node.container)
        if isinstance(container, tree.Set):
            values = [constant(item) for item in container.items]
            container = literal(tuple(self._value(i, known) for i in container.items))
            if outcomes := self._outcomes_of_in(node.item, values, known):
                subject = self._value(node.item, known).flat
                code = labelled(f"{subject} {'not in' if negated else 'in'} ", container)
                return Test(code, True, *(outcomes[::-1] if negated else outcomes))
        test = self._helper("contains", known, container, node.item)
        return _negation(test) if negated else test

    def _outcomes_of_in(
        self, item: Expression, values: list[object], known: Known
    ) -> tuple[Known, Known] | None:
        """What `item in values` tells mypy either way. None if it would object."""
        if not values:
            return None
        if slot := self._slot(item):
            if all(_can_equal(slot, value, known) for value in values):
                return narrowed(slot.name.text), excluded(slot.name.text, *values)
        elif isinstance(item, tree.Name) and item.parts[0] == "context":
            return (NOTHING, NOTHING) if item.parts[1:] else None
        return None

    def _value(self, node: Expression, known: Known) -> Code:
        node = tree.ungrouped(node)
        if isinstance(node, tree.Set):
            return self._call("set_of", *(self._value(i, known) for i in node.items))
        value = constant(node)
        if value is UNDEFINED or value is EMPTY:
            return Code(self._module.use(COMPARE, repr(value).upper()))
        if value is not VARIES:
            return literal(value)
        if isinstance(node, tree.String):
            return self.text(node.value)
        if not isinstance(node, tree.Name):
            return self.boolean(node, known)
        root, *path = node.parts
        start = f"turn.{root}"
        if root == "slots" and path and path[0] in self._symbols.slots:
            slot = str(path.pop(0))
            start = self._symbols.slot(slot)
            if path and _leads_somewhere(self._symbols.shapes.get(slot), path):
                keys = "".join(f"[{literal(key).flat}]" for key in path)
                return self._call("lookup", Code(start), Code(f"lambda data: data{keys}"))
        elif root == "slots" and path and str(path[0]).startswith(ARGUMENT):
            start = call("arguments.get", str(path.pop(0)).removeprefix(ARGUMENT)).flat
        if not path:
            return Code(start)
        return self._call("lookup", Code(start), *map(self.text, path))

    def _helper(self, name: str, known: Known, *arguments: Expression | Code) -> Test:
        codes = (a if isinstance(a, Code) else self._value(a, known) for a in arguments)
        return Test(self._call(name, *codes))

    def _call(self, helper: str, *arguments: object) -> Code:
        return call(self._module.use(COMPARE, helper), *arguments)

    def _slot(self, node: Expression) -> ir.Slot | None:
        match node:
            case tree.Name(parts=("slots", str(name))):
                return self._symbols.project.slots.get(name)
        return None


def tree_of(condition: ir.Condition) -> Expression:
    assert condition.tree is not None, "a project with errors is never emitted"
    return condition.tree


def all_of(nodes: Sequence[Expression]) -> Expression:
    return tree.Logical(0, 0, "and", tuple(nodes))


def _leads_somewhere(found: Type | None, path: Sequence[Text]) -> bool:
    """Whether mypy can follow these keys through a slot's annotation."""
    found = found and found._replace(kinds=found.kinds - {"null"})
    for key in path:
        found = found.child(key) if found and isinstance(key, str) else None
    return found is not None


def _negation(test: Test) -> Test:
    return Test(labelled("not ", test.code), True, test.if_false, test.if_true)


def _is_plain(value: object) -> bool:
    return value is None or isinstance(value, str | int | float)


def _has_natural_spelling(left: Expression, value: object, may_fail: bool) -> bool:
    match left:
        case tree.Name(parts=("slots", str())):
            return True
        case tree.Name(parts=parts) if len(parts) == 2 or (len(parts) > 2 and may_fail):
            return constant(left) is VARIES and (_is_plain(value) or value is UNDEFINED)
    return isinstance(left, tree.String) and isinstance(value, str)


def _can_equal(slot: ir.Slot, value: object, known: Known) -> bool:
    if type(value) not in (str, int, float) or (isinstance(value, float) and math.isnan(value)):
        return False
    return holds(slot, value) and allows(known, slot.name.text, value)


def _are_comparable(one: ir.Slot, other: ir.Slot, known: Known) -> bool:
    return (
        one is not other
        and one.type == other.type
        and one.type in ("text", "float")
        and known.isdisjoint(narrowed(one.name.text, other.name.text))
    )
