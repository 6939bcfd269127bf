"""Finds a project's files and decodes them."""

import codecs
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from flowc import disk
from flowc.diagnostics import Diagnostic, Span
from flowc.diagnostics.codes.loading import LIMIT_EXCEEDED, UNREADABLE_FILE
from flowc.diagnostics.source import Source
from flowc.disk import MAX_FILE_BYTES, ProjectPaths

__all__ = ["MAX_FILE_BYTES", "Files", "ProjectPaths", "Unreadable"]

YAML_SUFFIXES = (".yml", ".yaml")
DOMAINS = ("domain.yml", "domain.yaml", "domain")
TEST_FOLDERS = ("tests", "e2e", "e2e_tests")
_MARKS = (  # UTF-32's marks start with UTF-16's, so they come first
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


class Unreadable(Exception):
    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


def start_of(file: str) -> Span:
    return Span(file, 1, 1, 1, 1)


class Files:
    """A project's files by relative name, with unsaved texts laid over them."""

    def __init__(self, root: Path, overlay: Mapping[str, str]) -> None:
        self.root = Path(os.path.abspath(root))
        self.overlay = overlay
        self.sources: dict[str, Source] = {}

    def name(self, path: Path | str) -> str:
        name = os.path.normpath(path)
        if os.path.isabs(name) or name.startswith(".."):
            given, name = name, os.path.relpath(self._absolute(name), self.root)
            if os.path.isabs(given) and name.startswith(".."):  # `..` of a link is its target's
                name = os.path.relpath(given, disk.real_path(str(self.root)))
        return name.replace(os.sep, "/")

    def _absolute(self, name: str) -> str:
        return os.path.join(self.root, name)  # pathlib is slower than the read itself

    def exists(self, path: str) -> bool:
        return self.name(path) in self.overlay or disk.kind(self._absolute(path)) == "file"

    def read(self, path: str) -> Source:
        name = self.name(path)
        if name not in self.sources:
            self.sources[name] = self._read(name)
        return self.sources[name]

    def _read(self, name: str) -> Source:
        if name in self.overlay:
            return Source(name, self.overlay[name].removeprefix("\ufeff"))
        try:
            content = disk.read(self._absolute(name))
        except OSError as error:
            message = f"this file cannot be read: {(error.strerror or '').lower()}"
            raise Unreadable(UNREADABLE_FILE.at(start_of(name), message)) from None
        if len(content) > MAX_FILE_BYTES:
            message = f"this file is larger than {MAX_FILE_BYTES >> 20} MiB"
            help = "split it into several files"
            raise Unreadable(LIMIT_EXCEEDED.at(start_of(name), message, help=help))
        return _decode(name, content)

    def children(self, folder: str, *wanted: str) -> list[str]:
        """The names of what a folder holds, sorted, without hidden files. See `disk.entries`."""
        prefix = "" if folder == "." else f"{folder}/"
        found = {n[len(prefix) :].split("/")[0] for n in self.overlay if n.startswith(prefix)}
        try:
            found.update(disk.entries(self._absolute(folder), *wanted))
        except OSError as error:
            message = f"this folder cannot be read: {(error.strerror or '').lower()}"
            raise Unreadable(UNREADABLE_FILE.at(start_of(folder), message)) from None
        return [prefix + name for name in sorted(found) if not name.startswith(".")]

    def beside(self, path: str) -> list[str]:
        """The files in the folder of `path`, for suggestions."""
        try:
            return self.children(self.name(Path(path).parent))
        except Unreadable:
            return []

    def find(self, folder: str, *names: str) -> list[str]:
        """Those of `names` that a folder holds, in any letter case, in that order."""
        children = self.children(folder, *names)
        return [c for name in names for c in children if c.rsplit("/", 1)[-1].lower() == name]

    def find_yaml(self, folder: str, stem: str) -> str | None:
        return next(iter(self.find(folder, *(stem + s for s in YAML_SUFFIXES))), None)

    def walk(
        self, path: str, suffixes: tuple[str, ...] = YAML_SUFFIXES, seen: set[str] | None = None
    ) -> Iterator[str]:
        """The files of a kind at or under `path`. No folder is entered twice, by links."""
        seen = set() if seen is None else seen
        absolute = self._absolute(path)
        kind = disk.kind(absolute)
        if path.lower().endswith(suffixes) and kind != "folder":
            yield path
        elif kind != "file" and (real := disk.real_path(absolute)) not in seen:
            seen.add(real)
            for child in self.children(path):
                yield from self.walk(child, suffixes, seen)


def _decode(name: str, content: bytes) -> Source:
    bom, encoding = next(
        (mark for mark in _MARKS if content.startswith(mark[0])), (b"", _unmarked_encoding(content))
    )
    content = content[len(bom) :]
    try:
        return Source(name, content.decode(encoding), encoding, bom)
    except UnicodeDecodeError as error:
        before = content[: error.start].decode(encoding, "replace")
        span = Source(name, before).span(len(before), len(before))
        message = f"this file is not valid {encoding.upper()}"
        raise Unreadable(UNREADABLE_FILE.at(span, message, help="save it as UTF-8")) from None


def _unmarked_encoding(content: bytes) -> str:
    """As YAML has it: a file starts with an ASCII character, so zeros give UTF-16 away."""
    if len(content) > 1 and (content[0] == 0) != (content[1] == 0):
        return "utf-16-le" if content[0] else "utf-16-be"
    return "utf-8"


def project_parts(folder: Path) -> tuple[bool, bool]:
    """Whether it has data, and whether a domain."""
    try:
        files = Files(folder, {})
        return bool(files.find(".", "data")), bool(files.find(".", *DOMAINS))
    except Unreadable:
        return False, False
