"""Imports point one way: between the packages, and along the compiler's passes."""

import ast
import subprocess
import sys

import pytest

from tests.support.shared import ROOT

COMPILER_ONLY = {"flowc", "flowc_grammar", "yaml", "lark", "black"}
FORBIDDEN = {
    "runtime/flowc_runtime": COMPILER_ONLY,
    "grammar/flowc_grammar": {"flowc", "flowc_runtime"},
    "compiler/flowc/diagnostics": {"flowc.load", "flowc.ir", "flowc.check", "flowc.emit"},
    "compiler/flowc/load": {"flowc.resolve", "flowc.facts", "flowc.check", "flowc.emit"},
    "compiler/flowc/ir": {"flowc.load", "flowc.lock", "flowc.resolve", "flowc.check", "flowc.emit"},
    "compiler/flowc/resolve": {"flowc.check", "flowc.emit"},
    "compiler/flowc/check": {"flowc.load", "flowc.lock", "flowc.resolve", "flowc.emit", "yaml"},
    "compiler/flowc/emit": {"flowc.load", "flowc.resolve", "flowc.check", "yaml"},
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_a_part_imports_nothing_that_comes_after_it(folder):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    assert not [
        f"{path.relative_to(ROOT)} imports {name}"
        for path in files
        for name in imports(path)
        if any(f"{name}.".startswith(f"{banned}.") for banned in FORBIDDEN[folder])
    ]


def test_the_runtimes_core_is_standard_library_only():
    script = """
import sys
before = set(sys.modules)
import flowc_runtime
print(*{name.partition(".")[0] for name in set(sys.modules) - before})
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(loaded) - sys.stdlib_module_names == {"flowc_runtime"}
