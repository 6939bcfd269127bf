"""`flowc compile`, and what it does to the output folder."""

import errno
import os
import py_compile
import subprocess
import sys

import pytest

from flowc.atomic import scratch
from flowc.cli import main
from tests.support.projects import write_project

ONE = """
responses:
  utter_hi: [{text: Hello}]
flows:
  greet: {description: says hello, steps: [{action: utter_hi}]}
"""
OTHER = ONE.replace("greet", "welcome").replace("Hello", "Howdy")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "build" / "shop"


@pytest.fixture
def compile(tmp_path, out):
    def run(yaml, *options):
        root = write_project(tmp_path / "project", yaml)
        return main(["compile", str(root), "-o", str(out), *options])

    return run


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_second_run_touches_nothing(compile, out, capsys):
    assert compile(ONE) == 0
    times = {path: path.stat().st_mtime_ns for path in out.rglob("*")}
    assert compile(ONE) == 0
    assert times == {path: path.stat().st_mtime_ns for path in out.rglob("*")}
    assert capsys.readouterr().out.endswith(f"Compiled 1 flow to {out} (no change).\n")
    assert list(out.parent.iterdir()) == [out]


def test_stale_modules_go_and_other_files_stay(compile, out):
    compile(ONE)
    theirs = {
        out / "README.md": b"mine",
        out / "flows" / "notes.py": b"\xff# mine",
        out / "flows" / "greet_copy.py": (out / "flows" / "greet.py").read_bytes(),
        out / "defaults.py": b"",
    }
    for path, data in theirs.items():
        path.write_bytes(data)
    assert compile(OTHER) == 0
    assert (out / "flows" / "welcome.py").exists()
    assert not (out / "flows" / "greet.py").exists()
    assert {path: path.read_bytes() for path in theirs} == theirs


def test_an_emptied_folder_and_old_bytecode_go_too(compile, out):
    compile(ONE)
    cached = [py_compile.compile(out / p) for p in ("flows/greet.py", "responses.py")]
    assert compile("responses:\n  utter_hi: [{text: Howdy}]\nflows: {}\n") == 0
    assert not (out / "flows").exists()
    assert not any(map(os.path.exists, cached))


@pytest.mark.parametrize("name", ["__init__.py", "slots.py", "flows"])
def test_a_file_that_flowc_did_not_write_is_never_replaced(compile, out, capsys, name):
    out.mkdir(parents=True)
    (out / name).write_text("")
    before = contents(out)
    assert compile(ONE) == 1
    assert contents(out) == before
    assert str(out / name) in capsys.readouterr().err


def test_a_licence_above_the_header_does_not_disown_a_file(compile, out):
    compile(ONE)
    greet = out / "flows" / "greet.py"
    greet.write_text(f"# Copyright Shop Ltd\n{greet.read_text()}")
    assert compile(OTHER) == 0
    assert not greet.exists()


def test_a_project_with_errors_leaves_the_folder_alone(compile, out):
    compile(ONE)
    before = contents(out)
    assert compile(OTHER.replace("action: utter_hi", "action: utter_ho")) == 1
    assert contents(out) == before


@pytest.mark.parametrize("moves", range(10))
def test_a_failure_part_way_is_undone(compile, out, monkeypatch, capsys, moves):
    compile(ONE)
    before = contents(out)
    replace, calls = os.replace, iter(range(100))

    def failing(source, target):
        call = next(calls)
        if call == moves:
            assert (out / "__init__.py").exists() == (call == 0)
            raise OSError(errno.ENOSPC, "No space left on device", str(target))
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing)
    assert compile(OTHER, "--no-cache") == 1
    assert contents(out) == before
    assert "no space left on device" in capsys.readouterr().err


def test_check_prints_a_diff_and_writes_nothing(compile, out, capsys):
    assert compile(ONE, "--check") == 1
    assert not out.parent.exists()
    compile(ONE)
    before = contents(out)
    assert compile(ONE, "--check") == 0
    assert compile(OTHER, "--check") == 1
    assert contents(out) == before
    printed = capsys.readouterr().out
    assert '+utter_hi = Response("utter_hi", "Howdy")' in printed
    assert "--- a/flows/greet.py\n+++ /dev/null" in printed


def test_check_only_notes_a_stale_source_map(compile, capsys):
    compile(ONE)
    assert compile(ONE.replace("flows:", "flows:\n  # moved"), "--check") == 0
    assert "source map" in capsys.readouterr().out


def test_a_checkout_with_crlf_is_up_to_date(compile, out):
    compile(ONE)
    for path in out.rglob("*.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert compile(ONE, "--check") == 0


def test_strict_fails_on_a_warning(compile, out):
    warned = ONE.replace("{text: Hello}", "{text: Hello, colour: red}")
    assert compile(warned, "--strict") == 1
    assert not out.exists()
    assert compile(warned) == 0


def test_a_file_for_a_folder_is_wrong_usage(compile, out):
    out.parent.mkdir()
    out.write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        compile(ONE)


def test_a_folder_that_cannot_be_imported_gets_a_note(tmp_path, capsys):
    root = write_project(tmp_path / "project", ONE)
    assert main(["compile", str(root), "-o", str(tmp_path / "my-shop")]) == 0
    assert "`import my-shop` is not Python" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("option", "path"),
    [("-o", "."), ("--config", "data"), ("--endpoints", "data"), ("--sub-agents", "domain.yml")],
)
def test_a_path_of_the_wrong_kind_is_wrong_usage(compile, tmp_path, option, path):
    with pytest.raises(SystemExit, match="2"):
        compile(ONE, option, str(tmp_path / "project" / path))
    assert not list(tmp_path.rglob("*.py"))


KILLED = """
import os, sys
from flowc.cli import main
os.replace = os.rename = lambda *_: os._exit(9)
main([*sys.argv[1:], "--no-cache"])
"""


@pytest.mark.parametrize("exists", [False, True])
def test_the_scratch_folder_of_a_killed_run_is_removed(compile, out, tmp_path, exists):
    if exists:
        compile(ONE)
    other = write_project(tmp_path / "other", OTHER)
    subprocess.run([sys.executable, "-c", KILLED, "compile", other, "-o", out], check=False)
    assert len([*out.parent.rglob(".flowc-*")]) == 1
    assert compile(ONE) == 0
    assert [*out.parent.rglob(".flowc-*")] == []


def test_a_scratch_folder_that_is_in_use_stays(compile, out):
    compile(ONE)
    with scratch(out) as (_, new):
        assert compile(OTHER) == 0
        assert new.parent.exists()
