"""What every generated package must pass."""

import importlib
import io
import os
import re
import subprocess
import sys
import tokenize

import black

from flowc.build import import_package
from tests.support.shared import ROOT


def assert_clean(folder):
    """Checks every package in `folder` with ruff, black and mypy, as they come."""
    assert_formatted(folder)
    _run(folder, "ruff", "check", "--isolated", "--no-cache", "--output-format=concise")
    worker = os.environ.get("PYTEST_XDIST_WORKER", "main")  # a cache has one writer
    cache = f"--cache-dir={ROOT / '.mypy_cache' / 'generated' / worker}"
    _run(folder, "mypy", "--strict", "--config-file=", "--follow-imports=silent", cache)


def assert_formatted(folder):
    # Most packages have the same defaults, which need checking only once.
    texts = {path.read_text(encoding="utf-8") for path in folder.rglob("*.py")}
    assert texts
    for text in texts:
        assert black.format_str(text, mode=black.Mode()) == text
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.COMMENT:
                assert not re.search(r"noqa|(type|fmt|mypy|ruff):", token.string)


def import_everything(folder):
    package = import_package(folder)
    for path in sorted(folder.rglob("*.py")):
        if path.name != "__init__.py":
            name = ".".join(path.relative_to(folder).with_suffix("").parts)
            importlib.import_module(f"{package.__name__}.{name}")
    return package


def _run(folder, *command):
    done = subprocess.run(
        [sys.executable, "-m", *command, "."],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
