"""`stranded` and `skips`, held against what the engine does to saved conversations."""

import asyncio
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from flowc.cli import main
from flowc_runtime import SetSlot, StartFlow
from tests.support.payments import write_bank
from tests.support.postgres import BINARIES, Cluster
from tests.support.projects import load

NOTE = "      - collect: note\n"
PAYEE = "      - collect: payee\n"
ANSWERS = [StartFlow("pay"), SetSlot("payee", "Ada"), SetSlot("amount", 5), SetSlot("note", "rent")]
STEPS = ["collect_payee", "how_much", "collect_note", "collect_sure"]


async def screen_payee(turn):
    pass


def talk(root, store, messages):
    """The last reply in each conversation."""

    async def run():
        assistant, replies = load(root, root.with_name(f"{root.name}_built")), {}
        async with assistant.open(store=store, actions={"screen_payee": screen_payee}) as bot:
            for id, commands in messages.items():
                if commands[:1] == ANSWERS[:1]:
                    await bot.set_slots(id, {"verified": True})
                for command in commands:
                    replies[id] = await bot.send(id, commands=[command])
        return replies

    return asyncio.run(run())


@pytest.fixture(autouse=True)
def address(monkeypatch):
    monkeypatch.setenv("BANK_URL", "http://127.0.0.1:9/mcp")


@pytest.fixture
def store(tmp_path):
    """One conversation at each question."""
    url = f"sqlite:///{tmp_path}/live.db"
    waiting = {step: ANSWERS[: at + 1] for at, step in enumerate(STEPS)}
    talk(write_bank(tmp_path / "live"), url, waiting)
    return url


def steps(entries):
    return {entry["step"]: entry["conversations"] for entry in entries}


@pytest.mark.parametrize(
    ("edits", "stranded", "skips"),
    [
        ([(NOTE, "")], ["collect_note"], []),
        ([(NOTE, "      - {id: memo, collect: note}\n"), ("how_much", "sum")], [], []),
        ([(NOTE, NOTE + "      - action: utter_hours\n")], [], ["collect_sure"]),
        ([(PAYEE, "      - action: utter_hours\n" + PAYEE)], [], STEPS),
        ([(NOTE, ""), (PAYEE, PAYEE + NOTE)], ["collect_note"], ["how_much"]),
        ([("currency: EUR", "currency: USD"), ("> 100", "> 50")], [], []),
        ([("  pay:\n", "  transfer:\n")], STEPS, []),
        (
            [(PAYEE, PAYEE + "      - {collect: sure, ask_before_filling: true}\n")],
            STEPS[1:],
            [],
        ),
    ],
)
def test_the_stranded_are_those_that_the_engine_starts_again(
    diff, store, tmp_path, edits, stranded, skips
):
    for flags, number in (([], None), (["--store", store], 1)):
        report = diff(*edits, flags=flags)
        assert steps(report["stranded"]) == dict.fromkeys(stranded, number)
        assert steps(report["skips"]) == dict.fromkeys(skips, number)
    replies = talk(tmp_path / "new", store, {step: [StartFlow("hours")] for step in STEPS})
    restarted = [id for id, it in replies.items() if "pattern_code_change" in str(it.events)]
    assert restarted == stranded


def test_only_conversations_that_are_still_there_count(diff, store, tmp_path, monkeypatch):
    more = {"b": ANSWERS[:3], "c": ANSWERS[:3], "done": [StartFlow("hours")]}
    talk(tmp_path / "live", store, more)
    before = (tmp_path / "live.db").read_bytes()
    assert steps(diff((NOTE, ""), flags=["--store", store])["stranded"]) == {"collect_note": 3}
    tomorrow = SimpleNamespace(time=lambda: time.time() + 24 * 3600)
    monkeypatch.setattr("flowc.diff.redeploy.time", tomorrow)  # when their sessions have expired
    report = diff((NOTE, ""), flags=["--store", store])
    assert steps(report["stranded"]) == {"collect_note": 0}
    assert (tmp_path / "live.db").read_bytes() == before


@pytest.mark.skipif(BINARIES is None, reason="PostgreSQL is not installed")
def test_postgresql_is_counted_too(diff, tmp_path):
    with Cluster() as cluster:
        talk(write_bank(tmp_path / "live"), cluster.url, {"a": ANSWERS[:3], "b": ANSWERS[:2]})
        report = diff((NOTE, ""), flags=["--store", cluster.url])
    assert steps(report["stranded"]) == {"collect_note": 1}


def damaged(folder):
    with closing(sqlite3.connect(folder / "live.db")) as database, database:
        database.execute("UPDATE flowc_conversations SET state = '{'")
    return f"sqlite:///{folder}/live.db"


def no_database(folder):
    (folder / "notes.db").write_text("some notes\n" * 100)
    return f"sqlite:///{folder}/notes.db"


@pytest.mark.parametrize(
    "url", [damaged, no_database, lambda it: f"sqlite:///{it}/none.db", lambda _: "redis://x"]
)
def test_a_store_that_cannot_be_read_gives_no_report(store, tmp_path, capsys, url):
    sides = [str(tmp_path / "live"), str(write_bank(tmp_path / "new", (NOTE, "")))]
    saved = tmp_path / "saved.yml"
    assert main(["diff", *sides, "--store", url(tmp_path), "--write", str(saved)]) == 1
    out, err = capsys.readouterr()
    assert (out, err.startswith("error: the store cannot be read: ")) == ("", True)
    assert not saved.exists() and not (tmp_path / "none.db").exists()
