"""A parsed Jinja2 template or mapping. Import it late, as Jinja2 is slow to import."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache

from jinja2 import TemplateSyntaxError, nodes
from jinja2.parser import Parser

from flowc.ir.shape import Keys
from flowc_runtime.spec import mappings, templates

FALLBACKS = ("d", "default", "defined", "undefined")
_IMPLICIT = ("loop", "caller", "varargs", "kwargs", "self", "super")
# Filters that take the name of a filter or a test, and as which argument.
_APPLYING = {
    "map": ("filter", 0),
    "select": ("test", 0),
    "reject": ("test", 0),
    "selectattr": ("test", 1),
    "rejectattr": ("test", 1),
}
_PICK_AN_ITEM = {"first", "last", "max", "min", "random"}
_KEEP_THE_ITEMS = {"list", "reverse", "sort", "unique"}
_KEEP_THE_ITEMS |= {"reject", "rejectattr", "select", "selectattr"}


class Jinja:
    """Its tree, and the paths that it reads. Both are empty if it has an `error`."""

    def __init__(self, source: str, is_mapping: bool) -> None:
        self._environment = mappings.ENVIRONMENT if is_mapping else templates.environment
        self.error: Exception | None = None
        self.value: nodes.Expr | None = None  # the one expression that a mapping is
        # Each starts with a variable, and any item of a list is item 0. With its first line.
        self.paths: dict[Keys, int] = {}
        self.meanings: dict[int, Keys] = {}  # the path that a node stands for, by its `id`
        try:
            self.tree = self._parse(source, is_mapping)
            names = list(self.tree.find_all(nodes.Name))
            self._assignments = Counter(node.name for node in names if node.ctx != "load")
            macros = (node.name for node in self.tree.find_all(nodes.Macro))
            own = {*_IMPLICIT, *self._environment.globals, *self._assignments, *macros}
            self._bound: dict[str, Keys] = {n.name: (n.name,) for n in names if n.name not in own}
            self._read(self.tree)
            if is_mapping and not any(self.unknown_functions()):
                self._environment.overlay(optimized=False).compile(self.tree)
        except (TemplateSyntaxError, RecursionError, SyntaxError, MemoryError, ValueError) as error:
            self.error, self.tree, self.value, self.paths = error, nodes.Template([]), None, {}

    def _parse(self, source: str, is_mapping: bool) -> nodes.Template:
        if not is_mapping or (expression := mappings.bare_expression(source)) is None:
            return self._environment.parse(source)
        parser = Parser(self._environment, expression, state="variable")
        self.value = parser.parse_expression()
        if not parser.stream.eos:
            parser.fail("chunk after expression")
        tree = nodes.Template([nodes.Output([self.value], lineno=1)], lineno=1)
        tree.set_environment(self._environment)
        return tree

    def unknown_functions(self) -> Iterator[tuple[str, str, int, Collection[str]]]:
        """For each: "filter" or "test", its name, its line, and the names that there are."""
        known = {"filter": self._environment.filters, "test": self._environment.tests}
        named = [("test", use.name, use.lineno) for use in self.tree.find_all(nodes.Test)]
        for use in self.tree.find_all(nodes.Filter):
            named.append(("filter", use.name, use.lineno))
            if use.name in _APPLYING:
                kind, position = _APPLYING[use.name]
                match use.args[position:]:
                    case [nodes.Const(value=str(name)), *_]:
                        named.append((kind, name, use.lineno))
        return ((kind, n, line, known[kind]) for kind, n, line in named if n not in known[kind])

    @property
    def has_fallback(self) -> bool:
        """Whether any part of it is ready for a value that is missing."""
        choices = (nodes.Filter, nodes.Test, nodes.Or, nodes.CondExpr, nodes.If)
        found = self.tree.find_all(choices)
        return any(getattr(node, "name", "default") in FALLBACKS for node in found)

    @property
    def optional(self) -> set[str]:
        """The variables that it does not count on being given."""
        uses = (*self.tree.find_all(nodes.Filter), *self.tree.find_all(nodes.Test))
        subjects = (use.node for use in uses if use.name in FALLBACKS)
        return {node.name for node in subjects if isinstance(node, nodes.Name)}

    @property
    def loads(self) -> list[int]:
        """The lines on which it asks for another template."""
        kinds = (nodes.Include, nodes.Extends, nodes.Import, nodes.FromImport)
        return [node.lineno for node in self.tree.find_all(kinds)]

    def _read(self, node: nodes.Node) -> Keys | None:
        """The path that `node` stands for, if any. Notes every path inside it."""
        self._line = node.lineno or 1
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
                if keys := self._extend(base, 0, *(int(s) if s.isdecimal() else s for s in steps)):
                    self.meanings[id(attribute)] = keys
        if node.name in _PICK_AN_ITEM:
            return self._extend(base, 0)
        return base if node.name in _KEEP_THE_ITEMS else None

    def _inside(self, node: nodes.Node, besides: str = "") -> None:
        for child in node.iter_child_nodes(exclude=[besides]):
            self._read(child)

    def _extend(self, base: Keys | None, *keys: str | int) -> Keys | None:
        if base is None:
            return None
        self.paths.setdefault((*base, *keys), self._line)
        return (*base, *keys)


parse = lru_cache(maxsize=4096)(Jinja)
