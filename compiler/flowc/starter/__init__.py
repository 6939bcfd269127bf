"""The assistant that `flowc init` writes, which is kept in `project/`.

After a change to it, or to the code that flowc generates, `make golden` refreshes its snapshot
and its generated tests.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

# Under its own name it would also rule over flowc's repository.
_RENAMED = {"gitignore": ".gitignore"}
# A new repository often has these already, and the assistant works without ours.
_OPTIONAL = ("README.md", ".gitignore", "pyproject.toml")


def files() -> dict[str, bytes]:
    return dict(sorted(_read(resources.files(__name__) / "project", "")))


def _read(folder: Traversable, prefix: str) -> Iterator[tuple[str, bytes]]:
    for entry in folder.iterdir():
        if entry.name.startswith(".") or entry.name == "__pycache__":
            continue
        if entry.is_dir():
            yield from _read(entry, f"{prefix}{entry.name}/")
        else:
            yield prefix + _RENAMED.get(entry.name, entry.name), entry.read_bytes()


def clashes(folder: Path) -> list[str]:
    """What `folder` already has under a name that the starter needs."""
    return [n for n in files() if n not in _OPTIONAL and os.path.lexists(folder / n)]


def write(folder: Path) -> list[str]:
    """Gives the names written. On an `OSError`, `folder` is left as it was."""
    written = []
    with ExitStack() as undo:
        for name, content in files().items():
            path = folder / name
            if name in _OPTIONAL and os.path.lexists(path):
                continue
            for parent in reversed(path.parents):
                if not parent.is_dir():
                    parent.mkdir()
                    undo.callback(parent.rmdir)
            with path.open("xb") as file:
                undo.callback(path.unlink)
                file.write(content)
            written.append(name)
        undo.pop_all()
    return written
