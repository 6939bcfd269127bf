"""The slots that a template reads, each with the tests that guard it. Import it late.

A mapping also reads its tool's data, which is treated as one more slot, `RESULT`.
"""

from typing import Any, Literal, NamedTuple

from jinja2 import nodes

from flowc import ir
from flowc.facts.paths import Tested
from flowc.facts.results import RESULT
from flowc.ir.shape import Keys
from flowc_grammar import conditions as tree

_OPERATORS: dict[str, tree.Operator] = {
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "lteq": "<=",
    "gt": ">",
    "gteq": ">=",
}
# These filters make something sensible of null.
_READY_FOR_NULL = ("tojson", "to_json_escaped_string", "int", "float")
_ITERATING = ("join", "length", "count", "list", "map", "sort", "sum", "selectattr", "rejectattr")
_ENDS = ("first", "last")

_Guards = tuple[Tested, ...] | None  # None under a test that no condition can express


class Found(NamedTuple):
    slot: str
    keys: Keys
    verb: str
    tests: tuple[Tested, ...]
    any_item: bool
    literals: tuple[object, ...]  # what it is tested to equal


class JinjaReads:
    def __init__(self, source: ir.Text, is_mapping: bool) -> None:
        assert source.jinja is not None
        self._meanings, self._is_mapping = source.jinja.meanings, is_mapping
        self.found: list[Found] = []
        # A mapping that is one expression may hand null on, where a text would show it.
        self._visit(source.jinja.value or source.jinja.tree, "reads", ())

    def _path(self, node: nodes.Node) -> tuple[str, Keys] | None:
        if isinstance(node, nodes.Filter) and node.name not in _ENDS:
            return None
        match self._meanings.get(id(node)):
            case ("slots", str(slot), *keys):
                return slot, tuple(keys)
            case ("result", "structuredContent", *keys) if self._is_mapping:
                return RESULT, tuple(keys)
            case (str(slot), *keys) if not self._is_mapping:
                return slot, tuple(keys)
        return None

    def _visit(self, node: nodes.Node, verb: str, guards: _Guards, *literals: object) -> None:
        """`verb` is what becomes of the node's value."""
        if path := self._path(node):
            has_default = isinstance(node, nodes.Call) and len(node.args) > 1  # `get(key, 0)`
            verb = "reads" if guards is None or has_default else verb
            self.found.append(Found(*path, verb, guards or (), not _is_indexed(node), literals))
            return
        match node:
            case nodes.Output(nodes=parts):
                for part in parts:
                    self._visit(part, "shows", guards)
            case nodes.If():
                for branch in (node, *node.elif_):
                    self._visit(branch.test, "reads", guards)
                    for child in branch.body:
                        self._visit(child, "reads", self._under(guards, branch.test, True))
                    guards = self._under(guards, branch.test, False)
                for child in node.else_:
                    self._visit(child, "reads", guards)
            case nodes.CondExpr(test=test, expr1=first, expr2=second):
                self._visit(test, "reads", guards)
                self._visit(first, verb, self._under(guards, test, True))
                if second:
                    self._visit(second, verb, self._under(guards, test, False))
            case nodes.And(left=left, right=right) | nodes.Or(left=left, right=right):
                self._visit(left, "reads", guards)
                self._visit(right, verb, self._under(guards, left, isinstance(node, nodes.And)))
            case nodes.For(iter=items, test=test):
                self._visit(items, "goes through", guards)
                for child in node.iter_child_nodes(exclude=("iter", "target")):
                    self._visit(child, "reads", self._under(guards, test, True) if test else guards)
            case nodes.Compare(expr=left, ops=[nodes.Operand(op=operator, expr=right)]):
                if operator in ("eq", "ne"):
                    self._visit(left, "reads", guards, *_literals([right]))
                    self._visit(right, "reads", guards, *_literals([left]))
                else:
                    orders = operator in _OPERATORS  # or else it is `in`
                    listed = right.items if isinstance(right, nodes.List | nodes.Tuple) else []
                    self._visit(left, "needs" if orders else "reads", guards, *_literals(listed))
                    self._visit(right, "needs", guards)
            case nodes.Filter(name="d" | "default", node=nodes.Expr() as base):
                # Without a second argument it replaces what is undefined, and null is not.
                path = self._path(base)
                shows_null = path and not path[1] and len(node.args) < 2 and not node.kwargs
                self._visit(base, verb if shows_null else "reads", guards)
            case nodes.Filter(name=name, node=nodes.Expr() as base):
                needs = "goes through" if name in _ITERATING else "needs"
                self._visit(base, "reads" if name in _READY_FOR_NULL else needs, guards)
                self._arguments(node, name, guards)
            case nodes.Call(node=nodes.Getattr(node=base, attr=name)):
                self._visit(base, "needs", guards)
                self._arguments(node, name, guards)
            case nodes.Macro() | nodes.Assign() | nodes.AssignBlock():
                for child in node.iter_child_nodes():
                    self._visit(child, "reads", None)
            case _:
                computes = isinstance(node, nodes.BinExpr | nodes.Neg)
                inner = (
                    "needs" if computes else "shows" if isinstance(node, nodes.Concat) else "reads"
                )
                for child in node.iter_child_nodes():
                    self._visit(child, inner, guards)

    def _arguments(self, call: nodes.Filter | nodes.Call, name: str, guards: _Guards) -> None:
        for argument in (*call.args, *(keyword.value for keyword in call.kwargs)):
            self._visit(argument, "shows" if name == "format" else "reads", guards)

    def _under(self, guards: _Guards, test: nodes.Node, outcome: bool) -> _Guards:
        condition = self._condition(test)
        return None if guards is None or not condition else (*guards, Tested.of(condition, outcome))

    def _condition(self, node: nodes.Node) -> tree.Expression | None:
        """A Jinja2 test as a condition, if it has one that means the same."""
        if path := self._path(node):
            parts: tuple[Any, ...] = ("slots", path[0], *path[1])  # unlike YAML's, with indexes
            return tree.Name(0, 0, parts)
        match node:
            case nodes.Const(value=str(text)):
                return tree.String(0, 0, text)
            case nodes.Const(value=None | bool() as value):
                return tree.Constant(0, 0, value)
            case nodes.Const(value=int() | float() as number):
                return tree.Number(0, 0, float(number))
            case nodes.Not(node=inner) if operand := self._condition(inner):
                return tree.Not(0, 0, operand)
            case nodes.And() | nodes.Or():
                left, right = self._condition(node.left), self._condition(node.right)
                word: Literal["and", "or"] = "and" if isinstance(node, nodes.And) else "or"
                return tree.Logical(0, 0, word, (left, right)) if left and right else None
            case nodes.Test(name="none", node=inner) if subject := self._condition(inner):
                return tree.Comparison(0, 0, "==", subject, tree.Constant(0, 0, None))
            case nodes.Test(name="defined", node=inner) if subject := self._condition(inner):
                return tree.Comparison(0, 0, "!=", subject, tree.Undefined(0, 0))
            case nodes.Compare(expr=first, ops=[nodes.Operand(op=op, expr=second)]):
                left, right = self._condition(first), self._condition(second)
                if left and right and op in _OPERATORS:
                    return tree.Comparison(0, 0, _OPERATORS[op], left, right)
        return None


def _literals(expressions: list[nodes.Expr]) -> list[object]:
    constants = (node.value for node in expressions if isinstance(node, nodes.Const))
    return [value for value in constants if value is not None]


def _is_indexed(node: nodes.Node) -> bool:
    """Whether the path picks an item by its number, which a list may lack."""
    while isinstance(node, nodes.Getattr | nodes.Getitem):
        if isinstance(node, nodes.Getitem) and type(getattr(node.arg, "value", None)) is int:
            return True
        node = node.node
    return isinstance(node, nodes.Filter) and node.name in _ENDS
