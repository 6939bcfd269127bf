"""Leads from generated Python back to the YAML that it was compiled from.

A package's `_sourcemap.py` holds one JSON document a module, read on first use.
"""

import importlib
import json
import sys
import traceback
from collections.abc import Iterable, Mapping
from functools import lru_cache
from types import FrameType, TracebackType
from typing import Any, NamedTuple

VERSION = 1


class BranchSource(NamedTuple):
    """One way on from a step."""

    target: str | None  # a step's function name; None ends the flow
    line: int  # in the YAML
    python_line: int | None  # of its `return`; None if it can never be taken


class StepSource(NamedTuple):
    """Line ranges count from 1 and include both ends."""

    id: str  # as the YAML has it, or else as flowc names the step
    lines: tuple[int, int]
    python_lines: tuple[int, int]
    branches: tuple[BranchSource, ...]  # in the order in which they are tried

    def edge_taken(self, event: Mapping[str, Any]) -> int | None:
        """Which branch a `step` event took. None if an older package does not tell."""
        fitting = [
            edge
            for edge, (target, _, line) in enumerate(self.branches)
            if line is not None and (target or "END") == event["next"]
        ]
        return fitting[0] if len(fitting) == 1 else event.get("edge")


class FlowSource(NamedTuple):
    file: str  # relative to the project
    line: int
    python_file: str  # relative to the package
    steps: Mapping[str, StepSource]  # by function name


def flow_source(package: str, flow: str) -> FlowSource | None:
    module = _table(package, "FLOWS").get(flow)
    if module is None:
        return None
    document = _decode(_table(package, "MODULES")[module])
    steps = {
        name: StepSource(id, tuple(lines), tuple(python), tuple(BranchSource(*b) for b in branches))
        for name, (id, lines, python, branches) in document["steps"].items()
    }
    python_file = module.replace(".", "/") + ".py"
    return FlowSource(document["file"], document["line"], python_file, steps)


def step_location(package: str, flow: str, step: str) -> str | None:
    """Where a step is written, as `file:line`."""
    source = flow_source(package, flow)
    if source is None or step not in source.steps:
        return None
    return f"{source.file}:{source.steps[step].lines[0]}"


def locate(package: str, where: FrameType | TracebackType | None) -> str | None:
    """The YAML `file:line` of the innermost generated code in a stack or traceback."""
    if isinstance(where, TracebackType):
        return _innermost(package, reversed(list(traceback.walk_tb(where))))
    return _innermost(package, traceback.walk_stack(where)) if where else None


def caller_location() -> str | None:
    """The YAML `file:line` of the generated code that is running, in any package."""
    for frame, line in traceback.walk_stack(sys._getframe(1)):
        package, found, _ = frame.f_globals.get("__name__", "").rpartition(".flows.")
        if found:
            return _innermost(package.removesuffix("._defaults"), [(frame, line)])
    return None


def _innermost(package: str, frames: Iterable[tuple[FrameType, int]]) -> str | None:
    modules = _table(package, "MODULES")
    for frame, line in frames:
        name = frame.f_globals.get("__name__", "")
        module = name.removeprefix(f"{package}.")
        if module != name and module in modules:
            for file, ranges in _decode(modules[module])["places"].items():
                for first, last, yaml_line in ranges:
                    if first <= line <= last:
                        return f"{file}:{yaml_line}"
    return None


def _table(package: str, name: str) -> Mapping[str, str]:
    """Empty if the map is absent or unreadable: an assistant runs without one."""
    try:
        module = importlib.import_module(f"{package}._sourcemap")
    except ImportError:
        return {}
    return getattr(module, name) if module.VERSION == VERSION else {}


@lru_cache(maxsize=128)
def _decode(document: str) -> Any:
    return json.loads(document)
