"""Which build is running."""

import hashlib
from functools import cache
from pathlib import Path

from flowc_runtime.host.project_folder import IN_BUNDLE
from flowc_runtime.spec.program import Program


@cache
def build_id(program: Program) -> str:
    """A hash of the generated code, wherever it lies and whatever its package is called."""
    folder, digest = Path(program.module("index").__file__ or "").parent, hashlib.sha256()
    for name in sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.py")):
        if not name.startswith(f"{IN_BUNDLE}/"):
            digest.update(f"{name}\0".encode() + (folder / name).read_bytes() + b"\0")
    return digest.hexdigest()[:12]
