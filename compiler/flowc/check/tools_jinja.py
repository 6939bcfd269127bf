"""What a Jinja2 output mapping reads, and what type it gives. Imported only for one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jinja2 import TemplateSyntaxError, meta, nodes

from flowc import ir
from flowc.diagnostics import Span
from flowc_runtime.tools.jinja import ENVIRONMENT, bare_expression

Keys = tuple[str | int, ...]

_PICK_AN_ITEM = {"first", "last", "max", "min", "random"}
_KEEP_THE_ITEMS = {
    "list",
    "reject",
    "rejectattr",
    "reverse",
    "select",
    "selectattr",
    "sort",
    "unique",
}
_FALLBACKS = {"d", "default", "defined", "undefined"}
_FILTERS_GIVING = {
    "string": "capitalize format join lower replace string title tojson trim truncate upper",
    "number": "abs count float int length round sum wordcount",
    "array": "list map reject rejectattr select selectattr sort unique",
}
_FILTER_KINDS = {f: kind for kind, names in _FILTERS_GIVING.items() for f in names.split()}


class Mapping(NamedTuple):
    paths: list[Keys]  # each starts with a variable; any item of a list is item 0
    has_fallback: bool
    # Each value that it may give, as far as is known: a path, or a JSON type.
    outcomes: list[Keys | str]


def read_mapping(source: str) -> Mapping | None:
    """None if it does not parse, which has been reported."""
    expression = bare_expression(source)
    try:
        tree = ENVIRONMENT.parse(f"{{{{ {expression} }}}}" if expression else source)
        reader = _Reader(meta.find_undeclared_variables(tree))
    except (TemplateSyntaxError, RecursionError):
        return None
    reader.path(tree)
    has_fallback = any(
        not isinstance(node, nodes.Filter | nodes.Test) or node.name in _FALLBACKS
        for node in tree.find_all((nodes.Filter, nodes.Test, nodes.Or, nodes.CondExpr, nodes.If))
    )
    outcomes: list[Keys | str] = ["string"]
    if expression and (output := tree.find(nodes.Output)):
        outcomes = list(reader.outcomes(output.nodes[0]))
    prefixes = {keys[:-1] for keys in reader.found}
    return Mapping([k for k in reader.found if k not in prefixes], has_fallback, outcomes)


def locate(source: ir.Text, keys: Keys) -> Span:
    """Where the last of `keys` is written. Jinja2's own tree has no columns."""
    words = [rf"(?<!\w)({re.escape(str(key))})(?!\w)" for key in keys]
    as_one_path = r"""[\s.\[\]'"]*""".join(words)
    if found := re.search(as_one_path, source.text):
        return source.at(*found.span(len(keys)))
    places = list(re.finditer(words[-1], source.text))
    return source.at(*places[0].span()) if len(places) == 1 else source.span


class _Reader:
    def __init__(self, variables: set[str]) -> None:
        self._bound: dict[str, Keys] = {name: (name,) for name in variables}
        self.found: dict[Keys, None] = {}

    def path(self, node: nodes.Node) -> Keys | None:
        """The path that `node` stands for, if any. Notes every path inside it."""
        match node:
            case nodes.Name(name=name):
                return self._extend(self._bound.get(name))
            case (
                nodes.Getattr(node=base, attr=key)
                | nodes.Getitem(node=base, arg=nodes.Const(value=str() | int() as key))
            ):
                return self._extend(self.path(base), key)
            case nodes.Getitem(node=base, arg=nodes.Neg(node=nodes.Const())):
                return self._extend(self.path(base), 0)
            case nodes.Call(node=nodes.Getattr(node=base, attr=method), args=arguments):
                owner = self.path(base)
                self._inside(node, besides="node")
                if method == "get" and arguments and isinstance(arguments[0], nodes.Const):
                    return self._extend(owner, str(arguments[0].value))
            case nodes.Filter(node=nodes.Expr() as base):
                self._inside(node, besides="node")
                return self._filtered(node, self.path(base))
            case nodes.For(target=nodes.Name(name=name), iter=items):
                outer = dict(self._bound)
                self._bound.pop(name, None)
                # A loop over an object gives its keys, and those have no fields.
                if keys := self.path(items):
                    self._bound[name] = (*keys, 0)
                self._inside(node, besides="iter")
                self._bound = outer
            case _:
                self._inside(node)
        return None

    def outcomes(self, node: nodes.Node) -> Iterator[Keys | str]:
        match node:
            case nodes.CondExpr(expr1=first, expr2=second):
                yield from self.outcomes(first)
                yield from self.outcomes(second) if second else ()
            case nodes.Filter(name="d" | "default", node=nodes.Expr() as base):
                yield from self.outcomes(base)
            case nodes.Filter(name=name) if name in _FILTER_KINDS:
                yield _FILTER_KINDS[name]
            case nodes.Compare() | nodes.Not() | nodes.Test() | nodes.Const(value=bool()):
                yield "boolean"
            case nodes.Concat() | nodes.Const(value=str()):
                yield "string"
            case nodes.Sub() | nodes.Div() | nodes.Const(value=int() | float()):
                yield "number"
            case _ if keys := self.path(node):
                yield keys

    def _filtered(self, node: nodes.Filter, base: Keys | None) -> Keys | None:
        named = [k.value for k in node.kwargs if k.key == "attribute"]
        if node.name in ("selectattr", "rejectattr", "groupby"):
            named += node.args[:1]
        for attribute in named:
            if isinstance(attribute, nodes.Const):
                steps = str(attribute.value).split(".")
                self._extend(base, 0, *(int(s) if s.isdecimal() else s for s in steps))
        if node.name in _PICK_AN_ITEM:
            return self._extend(base, 0)
        return base if node.name in _KEEP_THE_ITEMS else None

    def _inside(self, node: nodes.Node, besides: str = "") -> None:
        for child in node.iter_child_nodes(exclude=[besides]):
            self.path(child)

    def _extend(self, base: Keys | None, *keys: str | int) -> Keys | None:
        if base is None:
            return None
        self.found[*base, *keys] = None
        return (*base, *keys)
