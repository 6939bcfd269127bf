"""One project in the editor: its unsaved texts, and what the compiler makes of them."""

import os
import re
from collections.abc import Mapping
from functools import cached_property
from importlib import resources
from pathlib import Path

from flowc import ir
from flowc.analysis import analyse
from flowc.diagnostics.codes.loading import INVALID_SYNTAX, MERGE_CONFLICT
from flowc.diagnostics.source import Source
from flowc.ir.text import DEFAULTS_FOLDER
from flowc.load import FileCache, ProjectPaths, load_project
from flowc.load.files import Files, Unreadable
from flowc.lsp.outline import Outline
from flowc.resolve import resolve

_MOST_LINES_DROPPED = 10
_DEFINITIONS = re.compile(r"^(?:flows|slots|responses)\s*:", re.MULTILINE)


class Snapshot:
    """A project at one moment. `previous` lends what need not be worked out again."""

    def __init__(
        self, paths: ProjectPaths, unsaved: Mapping[Path, str], previous: "Snapshot | None" = None
    ) -> None:
        self.paths = paths
        self._files = Files(paths.root, {})
        self._overlay = {self.name(path): text for path, text in unsaved.items()}
        self._cache: FileCache = previous._cache if previous else {}
        self._outlines: dict[str, Outline] = previous._outlines if previous else {}
        self.analysis = analyse(paths, self._overlay, self._cache)
        self.sources = self.analysis.sources
        # Many a folder has `data/` and a `config.yml`, and nothing to do with flows.
        self.is_assistant = any(
            _DEFINITIONS.search(s.text) for s in self.sources.values() if s.name[0] != "<"
        )
        self.half_typed = {
            each.span.file
            for each in self.analysis.diagnostics
            if each.code in (INVALID_SYNTAX, MERGE_CONFLICT)
        } & self.sources.keys()
        self._last_good: dict[str, str] = dict(previous._last_good if previous else {})
        for name in self.sources.keys() - self.half_typed:
            self._last_good[name] = self.sources[name].text

    @cached_property
    def names(self) -> ir.Project:
        """The project with each half-typed file as it last made sense."""
        if not self.half_typed:
            return self.analysis.project
        overlay = self._overlay | {
            name: self._last_good.get(name, self.sources[name].text) for name in self.half_typed
        }
        # A file that was broken when it was opened does without its bad lines.
        for _ in range(_MOST_LINES_DROPPED):
            loaded = load_project(self.paths, overlay, self._cache)
            mistakes = [
                each
                for each in loaded.diagnostics
                if each.code is INVALID_SYNTAX and each.span.file in self.half_typed
            ]
            for each in mistakes:
                source = loaded.sources[each.span.file]
                culprit = each.notes[0] if each.notes else each  # an open bracket
                overlay[source.name] = _without_line(source, culprit.span.line)
            if not mistakes:
                break
        return resolve(loaded)[0]

    def name(self, path: Path) -> str:
        return self._files.name(path)

    def reads(self, path: Path) -> bool:
        return self.name(path) in self.sources

    def path(self, name: str) -> Path:
        if name.startswith(DEFAULTS_FOLDER):
            folder = resources.files("flowc") / "defaults"
            return Path(str(folder), name.removeprefix(DEFAULTS_FOLDER))
        return Path(os.path.normpath(self._files.root / name))

    def source(self, name: str) -> Source:
        """Any file of the project, such as its Python. Empty if it cannot be read."""
        try:
            return self.sources.get(name) or self._files.read(name)
        except Unreadable:
            return Source(name, "")

    def outline(self, name: str) -> Outline:
        text, known = self.source(name).text, self._outlines.get(name)
        if known is None or known.text != text:
            known = self._outlines[name] = Outline(text)
        return known


def _without_line(source: Source, line: int) -> str:
    start, end = source.offset(line, 1), source.offset(line + 1, 1)
    return f"{source.text[:start]}\n{source.text[end:]}"
