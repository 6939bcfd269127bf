import subprocess
import sys
import zipfile

import pytest

from flowc import starter
from flowc.cli import main
from tests.support.shared import ROOT
from tests.support.terminal import shell


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_starter_is_clean_and_its_tests_pass_with_no_key_and_no_server(tmp_path):
    with shell(tmp_path) as terminal:
        assert terminal.run("flowc init . && flowc check --strict")[0] == 0
        status, output = terminal.run("flowc test --coverage")
        assert (status, "5 passed" in output) == (0, True), output
        status, output = terminal.run("flowc verify")
        assert (status, "1 proved" in output) == (0, True), output
        status, output = terminal.run("pytest")
    assert (status, "1 snapshot passed" in output) == (0, True), starter.__doc__ + output


def test_the_printed_commands_work_and_the_lock_is_the_real_servers(tmp_path):
    with shell(tmp_path) as terminal:
        _, output = terminal.run("flowc init 'my bots/first'")
        *_, heading, test, chat = output.splitlines()
        assert heading.startswith("Next")
        assert terminal.run(test)[0] == 0
        _, talk = terminal.run(chat, "where is my order\n1002\ntrack an order\n5\n")
        assert "Order 1002 arrives on Friday." in talk
        assert "I can't find order 5." in talk
        assert terminal.run("rm flowc.lock && flowc lock")[0] == 0
    relocked = tmp_path / "empty/my bots/first/flowc.lock"
    assert relocked.read_bytes() == starter.files()["flowc.lock"]


@pytest.mark.parametrize(
    ("existing", "message"),
    [
        ("bot/endpoints.yml", "already has endpoints.yml"),
        ("bot/tests", "a file of that name is in the way"),
        ("bot", "a file of that name is in the way"),
    ],
)
def test_it_never_overwrites_or_leaves_half_a_project(tmp_path, capsys, existing, message):
    (tmp_path / existing).parent.mkdir(exist_ok=True)
    (tmp_path / existing).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        main(["init", str(tmp_path / "bot")])
    assert message in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_a_new_repository_keeps_its_own_readme(tmp_path, capsys):
    (tmp_path / "README.md").write_text("mine")
    assert main(["init", str(tmp_path)]) == 0
    assert (tmp_path / "README.md").read_text() == "mine"
    assert "README.md" not in capsys.readouterr().out
    assert (tmp_path / ".gitignore").is_file()


def test_a_pyproject_that_is_there_stays_and_is_told_what_it_lacks(tmp_path, capsys):
    (tmp_path / "pyproject.toml").write_text("# mine")
    assert main(["init", str(tmp_path)]) == 0
    assert (tmp_path / "pyproject.toml").read_text() == "# mine"
    assert "[tool.flowc.servers.shop]" in capsys.readouterr().out


def test_the_wheel_has_every_file_of_the_starter(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    prefix = "flowc/starter/project/"
    with zipfile.ZipFile(wheel) as archive:
        shipped = [archive.read(n) for n in archive.namelist() if n.startswith(prefix)]
    assert sorted(shipped) == sorted(starter.files().values())
