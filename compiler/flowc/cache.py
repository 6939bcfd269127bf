"""The build cache: the last result of compiling each project, in the user's cache folder.

An entry is used only if flowc, the arguments and every answer from the disk are what they
were. Anything wrong with an entry or its folder makes a miss, never an error.
"""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from flowc import __version__, disk
from flowc.atomic import replace_file
from flowc_runtime.spec.environment import cache_folder

MOST_ENTRIES = 16
_SUFFIX = ".build"


class Compiled(NamedTuple):
    files: dict[str, str]
    flows: int
    warnings: str  # as they were printed


def cached(key: object, build: Callable[[], Compiled | None]) -> Compiled | None:
    """What `build` gives. `key` must have all that it depends on besides `flowc.disk`."""
    if (folder := cache_folder()) is None:
        return build()
    file, compiler = Path(folder, f"{_digest(ascii(key).encode())}{_SUFFIX}"), _compiler()
    with suppress(OSError):
        check, _, content = file.read_bytes().partition(b"\n")
        if check == _digest(compiler + content).encode():
            answers, compiled = json.loads(content)
            if disk.is_unchanged(answers):
                return Compiled(*compiled)
    with disk.recording() as answers:
        result = build()
    if result is not None:
        content = json.dumps([answers, result]).encode()
        with suppress(OSError):
            _save(file, b"%s\n%s" % (_digest(compiler + content).encode(), content))
    return result


def _save(file: Path, content: bytes) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(file, content)
    entries = sorted(file.parent.glob(f"{'?' * 64}{_SUFFIX}"), key=os.path.getmtime)
    for old in entries[:-MOST_ENTRIES]:
        old.unlink()


def _compiler() -> bytes:
    """Tells this flowc from any other. Two checkouts may have one version number."""
    digest = hashlib.sha256(f"{__version__} {sys.version} {_installed()}".encode(errors="replace"))
    for path in _own_files():
        digest.update(path.read_bytes())
    return digest.digest()


def _own_files() -> Iterator[Path]:
    for package in ("flowc", "flowc_grammar", "flowc_runtime"):
        spec = find_spec(package)
        assert spec and spec.origin
        for folder, folders, files in os.walk(os.path.dirname(spec.origin)):
            folders[:] = sorted(
                name for name in folders if name[0] != "." and name != "__pycache__"
            )
            yield from (Path(folder, name) for name in sorted(files) if name[0] != ".")


def _installed() -> list[str]:
    """The libraries with their versions. `importlib.metadata` would take longer than a hit."""
    names: list[str] = []
    for folder in sys.path:
        with suppress(OSError):
            names += (name for name in os.listdir(folder) if name.endswith(".dist-info"))
    return sorted(names)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
