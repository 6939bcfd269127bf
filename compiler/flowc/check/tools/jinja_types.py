"""The types inside a Jinja2 output mapping, as far as the tool's schema tells them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from jinja2 import nodes

from flowc.diagnostics.suggest import suggest
from flowc.ir.jinja import Jinja
from flowc.ir.shape import Keys, Shape

_FILTERS_GIVING = {
    "string": "capitalize format join lower replace string title tojson trim truncate upper",
    "number": "abs count float int length round sum wordcount",
    "array": "list map reject rejectattr select selectattr sort unique",
}
_FILTER_KINDS = {f: kind for kind, names in _FILTERS_GIVING.items() for f in names.split()}
_PYTHON_TYPES = {"string": str, "array": list}
_CONVERT = "convert it with the filter `float` or `int`"


class Misuse(NamedTuple):
    """An operation that fails whatever the tool answers."""

    keys: Keys  # of what to point at
    message: str
    help: str | None


class Types:
    def __init__(self, mapping: Jinja, shape_at: Callable[[Keys], Shape | None]) -> None:
        self._mapping = mapping
        self._shape_at = shape_at

    def outcomes(self, node: nodes.Node | None) -> Iterator[Shape | None]:
        """Each value that a node, or else a whole text, may give. None is one not known."""
        match node:
            case nodes.CondExpr(expr1=first, expr2=second):
                yield from self.outcomes(first)
                yield from self.outcomes(second) if second else ()
            case nodes.Filter(name="d" | "default", node=nodes.Expr() as base):
                yield from self.outcomes(base)
                yield None
            case nodes.Const(value=value):
                yield Shape.of({"const": value})
            case _ if kind := self._made(node):
                yield Shape.of({"type": kind})
            case _:
                keys = self._mapping.meanings.get(id(node))
                yield self._shape_at(keys) if keys else None

    def misuses(self) -> Iterator[Misuse]:
        for node in self._mapping.tree.find_all((nodes.BinExpr, nodes.Filter, nodes.Call)):
            match node:
                case nodes.Add(left=left, right=right):
                    if {self._kind(left), self._kind(right)} == {"string", "number"}:
                        help = "join texts with `~`; to add, convert with the filter `float`"
                        keys = self._keys(left) or self._keys(right)
                        yield Misuse(keys, "`+` cannot add text and a number", help)
                case nodes.Sub() | nodes.Div() | nodes.FloorDiv() | nodes.Pow():
                    for side in (node.left, node.right):
                        if self._kind(side) == "string":
                            message = f"this is text, and `{node.operator}` needs a number"
                            yield Misuse(self._keys(side), message, _CONVERT)
                case nodes.Filter(name="abs" | "round", node=nodes.Expr() as base):
                    if self._kind(base) == "string":
                        message = f"this is text, and `{node.name}` needs a number"
                        yield Misuse(self._keys(base), message, _CONVERT)
                case nodes.Call(node=nodes.Getattr(node=base, attr=method)):
                    yield from self._method(self._kind(base) or "", method)

    def _method(self, kind: str, name: str) -> Iterator[Misuse]:
        if kind in _PYTHON_TYPES and name not in (known := dir(_PYTHON_TYPES[kind])):
            near = suggest(name, known)
            help = f"did you mean `{near.name}`?" if near else None
            yield Misuse((name,), f"a value of type {kind} has no method `{name}`", help)

    def _made(self, node: nodes.Node | None) -> str | None:
        """The JSON type that an operation gives."""
        match node:
            case None | nodes.Concat():
                return "string"
            case nodes.Filter(name=name):
                return _FILTER_KINDS.get(name)
            case nodes.Compare() | nodes.Not() | nodes.Test():
                return "boolean"
            case nodes.Sub() | nodes.Div() | nodes.FloorDiv():
                return "number"
            case nodes.List():
                return "array"
            case nodes.Dict():
                return "object"
            case nodes.Add() | nodes.Mul() | nodes.Or():
                left = self._kind(node.left)
                return left if left == self._kind(node.right) else None
        return None

    def _kind(self, node: nodes.Node) -> str | None:
        """Its one JSON type besides null, if it has just one."""
        kinds: set[str] = set()
        for shape in self.outcomes(node):
            if shape is None:
                return None
            kinds |= {"number" if kind == "integer" else kind for kind in shape.kinds}
        kinds.discard("null")
        return kinds.pop() if len(kinds) == 1 else None

    def _keys(self, node: nodes.Node) -> Keys:
        return self._mapping.meanings.get(id(node), ())
