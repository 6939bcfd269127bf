"""`flowc verify`, as a user or a pipeline runs it."""

import json
import shutil
from types import SimpleNamespace

import pytest
import yaml

from flowc import progress
from flowc.cli import main
from flowc.verify import prover, verdicts
from tests.compiler.test_progress import terminal
from tests.compiler.verify.bank import CONFIRMED, LIMIT, branch, write_bank
from tests.golden.cases import CHECK_CASES
from tests.runtime.consent.paying import flow, steps
from tests.support.shared import CORPUS, needs_shared

__all__ = ["terminal"]

SOUND = flow("payee", "limited", "confirm", "tool", "utter_sent")
SOUND["steps"][-1]["next"][1]["else"] = [{"action": "utter_hours", "next": "END"}]
UNLIMITED = flow("payee", "amount", "tool", "utter_sent")
BROKEN = [case for case in CHECK_CASES if case.name.startswith("guarantee-broken")]


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main([str(each) for each in arguments])
        return status, capsys.readouterr().out

    return run


@pytest.fixture
def broken(tmp_path, monkeypatch):
    monkeypatch.chdir(write_bank(tmp_path, LIMIT, pay=UNLIMITED))


def test_a_proof_says_what_it_assumed(run, tmp_path):
    assume = {"application_sets": ["verified"], "action_sets": {"raise_amount": ["note"]}}
    status, text = run("verify", write_bank(tmp_path, LIMIT, pay=SOUND, assume=assume, python=""))
    assert (status, text.splitlines()[0]) == (0, " proved  safe")
    assert "the application sets `verified` alone" in text
    assert "`raise_amount` sets `note` alone" in text


def test_text_has_the_guarantee_the_step_and_the_conversation(run, broken):
    status, text = run("verify")
    assert status == 1
    for part in (
        "guarantees.yml:2:3",
        "it goes wrong here",
        "    user: 101  [SetSlot(amount, 101)]",
        '! `safe` is broken: send_money(amount=101, payee="Ada")',
    ):
        assert part in text


def test_json(run, broken):
    status, text = run("verify", "--format", "json")
    report = json.loads(text)
    [entry] = report.pop("guarantees")
    assert (status, report) == (1, {"findings": []})
    assert "`arguments.amount` is 101" in entry.pop("reason")
    assert entry == {
        "name": "safe",
        "verdict": "broken",
        "file": "guarantees.yml",
        "line": 2,
        "conversation": [
            {"user": "pay", "commands": ["StartFlow(pay)"]},
            {"user": "Ada", "commands": ["SetSlot(payee, Ada)"]},
            {"user": "101", "commands": ["SetSlot(amount, 101)"]},
        ],
    }


def test_github_and_sarif(run, broken):
    status, text = run("verify", "--format", "github")
    assert (status, text.count("\n")) == (1, 1)
    assert text.startswith("::error ") and "file=guarantees.yml,line=2" in text
    assert "SetSlot(amount, 101)" in text
    status, text = run("verify", "--format", "sarif")
    [result] = json.loads(text)["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (status, result["ruleId"], place["region"]["startLine"]) == (1, "guarantee-broken", 2)
    assert "SetSlot(amount, 101)" in result["message"]["text"]


def test_a_finding_needs_no_file_and_fails_the_run(run, tmp_path):
    project = write_bank(tmp_path, None, pay=flow("payee", "limited", "confirm", "utter_sent"))
    (project / "guarantees.yml").unlink()
    flows = project / "data/flows.yml"
    flows.write_text(flows.read_text().replace("slots.amount > 100", "slots.amount != null"))
    status, text = run("verify", project, "--format", "json")
    [finding] = json.loads(text)["findings"]
    assert (status, finding["file"]) == (1, "data/flows.yml")
    assert finding["conversation"] and "every answer for `amount`" in finding["reason"]


@pytest.mark.parametrize("case", BROKEN, ids=lambda case: case.name)
def test_a_written_case_fails_for_its_guarantee_alone(run, case, tmp_path):
    project = shutil.copytree(case / "project", tmp_path / "project")
    run("verify", project, "--write", tmp_path / "cases")
    [name] = yaml.safe_load((project / "guarantees.yml").read_text())["guarantees"]
    test = ("test", project, "--tests", tmp_path / f"cases/{name}.yml")
    status, text = run(*test)
    assert status == 1 and f"the guarantee `{name}` is broken" in text
    (project / "guarantees.yml").unlink()
    assert run(*test)[0] == 0


def test_one_guarantee_does_not_mask_another(run, tmp_path):
    project = write_bank(tmp_path, None, pay=UNLIMITED)
    both = {
        "asked": {"before": "send_money"} | CONFIRMED,
        "limited": {"before": "utter_sent", "requires": "slots.amount <= 100"},
    }
    (project / "guarantees.yml").write_text(json.dumps({"guarantees": both}))
    _, text = run("verify", project, "--format", "json", "--write", tmp_path / "cases")
    assert [each["verdict"] for each in json.loads(text)["guarantees"]] == ["broken", "broken"]
    status, text = run("test", project, "--tests", tmp_path / "cases/limited.yml")
    assert status == 1 and "`limited` is broken" in text and "`asked`" not in text


@pytest.mark.parametrize("pay", [SOUND, UNLIMITED], ids=["sound", "broken"])
def test_at_the_time_limit_the_verdict_is_unknown(run, tmp_path, pay):
    project = write_bank(tmp_path, LIMIT, pay=pay)
    status, text = run("verify", project, "--format", "json", "--time-limit", "1e-9")
    [entry] = json.loads(text)["guarantees"]
    assert (status, entry["verdict"]) == (1, "unknown")
    assert "--time-limit" in entry["reason"]


@pytest.mark.parametrize("points", [1, 5, 20])
def test_a_proof_that_is_cut_short_is_no_proof(run, tmp_path, monkeypatch, points):
    clock = iter([0] * points)
    monkeypatch.setattr(prover, "time", SimpleNamespace(monotonic=lambda: next(clock, 1e18)))
    monkeypatch.setattr(verdicts, "_LAST_TURNS", 10)
    status, text = run("verify", write_bank(tmp_path, CONFIRMED, pay=SOUND))
    assert status == 1 and "unknown  safe" in text


def test_a_long_proof_shows_progress(terminal, tmp_path, monkeypatch):
    def prove_once_progress_shows(*arguments):
        terminal.wait_for("Proving safe (1 of 1)... ")
        return prover.prove(*arguments)

    monkeypatch.setattr(verdicts, "prove", prove_once_progress_shows)
    monkeypatch.setattr(progress, "PERIOD", 0.05)
    assert "Proving" in terminal.run(["verify", str(write_bank(tmp_path, LIMIT, pay=SOUND))])


def test_a_proof_comes_with_the_warnings_about_its_guarantee(run, tmp_path):
    keys = {"confirmed": {"by": "ok", "values": ["payee"]}}
    status, text = run("verify", write_bank(tmp_path, keys, pay=SOUND))
    assert status == 0 and "is also sent the user's `amount`" in text


def test_check_knows_what_the_application_sets(run, tmp_path):
    pay = flow(branch("slots.is_admin", steps("utter_hours")))
    for assume, warns in ((None, True), ({"application_sets": ["is_admin"]}, False)):
        _, text = run("check", write_bank(tmp_path, None, pay=pay, assume=assume))
        assert ("slot-never-set" in text) is warns


def test_guarantees_among_the_flows_are_not_passed_over(run, broken, tmp_path):
    (tmp_path / "guarantees.yml").rename(tmp_path / "data/guarantees.yml")
    assert "guarantees.yml, in the project's folder" in run("check")[1]


def test_a_project_with_errors_gets_them_and_no_verdict(run, tmp_path):
    status, text = run("verify", write_bank(tmp_path, {"requires": "slots.amout"}, pay=SOUND))
    assert status == 1 and "did you mean `amount`?" in text and "proved" not in text


@pytest.mark.parametrize(
    "options", [["--time-limit", "0"], ["--suggest", "--write", "x"], ["--write", "domain.yml"]]
)
def test_wrong_usage(run, broken, options):
    with pytest.raises(SystemExit, match="2"):
        run("verify", *options)


def test_what_is_suggested_is_clean_and_proved(run, tmp_path):
    project = write_bank(tmp_path, None, pay=SOUND)
    _, text = run("verify", project, "--suggest")
    assert yaml.safe_load(text)["guarantees"] == {
        "send_money_is_confirmed": {
            "before": "send_money",
            "confirmed": {"by": "ok", "values": ["amount", "payee"]},
        },
        "send_money_is_within_limits": {"before": "send_money", "requires": "slots.amount <= 100"},
    }
    (project / "guarantees.yml").write_text(text)
    assert "guarantees.yml" not in run("check", project)[1]
    assert run("verify", project)[0] == 0


@needs_shared
@pytest.mark.parametrize(
    ("name", "verdict", "why"),
    [
        ("dbos-demo", "broken", "SetSlot(final_confirmation, true)"),
        ("orchestrator-demo", "broken", "SetSlot(confirm_subscription, true)"),
        ("car-purchase", "proved", "assuming that"),
    ],
)
def test_a_public_project_with_suggested_guarantees(run, tmp_path, name, verdict, why):
    project = shutil.copytree(CORPUS / name, tmp_path / name)
    project.chmod(0o755)
    (project / "guarantees.yml").write_text(run("verify", project, "--suggest")[1])
    [entry] = json.loads(run("verify", project, "--format", "json")[1])["guarantees"]
    assert entry["verdict"] == verdict and why in json.dumps(entry)
