"""Installed outside the checkout, flowc has all of its grammars, templates and defaults."""

import os
import subprocess
import sys
from pathlib import Path

import lark
import pytest

from tests.support.example import EXAMPLE
from tests.support.shared import ROOT

OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]


def pip(command, *arguments):
    subprocess.run([sys.executable, "-m", "pip", command, *OFFLINE, *arguments], check=True)


def wheel(folder):
    pip("wheel", "--wheel-dir", folder, ROOT)
    return next(folder.glob("flowc-*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_flowc_runs_its_commands(source, tmp_path):
    installed = tmp_path / "installed"
    pip("install", "--target", installed, source(tmp_path))
    # With -S the dependencies are found, and the checkout's editable install is not.
    path = os.pathsep.join([str(installed), str(Path(lark.__file__).parents[1])])

    def python(*arguments):
        command = [sys.executable, "-S", *arguments]
        environment = {**os.environ, "PYTHONPATH": path}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    flowc = installed / "bin" / "flowc"
    python(flowc, "init", "new")
    assert "proved" in python(flowc, "verify", "new")
    python(flowc, "cover", "new", "-o", "covering")
    assert "passed" in python(flowc, "test", "new", "--tests", "covering")
    python(flowc, "compile", EXAMPLE, "-o", "shop")
    found = python("-c", "import shop.flows.rent_bike, flowc_runtime as r; print(r.__file__)")
    assert found.startswith(str(installed))
