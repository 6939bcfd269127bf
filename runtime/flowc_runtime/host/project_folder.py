"""The folder of the project's own Python and data, which a bundle has inside its package."""

import os
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager

IN_BUNDLE = "_project"

_started_in: list[str] = []


def bundled(package: str) -> str | None:
    folder = os.path.join(sys.modules[package].__path__[0], IN_BUNDLE)
    return os.path.abspath(folder) if os.path.isdir(folder) else None


def make_importable(package: str) -> None:
    if (folder := bundled(package)) and folder not in sys.path:
        sys.path.insert(0, folder)


@contextmanager
def entered(folder: str | os.PathLike[str] | None) -> Iterator[None]:
    """Work in `folder`, as Rasa would: a project's code opens its files by relative path."""
    _started_in.append(os.getcwd())
    try:
        with chdir(folder or os.curdir):
            yield
    finally:
        _started_in.pop()


def from_start(path: str) -> str:
    """What a relative path meant to whoever started the process."""
    return os.path.join(_started_in[0], path) if _started_in else path
