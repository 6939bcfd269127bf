"""Every question that a build asks of the disk.

A build depends on nothing else but flowc itself, so the build cache only has to ask the same
questions again. A new kind of input is covered by reading it through a `@_query`.
"""

import functools
import hashlib
import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

MAX_FILE_BYTES = 16 * 1024 * 1024

# A query's name and arguments, joined by NUL, and a digest of its answer.
Answers = dict[str, str]
Query = TypeVar("Query", bound=Callable[..., Any])

_QUERIES: dict[str, Callable[..., object]] = {}
_recorded: ContextVar[Answers | None] = ContextVar("recorded", default=None)


@dataclass(frozen=True)
class ProjectPaths:
    """Where a project is. The others replace the usual places, and may be relative to it."""

    root: Path
    data: tuple[Path, ...] = ()
    domain: Path | None = None
    config: Path | None = None
    endpoints: Path | None = None
    sub_agents: Path | None = None


@contextmanager
def recording() -> Iterator[Answers]:
    answers: Answers = {}
    token = _recorded.set(answers)
    try:
        yield answers
    finally:
        _recorded.reset(token)


def is_unchanged(answers: Mapping[str, str]) -> bool:
    """Whether the disk would give each of these answers again."""
    for question, digest in answers.items():
        name, *arguments = question.split("\0")
        if _digest(_answer(_QUERIES[name], arguments)) != digest:
            return False
    return True


def _answer(query: Callable[..., object], arguments: Sequence[str]) -> object:
    try:
        return query(*arguments)
    except OSError as error:
        return error


def _digest(answer: object) -> str:
    content = answer if isinstance(answer, bytes) else b"\0" + ascii(answer).encode()
    return hashlib.sha256(content).hexdigest()


def _query(query: Query) -> Query:
    """Its arguments are text, and it returns bytes or plain data, or raises `OSError`."""
    _QUERIES[query.__name__] = query

    @functools.wraps(query)
    def ask(*arguments: str) -> object:
        if (answers := _recorded.get()) is None or "\0" in "".join(arguments):
            return query(*arguments)  # no file has a NUL in its name, now or later
        answer = _answer(query, arguments)
        question, digest = "\0".join((query.__name__, *arguments)), _digest(answer)
        if answers.setdefault(question, digest) != digest:
            answers[question] = "changed during the build"
        if isinstance(answer, OSError):
            raise answer
        return answer

    return cast(Query, ask)


@_query
def read(path: str) -> bytes:
    """A regular file's content, up to one byte more than `MAX_FILE_BYTES`."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "it is not a regular file")
    with open(path, "rb") as file:
        return file.read(min(status.st_size, MAX_FILE_BYTES) + 1)


@_query
def kind(path: str) -> Literal["file", "folder"] | None:
    return "file" if os.path.isfile(path) else "folder" if os.path.isdir(path) else None


@_query
def real_path(path: str) -> str:
    return os.path.realpath(path)


@_query
def entries(folder: str, *wanted: str) -> list[str]:
    """The names in a folder, sorted, without hidden ones; none if it is no folder.

    Given `wanted`, in lower case, only those: then other files may come and go.
    """
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return []
    return sorted(n for n in names if (n.lower() in wanted if wanted else n[0] != "."))


@_query
def python_files(folder: str) -> list[str]:
    """Those that could be imported from under a folder."""
    found: list[str] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = filter(str.isidentifier, folders)
        found += (os.path.join(parent, file) for file in files if file.endswith(".py"))
    return sorted(found)


@_query
def top_level_modules(folder: str) -> list[str]:
    files = [*Path(folder).glob("*.py"), *(file.parent for file in Path(folder).glob("*/*.py"))]
    return sorted({file.name.removesuffix(".py") for file in files})
