"""The build cache saves work, and never changes what `flowc compile` prints or writes."""

import os
import random
import shutil
import subprocess
import sys

import pytest

from flowc import analysis, cache, disk
from flowc.cli import main
from tests.support.projects import write_project
from tests.support.shared import ROOT

PROJECT = """
slots:
  city: {type: text}
responses:
  utter_ask_city: [{text: "Where, {nmae}?"}]
actions: [action_book]
action_endpoint: {actions_module: actions}
pipeline: [{name: CompactLLMCommandGenerator, prompt_template: prompt.jinja2}]
policies: [{name: EnterpriseSearchPolicy}]
flows:
  trip: {description: a trip, steps: [{collect: city}, {action: action_book}]}
"""
FILES = {
    "docs/hours.txt": "We open at nine.",
    "prompt.jinja2": "Hello",
    "actions/book.py": "async def action_book(turn): pass",
}
FLOW = "flows: {other: {description: d, steps: [{collect: city}]}}"
# Each changes what a build says or writes. None removes a file.
EDITS = [
    ("prompt.jinja2", "Howdy"),
    ("prompt.jinja2", None),
    ("actions/book.py", "async def action_book(turn): turn.slots.ctiy"),
    ("actions/new/more.py", "import rasa.engine"),
    ("data/deep/Other.YAML", FLOW),
    ("data/flows.yml", None),
    ("domain/more.yml", "slots: {nmae: {type: text}}"),
    ("CREDENTIALS.yaml", "slack:"),
    ("config/credentials.yml", "twilio:"),
    ("pyproject.toml", "[tool.flowc]\nignore = ['unknown-placeholder']"),
    ("flowc.lock", "{"),
    ("guarantees.yml", "guarantees: {g: {before: action_book, requires: slots.city}}"),
    ("docs/hours.txt", "We open at noon."),
    ("docs/more/prices.txt", "A trip costs five."),
    ("sub_agents/a/config.yml", "agent: {name: a, description: d}"),
]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("FLOWC_CACHE_DIR", str(tmp_path / "cache"))
    return write_project(tmp_path / "project", PROJECT, FILES)


@pytest.fixture
def builds(monkeypatch):
    """Grows by one for each build that the cache did not serve."""
    made, analyse = [], analysis.analyse
    monkeypatch.setattr(analysis, "analyse", lambda paths: made.append(1) or analyse(paths))
    return made


@pytest.fixture
def compile(root, tmp_path, capsys):
    def run(*options):
        shutil.rmtree(out := tmp_path / "out", ignore_errors=True)
        status = main(["compile", str(root), "-o", str(out), *options])
        return status, capsys.readouterr(), {p: p.read_bytes() for p in out.rglob("*.*")}

    return run


def edit(root, file, text):
    """It keeps the file's time, so only the content can tell."""
    path = root / file
    before = path.stat() if path.exists() else None
    if text is None:
        path.unlink(missing_ok=True)
    else:
        write_project(root, files={file: text})
        if before:
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_second_build_is_served_with_its_warnings(compile, builds):
    first = compile()
    assert "unknown-placeholder" in first[1].err
    assert compile() == first
    assert len(builds) == 1
    assert compile("--strict")[0] == 1


def test_a_package_inside_the_project_is_no_change(root, builds):
    for _ in range(2):
        assert main(["compile", str(root), "-o", str(root / "shop")]) == 0
    assert len(builds) == 1


@pytest.mark.parametrize(("file", "text"), EDITS)
def test_every_kind_of_input_is_noticed(compile, root, file, text):
    before = compile()
    edit(root, file, text)
    assert before != compile() == compile("--no-cache")


def test_random_edits_give_what_a_fresh_build_gives(compile, root):
    chance = random.Random(1)
    undone = [
        (file, (root / file).read_text() if (root / file).exists() else None) for file, _ in EDITS
    ]
    for _ in range(15):
        edit(root, *chance.choice(EDITS + undone * 2))
        assert compile() == compile("--no-cache")


def test_another_flowc_builds_anew(compile, builds, monkeypatch, tmp_path):
    compile()
    monkeypatch.setattr(cache, "__version__", "99")
    compile()
    monkeypatch.setattr(cache, "_own_files", lambda: [ROOT / "README.md"])
    compile()
    assert len(builds) == 3


@pytest.mark.parametrize("harm", ["delete", "cut", "alter", "block"])
def test_a_damaged_cache_is_only_a_miss(compile, tmp_path, harm):
    first = compile()
    [entry] = (folder := tmp_path / "cache").iterdir()
    content = entry.read_bytes()
    entry.write_bytes(content[:999] if harm == "cut" else content.replace(b"Where", b"There"))
    if harm in ("delete", "block"):
        shutil.rmtree(folder)
    if harm == "block":
        folder.touch()
    assert compile() == first


def test_old_entries_make_room(tmp_path, root, monkeypatch):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 2)
    for key in range(4):
        cache.cached(key, lambda: cache.Compiled({}, 0, ""))
    assert len([*(tmp_path / "cache").iterdir()]) == 2


def test_a_file_that_changes_during_a_build_is_never_unchanged(tmp_path):
    with disk.recording() as answers:
        for text in ("a", "b", "a"):
            (tmp_path / "file").write_text(text)
            disk.read(str(tmp_path / "file"))
    assert not disk.is_unchanged(answers)


AUDIT = """
import os, pathlib, sys
from flowc import disk
from flowc.analysis import analyse
from flowc.emit import emit

def audit(event, arguments):
    if event in ("open", "os.listdir", "os.scandir") and str(arguments[0]).startswith(root):
        frame = sys._getframe()
        while frame and frame.f_code.co_filename != disk.__file__:
            frame = frame.f_back
        print("asked" if frame else f"bypassed {arguments[0]}")

root = "nowhere"
sys.addaudithook(audit)
for root in sys.argv[1:]:
    analysis = analyse(disk.ProjectPaths(pathlib.Path(root)))
    analysis.failed() or emit(analysis.project)
"""


def test_no_build_reads_a_project_behind_the_caches_back():
    projects = [*ROOT.glob("golden/**/project"), *ROOT.glob("examples/*/")]
    lines = subprocess.check_output([sys.executable, "-c", AUDIT, *projects], text=True)
    assert set(lines.splitlines()) == {"asked"}
