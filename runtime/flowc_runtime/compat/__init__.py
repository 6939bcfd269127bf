"""Serves a project's `rasa.*` imports with flowc's own classes. Rasa is never needed."""

import importlib
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from flowc_runtime.compat.modules import MODULES, is_served


class _Importer(MetaPathFinder, Loader):
    def __init__(self) -> None:
        self.users = 0
        self.hidden: dict[str, ModuleType] = {}  # a real Rasa, if one was imported

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if not _is_rasa(name):
            return None
        if not is_served(name):
            raise ModuleNotFoundError(
                f"flowc stands in for a part of Rasa, and {name} is not in that part", name=name
            )
        return ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        names = MODULES.get(module.__name__, {})

        def look_up(name: str) -> Any:  # late, as the file helpers need no pydantic
            if name in names:
                return pkgutil.resolve_name(names[name])
            if is_served(child := f"{module.__name__}.{name}"):
                return importlib.import_module(child)
            raise AttributeError(f"flowc's stand-in for {module.__name__} has no {name}")

        vars(module).update(__getattr__=look_up, __all__=list(names))


_importer = _Importer()


@contextmanager
def rasa_imports() -> Iterator[None]:
    """Inside, `rasa.*` is ours, in every thread. Uses may nest and overlap."""
    if not _importer.users:
        _importer.hidden = _take_rasa_modules()
        sys.meta_path.insert(0, _importer)
    _importer.users += 1
    try:
        yield
    finally:
        _importer.users -= 1
        if not _importer.users:
            sys.meta_path.remove(_importer)
            _take_rasa_modules()
            sys.modules.update(_importer.hidden)


def _is_rasa(module: str) -> bool:
    return module == "rasa" or module.startswith("rasa.")


def _take_rasa_modules() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if _is_rasa(name)}
