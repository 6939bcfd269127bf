"""The names in a parsed Jinja2 template. Import it late, as Jinja2 is slow to import."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from jinja2 import Environment, nodes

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


class Unknown(NamedTuple):
    kind: str  # "filter" or "test"
    name: str
    line: int
    known: Collection[str]


def own_names(tree: nodes.Template, environment: Environment) -> set[str]:
    """The variables that a template has without being given them."""
    return {
        *_IMPLICIT,
        *environment.globals,
        *(node.name for node in tree.find_all(nodes.Name) if node.ctx != "load"),
        *(node.name for node in tree.find_all(nodes.Macro)),
    }


def unknown_functions(tree: nodes.Template, environment: Environment) -> Iterator[Unknown]:
    known = {"filter": environment.filters, "test": environment.tests}
    named = [("test", use.name, use.lineno) for use in tree.find_all(nodes.Test)]
    for use in tree.find_all(nodes.Filter):
        named.append(("filter", use.name, use.lineno))
        if use.name in _APPLYING:
            kind, position = _APPLYING[use.name]
            match use.args[position:]:
                case [nodes.Const(value=str(name)), *_]:
                    named.append((kind, name, use.lineno))
    for kind, name, line in named:
        if name not in known[kind]:
            yield Unknown(kind, name, line, known[kind])
