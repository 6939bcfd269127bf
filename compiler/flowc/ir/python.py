"""The project's own Python, parsed and never run."""

import ast
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from importlib.util import decode_source
from typing import NamedTuple

from flowc.diagnostics import Span

Function = ast.FunctionDef | ast.AsyncFunctionDef

_MOST_HOPS = 20  # through re-exports, which may form a ring


class Module:
    """One file. If it does not parse, `tree` is empty and `error` says why."""

    def __init__(self, file: str, content: bytes) -> None:
        self.file = file  # relative to the project
        self.name = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        self.tree = ast.Module([], [])
        self.error: SyntaxError | None = None
        self._lines: list[str] = []
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(content)
            self._lines = decode_source(content).split("\n")
        except SyntaxError as error:
            self.error = error
        except (ValueError, RecursionError, MemoryError) as error:
            self.error = SyntaxError(str(error))

    def span(self, node: ast.stmt | ast.expr | ast.alias) -> Span:
        line, end_line = node.lineno, node.end_lineno or node.lineno
        start = self._column(line, node.col_offset)
        return Span(
            self.file, line, start, end_line, self._column(end_line, node.end_col_offset or 0)
        )

    def _column(self, line: int, utf8_offset: int) -> int:
        return len(self._lines[line - 1].encode()[:utf8_offset].decode(errors="ignore")) + 1

    @cached_property
    def definitions(self) -> dict[str, ast.stmt]:
        """The last class, function or assignment of each name outside any function."""
        found: dict[str, ast.stmt] = {}
        for node in _top_level(self.tree):
            match node:
                case (
                    ast.ClassDef(name=name)
                    | ast.FunctionDef(name=name)
                    | ast.AsyncFunctionDef(name=name)
                    | ast.Assign(targets=[ast.Name(id=name)])
                    | ast.AnnAssign(target=ast.Name(id=name))
                ):
                    found[name] = node
        return found

    @cached_property
    def imports(self) -> list[tuple[str, str, ast.alias]]:
        """Each import, late ones too: the name it binds (or `*`), and what it imports."""
        package = self.file.split("/")[:-1]
        found = []
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Import):
                found += [(a.asname or a.name, a.name, a) for a in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) - node.level + 1] if node.level else []
                source = [*base, node.module] if node.module else base
                found += [(a.asname or a.name, ".".join([*source, a.name]), a) for a in node.names]
        return found

    @cached_property
    def strings(self) -> set[str]:
        constants = (node.value for node in ast.walk(self.tree) if isinstance(node, ast.Constant))
        return {value for value in constants if isinstance(value, str)}

    @cached_property
    def rebound(self) -> set[str]:
        """The names that are assigned more than once, in any scope."""
        names = (node for node in ast.walk(self.tree) if isinstance(node, ast.Name))
        counts = Counter(node.id for node in names if isinstance(node.ctx, ast.Store))
        return {name for name, count in counts.items() if count > 1}

    @cached_property
    def _imported(self) -> dict[str, str]:
        return {local: full for local, full, _ in self.imports}

    def dotted(self, node: ast.AST) -> str | None:
        """The full name of a name or attribute: `sleep` may be `time.sleep`."""
        rest: list[str] = []
        while isinstance(node, ast.Attribute):
            rest.insert(0, node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            return None
        if node.id in self.definitions:
            return ".".join([self.name, node.id, *rest])
        return ".".join([self._imported.get(node.id, node.id), *rest])

    def last_name(self, node: ast.AST) -> str:
        return (self.dotted(node) or "").rpartition(".")[2]


class Definition(NamedTuple):
    module: Module
    node: ast.stmt


class Lineage(NamedTuple):
    """What a class inherits from."""

    classes: list[tuple[Module, ast.ClassDef]]  # itself, then its bases in the project
    foreign: list[str]  # the full names of its other bases

    @property
    def methods(self) -> dict[str, tuple[Module, Function]]:
        return {
            node.name: (module, node)
            for module, owner in reversed(self.classes)
            for node in owner.body
            if isinstance(node, Function)
        }


class PythonEffects(NamedTuple):
    """All that an action or an agent's hooks can do, by their source."""

    fills: frozenset[str] = frozenset()  # slots that it can set to any value, null included
    clears: frozenset[str] = frozenset()  # slots that it sets to a literal `None`
    followups: frozenset[str] = frozenset()  # actions or responses that it can ask for next
    events: frozenset[str] = frozenset()  # the others that it can return: "restart", "pause"


class Python:
    """The modules of the actions and custom agents, and those that they import."""

    def __init__(
        self, modules: Mapping[str, Module], top_level: Callable[[], list[str]] = list
    ) -> None:
        self.modules = modules
        # Lists the modules in the project's folder, for a suggestion. It is asked late, so that
        # other builds do not depend on it: the compiled package may be among them.
        self.top_level = top_level

    def module(self, name: str) -> Module | None:
        return self.modules.get(name)

    def under(self, package: str) -> list[Module]:
        """A module, or all those of a package, which needs no `__init__.py`."""
        names = (name for name in self.modules if f"{name}.".startswith(f"{package}."))
        return [self.modules[name] for name in sorted(names)]

    def find(self, dotted: str | None) -> Definition | None:
        """What a full name refers to, through re-exports. `a.B.c` gives the class `B`."""
        pending = [dotted] if dotted else []
        for _ in range(_MOST_HOPS):
            if not pending:
                break
            parts = pending.pop().split(".")
            for length in reversed(range(1, len(parts))):
                if module := self.module(".".join(parts[:length])):
                    name, *rest = parts[length:]
                    if name in module.definitions:
                        return Definition(module, module.definitions[name])
                    pending += (
                        ".".join([full.replace("*", name), *rest])
                        for local, full, _ in module.imports
                        if local in (name, "*")
                    )
                    break
        return None

    def referent(self, module: Module, node: ast.AST) -> Definition | None:
        """The project's definition that a name or attribute in `module` refers to."""
        dotted = module.dotted(node)
        return self.find(dotted) or self.find(dotted and f"{module.name}.{dotted}")

    def text(self, module: Module, node: ast.expr) -> str | None:
        """The value of a string, or of a constant in capitals that is assigned one, once."""
        if (name := module.last_name(node)).isupper() and (found := self.referent(module, node)):
            if name in module.rebound or name in found.module.rebound:
                return None
            node = getattr(found.node, "value", node)
        match node:
            case ast.Constant(value=str(text)):
                return text
        return None

    def mentioned(self, definition: Definition) -> set[Definition]:
        """The project's definitions that one names."""
        module, node = definition
        names = (n for n in ast.walk(node) if isinstance(n, ast.Name | ast.Attribute))
        return {found for name in names if (found := self.referent(module, name))}

    def lineage(self, start: Definition | None) -> Lineage | None:
        """None unless `start` is a class."""
        if start is None or not isinstance(start.node, ast.ClassDef):
            return None
        classes, foreign = [(start.module, start.node)], []
        for module, node in classes:  # which grows
            for base in node.bases:
                parent = self.referent(module, base)
                if not parent or not isinstance(parent.node, ast.ClassDef) or parent.node is node:
                    foreign.append(module.dotted(base) or "")
                elif (parent.module, parent.node) not in classes:
                    classes.append((parent.module, parent.node))
        return Lineage(classes, foreign)


def _top_level(node: ast.AST) -> Iterator[ast.stmt]:
    """Statements that run on import: those inside `if`, `try` and `with` too."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        if isinstance(child, ast.If | ast.Try | ast.ExceptHandler | ast.With):
            yield from _top_level(child)
