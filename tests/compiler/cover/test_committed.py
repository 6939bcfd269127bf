"""`make golden` refreshes these."""

import pytest

from flowc.cli import main
from tests.support.example import EXAMPLE
from tests.support.shared import ROOT


@pytest.mark.parametrize("root", [EXAMPLE, ROOT / "compiler/flowc/starter/project"])
def test_the_generated_tests_are_current_and_pass_and_take_everything(root, capsys):
    folder = str(root / "tests/generated")
    assert main(["cover", str(root), "-o", folder, "--check"]) == 0
    assert "Not reached" not in capsys.readouterr().out
    assert main(["test", str(root), "--tests", folder]) == 0
