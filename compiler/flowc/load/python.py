"""The project's own Python, read with `ast` and never run."""

import ast
import os
import warnings
from collections.abc import Iterator
from functools import cached_property, lru_cache
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from flowc.diagnostics import Span
from flowc.load.files import MAX_FILE_BYTES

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


class Definition(NamedTuple):
    module: Module
    node: ast.stmt


class ProjectPython:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._modules: dict[str, Module | None] = {}

    def module(self, name: str) -> Module | None:
        """The module of a dotted name, if the project has its file."""
        if name not in self._modules:
            stem = name.replace(".", "/")
            files = (f"{stem}/__init__.py", f"{stem}.py") if _is_dotted(name) else ()
            self._modules[name] = next(filter(None, map(self._read, files)), None)
        return self._modules[name]

    def under(self, package: str) -> list[Module]:
        """A module, or all those of a package, which needs no `__init__.py`."""
        if not _is_dotted(package):
            return []
        names = {package}
        for folder, folders, files in os.walk(self._root / package.replace(".", "/")):
            folders[:] = filter(str.isidentifier, folders)
            parts = Path(folder).relative_to(self._root).parts
            stems = (file[:-3] for file in files if file.endswith(".py"))
            names.update(".".join([*parts, s]).removesuffix(".__init__") for s in stems)
        return list(filter(None, map(self.module, sorted(names))))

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

    def _read(self, file: str) -> Module | None:
        try:
            if not (self._root / file).is_file():
                return None
            with open(self._root / file, "rb") as opened:
                return _parsed(file, opened.read(MAX_FILE_BYTES))
        except OSError:
            return None


_parsed = lru_cache(maxsize=512)(Module)  # by content, so an edit is always seen


def _is_dotted(name: str) -> bool:
    return all(part and "/" not in part and "\0" not in part for part in name.split("."))


def _top_level(node: ast.AST) -> Iterator[ast.stmt]:
    """Statements that run on import: those inside `if`, `try` and `with` too."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        if isinstance(child, ast.If | ast.Try | ast.ExceptHandler | ast.With):
            yield from _top_level(child)
