"""Keeps each open project's analysis current, and publishes its diagnostics."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path
from pygls.workspace import TextDocument

from flowc import __version__
from flowc.load import ProjectPaths
from flowc.load.files import project_parts
from flowc.lsp.protocol import Translator
from flowc.lsp.snapshot import Snapshot
from flowc.watch import Stamp, stamp

PAUSE_SECONDS = 0.01  # enough for keystrokes that queued up to be taken as one
POLL_SECONDS = 1.0
_USUAL_FOLDERS = ("data", "domain", "config", "sub_agents")


@dataclass
class _Project:
    paths: ProjectPaths
    snapshot: Snapshot | None = None
    stale: bool = True
    on_disk: Stamp | None = None
    published: dict[Path, object] = field(default_factory=dict)


class Server(LanguageServer):
    def __init__(self, given: ProjectPaths | None) -> None:
        # Whole texts: pygls would apply a partial edit by Python's idea of a line end.
        super().__init__("flowc", __version__, types.TextDocumentSyncKind.Full)
        self._given = given
        self._projects = {given.root: _Project(given)} if given else {}
        self._pause: asyncio.TimerHandle | None = None

    def changed(self, uri: str) -> None:
        for project in self._projects_of(uri):
            project.stale = True
        if self._pause:
            self._pause.cancel()
        self._pause = asyncio.get_running_loop().call_later(PAUSE_SECONDS, self._refresh)

    def poll(self) -> None:
        """Notices files that change on disk, which not every editor reports."""
        asyncio.get_running_loop().call_later(POLL_SECONDS, self.poll)
        for project in self._projects.values():
            if project.snapshot and project.snapshot.is_assistant:
                now = stamp(project.paths, also=project.snapshot.sources)
                project.stale |= now != project.on_disk
                project.on_disk = now
        self._refresh()

    def locate(self, uri: str) -> tuple[Snapshot, str] | None:
        """The project that reads a file, up to date, and the file's name in it."""
        projects, path = list(self._projects_of(uri)), _path(uri)
        self._refresh()
        for snapshot in (project.snapshot for project in projects):
            if path and snapshot and snapshot.is_assistant and snapshot.reads(path):
                return snapshot, snapshot.name(path)
        return None

    def translator(self, snapshot: Snapshot) -> Translator:
        return Translator(snapshot, self.workspace.position_codec)

    def _projects_of(self, uri: str) -> Iterator[_Project]:
        path = _path(uri)
        if path is None:
            return
        root = self._given.root if self._given else root_of(path)
        if root:
            yield self._projects.setdefault(root, _Project(ProjectPaths(root)))
        # A prompt template, say, which is in no usual place.
        for other, project in self._projects.items():
            snapshot = project.snapshot
            if other != root and snapshot and snapshot.reads(path):
                yield project

    def _refresh(self) -> None:
        opened = {
            path: document
            for document in self.workspace.text_documents.values()
            if (path := _path(document.uri))
        }
        unsaved = {path: document.source for path, document in opened.items()}
        for project in self._projects.values():
            if project.stale:
                project.stale = False
                project.snapshot = Snapshot(project.paths, unsaved, project.snapshot)
                self._publish(project, project.snapshot, opened)

    def _publish(
        self, project: _Project, snapshot: Snapshot, opened: dict[Path, TextDocument]
    ) -> None:
        translate = self.translator(snapshot)
        found: dict[Path, list[types.Diagnostic]] = defaultdict(list)
        if snapshot.is_assistant:
            found.update((path, []) for path in opened if snapshot.reads(path))
            for each in snapshot.analysis.diagnostics:
                found[snapshot.path(each.span.file)].append(translate.diagnostic(each))
        for path in [*found, *project.published.keys() - found.keys()]:
            document = opened.get(path)
            params = types.PublishDiagnosticsParams(
                document.uri if document else translate.uri(snapshot.name(path)),
                found.get(path, []),
                document.version if document else None,
            )
            if project.published.get(path) != params:
                project.published[path] = params
                self.text_document_publish_diagnostics(params)


def _path(uri: str) -> Path | None:
    path = to_fs_path(uri)
    return Path(os.path.normpath(path)) if path else None


def root_of(file: Path) -> Path | None:
    """The folder from which `flowc check` would find `file` in a usual place."""
    incomplete = None
    for folder in file.parents:
        first, *rest = file.relative_to(folder).parts
        if rest and first.lower() not in _USUAL_FOLDERS:
            continue
        if all(parts := project_parts(folder)):
            return folder
        # `domain/domain.yml` does not make a project of `domain/`.
        if any(parts) and folder.name.lower() not in ("data", "domain"):
            incomplete = incomplete or folder
    return incomplete
