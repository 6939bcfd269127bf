"""Finds the project that a file belongs to, wherever it is in the workspace."""

import re
from collections.abc import Mapping
from pathlib import Path

from flowc.diagnostics.source import Source
from flowc.load.files import Files, Unreadable

_DOMAINS = ("domain", "domain.yml", "domain.yaml")
_FOLDERS = ("data", "domain", "config", "sub_agents")
_DEFINITIONS = re.compile(r"^(?:flows|slots|responses)\s*:", re.MULTILINE)


def root_of(file: Path) -> Path | None:
    """The folder from which `flowc check` would find `file` in a usual place."""
    halves = []
    for folder in file.parents:
        first, *rest = file.relative_to(folder).parts
        if rest and first.lower() not in _FOLDERS:
            continue
        try:
            files = Files(folder, {})
            has = files.find(".", "data"), files.find(".", *_DOMAINS)
        except Unreadable:
            continue
        if all(has):
            return folder
        # `domain/domain.yml` does not make a project of `domain/`.
        if any(has) and folder.name.lower() not in ("data", "domain"):
            halves.append(folder)
    return halves[0] if halves else None


def is_assistant(sources: Mapping[str, Source]) -> bool:
    """Many a folder has `data/` and a `config.yml`, and nothing to do with flows."""
    return any(
        _DEFINITIONS.search(source.text)
        for name, source in sources.items()
        if not name.startswith("<")
    )
