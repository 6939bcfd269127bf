"""The project's own Python that the assistant runs, and what it imports from elsewhere."""

import ast
import posixpath
import sys
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

from flowc import ir
from flowc.diagnostics import Diagnostic, Span
from flowc.diagnostics.codes.bundling import MISSING_DEPENDENCY
from flowc.load.python import Module, ProjectPython
from flowc_runtime.compat.modules import is_served

if TYPE_CHECKING:
    from flowc.bundle.dependencies import Needs

_PLATFORM = ("sys.version_info", "sys.platform", "os.name")
_CATCH_IMPORTS = {"ImportError", "ModuleNotFoundError"}


class Import(NamedTuple):
    name: str  # dotted; its last part may be a name inside a module
    span: Span
    optional: bool = False
    fallback_for: tuple[str, ...] = ()  # it is needed only if one of these is missing


class Python(NamedTuple):
    modules: list[Module]
    outside: list[Import]

    def imports(self, package: str) -> bool:
        return any(each.name.partition(".")[0] == package for each in self.outside)


def gather(project: ir.Project, included: Collection[str]) -> Python:
    """The actions, the custom agents, the `included` files, and all that those import."""
    python = ProjectPython(project.root)
    named = [project.actions_module, *(a.module for a in project.agents.values())]
    named.append(project.knowledge and project.knowledge.retriever)
    pending = [Import(name.text, name.span) for name in named if name]
    modules: dict[str, Module] = {}

    def take(module: Module | None) -> None:
        if module and module.file not in modules:
            modules[module.file] = module
            pending.extend(_imports(module))

    if project.actions_module:
        for module in python.under(project.actions_module.text):
            take(module)
    for file in sorted(included):
        if file.endswith(".py"):
            take(python.module(file.removesuffix(".py").replace("/", ".")))

    outside = []
    for wanted in pending:  # which grows
        parts = wanted.name.split(".")
        packages = [".".join(parts[: end + 1]) for end in range(len(parts))]
        found = list(filter(None, map(python.module, packages)))
        for module in found:
            take(module)
        if not found and "${" not in wanted.name and not python.under(wanted.name):
            outside.append(wanted)
    files = {*modules, *included}
    return Python(list(modules.values()), [it for it in outside if not _is_beside(it, files)])


def _is_beside(wanted: Import, files: Collection[str]) -> bool:
    """A script finds the modules of its own folder."""
    path = posixpath.join(posixpath.dirname(wanted.span.file), wanted.name.partition(".")[0])
    return f"{path}.py" in files or f"{path}/__init__.py" in files


def unprovided(
    python: Python, needs: "Needs", package: str, reported: Collection[Span]
) -> Iterator[Diagnostic]:
    """One warning for each missing package of each file."""
    always_there, seen = {package, "flowc_runtime", *sys.stdlib_module_names}, set()

    def is_there(top: str) -> bool:
        return top in always_there or needs.provide(top)

    for name, span, optional, fallback_for in python.outside:
        top = name.partition(".")[0]
        optional |= bool(fallback_for) and all(map(is_there, fallback_for))
        if top == "rasa":
            if span in reported or is_served(name) or is_served(name.rpartition(".")[0] or name):
                continue
            missing = name
            help = "a bundle never has Rasa, and flowc does not stand in for this part"
        elif is_there(top):
            continue
        else:
            missing = top
            help = "name its package under `dependencies` in `[tool.flowc.bundle]`"
        if not optional and (span.file, missing) not in seen:
            seen.add((span.file, missing))
            message = f"nothing in the bundle provides `{missing}`"
            yield MISSING_DEPENDENCY.at(span, message, help=help)


def _imports(module: Module) -> Iterator[Import]:
    optional: set[ast.AST] = set()
    fallbacks: dict[ast.AST, tuple[str, ...]] = {}
    places: list[tuple[str, ast.alias | ast.expr]] = [
        (name, alias) for _, name, alias in module.imports
    ]
    for node in ast.walk(module.tree):
        match node:
            case ast.If(test=test) if module.dotted(test) == "typing.TYPE_CHECKING":
                optional.update(*map(ast.walk, node.body))
            case ast.If(test=test) if any(module.dotted(n) in _PLATFORM for n in ast.walk(test)):
                optional.update(ast.walk(node))
            case ast.Try(handlers=handlers) if any(map(_excuses_import, handlers)):
                tried = {inner for statement in node.body for inner in ast.walk(statement)}
                optional |= tried
                first = tuple(name.partition(".")[0] for name, at in places if at in tried)
                fallbacks |= {inner: first for handler in handlers for inner in ast.walk(handler)}
            case ast.Call(args=[ast.Constant(value=str(name)) as literal, *_]) if module.dotted(
                node.func
            ) == "importlib.import_module" and not name.startswith("."):
                places.append((name, literal))
    for name, place in places:
        yield Import(name, module.span(place), place in optional, fallbacks.get(place, ()))


def _excuses_import(handler: ast.ExceptHandler) -> bool:
    caught = ast.walk(handler.type) if handler.type else ()
    return any(isinstance(n, ast.Name) and n.id in _CATCH_IMPORTS for n in caught)
