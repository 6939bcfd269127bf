"""What a turn leaves in the journal."""

import asyncio
import json
import logging
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, date, datetime

import pytest

from flowc_runtime import CallError, ConfigError, SetSlot, StartFlow, StoreError
from flowc_runtime.actions import ActionResult
from flowc_runtime.cli import main
from flowc_runtime.host import journal
from flowc_runtime.host.build_id import build_id
from flowc_runtime.stores.memory import MemoryStore
from tests.runtime.journal.conftest import CARD, Bank, entries, let_time_pass, of_kind, pay
from tests.support.projects import compile_to, load
from tests.support.shared import ROOT

pytestmark = pytest.mark.anyio


async def test_an_entry_has_the_replys_events_and_the_calls_answers(public, opened):
    bot = await opened(public)
    reply = await pay(bot, channel="rest")
    first, second, last = await entries(bot)
    assert [first["turn"], last["turn"], last["key"], last["channel"]] == [1, 3, "2", "rest"]
    assert abs(datetime.fromisoformat(last["time"]) - datetime.now(UTC)).total_seconds() < 600
    assert second["commands"] == [{"command": "SetSlot", "name": "card", "value": CARD}]
    bare = [{k: v for k, v in it.items() if k not in ("result", "own")} for it in last["events"]]
    assert bare == reply.events
    assert of_kind(last, "tool")[0]["result"]["structuredContent"] == {"receipt": f"R{CARD}x"}
    assert of_kind(last, "action")[0]["result"] == {"events": [], "responses": []}


async def test_a_turn_in_which_nothing_happens_has_none(public, opened):
    bot = await opened(public)
    for _ in range(2):
        await bot.send("ada", "/StartFlow(pay)", idempotency_key="once")
    await bot.host.take("ada")
    assert len(await entries(bot)) == 1


async def test_it_outlives_a_new_session_and_a_restart(public, opened):
    bot = await opened(public)
    await pay(bot)
    let_time_pass(bot, 86400)
    await bot.send("ada", "you charged me twice")
    await bot.send("ada", "/restart")
    assert CARD not in json.dumps((await bot.host.store.read("ada")).history)
    found = await entries(bot)
    assert [entry.get("expired") for entry in found] == [None, None, None, True, None]
    assert of_kind(found[1], "user")[0]["text"] == CARD


async def test_a_failure_is_an_answer_too(public, opened):
    bank = Bank()
    bank.failure = CallError("the bank is down")
    bot = await opened(public, tools={"bank": bank})
    await pay(bot)
    assert of_kind((await entries(bot))[-1], "tool")[0]["error"] == "the bank is down"


async def test_the_turn_after_a_crash_names_the_call(public, opened):
    bank = Bank()
    bank.failure = asyncio.CancelledError()
    with pytest.raises(asyncio.CancelledError):
        await pay(await opened(public, tools={"bank": bank}))
    await pay(bot := await opened(public))
    assert [(it["key"], it.get("cut_off")) for it in await entries(bot)] == [
        ("0", None),
        ("1", None),
        ("2", "tool charge"),
    ]


@pytest.mark.parametrize("value", ["é" * 10**6, ["x"] * 10**5, [[["x" * 99] * 40] * 40] * 9, None])
async def test_an_entry_is_bounded(public, opened, value):
    def action_token(turn):
        for _ in range(1 if value else 20_000):
            turn.slots.token = value

    bot = await opened(public, actions={"action_token": action_token})
    await pay(bot)
    *_, (_, text) = await bot.host.store.journal("ada", 0, 9)
    entry = json.loads(text)
    assert len(text) <= journal.MAX_ENTRY and entry["truncated"]
    assert entry["events"][0] == {"event": "user", "text": "/SetSlots(sure=true)"}


async def test_a_result_that_is_no_json_is_kept(public, opened):
    events = [{"event": "slot", "name": "token", "value": [date(2030, 1, 2), float("nan")]}]
    bot = await opened(public, actions={"action_token": lambda turn: ActionResult(events)})
    await pay(bot)
    [event] = of_kind((await entries(bot))[-1], "action")[0]["result"]["events"]
    assert event["value"] == ["2030-01-02", None]


async def test_a_journal_that_cannot_be_written_fails_the_turn(public, opened, tmp_path):
    bot = await opened(public)
    await bot.send("ada", commands=[StartFlow("pay")])
    with closing(sqlite3.connect(tmp_path / "bank.db")) as database:
        database.execute("ALTER TABLE flowc_journal RENAME COLUMN entry TO gone")
    with pytest.raises(StoreError):
        await bot.send("ada", commands=[SetSlot("card", CARD)])
    assert "card" not in (await bot.host.store.read("ada")).slots


async def test_a_long_journal_is_read_whole(public, opened):
    bot = await opened(public, store="memory://")
    for _ in range(2 * journal.PAGE + 1):
        await bot.send("ada", "/StartFlow(hours)")
    assert [entry["turn"] for entry in await entries(bot)] == list(range(1, 2 * journal.PAGE + 2))


async def test_the_log_names_each_call_with_effects(public, opened, caplog):
    caplog.set_level(logging.INFO, "flowc")
    await pay(await opened(public, journal=False))
    calls = [record.call for record in caplog.records if hasattr(record, "call")]
    assert calls == ["action action_token", "tool charge"]


async def test_a_store_of_ones_own_needs_no_journal(private, opened):
    class Lease:
        def __init__(self, lease):
            self.state, self.waited = lease.state, lease.waited
            self.checkpoint, self.release = lease.checkpoint, lease.release
            self.save = lambda: lease.save()

    class Own:
        def __init__(self):
            self._memory = MemoryStore()
            self.read, self.delete = self._memory.read, self._memory.delete
            self.working, self.close = self._memory.working, self._memory.close

        async def lease(self, id):
            return Lease(await self._memory.lease(id))

    reply = await pay(await opened(private, store=Own(), journal=False))
    assert reply.messages[0].response == "utter_charged"
    with pytest.raises(ConfigError, match="cannot keep a journal"):
        await opened(private, store=Own())


def test_the_build_is_the_same_wherever_it_lies(public, private, tmp_path):
    again = load(public.root, tmp_path / "elsewhere")
    assert build_id(again.program) == build_id(public.program) != build_id(private.program)


def test_nothing_of_it_is_loaded_unless_it_is_used(public, tmp_path):
    compile_to(public.root, tmp_path / "bank")
    script = """
import asyncio, sys, bank
async def talk():
    async with bank.assistant.open(store="sqlite:///bank.db") as bot:
        await bot.send("ada", "/StartFlow(pay)")
asyncio.run(talk())
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=tmp_path)
    assert "flowc_runtime.host.bot" in loaded
    for part in ("journal", "privacy", "host.recording", "build_id"):
        assert part not in loaded


async def test_the_command_shows_it_as_text_and_as_json(public, opened, tmp_path, capsys):
    await pay(bot := await opened(public))
    await bot.send("ada", "\x1b[2Jhello")
    await (await opened(public, journal=False)).send("bob", "hello")

    async def run(*words, store="bank.db"):
        argv = ["journal", *words, "--store", f"sqlite:///{tmp_path}/{store}"]
        return await asyncio.to_thread(main, public, argv), *capsys.readouterr()

    _, out, _ = await run("ada", "--format", "json")
    assert list(map(json.loads, out.splitlines())) == await entries(bot)
    _, out, _ = await run("ada")
    assert f'→ {{"receipt": "R{CARD}x"}}' in out and f" bot: Charge {CARD}?" in out
    assert "\x1b" not in out
    assert await run("eve") == (1, "", "error: the store has no conversation 'eve'\n")
    assert "held with no journal" in (await run("bob"))[2]
    assert "No such file" in (await run("ada", store="typo.db"))[2]


async def test_the_first_format_is_read():
    store = MemoryStore()
    for line in (ROOT / "tests/fixtures/journal-v1.jsonl").read_text().splitlines():
        await (await store.lease("ada")).save(line)
    first, _, last = await journal.read(store, "ada")
    assert (first["turn"], first["time"][:4]) == (1, "2026")
    assert of_kind(last, "tool")[0]["arguments"]["card"] == "[private:card]"
    for entry, cause in (
        ('{"version": 2}', "upgrade it"),
        ("{", "turn 1 of the journal is damaged"),
    ):
        await (await store.lease(entry)).save(entry)
        with pytest.raises(StoreError, match=cause):
            await journal.read(store, entry)
