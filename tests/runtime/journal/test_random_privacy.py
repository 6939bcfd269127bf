"""Whatever a user does, no record keeps a private value, and the conversation can be replayed."""

import asyncio
import json
import logging
import os
import re
import sqlite3
from contextlib import closing, suppress
from random import Random

import pytest

from flowc.replay.as_test import as_test
from flowc_runtime import CallError, CancelFlow, SearchAndReply, SetSlot, StartFlow
from tests.runtime.journal.conftest import entries, let_time_pass
from tests.support.projects import build, resolved

pytestmark = pytest.mark.anyio

SEEDS = int(os.environ.get("FLOWC_PRIVACY_SEEDS", "10"))
PROJECT = """
session_config: {session_expiration_time: 60, carry_over_slots_to_new_session: false}
slots:
  card: {type: text}
  amount: {type: float}
  sure: {type: bool}
  topic: {type: text}
  happy: {type: bool}
responses:
  utter_ask_card: [{text: Which card?}]
  utter_bad_card: [{text: "{card} is no card."}]
  utter_ask_amount: [{text: How much?}]
  utter_ask_sure: [{text: "Charge {amount} to {card}?"}]
  utter_paid: [{text: "Paid by {card}."}]
  utter_blocked: [{text: "Blocked {card}."}]
  utter_ask_topic: [{text: About what?}]
  utter_ask_happy: [{text: Happy?}]
mcp_servers:
  - {name: bank, url: "http://127.0.0.1:1/mcp", type: http}
policies:
  - {name: EnterpriseSearchPolicy, use_generative_llm: false}
flows:
  pay:
    description: pay by card
    steps:
      - call: choose_card
      - collect: amount
      - collect: sure
        ask_before_filling: true
        next: [{if: slots.sure, then: charge}, {else: END}]
      - id: charge
        call: charge
        mcp_server: bank
        mapping:
          input: [{param: card, slot: card}, {param: sum, slot: amount}]
          output: []
      - action: utter_paid
  choose_card:
    description: choose a card
    if: false
    steps:
      - collect: card
        rejections: [{if: 'not (slots.card matches "^[0-9]{16}$")', utter: utter_bad_card}]
  block:
    description: block a card
    steps: [{collect: card, ask_before_filling: true}, action: utter_blocked]
  survey:
    description: give feedback
    steps: [collect: topic, {collect: happy, ask_before_filling: true}]
  pattern_search: {description: search, steps: [action: action_trigger_search]}
"""
FILES = {
    "pyproject.toml": '[tool.flowc]\nprivate-slots = ["card", "amount"]',
    "docs/hours.txt": "Q: When do you open?\nA: At nine.",
    "guarantees.yml": """
        guarantees:
          agreed: {before: charge, confirmed: {by: sure, values: [card, amount]}}
          modest: {before: charge, requires: arguments.sum < 7770500}
    """,
}
SECRET = re.compile(r"(?<![\d.])777\d{4}|seven-\d+")
# The application's commands can set a slot that no flow resets.
ALL_BUT_SLOTS = """
SELECT json_remove(state, '$.slots') FROM flowc_conversations UNION SELECT messages FROM flowc_history
"""


class Bank:
    failure = None

    async def call(self, tool, arguments, **_):
        if self.failure:
            raise self.failure(f"refused {arguments}")
        return {"content": [{"type": "text", "text": json.dumps(arguments)}]}


def message(random, asked):
    """A text and its commands. A value may be spelt in a way that only a model can read."""
    card = f"777{random.randrange(10**12, 10**13)}"
    values = {
        "card": random.choice([card, card, card, card[:8]]),
        "amount": random.choice([f"7770{random.randrange(100, 999)}"] * 3 + [f"{card[:7]}x"]),
        "sure": random.choice(["true", "true", "false"]),
        "topic": "bikes",
        "happy": "true",
    }
    answer = [SetSlot(asked, values[asked])] if asked in values else [StartFlow("pay")]
    others = [
        *(SetSlot(slot, values[slot]) for slot in ("card", "amount")),
        *map(StartFlow, ("pay", "block", "survey")),
        CancelFlow(),
        SearchAndReply(),
    ]
    commands = answer * (random.random() < 0.7)
    commands += random.sample(others, random.choice([0, 0, 0, 1] if commands else [1, 1, 2]))
    words = [str(it.value) if isinstance(it, SetSlot) else "when do you open" for it in commands]
    if any(map(SECRET.search, words)) and random.random() < 0.3:
        return f"seven-{random.randrange(1000)} and so on", commands
    return ", ".join(words), commands


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bank")
    return build(folder, PROJECT, FILES), resolved(folder / "project")


async def converse(bots, random, failures):
    """Yields the state after each turn that ends."""
    asked = None
    for number in range(30):
        bot = random.choice(bots)
        bot.host.services.options.tools["bank"].failure = random.choice([None, *failures])
        if random.random() < 0.02:
            for each in bots:
                let_time_pass(each, 86400)
        text, commands = message(random, asked)
        with suppress(asyncio.CancelledError):
            reply = await bot.send("ada", text, commands=commands, idempotency_key=str(number))
            last = reply.messages[-1].response if reply.messages else None
            asked = (last or "").removeprefix("utter_ask_")
            yield await bot.host.store.read("ada")


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_no_record_keeps_a_value(bank, opened, tmp_path, caplog, seed):
    caplog.set_level(logging.DEBUG, "flowc")
    bots = [await opened(bank[0], tools={"bank": Bank()}, actions={}) for _ in range(2)]
    async for state in converse(bots, Random(seed), [ValueError, asyncio.CancelledError]):
        if not {frame.flow for frame in state.stack} & {"pay", "block"}:
            with closing(sqlite3.connect(tmp_path / "bank.db")) as database:
                assert_clean(str(database.execute(ALL_BUT_SLOTS).fetchall()))
    assert_clean(json.dumps(await entries(bots[0])))
    assert_clean(caplog.text)


def assert_clean(text):
    assert not (found := SECRET.search(text)), text[max(found.start() - 300, 0) : found.end() + 50]


@pytest.mark.parametrize("seed", range(SEEDS // 3))
async def test_its_test_passes_unless_a_guarantee_was_broken(bank, opened, seed):
    assistant, project = bank
    bot = await opened(assistant, tools={"bank": Bank()}, actions={})
    async for _ in converse([bot], Random(seed), [CallError]):
        pass
    journal = await entries(bot)
    test = await as_test("ada", journal, project, assistant)
    if "guarantee_broken" in json.dumps(journal):
        [note] = test.notes
        assert "the guarantee `modest` is broken" in note
    else:
        assert test.notes == []
