"""The files that the project's Python reads, and those that must never leave the project."""

import ast
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from flowc import ir
from flowc.bundle.code import Python
from flowc.diagnostics import Diagnostic, Span
from flowc.diagnostics.codes.bundling import NOT_BUNDLED
from flowc.load.files import YAML_SUFFIXES
from flowc.load.nodes import Text

_SECRET_NAME = re.compile(
    r"""\..* | .*\.(env|key|p12|pfx|jks|keystore) | env\..* | id_(rsa|dsa|ecdsa|ed25519)
    | (.*[-_.])?(secrets?|credentials?)([-_.].*)? | endpoints([-_.].*)?\.ya?ml
    | (api[-_]?keys?|(.*[-_])?token|passwords?)\.\w+
    | .*\.(db|sqlite3?)-(wal|shm|locks)""",
    re.IGNORECASE | re.VERBOSE,
)
_SECRET_CONTENT = (b"PRIVATE KEY-----", b"CREATE TABLE flowc_conversations")
_BYTES_SEARCHED = 1 << 20
# Of a folder that is only guessed to be needed.
_DATA_SUFFIXES = {".csv", ".j2", ".jinja", ".jinja2", ".json", ".jsonl", ".tsv", ".txt"}
# What comes before a leading `/` or `../` is taken to be the project's folder.
_PLAIN_PATH = re.compile(r"(?:\.{0,2}/)*(\w[\w ./-]{0,200}?)/?")
_LEFT_OUT = "`{}` may hold a secret, so it is left out"


def included(root: Path, patterns: Iterable[Text], found: list[Diagnostic]) -> set[str]:
    """What `include` names: files, folders and glob patterns."""
    taken = set()
    for pattern in patterns:
        files, problem = _matches(root, pattern), None
        if files is None:
            problem = f"`{pattern}` is not inside the project, so it is left out"
        elif not files:
            problem = f"no file matches `{pattern}`"
        elif private := sorted(file for file in files if _is_private(root, file)):
            problem = _LEFT_OUT.format(private[0])
            files -= set(private)
        if problem:
            found.append(NOT_BUNDLED.at(pattern.span, problem))
        taken |= files or set()
    return taken


def needed(
    project: ir.Project, python: Python, compiled: Collection[str], found: list[Diagnostic]
) -> set[str]:
    """Files beside the project's Python, and those that the strings in it name."""
    root, names = project.root, dict(_names(python))
    files = {name for name in names if os.path.isfile(root / name)}
    for folder in {os.path.dirname(module.file) for module in python.modules} - {""}:
        beside = _files_under(root, folder)
        files.update(f for f in beside if f not in compiled or not _is_yaml(f))
    for folder in names:
        for file in _files_under(root, folder):
            if Path(file).suffix.lower() in _DATA_SUFFIXES or _is_named(file, folder, names):
                files.add(file)
    if (actions := project.endpoints.actions) and actions.cafile:
        cafile = posixpath.normpath(actions.cafile)
        if _is_inside(cafile) and os.path.isfile(root / cafile):
            files.add(cafile)

    files = {file for file in files if not file.endswith(".py")}
    private = {file for file in files if _is_private(root, file)}
    for file in sorted(private):
        if span := names.get(file) or names.get(posixpath.basename(file)):
            help = "give the assistant this secret where it runs, as in an environment variable"
            found.append(NOT_BUNDLED.at(span, _LEFT_OUT.format(file), help=help))
    return files - private


def _names(python: Python) -> Iterator[tuple[str, Span]]:
    """The strings that may be paths, or parts of paths, inside the project."""
    for module in python.modules:
        for node in ast.walk(module.tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                match = _PLAIN_PATH.fullmatch(node.value)
                if match and _is_inside(match[1]):
                    yield posixpath.normpath(match[1]), module.span(node)


def _is_named(file: str, folder: str, names: Collection[str]) -> bool:
    """Whether the rest of its path is spelt out too, as in `root / "data" / "bank.db"`."""
    rest = file.removeprefix(f"{folder}/")
    return rest in names or all(part in names for part in rest.split("/"))


def _matches(root: Path, pattern: str) -> set[str] | None:
    pattern = os.path.normpath(pattern)
    if not _is_inside(pattern):
        return None
    files: set[str] = set()
    try:
        paths = [root] if pattern == os.curdir else list(root.glob(pattern))
    except ValueError:
        return files
    for path in paths:
        relative = path.relative_to(root)
        if not any(_is_scratch(root / folder) for folder in relative.parents[:-1]):
            name = relative.as_posix()
            files.update([name] if path.is_file() else _files_under(root, name))
    return files


def _files_under(root: Path, folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(root / folder):
        if _is_scratch(Path(parent)):
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in files if not name.startswith(".")):
            if path.is_file():
                yield path.relative_to(root).as_posix()


def _is_scratch(folder: Path) -> bool:
    """Bytecode, a virtual environment, or an earlier bundle."""
    return folder.name == "__pycache__" or any(
        (folder / sign).exists() for sign in ("pyvenv.cfg", "flowc_runtime")
    )


def _is_private(root: Path, file: str) -> bool:
    """Judged by the name it goes by, by where a link leads, and by what it holds."""
    real, real_root = (root / file).resolve(), root.resolve()
    if not real.is_relative_to(real_root):
        return True
    for path in (Path(file), real.relative_to(real_root)):
        names = path.parts[:-1] if path.suffix == ".py" else path.parts
        if any(map(_SECRET_NAME.fullmatch, names)):
            return True
    with open(real, "rb") as opened:
        start = opened.read(_BYTES_SEARCHED)
    return any(sign in start for sign in _SECRET_CONTENT)


def _is_inside(path: str) -> bool:
    return not os.path.isabs(path) and os.pardir not in Path(path).parts


def _is_yaml(file: str) -> bool:
    return file.lower().endswith(YAML_SUFFIXES)
