"""`flowc explain`, the manual's table of checks, and `flowc completion`."""

import runpy
import shlex
import shutil
import subprocess

import pytest

from flowc.cli import main
from flowc.diagnostics.codes import all_codes, families
from tests.support.shared import ROOT


def test_every_code_is_explained(capsys):
    assert len(all_codes()) == sum(map(len, families().values())), "a name is used twice"
    for name, code in all_codes().items():
        assert main(["explain", name]) == 0
        assert " ".join(code.explanation.split()) in " ".join(capsys.readouterr().out.split())


def test_an_unknown_code_gets_a_suggestion(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["explain", "unkown-key"])
    assert "did you mean `unknown-key`?" in capsys.readouterr().err


def test_the_table_of_checks_is_current():
    page = runpy.run_path(str(ROOT / "scripts/checks_page.py"))["page"]()
    written = (ROOT / "docs/checks.md").read_text("utf-8")
    assert written == page, "run `python scripts/checks_page.py`"


def run_shell(shell, then, capsys):
    if shutil.which(shell) is None:
        pytest.skip(f"{shell} is not installed")
    main(["completion", shell])
    script = capsys.readouterr().out + then
    done = subprocess.run([shell, "-c", script], capture_output=True, text=True, check=True)
    return [line.split("\t")[0] for line in done.stdout.splitlines() if line]


COMPLETIONS = [
    ("flowc expl", ["explain"]),
    ("flowc check --str", ["--strict"]),
    ("flowc check . --format s", ["sarif"]),
    ("flowc schema end", ["endpoints"]),
    ("flowc explain merge-c", ["merge-conflict"]),
]


@pytest.mark.parametrize(("typed", "offered"), COMPLETIONS)
def test_bash_completion(typed, offered, capsys):
    words = f"COMP_WORDS=({typed}); COMP_CWORD={typed.count(' ')}"
    then = f"{words}; _shtab_flowc; printf '%s\\n' \"${{COMPREPLY[@]}}\""
    assert run_shell("bash", then, capsys) == offered


@pytest.mark.parametrize(("typed", "offered"), COMPLETIONS)
def test_fish_completion(typed, offered, capsys):
    assert run_shell("fish", f"complete -C {shlex.quote(typed)}", capsys) == offered
