"""Puts generated files in a folder: all of them or none, and only over its own.

There is no manifest. A file is flowc's if its header says so, and names its path.
"""

import difflib
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flowc.atomic import move_all, scratch, sweep

_ENTRY_POINT = "__init__.py"


class OutputError(Exception):
    """The folder was left as it was."""


class Change(NamedTuple):
    path: str
    old: str | None  # None if the file is new
    new: str | None  # None if it is stale
    foreign: bool = False  # flowc did not write what is there

    def diff(self) -> Iterator[str]:
        return difflib.unified_diff(
            (self.old or "").splitlines(),
            (self.new or "").splitlines(),
            "/dev/null" if self.old is None else f"a/{self.path}",
            "/dev/null" if self.new is None else f"b/{self.path}",
            lineterm="",
        )


def compare(files: Mapping[str, str], folder: Path, suffix: str = ".py") -> list[Change]:
    """What writing `files` would change. Any other of flowc's with this `suffix` is stale."""
    try:
        found = (p for depth in range(3) for p in folder.glob("*/" * depth + f"*{suffix}"))
        paths = {*files, *(path.relative_to(folder).as_posix() for path in found)}
        return [c for p in sorted(paths) if (c := _change(folder, p, files.get(p)))]
    except OSError as error:
        raise OutputError(_describe(error)) from None


def write(files: Mapping[str, str], folder: Path, suffix: str = ".py") -> list[Change]:
    """Files that are already right are not touched."""
    changes = compare(files, folder, suffix)
    for change in changes:
        if change.foreign:
            raise OutputError(
                f"{folder / change.path} is in the way, and flowc did not write it; "
                "move it, or write to another folder"
            )
    try:
        if not folder.exists():
            _create(files, folder.resolve())
        elif changes:
            try:
                with scratch(folder) as (old, new):
                    _replace(changes, folder, old, new)
            finally:
                _tidy({folder / change.path for change in changes})
        else:
            sweep(folder)
    except OSError as error:
        raise OutputError(_describe(error)) from None
    return changes


def _change(folder: Path, path: str, new: str | None) -> Change | None:
    file = folder / path
    if not os.path.lexists(file):
        return Change(path, None, new)
    old = ""
    if file.is_file() and (new is not None or os.access(file, os.R_OK)):
        old = file.read_text(encoding="utf-8-sig", errors="replace")
        if old == new or new == "":  # only the presence of `py.typed` matters
            return None
    from flowc.emit import header  # late: a build that changes nothing needs no emitter

    # Not always the first line: a tool may have put a licence above it.
    foreign = header(path) not in old.split("\n")
    return None if foreign and new is None else Change(path, old, new, foreign)


def _create(files: Mapping[str, str], folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with scratch(folder.parent) as (_, new):
        _stage(files, new)
        new.rename(folder)


def _replace(changes: list[Change], folder: Path, old: Path, new: Path) -> None:
    """Writes everything aside, then swaps it in by renames that can be undone."""
    moves = [(folder / c.path, old / c.path) for c in changes if c.old is not None]
    moves += [(new / c.path, folder / c.path) for c in changes if c.new is not None]
    entry_point = folder / _ENTRY_POINT
    if entry_point.exists() and all(c.path != _ENTRY_POINT for c in changes):
        moves += [(entry_point, old / _ENTRY_POINT), (old / _ENTRY_POINT, entry_point)]
    # Even if the process is killed, a half-replaced package cannot be imported.
    moves.sort(key=lambda move: (move[1] == entry_point) - (move[0] == entry_point))
    _stage({c.path: c.new for c in changes if c.new is not None}, new)
    move_all(moves)


def _stage(files: Mapping[str, str], folder: Path) -> None:
    for parent in {os.path.dirname(path) for path in files}:
        (folder / parent).mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        with open(os.path.join(folder, path), "wb") as file:  # pathlib would double the time
            file.write(text.encode())


def _tidy(changed: set[Path]) -> None:
    """Drops the bytecode of changed modules, and folders that are now empty.

    Python would trust old bytecode for a file of the same size and the same second.
    """
    for parent in sorted({file.parent for file in changed}, reverse=True):
        for cached in parent.glob("__pycache__/*.pyc"):
            if parent / f"{cached.name.partition('.')[0]}.py" in changed:
                with suppress(OSError):
                    cached.unlink()
        if not (parent / _ENTRY_POINT).exists() and parent / _ENTRY_POINT in changed:
            for empty in (parent / "__pycache__", parent):
                with suppress(OSError):
                    empty.rmdir()


def _describe(error: OSError) -> str:
    cause = (error.strerror or str(error)).lower()
    return f"{error.filename}: {cause}" if error.filename else cause
