"""The paths that a Jinja2 output mapping reads. Imported only for such a mapping."""

import re
from collections import Counter
from typing import NamedTuple

from jinja2 import TemplateSyntaxError, nodes

from flowc import ir
from flowc.check.jinja_names import FALLBACKS, Unknown, own_names, unknown_functions
from flowc.diagnostics import Span
from flowc.ir.shape import Keys
from flowc_runtime.spec.mappings import ENVIRONMENT, bare_expression

_PICK_AN_ITEM = {"first", "last", "max", "min", "random"}
_KEEP_THE_ITEMS = {"list", "reverse", "sort", "unique"}
_KEEP_THE_ITEMS |= {"reject", "rejectattr", "select", "selectattr"}


class Mapping(NamedTuple):
    tree: nodes.Template
    value: nodes.Node | None  # the one expression that it is; None for a text with several
    paths: list[Keys]  # each starts with a variable; any item of a list is item 0
    meanings: dict[int, Keys]  # the path that a node stands for, by the node's `id`
    has_fallback: bool
    unknown_functions: list[Unknown]


def read_mapping(source: str) -> Mapping | None:
    """None if it does not parse, which has been reported."""
    expression = bare_expression(source)
    try:
        tree = ENVIRONMENT.parse(f"{{{{ {expression} }}}}" if expression else source)
        reader = _Reader(tree)
    except (TemplateSyntaxError, RecursionError):
        return None
    has_fallback = any(
        not isinstance(node, nodes.Filter | nodes.Test) or node.name in FALLBACKS
        for node in tree.find_all((nodes.Filter, nodes.Test, nodes.Or, nodes.CondExpr, nodes.If))
    )
    output = tree.find(nodes.Output) if expression else None
    prefixes = {keys[:-1] for keys in reader.found}
    return Mapping(
        tree,
        output.nodes[0] if output else None,
        [keys for keys in reader.found if keys not in prefixes],
        reader.meanings,
        has_fallback,
        list(unknown_functions(tree, ENVIRONMENT)),
    )


def locate(source: ir.Text, keys: Keys) -> Span:
    """Where the last of `keys` is written. Jinja2's own tree has no columns."""
    words = [rf"(?<!\w)({re.escape(str(key))})(?!\w)" for key in keys]
    as_one_path = r"""[\s.\[\]'"]*""".join(words)
    if found := re.search(as_one_path, source.text):
        return source.at(*found.span(len(keys)))
    places = list(re.finditer(words[-1], source.text))
    return source.at(*places[0].span()) if len(places) == 1 else source.span


class _Reader:
    def __init__(self, tree: nodes.Template) -> None:
        names = list(tree.find_all(nodes.Name))
        given = {node.name for node in names} - own_names(tree, ENVIRONMENT)
        self._bound: dict[str, Keys] = {name: (name,) for name in given}
        self._assignments = Counter(node.name for node in names if node.ctx != "load")
        self.found: dict[Keys, None] = {}
        self.meanings: dict[int, Keys] = {}
        self._read(tree)

    def _read(self, node: nodes.Node) -> Keys | None:
        """The path that `node` stands for, if any. Notes every path inside it."""
        if keys := self._path(node):
            self.meanings[id(node)] = keys
        return keys

    def _path(self, node: nodes.Node) -> Keys | None:
        match node:
            case nodes.Name(name=name):
                return self._extend(self._bound.get(name))
            case (
                nodes.Getattr(node=base, attr=key)
                | nodes.Getitem(node=base, arg=nodes.Const(value=str() | int() as key))
            ):
                return self._extend(self._read(base), key)
            case nodes.Getitem(node=base, arg=index):
                self._read(index)
                owner = self._read(base)
                return owner if isinstance(index, nodes.Slice) else self._extend(owner, 0)
            case nodes.Call(node=nodes.Getattr(node=base, attr=method), args=arguments):
                owner = self._read(base)
                self._inside(node, besides="node")
                if method == "get" and arguments and isinstance(arguments[0], nodes.Const):
                    return self._extend(owner, str(arguments[0].value))
            case nodes.Filter(node=nodes.Expr() as base):
                self._inside(node, besides="node")
                return self._filtered(node, self._read(base))
            case nodes.Assign(target=nodes.Name(name=name), node=value):
                if (keys := self._read(value)) and self._assignments[name] == 1:
                    self._bound[name] = keys
            case nodes.For(target=nodes.Name(name=name), iter=items):
                outer = dict(self._bound)
                keys = self._read(items)
                self._bound.pop(name, None)
                # A loop over an object gives its keys, and those have no fields.
                if keys:
                    self._bound[name] = (*keys, 0)
                self._inside(node, besides="iter")
                self._bound = outer
            case _:
                self._inside(node)
        return None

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
            self._read(child)

    def _extend(self, base: Keys | None, *keys: str | int) -> Keys | None:
        if base is None:
            return None
        self.found[*base, *keys] = None
        return (*base, *keys)
