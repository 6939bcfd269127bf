import json
import re
import subprocess

import pytest

from flowc.cli import main
from tests.support.payments import write_bank
from tests.support.shared import ROOT
from tests.support.terminal import shell

WHO = "-c", "user.name=test", "-c", "user.email=test@example.com"
BOUND = ("amount > 100", "amount >= 100")
NOTE = ("      - collect: note\n", "")


def git(*arguments):
    return subprocess.run(["git", *WHO, *arguments], check=True, capture_output=True).stdout


@pytest.fixture
def bank(tmp_path, monkeypatch):
    """In a folder of a repository, with one commit."""
    monkeypatch.chdir(root := write_bank(tmp_path / "repo/bank"))
    git("init", "--initial-branch=main", "..")
    git("add", ".")
    git("commit", "-m", "Start")
    return root


def messages(capsys, *arguments):
    assert main(["diff", *arguments, "--format", "json"]) == 0
    return [change["message"] for change in json.loads(capsys.readouterr().out)["changes"]]


def test_a_ref_is_read_without_touching_the_working_tree_or_the_index(bank, capsys):
    assert messages(capsys, "main") == []
    write_bank(bank, BOUND)

    def files():
        return {path: path.read_bytes() for path in bank.parent.rglob("*") if path.is_file()}

    before = files()
    assert messages(capsys, "main") == ["an amount of 100 is now refused"]
    assert files() == before


def test_the_manual_shows_what_is_printed(bank, capsys):
    write_bank(bank, BOUND)
    assert main(["diff", "main"]) == 0
    shown = capsys.readouterr().out.removesuffix("\n1 change: 1 behaviour.\n")
    assert f"$ flowc diff main\n{shown}```" in (ROOT / "docs/diff.md").read_text("utf-8")


def test_the_manuals_pull_request_job_holds_back_a_change_until_it_is_accepted(tmp_path):
    page = (ROOT / "docs/pipelines.md").read_text("utf-8")
    steps = re.findall(r"- run: (flowc (?!bundle).*)", page)
    assert [it.split()[1] for it in steps] == ["check", "verify", "cover", "test", "diff"]
    with shell(tmp_path) as terminal:
        terminal.run("export GITHUB_BASE_REF=main GITHUB_STEP_SUMMARY=../summary.md")
        terminal.run(
            f"flowc init . && git init && git add . && git {' '.join(WHO)} commit -m Start"
        )
        terminal.run("git update-ref refs/remotes/origin/main HEAD")
        flow = tmp_path / "empty/data/orders.yml"
        flow.write_text(flow.read_text() + "      - action: utter_delivery_day\n")
        assert [terminal.run(step)[0] for step in steps] == [0, 0, 1, 1, 0]
        terminal.run("flowc cover -o tests/generated")
        assert [terminal.run(step)[0] for step in steps[2:4]] == [0, 0]
    assert "**behaviour**: in `track_order`" in (tmp_path / "summary.md").read_text()


def test_either_side_may_be_a_ref_or_a_folder(bank, capsys, monkeypatch):
    write_bank(bank, BOUND)
    git("commit", "-am", "Refuse 100")
    assert messages(capsys, "HEAD", "HEAD~") == ["an amount of 100 is now accepted"]
    monkeypatch.chdir(bank.parent)
    for arguments in (["HEAD~", "bank"], ["HEAD~", "--project", "bank"], ["HEAD~:bank", "bank"]):
        assert messages(capsys, *arguments) == ["an amount of 100 is now refused"]


@pytest.mark.parametrize(
    ("side", "words"),
    [("mian", "mian is neither a folder nor a git ref"), ("domain.yml", "domain.yml is a file")],
)
def test_a_side_that_does_not_exist_is_wrong_usage(bank, capsys, side, words):
    with pytest.raises(SystemExit, match="2"):
        main(["diff", side])
    out, err = capsys.readouterr()
    assert (out, words in err) == ("", True)


@pytest.mark.parametrize("committed", [False, True])
def test_a_side_that_does_not_compile_is_named(bank, capsys, committed):
    write_bank(bank, ("collect: note", "collect: nose"))
    if committed:
        git("commit", "-am", "Break")
        write_bank(bank)
    assert main(["diff", "main", "--format", "json", "--write", "saved.yml"]) == 1
    out, err = capsys.readouterr()
    assert (out, (bank / "saved.yml").exists()) == ("", False)
    assert "data/flows.yml:19" in err
    assert f"{'main' if committed else 'the working tree'} does not compile" in err


@pytest.mark.parametrize(
    ("edit", "kinds", "status"),
    [
        (BOUND, [], 0),
        (BOUND, ["wording", "stranded"], 0),
        (BOUND, ["wording", "behaviour"], 1),
        (NOTE, ["stranded"], 1),
    ],
)
def test_it_fails_only_on_what_it_is_told_to(bank, edit, kinds, status):
    write_bank(bank, edit)
    assert main(["diff", "main", *(["--fail-on", *kinds] if kinds else [])]) == status


def test_markdown_keeps_a_projects_text_as_text(bank, capsys):
    write_bank(bank, NOTE, ("Nine to five.", '"<img src=x> | [a](http://b) @all"'))
    assert main(["diff", "main", "--format", "markdown"]) == 0
    out = capsys.readouterr().out
    assert "| bot: Any note? | bot: Send 50 to Ada? |" in out
    assert "- `collect_note` of `pay`: its step is gone" in out
    assert r"| bot: \<img src=x\> \| \[a\](http:<!-- -->//b) @<!-- -->all |" in out


GUARANTEES = """
    guarantees:
      within_the_limit: {before: send_money, requires: arguments.sum <= 100}
      screened: {before: send_money, after: screen_payee}
    assume:
      application_sets: [verified]
      action_sets: {screen_payee: [risk]}
"""


def test_it_names_the_guarantees_that_changed_or_whose_verdict_did(diff):
    files = {"guarantees.yml": GUARANTEES}
    report = diff(("amount > 100", "amount > 200"), old_files=files)
    (change,) = (it for it in report["changes"] if it["kind"] == "guarantee")
    assert change["message"].startswith("the guarantee `within_the_limit` was proved and is now br")
    assert (change["file"], change["line"], bool(change["conversation"])) == (*files, 2, True)

    report = diff(old_files=files, files={"guarantees.yml": GUARANTEES.replace("100", "500")})
    assert [(it["kind"], it["message"]) for it in report["changes"]] == [
        (
            "guarantee",
            "the guarantee `within_the_limit` has another `requires`; it is still proved",
        )
    ]
