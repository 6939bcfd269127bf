"""One side of a diff: a project's folder, or a git ref's copy of one."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class NoSuchSide(Exception):
    """Its text is for the user."""


@contextmanager
def opened(side: str, project: Path) -> Iterator[Path]:
    """The folder that `side` names, or else `project` as the git ref `side` has it."""
    if os.path.isdir(side):
        yield Path(os.path.abspath(side))
        return
    if os.path.exists(side):
        raise NoSuchSide(f"{side} is a file: a side is a project's folder, or a git ref")
    try:
        top, prefix = _git(project, "rev-parse", "--show-toplevel", "--show-prefix").split("\n")[:2]
    except NoSuchSide as error:
        raise NoSuchSide(f"{side} is no folder, and cannot be a git ref: {error}") from None
    try:
        # In two steps, since `main:shop^{tree}` would be read as a path.
        found = _git(project, "rev-parse", "--verify", "--end-of-options", side).strip()
        tree = _git(project, "rev-parse", "--verify", f"{found}^{{tree}}").strip()
    except NoSuchSide:
        raise NoSuchSide(
            f"{side} is neither a folder nor a git ref (a shallow clone may have to fetch it)"
        ) from None
    with tempfile.TemporaryDirectory(prefix="flowc-") as scratch:
        # An index of its own leaves the repository's as it is. Unlike `git archive`, this
        # passes over no file that is marked `export-ignore`.
        copy, index = Path(scratch, "tree"), {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        plain = "-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"
        _git(Path(top), *plain, "read-tree", tree, **index)
        _git(Path(top), *plain, "checkout-index", "--all", f"--prefix={copy}/", **index)
        root = copy if tree == found else copy / prefix
        if not root.is_dir():
            raise NoSuchSide(f"{side} has no folder {prefix or '.'}")
        yield root


def _git(folder: Path, *arguments: str, **environment: str) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            env=os.environ | environment,
            capture_output=True,
            check=False,
        )
    except OSError as error:
        raise NoSuchSide(f"git cannot be run ({error.strerror})") from None
    if done.returncode:
        raise NoSuchSide(os.fsdecode(done.stderr).strip().removeprefix("fatal: "))
    return os.fsdecode(done.stdout)
