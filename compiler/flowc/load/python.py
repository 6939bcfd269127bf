"""Finds and reads the project's Python files."""

from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from pathlib import Path

from flowc import disk
from flowc.diagnostics.suggest import suggest
from flowc.ir.python import Module, Python

__all__ = ["Module", "ProjectPython"]

_parsed = lru_cache(maxsize=512)(Module)  # by content, so an edit is always seen


class ProjectPython(Python):
    """Reads each module when it is first asked for. `overlay` has unsaved texts."""

    def __init__(self, root: Path, overlay: Mapping[str, str] | None = None) -> None:
        self._root = root
        self._overlay = overlay or {}
        self._tried: dict[str, Module | None] = {}

    def module(self, name: str) -> Module | None:
        if name not in self._tried:
            stem = name.replace(".", "/")
            files = (f"{stem}/__init__.py", f"{stem}.py") if _is_dotted(name) else ()
            self._tried[name] = next(filter(None, map(self._read, files)), None)
        return self._tried[name]

    def under(self, package: str) -> list[Module]:
        if not _is_dotted(package):
            return []
        stem = package.replace(".", "/")
        paths = [file for file in self._overlay if file.startswith(f"{stem}/")]
        on_disk = disk.python_files(str(self._root / stem))
        paths += (Path(file).relative_to(self._root).as_posix() for file in on_disk)
        names = {
            p[:-3].replace("/", ".").removesuffix(".__init__") for p in paths if p[-3:] == ".py"
        }
        return list(filter(None, map(self.module, sorted({package, *names}))))

    def gather(self, actions: str, classes: Iterable[str]) -> Python:
        """The package `actions`, the modules of `classes`, and all that those import."""
        top_level = partial(disk.top_level_modules, str(self._root))
        found = dict.fromkeys(self.under(actions))
        for path in classes:
            found |= dict.fromkeys(self._along(path))
            if not self.module(path.rpartition(".")[0]):  # then where it may be, to suggest
                top = path.partition(".")[0]
                near = suggest(top, top_level())
                nearby = self.under(top) or self.under(near.name if near else "sub_agents")
                found |= dict.fromkeys(nearby)
        pending = list(found)
        for module in pending:  # which grows
            for _, name, _ in module.imports:
                new = [each for each in self._along(name) if each not in found]
                found |= dict.fromkeys(new)
                pending += new
        return Python({module.name: module for module in found}, top_level)

    def _along(self, dotted: str) -> list[Module]:
        """The modules that importing a name would run."""
        parts = dotted.split(".")
        names = (".".join(parts[: end + 1]) for end in range(len(parts)))
        return list(filter(None, map(self.module, names)))

    def _read(self, file: str) -> Module | None:
        if file in self._overlay:
            return _parsed(file, self._overlay[file].encode(errors="replace"))
        try:
            return _parsed(file, disk.read(str(self._root / file)))
        except OSError:
            return None


def _is_dotted(name: str) -> bool:
    return all(part and "/" not in part and "\0" not in part for part in name.split("."))
