"""Every version must go on with this conversation. Never change its files.

Ada is asked to confirm a payment (after a called flow and a tool call, at the first of two
namesakes), and has interrupted that to add a contact, where a called flow awaits her answer.
"""

import json
import sqlite3
from contextlib import closing

import pytest

from flowc_runtime import SetSlot
from flowc_runtime.engine.state import State
from flowc_runtime.host.store_urls import open_url
from tests.runtime.stores.bank import Outside, said
from tests.support.projects import load
from tests.support.shared import ROOT

pytestmark = pytest.mark.anyio

SAVED = ROOT / "tests/fixtures/v1/conversation"


def saved_json():
    return json.loads((SAVED / "state.json").read_text())


async def from_json(folder):
    store = await open_url("memory://")
    store._put("ada", State.from_json(saved_json()))
    return store


async def from_sqlite(folder):
    with closing(sqlite3.connect(folder / "v1.db")) as database:
        database.executescript((SAVED / "sqlite.sql").read_text())
    return await open_url(f"sqlite:///{folder}/v1.db?expire_days=0")


@pytest.mark.parametrize("restore", [from_json, from_sqlite])
async def test_a_conversation_of_format_1_goes_on(tmp_path, restore):
    store, outside = await restore(tmp_path), Outside()
    assert (await store.read("ada")).history == saved_json()["history"]

    async with outside.open(load(SAVED / "project", tmp_path / "bank"), store) as bot:

        async def send(slot, value):
            return await bot.send("ada", commands=[SetSlot(slot, value)])

        first = await bot.send("ada", "yes", idempotency_key="key-1")
        assert first.messages[1].text == "Sent 3 to Eve."

        assert said(await send("nickname", "Zo"))[0] == "saved"
        resumed = await send("continue_interrupted_flow_confirmation", True)
        assert resumed.messages[-1].text == "Send 5 to Zoë?"
        assert (resumed.slots.fee, outside.calls) == (1.5, [])

        corrected = await send("amount", 6)
        assert corrected.messages[-1].text == "Send 6 to Zoë?"
        assert said(await send("sure", True)) == ["paying", "paid", "ask_receipt"]
    assert outside.calls == ["quote", "transfer", "balance", "notify"]
    await store.close()
