"""What a custom agent's class inherits, as far as the project's own files tell."""

import ast
from dataclasses import dataclass, field

from flowc.load.python import Module, ProjectPython

BASES = ("A2AAgent", "MCPOpenAgent", "MCPTaskAgent")
_PLAIN = ("object", "abc.ABC")  # they bring no agent in with them

Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass
class Lineage:
    classes: list[tuple[Module, ast.ClassDef]] = field(default_factory=list)
    base: str | None = None  # one of `BASES`
    complete: bool = True  # no ancestor is out of sight

    @property
    def methods(self) -> dict[str, tuple[Module, Function]]:
        return {
            node.name: (module, node)
            for module, owner in reversed(self.classes)
            for node in owner.body
            if isinstance(node, Function)
        }


def trace(python: ProjectPython, path: str) -> Lineage | None:
    """None unless `path` leads to a class of the project."""
    found = python.find(path) if python.module(path.rpartition(".")[0]) else None
    if found is None or not isinstance(found.node, ast.ClassDef):
        return None
    lineage = Lineage([(found.module, found.node)])
    for module, node in lineage.classes:  # which grows
        for base in node.bases:
            dotted = module.dotted(base) or ""
            package, name = dotted.partition(".")[0], dotted.rpartition(".")[2]
            parent = python.referent(module, base)
            if package in ("rasa", "flowc_runtime") and name in BASES:
                lineage.base = lineage.base or name
            elif parent and isinstance(parent.node, ast.ClassDef) and parent.node != node:
                if (parent.module, parent.node) not in lineage.classes:
                    lineage.classes.append((parent.module, parent.node))
            elif dotted not in _PLAIN:
                lineage.complete = False
    return lineage
