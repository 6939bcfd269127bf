import os
import subprocess
import sys

import pytest
import yaml

from flowc.cli import main
from tests.support.payments import write_bank
from tests.support.projects import write_project


@pytest.fixture
def bank(tmp_path):
    return write_bank(tmp_path / "bank")


def cover(root, *flags):
    return main(["cover", str(root), "-o", str(root / "tests/generated"), *flags])


def names(file):
    return [case["test_case"] for case in yaml.safe_load(file.read_text())["test_cases"]]


def test_a_flow_gets_short_named_cases_that_take_all_of_it(bank, capsys):
    assert cover(bank) == 0
    assert "Taken: 11 of 11 steps, 4 of 4 branches, 1 of 1 rejections, 2 of 2 failures" in (
        capsys.readouterr().out
    )
    assert names(bank / "tests/generated/pay.yml") == [
        "pay: does not start when verified is not set",
        "pay: says blocked when risk is high",
        "pay: amount 101 is refused",
        "pay: amount 100 is accepted",
        "pay: says stopped when sure is false",
        "pay: calls send_money when sure is true",
        "pay: screen_payee fails",
        "pay: send_money fails",
    ]
    assert main(["test", str(bank), "--coverage"]) == 0
    assert "11 of 11 steps (100%), 4 of 4 branches (100%)" in capsys.readouterr().out


@pytest.mark.parametrize(
    "edit",
    [
        ("amount > 100", "amount >= 100"),
        ("amount > 100", "amount > 101"),
        ("    if: slots.verified\n", ""),
        ("currency: EUR", "currency: USD"),
        ("to, slot: payee", "to, slot: note"),
        ("if: not slots.sure", "if: slots.sure"),
        ("      - action: utter_paid\n", "      - action: utter_paid\n" * 2),
        ("{amount} to {payee}", "{payee} to {amount}"),
    ],
)
def test_the_cases_fail_once_the_flow_changes(bank, capsys, edit):
    cover(bank)
    write_bank(bank, edit)
    assert main(["test", str(bank)]) == 1
    assert "FAIL pay: " in capsys.readouterr().out
    assert cover(bank, "--check") == 1


@pytest.mark.parametrize("tested", ["slots.risk", "slots.risk.score"])
def test_a_bound_on_what_an_action_stores_is_pinned_from_both_sides(tmp_path, tested):
    def bank(bound):
        edits = ("risk: {type: text", "risk: {type: any"), ('slots.risk = "high"', tested + bound)
        return str(write_bank(tmp_path, *edits))

    bank(" > 7")
    assert cover(tmp_path) == 0
    assert [main(["test", bank(it)]) for it in (" > 7", " >= 7", " > 8")] == [0, 1, 1]


def test_only_the_changed_flows_file_changes(bank, capsys):
    assert cover(bank, "--check") == 1
    assert not (bank / "tests").exists()
    cover(bank)
    assert cover(bank, "--check") == 0
    (bank / "tests/generated/mine.yml").write_text("# mine")
    write_bank(bank, ("  hours:", "  opening:"))
    capsys.readouterr()
    assert cover(bank) == 0
    assert "2 files changed" in capsys.readouterr().out
    assert sorted(os.listdir(bank / "tests/generated")) == ["mine.yml", "opening.yml", "pay.yml"]


def test_the_cases_may_lie_outside_a_project_that_is_named_by_a_link(bank, tmp_path):
    (link := tmp_path / "deep/er/bank").parent.mkdir(parents=True)
    link.symlink_to(bank)
    assert main(["cover", str(link), "-o", str(tmp_path / "cases")]) == 0
    assert main(["test", str(link), "--tests", str(tmp_path / "cases")]) == 0


def test_every_process_writes_the_same_bytes(bank):
    cover(bank)
    command = [sys.executable, "-m", "flowc", "cover", "-o", "tests/generated", "--check"]
    subprocess.run(command, cwd=bank, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)


def test_nothing_is_written_over_a_users_file_or_for_a_broken_project(bank, capsys):
    write_project(bank, files={"tests/generated/pay.yml": "# mine"})
    assert cover(bank) == 1
    assert "pay.yml is in the way" in capsys.readouterr().err
    write_bank(bank, ("collect: note", "collect: nose"))
    assert cover(bank) == 1
    assert os.listdir(bank / "tests/generated") == ["pay.yml"]


def test_what_cannot_be_reached_is_listed_with_its_reason(tmp_path, capsys):
    root = write_project(
        tmp_path,
        """
        slots:
          size: {type: categorical, values: [small, large]}
        responses:
          utter_ask_size: [{text: Which size?}]
          utter_odd: [{text: Odd.}]
        flows:
          order:
            description: order
            steps:
              - collect: size
                next:
                  - {if: slots.size = "small", then: END}
                  - {if: slots.size = "large", then: END}
                  - else: odd
              - {id: odd, action: utter_odd}
          conftest:
            description: has a name that tests use
            steps: [action: utter_odd]
          orphan:
            description: never runs
            if: false
            steps: [action: utter_odd]
        """,
    )
    assert cover(root) == 0
    out = capsys.readouterr().out
    assert "flows.yml:9: branch from `collect_size` to `odd` of `order`: no answer that" in out
    assert "flows.yml:10: step `odd` of `order`: it lies behind the branch on line 9" in out
    assert "step `utter_odd` of `orphan`: its flow's guard is `false`" in out
    assert main(["test", str(root)]) == 0
    assert "PASS conftest: runs to the end" in capsys.readouterr().out


def test_no_variable_and_none_of_the_projects_python_is_needed(bank, capsys):
    meta = 'type: http, meta_map: {static: {tenant: "${NO_SUCH_TENANT}"}}}'
    actions = """
        raise SystemExit("imported")
        async def screen_payee(turn):
            turn.slots.risk = turn.slots.payee
    """
    module = '{url: "http://127.0.0.1:9/webhook"}', "{actions_module: screening}"
    write_bank(bank, ("type: http}", meta), module, files={"screening.py": actions})
    assert cover(bank) == 0
    assert "Not reached" not in capsys.readouterr().out
    assert main(["test", str(bank)]) == 0
