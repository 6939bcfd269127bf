"""Changes to files that happen wholly or not at all."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def replace_file(file: Path, content: bytes) -> None:
    """A link stays a link, and the file keeps its mode."""
    file = file.resolve()
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def scratch(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Places inside `folder` for old files and for new ones, which are removed afterwards."""
    with ExitStack() as stack:
        sweep(folder)
        _lock(folder, stack, alone=False)
        made = tempfile.TemporaryDirectory(prefix=".flowc-", dir=folder, ignore_cleanup_errors=True)
        place = Path(stack.enter_context(made))
        yield place / "old", place / "new"


def sweep(folder: Path) -> None:
    """Removes the scratch folders of killed processes, unless a live one has any here."""
    with ExitStack() as stack, suppress(OSError):
        left = [p for p in folder.glob(".flowc-*") if re.fullmatch(r"\.flowc-\w{8}", p.name)]
        if left and _lock(folder, stack, alone=True):
            for path in left:
                if path.is_dir() and {*os.listdir(path)} <= {"old", "new"}:
                    shutil.rmtree(path, ignore_errors=True)


def _lock(folder: Path, stack: ExitStack, *, alone: bool) -> bool:
    """Until `stack` closes or the process dies. False where folders cannot be locked."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
            return True
    return False


def move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            os.replace(source, target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            os.replace(target, source)
        raise
