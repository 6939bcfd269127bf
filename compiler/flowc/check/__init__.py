"""The check pass: every module here with a `check(project)` is one family of checks."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

from flowc.diagnostics import Diagnostic

if TYPE_CHECKING:
    from flowc import ir


def check(project: "ir.Project") -> list[Diagnostic]:
    found: list[Diagnostic] = []
    for info in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{info.name}")
        if hasattr(module, "check"):
            found += module.check(project)
    return found
