"""What holds for all output."""

import difflib
import logging
import os
import shutil
import subprocess
import sys

import pytest

from flowc.build import Build, import_package
from flowc.emit import INTERFACE, SOURCE_MAP, emit
from flowc_runtime import ConfigError, SetSlot, StartFlow, sourcemap
from tests.golden.cases import GOLDEN
from tests.support.mcp_mock import MockMcp, structured, text
from tests.support.projects import build, compile_to, resolved, write_project
from tests.support.servers import Server

pytestmark = pytest.mark.anyio

DOMAIN = """
slots:
  weeks: {type: float}
  loan: {type: text}
  note: {type: text}
responses:
  utter_ask_weeks: [{text: "How many weeks?"}]
  utter_too_long: [{text: That is too long.}]
  utter_done: [{text: Done.}]
"""
BORROW = """
flows:
  borrow:
    description: lends a book
    steps:
      - collect: weeks
        next:
          - if: slots.weeks > 6
            then:
              - action: utter_too_long
                next: END
          - else: lend
      - id: lend
        call: lend_book
        mcp_server: desk
        mapping:
          input:
            - {param: weeks, slot: weeks}
          output:
            - {slot: note, value: result.content}
            - {slot: loan, value: result.structuredContent.loan.id}
      - action: utter_done
"""
OTHER = """
flows:
  apologise:
    description: says sorry
    steps:
      - action: utter_too_long
"""
ENDPOINTS = """
mcp_servers:
  - {name: desk, type: http, url: "${DESK_URL}", api_key: "${DESK_KEY}"}
"""
FILES = {
    "domain.yml": DOMAIN,
    "data/borrow.yml": BORROW,
    "data/other.yml": OTHER,
    "endpoints.yml": ENDPOINTS,
}
LEND = [StartFlow("borrow"), SetSlot("weeks", 2)]


def emitted(root, files):
    return emit(resolved(write_project(root, files=files)))


def changed(old, new):
    return {path for path in {*old, *new} if old.get(path) != new.get(path)}


@pytest.fixture
def desk(monkeypatch):
    with Server(mock := MockMcp(structured(loan={"id": "L1"}))) as server:
        monkeypatch.setenv("DESK_URL", server.url)
        monkeypatch.setenv("DESK_KEY", "key-at-build")
        yield mock


def test_the_same_bytes_in_any_folder_under_any_hash_seed(tmp_path):
    script = """if True:
        import hashlib, pathlib
        from flowc.analysis import analyse
        from flowc.emit import emit
        from flowc.load import ProjectPaths
        for root in sorted(pathlib.Path().glob("*/project")):
            files = emit(analyse(ProjectPaths(root.resolve())).project)
            print(hashlib.sha256(ascii(files).encode()).hexdigest())
    """
    elsewhere = shutil.copytree(
        GOLDEN, tmp_path / "elsewhere", ignore=shutil.ignore_patterns("checks")
    )
    here, there = (
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=folder,
            env=os.environ | {"PYTHONHASHSEED": seed, "LC_ALL": locale},
        )
        for folder, seed, locale in ((GOLDEN, "1", "C.UTF-8"), (elsewhere, "2", "C"))
    )
    assert here == there
    assert len(set(here.split())) > 20


def test_comments_blank_lines_and_moved_files_change_only_the_source_map(tmp_path):
    slots, _, responses = DOMAIN.partition("responses:")
    rearranged = {
        "domain/z.yml": slots.replace("  weeks: {type: float}\n", ""),
        "domain/zz.yml": "slots:\n  weeks:\n    type: float\n",
        "domain/a.yml": f"# What we say.\nresponses:{responses}",
        "data/z/lending.yaml": BORROW.replace("      - id", "\n      # Now.\n      - id"),
        "data/a.yml": OTHER,
        "endpoints.yml": f"---{ENDPOINTS}",
    }
    old, new = emitted(tmp_path / "a", FILES), emitted(tmp_path / "b", rearranged)
    assert changed(old, new) == {SOURCE_MAP}


def test_one_new_step_changes_a_few_lines_of_one_module(tmp_path):
    longer = BORROW.replace("    steps:\n", "    steps:\n      - action: utter_ask_weeks\n")
    old = emitted(tmp_path / "a", FILES)
    new = emitted(tmp_path / "b", FILES | {"data/borrow.yml": longer})
    assert changed(old, new) == {SOURCE_MAP, "flows/borrow.py"}
    lines = difflib.ndiff(*(f["flows/borrow.py"].splitlines() for f in (old, new)))
    assert [line for line in lines if line[0] in "+-" and line[2:]] == [
        "+ @flow.step",
        "+ async def utter_ask_weeks(turn: Turn) -> Step:",
        "+     turn.say(responses.utter_ask_weeks)",
        "+     return collect_weeks",
    ]


async def test_a_secret_is_read_when_it_is_needed(tmp_path, desk, monkeypatch):
    assistant = build(tmp_path, files=FILES)
    for path in (tmp_path / "compiled").rglob("*.py"):
        assert "key-at-build" not in path.read_text()
    monkeypatch.setenv("DESK_KEY", "key-at-run")
    async with assistant.open() as bot:
        reply = await bot.send("ada", commands=LEND)
    assert reply.slots.loan == "L1"
    assert desk.headers[-1]["authorization"] == "Bearer key-at-run"


def test_a_credential_written_in_the_yaml_is_left_out(tmp_path):
    endpoints = """
        mcp_servers:
          - {name: desk, type: http, url: "https://me:hunter2@desk.example/mcp"}
        tracker_store: {type: SQL, dialect: postgresql, password: hunter2}
        action_endpoint:
          url: http://actions.example
          headers: {Authorization: Bearer hunter2}
    """
    files = emitted(tmp_path, FILES | {"endpoints.yml": endpoints})
    assert [path for path, text in files.items() if "hunter2" in text] == []


async def test_a_flow_loads_on_first_use(tmp_path):
    assistant = build(tmp_path, files=FILES)

    def loaded():
        prefix = f"{assistant.package}.flows."
        return {name.removeprefix(prefix) for name in sys.modules if prefix in name}

    async with assistant.open() as bot:
        assert loaded() == set()
        await bot.send("ada", commands=[StartFlow("apologise")])
        assert loaded() == {"apologise"}


def test_a_runtime_that_is_too_old_says_so(tmp_path):
    folder = compile_to(write_project(tmp_path / "p", files=FILES), tmp_path / "out")
    entry = folder / "__init__.py"
    newer = f"interface={INTERFACE + 1}"
    entry.write_text(entry.read_text().replace(f"interface={INTERFACE}", newer))
    with pytest.raises(ConfigError, match="upgrade flowc"):
        import_package(folder)


@pytest.mark.parametrize(
    ("answer", "place"),
    [
        (text("no", isError=True), "data/borrow.yml:13"),
        (text("not JSON"), "data/borrow.yml:20"),
        (structured(loan={}), "data/borrow.yml:20"),
    ],
    ids=["failed call", "failed mapping", "absent field"],
)
async def test_the_log_names_the_yaml_line(tmp_path, desk, caplog, answer, place):
    desk.answer = answer
    with caplog.at_level(logging.WARNING):
        async with build(tmp_path, files=FILES).open() as bot:
            await bot.send("ada", commands=LEND)
    assert place in caplog.text


async def test_no_output_is_written_until_all_are_worked_out(tmp_path, desk):
    desk.answer = text("not JSON")
    async with build(tmp_path, files=FILES).open() as bot:
        reply = await bot.send("ada", commands=LEND)
    assert len(desk.calls) == 1
    assert reply.slots.note is None


def test_the_source_map_pairs_steps_and_branches_with_their_python(tmp_path):
    with Build(resolved(write_project(tmp_path, files=FILES))) as built:
        flow = sourcemap.flow_source(built.package, "borrow")
        assert sourcemap.step_location(built.package, "borrow", "lend") == ("data/borrow.yml:12")
        assert sourcemap.flow_source(built.package, "no_such_flow") is None
    python = ["", *built.files[flow.python_file].splitlines()]
    step = flow.steps["collect_weeks"]
    first, last = step.python_lines
    assert (flow.file, flow.line, step.lines) == ("data/borrow.yml", 2, (5, 11))
    assert python[first].startswith('@flow.collect("weeks"')
    assert python[last] == "    return lend"
    assert [(b.target, b.line, python[b.python_line].strip()) for b in step.branches] == [
        ("utter_too_long", 7, "return utter_too_long"),
        ("lend", 11, "return lend"),
    ]


async def test_an_assistant_runs_without_its_source_map(tmp_path, desk):
    assistant = build(tmp_path, files=FILES)
    (tmp_path / "compiled" / SOURCE_MAP).unlink()
    desk.answer = structured(loan={})
    async with assistant.open() as bot:
        reply = await bot.send("ada", commands=LEND)
    assert reply.messages[0].text == "Done."


def test_a_build_leaves_nothing_behind(tmp_path):
    for answer in (1, 2):
        own = {"shelf/rules.py": f"ANSWER = {answer}\n"}
        root = write_project(tmp_path / str(answer), files=FILES | own)
        with Build(resolved(root)) as built:
            assert __import__("shelf.rules").rules.ANSWER == answer
        assert not built.folder.exists()
        assert not {built.package, "shelf", "shelf.rules"} & set(sys.modules)
        assert str(root) not in sys.path
