import subprocess
import sys

from tests.support.projects import write_project

USERS_TESTS = """
from flowc_runtime import SetSlot, StartFlow


def test_code(generated_code, snapshot):
    assert generated_code == snapshot


def test_talk(conversation, snapshot):
    said = StartFlow("wash"), ("a pair", [SetSlot("shirts", 2)]), "Elm Street"
    assert conversation(*said) == snapshot
"""


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:xdist", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_snapshots_show_behaviour_and_nothing_else(laundry):
    write_project(laundry, files={"tests/test_laundry.py": USERS_TESTS})
    run = run_pytest(laundry, "--snapshot-update")
    assert run.returncode == 0, run.stdout
    saved = (laundry / "tests" / "__snapshots__" / "test_laundry.ambr").read_text()
    assert "async def collect_shirts" in saved
    assert "user: a pair" in saved
    assert "bot: That is 6 euros." in saved
    assert "_sourcemap.py" not in saved
    assert "pattern_correction" not in saved

    flows, actions = laundry / "data" / "flows.yml", laundry / "actions" / "__init__.py"
    flows.write_text("# a comment moves every line\n" + flows.read_text())
    actions.write_text(actions.read_text().replace("3", "30"))
    run = run_pytest(laundry)
    assert "1 failed, 1 passed" in run.stdout
    assert "That is 60 euros." in run.stdout


def test_the_plugin_imports_neither_compiler_nor_runtime():
    code = "import sys, flowc.pytest_plugin; print(*sorted(m for m in sys.modules if 'flowc' in m))"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert loaded.split() == ["flowc", "flowc.pytest_plugin"]
