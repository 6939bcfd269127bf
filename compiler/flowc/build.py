"""Compiles a project and imports the result, for commands that run it at once."""

import importlib.util
import itertools
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from flowc import ir, output
from flowc.analysis import collector_paused
from flowc.emit import emit
from flowc.progress import progress
from flowc_runtime import Assistant

_numbers = itertools.count(1)


class Build:
    """A compiled package in a temporary folder, usable until it is closed.

    For as long, the project's own Python (actions, custom agents) can be imported.
    """

    def __init__(self, project: ir.Project) -> None:
        with collector_paused(), progress("Writing Python"):
            self.files = emit(project)
        with ExitStack() as stack:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="flowc-"))
            self.folder = Path(scratch, "assistant")
            output.write(self.files, self.folder)
            stack.enter_context(importable(project.root))
            module = import_package(self.folder)
            self.package = module.__name__
            stack.callback(_forget, {self.package})
            self.assistant: Assistant[Any] = module.assistant
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def import_package(folder: Path) -> ModuleType:
    """Imports a compiled package under a name that no other import has used."""
    name = f"_flowc_build_{next(_numbers)}"
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    assert spec and spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextmanager
def importable(root: Path) -> Iterator[None]:
    """Afterwards its modules are forgotten: the next project may have an `actions` too."""
    root = root.resolve()
    before = set(sys.modules)
    sys.path.insert(0, str(root))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        imported = [name for name in set(sys.modules) - before if "." not in name]
        _forget({name for name in imported if _is_in(root, sys.modules[name])})
        if str(root) in sys.path:
            sys.path.remove(str(root))


def _is_in(root: Path, module: ModuleType) -> bool:
    spec = getattr(module, "__spec__", None)
    places = spec and (spec.submodule_search_locations or [spec.origin or ""])
    return any(Path(place).parent == root for place in places or ())


def _forget(packages: set[str]) -> None:
    for name in list(sys.modules):
        if name.partition(".")[0] in packages:
            del sys.modules[name]
