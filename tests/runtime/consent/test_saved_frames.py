"""A conversation with frames of version 2, as release 1.1.0 saved it, keeps its promises."""

import sqlite3
import time
from contextlib import closing

import pytest

from flowc_runtime import SetSlot, StartFlow
from tests.runtime.consent.paying import QUESTION, YES, flow
from tests.support.shared import ROOT

pytestmark = pytest.mark.anyio

FLOWS = {"pay": flow("payee", "limited", "confirm", "tool"), "other": flow("amount", "note")}


async def test_it_has_its_own_amount_and_its_open_question(chat, bank, tmp_path):
    """It was saved at `other`'s note, with the amount 900, above `pay`'s question about 50."""
    await chat.deploy(**FLOWS)
    state = (ROOT / "tests/fixtures/frames-v2.json").read_text()
    with closing(sqlite3.connect(tmp_path / "bank.db")) as database, database:
        database.execute(
            "INSERT INTO flowc_conversations VALUES ('ada', 1, :now, 0, 0,"
            " json_set(:state, '$.updated', :now))",
            {"now": time.time(), "state": state},
        )
    await chat(SetSlot("note", "rent"))
    assert await chat(StartFlow("pay")) == [QUESTION]
    await chat(YES)
    assert bank.paid == [("ann", 50)]
