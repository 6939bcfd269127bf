"""`flowc check`: statuses, formats, silencing and fixing."""

import codecs
import io
import json
import os
import re
import sys
from pathlib import Path

import jsonschema
import pytest

from flowc.cli import main
from tests.support.projects import write_project

DOMAIN = """\
slots:
  amount:
    type: float
responses:
  utter_ask_amount:
    - text: How much?
"""
FLOWS = """\
flows:
  pay:  # größe
    description: pay someone
    steps:
      - collect:   "amount"  # keep me
        ask_before_filling: true
"""
ERROR = FLOWS.replace('"amount"', '"amout"')
WARNING = FLOWS.replace("filling", "filing")


@pytest.fixture
def check(tmp_path, capsys):
    def run(flows, *options, files=None):
        texts = {"domain.yml": DOMAIN, "data/pay.yml": flows, **(files or {})}
        status = main(["check", str(write_project(tmp_path, files=texts)), *options])
        return status, capsys.readouterr().out

    return run


def test_exit_statuses(check):
    assert check(FLOWS, "--strict") == (0, "No problems found.\n")
    assert [check(WARNING)[0], check(WARNING, "--strict")[0], check(ERROR)[0]] == [0, 1, 1]


@pytest.mark.parametrize("options", [["absent"], ["--domain", "absent"], ["--unsafe-fixes"]])
def test_wrong_usage(options, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["check", *options])
    assert options[-1] in capsys.readouterr().err.splitlines()[-1]


def test_json(check):
    [diagnostic] = json.loads(check(ERROR, "--format", "json")[1])["diagnostics"]
    expected = {
        "code": "unknown-slot",
        "severity": "error",
        "message": "no slot is named `amout`",
        "file": "data/pay.yml",
        "line": 5,
        "column": 21,
        "help": "did you mean `amount`?",
    }
    assert diagnostic.items() >= expected.items()


def test_github_names_files_from_the_working_folder(check, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    assert check(ERROR, "--format", "github")[1] == (
        f"::error file={tmp_path.name}/data/pay.yml,line=5,col=21,endColumn=26,"
        "title=Unknown slot (unknown-slot)::"
        "no slot is named `amout`%0Adid you mean `amount`?\n"
    )


def test_sarif(check):
    [run] = json.loads(check(ERROR, "--format", "sarif")[1])["runs"]
    [rule], [result] = run["tool"]["driver"]["rules"], run["results"]
    assert rule["id"] == result["ruleId"] == "unknown-slot"
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 5


@pytest.mark.skipif(
    "SARIF_SCHEMA" not in os.environ,
    reason="SARIF_SCHEMA does not name a copy of sarif-schema-2.1.0.json",
)
def test_sarif_is_valid(check):
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text())
    for flows, files in ((FLOWS, {}), (ERROR, {"data/ä b.yml": WARNING})):
        jsonschema.validate(json.loads(check(flows, "--format", "sarif", files=files)[1]), schema)


def test_colour_only_on_a_terminal(check, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b" not in check(ERROR)[1]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "\x1b[1;31m" in check(ERROR)[1]
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in check(ERROR)[1]


def test_a_project_cannot_drive_the_terminal(check):
    flows = FLOWS.replace('"amount"', '"\\e[2J ##[error] \\n::error"')
    assert not re.search(r"\x1b|##\[|^ *::", check(flows)[1], re.MULTILINE)
    [annotation] = check(flows, "--format", "github")[1].splitlines()
    assert annotation.isprintable()


def test_sarif_describes_each_rule_and_doubles_braces(check):
    [run] = json.loads(check(FLOWS.replace('"amount"', '"{0}"'), "--format", "sarif")[1])["runs"]
    assert "`{{0}}`" in run["results"][0]["message"]["text"]
    assert "must be declared" in run["tool"]["driver"]["rules"][0]["fullDescription"]["text"]


def test_an_ascii_terminal(check, monkeypatch):
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "ascii"))
    check(FLOWS.replace('"amount"', "größe"))
    stream.seek(0)
    assert "5 |       - collect:   gr??e" in stream.read()


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("true", "true  # flowc: ignore[unknown-key]", 0),
        ("true", "true  # flowc: ignore[wrong-shape, unknown-key]", 0),
        ("true", "true  # flowc: ignore", 0),
        ("keep me", "\n        # flowc: ignore[unknown-key]", 0),
        ("true", "true  # flowc: ignore[wrong-shape]", 1),
        ("keep me", "flowc: ignore[unknown-key]", 1),
    ],
)
def test_silencing_by_comment(check, old, new, status):
    assert check(WARNING.replace(old, new), "--strict")[0] == status


def test_a_comment_on_a_block_of_text_covers_it(check):
    guard = "    if: >-{}\n      slots.amount > 1\n      and slots.amount < 5 or slots.amount = 9\n"
    assert check(FLOWS + guard.format(""), "--strict")[0] == 1
    assert check(FLOWS + guard.format("  # flowc: ignore"), "--strict")[0] == 0


def test_only_warnings_can_be_silenced(check):
    files = {"pyproject.toml": '[tool.flowc]\nignore = ["unknown-key", "unknown-slot"]'}
    assert check(WARNING, "--strict", files=files)[0] == 0
    assert check(ERROR.replace("keep me", "flowc: ignore"), files=files)[0] == 1


def test_a_guess_is_not_a_safe_fix(check, tmp_path):
    assert check(ERROR, "--fix")[0] == 1
    assert (tmp_path / "data/pay.yml").read_text() == ERROR


def test_a_safe_fix(check, tmp_path):
    guard = "    if: slots.amount > 1 and slots.amount < 5 or slots.amount = 9\n"
    check(FLOWS + guard, "--fix")
    fixed = (tmp_path / "data/pay.yml").read_text()
    assert "(" in fixed
    assert fixed.replace("(", "").replace(")", "") == FLOWS + guard


@pytest.mark.parametrize(
    ("bom", "encoding", "line_end"),
    [
        (b"", "utf-8", "\n"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\r\n"),
    ],
)
def test_a_fix_changes_only_its_characters(tmp_path, capsys, bom, encoding, line_end):
    def encoded(text):
        return bom + text.replace("\n", line_end).encode(encoding)

    write_project(tmp_path, files={"domain.yml": DOMAIN, "data/pay.yml": ""})
    path = tmp_path / "data/pay.yml"
    path.write_bytes(encoded(ERROR.replace("filling", "filing").replace("steps", "stpes")))
    path.chmod(0o640)
    assert main(["check", str(tmp_path), "--strict", "--fix", "--unsafe-fixes"]) == 0
    assert "Fixed 3 problems." in capsys.readouterr().out
    assert path.read_bytes() == encoded(FLOWS)
    assert path.stat().st_mode & 0o777 == 0o640
    assert os.listdir(path.parent) == ["pay.yml"]
