"""Imports that are certain to fail when the assistant loads its agents, or runs its actions."""

import ast
from collections.abc import Iterator

from flowc import ir
from flowc.diagnostics import Diagnostic
from flowc.diagnostics.codes.classes import UNSUPPORTED_IMPORT
from flowc.diagnostics.codes.loading import CANNOT_START
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc.ir.graph import reachable
from flowc.ir.python import Function, Module, Python
from flowc_runtime.compat.modules import MODULES, is_served


def check(project: ir.Project) -> Iterator[Diagnostic]:
    python = project.python

    def along(dotted: str) -> Iterator[Module]:
        parts = dotted.split(".")
        return filter(None, (python.module(".".join(parts[: n + 1])) for n in range(len(parts))))

    def imported(module: Module) -> Iterator[Module]:
        return (found for full, _ in _unconditional(module) for found in along(full))

    starts = python.under(project.actions_module.text) if project.actions_module else []
    if project.knowledge and project.knowledge.retriever:
        starts += along(project.knowledge.retriever.text)
    starts += (m for a in project.agents.values() if a.module for m in along(a.module.text))
    for module in reachable(starts, imported):
        for full, alias in _unconditional(module):
            if full.startswith("rasa."):
                yield from _of_rasa(module, full, alias)
            elif python.module(full.partition(".")[0]):
                yield from _of_the_project(python, module, full, alias)
    actions = (found for name, found in project.implementations.items() if name in project.actions)
    for module, action in actions if project.actions_module else ():
        methods = action.body if isinstance(action, ast.ClassDef) else [action]
        for method in (each for each in methods if isinstance(each, Function)):
            for full, alias in _unconditional(module, method):
                if full.startswith("rasa."):
                    yield from _of_rasa(module, full, alias)


def _unconditional(module: Module, inside: Function | None = None) -> list[tuple[str, ast.alias]]:
    """An import under `try` or `if` may be meant to fail, or never run."""
    body = (inside or module.tree).body
    statements = (s for s in body if isinstance(s, ast.Import | ast.ImportFrom))
    aliases = {alias for statement in statements for alias in statement.names}
    return [(full, alias) for _, full, alias in module.imports if alias in aliases]


def _of_rasa(module: Module, full: str, alias: ast.alias) -> Iterator[Diagnostic]:
    source, _, name = full.rpartition(".")
    if is_served(full) or (source in MODULES and name in (*MODULES[source], "*")):
        return
    help = "remove it: flowc runs without Rasa"
    if home := next((it for it in MODULES if name in MODULES[it]), None):
        help = f"import it from `{home}`"
    elif near := suggest(name, MODULES.get(source, ())):
        help = f"did you mean `{near.name}`?"
    message = f"flowc does not provide `{full}`, so this import will fail"
    yield UNSUPPORTED_IMPORT.at(module.span(alias), message, help=help)


def _of_the_project(
    python: Python, module: Module, full: str, alias: ast.alias
) -> Iterator[Diagnostic]:
    if python.under(full):
        return
    source, _, name = full.rpartition(".")
    if holder := python.module(source):
        bound = _bound_in(holder)
        if holder.error or name == "*" or bound & {name, "*", "__getattr__", "globals"}:
            return
        message = f"{holder.file} has no `{name}`, so this import will fail"
        yield unknown_name(CANNOT_START, module.span(alias), message, name, holder.definitions)
    else:
        missing = full if alias.name == full or python.under(source) else source
        message = f"the project has no module `{missing}`, so this import will fail"
        yield unknown_name(CANNOT_START, module.span(alias), message, missing, python.modules)


def _bound_in(module: Module) -> set[str]:
    """Every name that it may bind, and more."""
    names = {node.id for node in ast.walk(module.tree) if isinstance(node, ast.Name)}
    imported = (local.partition(".")[0] for local, _, _ in module.imports)
    return {*names, *module.definitions, *imported, "__name__", "__file__", "__path__", "__doc__"}
