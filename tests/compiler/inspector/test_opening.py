"""Stepping through a test, a counterexample and a journal."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import httpx
import pytest

from flowc.cli import main
from tests.support.example import services
from tests.support.hotel import BOOKING, CARD, GUARANTEES, hotel, served
from tests.support.inspecting import Inspector, example_copy, inspecting, replace_in

STAYS = "tests/stays.yml"


@pytest.fixture
def root(tmp_path):
    return hotel(tmp_path / "hotel")


def moments(inspector):
    """The stack, top first, and the slots after each turn."""
    states = [inspector.state(at=at) for at in range(len(inspector.state()["turns"]))]
    return [
        (
            state["stack"] and [frame["step"] for frame in state["stack"]],
            {slot["name"]: json.loads(slot["value"]) for slot in state["slots"] if slot["value"]},
        )
        for state in states
    ]


def branches(turn):
    """The conditions that were tried, the last of which held, and then their values."""
    found = [entry for entry in turn["entries"] if entry["kind"] == "branch"]
    assert all(
        [it["held"] for it in each["tried"]].index(True) == len(each["tried"]) - 1 for each in found
    )
    return [[*(it["condition"] for it in each["tried"]), *each["values"]] for each in found]


def rewrite_entry(root, turn, change):
    with closing(sqlite3.connect(root / "served.db")) as database, database:
        query = "select entry from flowc_journal where turn = ?"
        entry = json.loads(database.execute(query, [turn]).fetchone()[0])
        change(entry)
        query = "update flowc_journal set entry = ? where turn = ?"
        database.execute(query, [json.dumps(entry), turn])


def test_a_test_has_the_state_of_each_turn_and_leaves_the_chat_alone(root):
    with inspecting(root) as inspector:
        inspector.say("book a room")
        state = inspector.open(file=STAYS)
        assert (state["opened"]["name"], state["opened"]["status"]) == ("a long stay", "passed")
        assert moments(inspector) == [
            (["collect_guest"], {}),
            (["collect_nights"], {"guest": "Ada"}),
            ([], {}),
        ]
        assert branches(state["turns"][2]) == [  # though the slot was reset within the turn
            ["slots.nights < 1", "slots.nights > 14", "nights = 30"]
        ]
        assert "is a test already" in inspector.save()["error"]
        inspector.http.post("/api/close")
        assert [turn["text"] for turn in inspector.state()["turns"]] == ["book a room"]


def test_a_failure_is_in_its_turn(root):
    with inspecting(root) as inspector:
        state = inspector.open(file=STAYS, case="a wrong hope")
    assert [turn["caption"] for turn in state["turns"]] == ["", "the session expires", ""]
    assert state["opened"]["trouble"] == 2
    assert state["opened"]["notes"] == ["The test stops there, with 1 turn not played."]
    failure = state["turns"][2]["entries"][-1]
    assert "utter_booked" in failure["text"] and failure["where"] == f"{STAYS}:14"


def test_an_edit_plays_a_test_again_only_if_that_calls_nothing_real(root):
    flows = root / "data/flows.yml"
    with inspecting(root) as inspector:
        inspector.open(file=STAYS)
        assert inspector.edit(flows, "> 14", "> 40")["opened"]["status"] == "failed"
        replace_in(root / STAYS, "stub_custom_actions: {reserve: {}}", "")
        inspector.open()
        opened = inspector.edit(flows, "> 40", "> 14")["opened"]
        assert opened["stale"] and opened["status"] == "failed"
        assert inspector.open()["opened"]["status"] == "passed"


def test_what_cannot_be_opened_is_refused_and_changes_nothing(root, tmp_path):
    (root / "tests/bad.yml").write_text("test_cases: [{test_case: x, steps: [")
    (root / "tests/empty.yml").touch()
    (tmp_path / "outside.yml").write_text("a: [secret")
    with inspecting(root, store=served(root)) as inspector:
        inspector.open(file=STAYS)
        for wanted, cause in (
            ({"file": "tests/bad.yml"}, "tests/bad.yml:1"),
            ({"file": "tests/empty.yml"}, "no `test_cases`"),
            ({"file": "tests/none.yml"}, "does not exist"),
            ({"file": "\0"}, "does not exist"),
            ({"file": "../outside.yml"}, "outside the project"),
            ({"file": STAYS, "case": "other"}, "no test case named “other”"),
            ({"file": 3}, "Name a test file"),
            ({"journal": "bob"}, "no conversation 'bob'"),
            ({"journal": "\0"}, "cannot be opened"),
            ({"guarantee": "none"}, "No conversation is known"),
        ):
            assert cause in inspector.open(**wanted)
        rewrite_entry(root, 2, lambda entry: entry.pop("events"))
        assert "is damaged" in inspector.open(journal="ada")
        rewrite_entry(root, 2, lambda entry: entry.update(version=2))
        assert "format 2" in inspector.open(journal="ada")
        assert inspector.state()["opened"]["name"] == "a long stay"
        assert {"file": "tests/bad.yml", "case": None} in inspector.http.get("/api/library").json()[
            "tests"
        ]


def test_a_journal_over_two_sessions_is_only_read_and_shows_no_private_value(root):
    store = served(root, [{"guest": "Bo"}, "/StartFlow(book)", 7200, *BOOKING])
    before = (root / "served.db").read_bytes()
    with inspecting(root, store=store) as inspector:
        state = inspector.open(journal="ada")
        assert state["opened"]["notes"] == []
        assert "the session had expired" in state["turns"][2]["caption"]
        stay = {"guest": "Ada", "nights": 3}
        assert moments(inspector) == [
            ([], {"guest": "Bo"}),
            (["collect_nights"], {"guest": "Bo"}),
            (["collect_guest"], {}),
            (["collect_nights"], {"guest": "Ada"}),
            (["collect_card", "paying"], stay),
            (["collect_sure"], stay | {"card": "[private:card:new]"}),
            ([], {}),
        ]
        assert branches(state["turns"][5]) == [
            ['slots.card = "none"', "else", 'card = "[private:card:new]"']
        ]
        assert CARD not in json.dumps(state) and store not in json.dumps(state)
        saved = inspector.save()
        assert (saved["file"], saved["failure"]) == ("tests/test_ada.yml", None)
    assert (root / "served.db").read_bytes() == before


def test_a_journal_with_a_tool_and_an_agent_opens_with_their_servers_stopped(tmp_path, monkeypatch):
    script = ["rent a bike", "city", "2", "yes", "/StartFlow(repair_estimate)", "the chain"]
    with services() as url:
        root = example_copy(tmp_path, monkeypatch, url)
        store = served(root, script)
    with inspecting(root, store=store) as inspector:
        state = inspector.open(journal="ada")
        assert state["opened"]["notes"] == []
        assert None not in [stack for stack, _ in moments(inspector)]
    entries = [entry for turn in state["turns"] for entry in turn["entries"]]
    assert '"price": 24' in next(it for it in entries if it["kind"] == "tool")["parts"]["result"]
    assert [it["note"] for it in entries if it["kind"] == "agent"] == ["started", "completed"]


def test_a_journal_of_another_build_is_not_explained_by_conditions_that_it_never_met(root):
    store = served(root)
    replace_in(root / "domain.yml", "Who is it for?", "Your name?")
    with inspecting(root, store=store) as inspector:
        state = inspector.open(journal="ada")
        assert "The project has changed" in state["opened"]["notes"][0]
        assert state["turns"][0]["entries"][-1]["text"] == "Who is it for?"
        assert state["opened"]["trouble"] is None and branches(state["turns"][2])

        state = inspector.edit(root / "data/flows.yml", "> 14", "> 2")
        assert "another way at turn 3" in state["opened"]["notes"][1]
        assert [stack for stack, _ in moments(inspector)][1:3] == [["collect_nights"], None]
        assert not branches(state["turns"][2])
        assert state["turns"][-1]["entries"][-1]["kind"] == "slot"


def test_a_journal_of_another_project_is_shown_as_recorded(root, kiosk):
    with inspecting(kiosk, store=served(root)) as inspector:
        state = inspector.open(journal="ada")
        assert "only what was recorded" in state["opened"]["notes"][1]
        assert moments(inspector)[1] == (None, {"guest": "Ada"})


@pytest.mark.parametrize("mark", [{"truncated": True}, {"cut_off": "action reserve"}])
def test_a_journal_is_shown_past_a_turn_that_cannot_be_played(root, mark):
    store = served(root)
    rewrite_entry(root, 2, lambda entry: entry.update(mark))
    with inspecting(root, store=store) as inspector:
        state = inspector.open(journal="ada")
        assert "cannot be played past turn 2" in state["opened"]["notes"][0]
        assert [stack for stack, _ in moments(inspector)] == [["collect_guest"], *[None] * 4]
        assert branches(state["turns"][2])


def test_a_value_that_the_journal_lacks_is_not_made_up(root):
    store = served(root, ["/StartFlow(book)", "Ada", "30"])

    def forget_the_nights(entry):
        entry["events"] = [it for it in entry["events"] if it.get("name") != "nights"]

    rewrite_entry(root, 3, forget_the_nights)
    with inspecting(root, store=store) as inspector:
        turn = inspector.open(journal="ada")["turns"][2]
    assert branches(turn) == [["slots.nights < 1", "slots.nights > 14"]]


def test_the_conversations_of_cover_and_diff_open(root, tmp_path):
    new = hotel(tmp_path / "new")
    replace_in(new / "data/flows.yml", "> 14", "> 7")
    assert main(["cover", str(root), "-o", str(root / "covering")]) == 0
    main(["diff", str(root), str(new), "--write", str(new / "changed")])
    with inspecting(root) as inspector:
        assert inspector.open(file="covering")["opened"]["status"] == "passed"
    with inspecting(new) as inspector:
        assert branches(inspector.open(file="changed")["turns"][-1])[0][1] == "slots.nights > 7"


def test_no_verdict_outlives_an_edit(tmp_path):
    root = hotel(tmp_path, guarantees=GUARANTEES)

    def verdicts(state):
        return [each["verdict"] for each in state["guarantees"]]

    with inspecting(root) as inspector:
        state = inspector.until(lambda state: "checking" not in verdicts(state))
        assert verdicts(state) == ["proved", "broken"]
        assert inspector.open(guarantee="one_week_at_most")["opened"]["status"] == "failed"
        assert "`one_week_at_most` is broken" in inspector.save()["failure"]
        flows = root / "data/flows.yml"
        assert verdicts(inspector.edit(flows, "> 14", "> 15")) == ["checking"] * 2
        assert verdicts(inspector.edit(flows, "> 15", ">")) == ["unchecked"] * 2


def test_the_command_refuses_what_it_cannot_open(root, capsys):
    store = served(root)
    (root / "bad.yml").write_text("test_cases: [{test_case: x, steps: [{usr: hi}]}]")
    (root / "text.db").write_text("no database" * 100)
    for options, cause in (
        (["--journal", "bob", "--store", store], "no conversation 'bob'"),
        (["--journal", "ada", "--store", f"sqlite:///{root}/none.db"], "none.db"),
        (["--journal", "ada", "--store", f"sqlite:///{root}/text.db"], "text.db"),
        (["--journal", "ada", "--store", "served.db"], "a store's URL is"),
        (["--test", "bad.yml"], "bad.yml:1:"),
        (["--test", STAYS, "-k", "other"], "no test case with `other`"),
    ):
        assert main(["inspect", str(root), "--no-browser", *options]) == 1
        assert cause in capsys.readouterr().err
    assert not (root / "none.db").exists()
    for options in (["--journal", "ada"], ["--test", "none.yml"], ["-k", "x"]):
        with pytest.raises(SystemExit, match="2"):
            main(["inspect", str(root), *options])


def test_the_command_opens_a_counterexample_that_verify_wrote(tmp_path):
    root, broken = hotel(tmp_path / "hotel", guarantees=GUARANTEES), tmp_path / "broken"
    assert main(["verify", str(root), "--write", str(broken)]) == 1
    command = [sys.executable, "-m", "flowc", "inspect", "hotel", "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--test", "broken"], cwd=tmp_path, **pipes) as process:
        try:
            url = process.stdout.readline().split()[4]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
                state = Inspector(url, http).until(lambda state: state["opened"])
                offered = http.get("/api/library").json()["tests"][0]
                assert http.post("/api/open", json=offered).status_code == 204
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == ""
    assert "`one_week_at_most` is broken" in state["turns"][-1]["entries"][-1]["text"]
