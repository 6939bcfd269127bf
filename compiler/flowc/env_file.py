"""A project's `.env`, for whatever runs the project. No build reads it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def env_file(root: Path) -> Iterator[bool]:
    """Inside, its variables are set, but for those that were already. True if any was added."""
    before = set(os.environ)
    if os.path.isfile(path := root / ".env"):
        from dotenv import load_dotenv

        try:
            load_dotenv(path, encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            print(f"warning: {path} is not used: {cause}", file=sys.stderr)
    added = os.environ.keys() - before
    try:
        yield bool(added)
    finally:
        for name in added:
            os.environ.pop(name, None)
