"""A private slot's values reach the user and the tools, and no record."""

import asyncio
import json
import logging
import shutil
import sqlite3
from contextlib import closing

import pytest

from flowc_runtime import RepeatLastBotMessages, SetSlot, StartFlow
from flowc_runtime.server.logs import JsonFormatter
from tests.runtime.a2a.conftest import _current_url, _http, tailor  # noqa: F401
from tests.runtime.a2a.support import COAT, PROJECT, delegating
from tests.runtime.journal.conftest import CARD, PIN, Bank, entries, of_kind, pay
from tests.support.projects import load

pytestmark = pytest.mark.anyio

SURE = SetSlot("sure", True)


def stored(tmp_path, table=""):
    with closing(sqlite3.connect(tmp_path / "bank.db")) as database:
        return "\n".join(line for line in database.iterdump() if table in line[:40])


def without_times(found):
    """A PIN may turn up in those by chance."""
    events = [event | {"seconds": 0} for entry in found for event in entry["events"]]
    return json.dumps([events, [entry | {"time": 0, "build": 0, "events": 0} for entry in found]])


async def test_a_payment_leaves_no_trace_of_its_card(private, opened, tmp_path):
    bot = await opened(private)
    reply = await pay(bot)
    assert reply.messages[0].text == f"Charged the card that ends in 5100: R{CARD}x"
    assert of_kind({"events": reply.events}, "tool")[0]["arguments"]["card"] == CARD

    _, given, paid = await entries(bot)
    assert of_kind(given, "user")[0]["text"] == "[withheld]"
    assert (
        given["commands"][0]["value"] == of_kind(given, "slot")[0]["value"] == "[private:card:new]"
    )
    assert of_kind(given, "bot")[0]["text"] == "Charge [private:card:new]?"
    [tool] = of_kind(paid, "tool")
    token = {"value": "[private:token:new]", "uses": ["[private:token:new2]"]}
    assert tool["arguments"] == {"card": "[private:card]", "token": token}
    assert tool["result"]["structuredContent"] == {"receipt": "R[private:card]x"}
    for secret in (CARD, "en-77", "913377"):
        assert secret not in stored(tmp_path, "flowc_journal")
    state = await (await opened(private)).host.store.read("ada")
    assert CARD not in json.dumps([state.history, state.replies])


async def test_replicas_take_turns(private, opened, tmp_path):
    replicas = [await opened(private), await opened(private)]
    texts = ["/StartFlow(pay)", "5105 1051", CARD, *["/StartFlow(hours)"] * 9, "cancel"]
    for number, text in enumerate(texts):
        await replicas[number % 2].send("ada", text, idempotency_key=str(number))
    await replicas[0].send("ada", "/restart")
    assert "5105" not in stored(tmp_path)


async def test_a_flow_in_progress_can_say_its_question_again(private, opened, tmp_path):
    bot = await opened(private)
    await bot.send("ada", commands=[StartFlow("pay")])
    for _ in range(2):
        given = await bot.send("ada", CARD, idempotency_key="card")
        assert given.messages[0].text == f"Charge {CARD}?"
    for _ in range(12):  # the history comes to have pages
        again = await bot.send("ada", commands=[RepeatLastBotMessages()])
        assert again.messages[0].text == f"Charge {CARD}?"
    assert CARD in stored(tmp_path, "flowc_history")
    await bot.send("ada", "cancel")
    assert CARD not in stored(tmp_path)
    history = (await (await opened(private)).host.store.read("ada")).history
    assert [it["text"] for it in history[2:4]] == ["[private:card:new]", "Charge [private:card]?"]


@pytest.mark.parametrize(
    ("text", "commands", "secret", "history"),
    [
        (f"it is {PIN}!", [SetSlot("pin", PIN)], PIN, "it is [private:pin:new]!"),
        ("eight four six two", [SetSlot("pin", PIN)], "eight", "[withheld]"),
        (f"{PIN}, I think", [], PIN, "[withheld]"),  # not understood
        ("/SetSlots(pin=84%2C62)", None, "62", "/SetSlots(pin=[private:pin:new])"),
        ("I earn heaps", [SetSlot("salary", "heaps")], "heaps", "I earn [private:salary:new]"),
        ("71,234", [SetSlot("salary", "71234")], "234", "[withheld]"),
        ("the card", [SetSlot("card", CARD)], CARD, "[withheld]"),  # no flow asks for it
        ("I am", [SetSlot("ill", True)], "True", "[withheld]"),
    ],
)
async def test_however_it_is_given(private, opened, text, commands, secret, history):
    bot = await opened(private)
    await bot.send("ada", commands=[StartFlow("loan")])
    await bot.send("ada", text, commands=commands)
    found = await entries(bot)
    assert of_kind(found[1], "user")[0]["text"] == "[withheld]"
    assert secret not in without_times(found)
    assert (await bot.host.store.read("ada")).history[2]["text"] == history


async def test_a_withheld_message_is_withheld_where_a_call_quotes_it(private, opened):
    async def action_token(turn):
        turn.say_text(f"You said: {turn.text}")

    bot = await opened(private, actions={"action_token": action_token})
    await bot.send("ada", "pay", commands=[StartFlow("pay"), SetSlot("card", CARD)])
    await bot.send("ada", "yes, and I earn heaps", commands=[SURE, SetSlot("salary", "71234")])
    found = await entries(bot)
    assert of_kind(found[-1], "bot")[0]["text"] == "You said: [withheld]"
    assert "heaps" not in without_times(found)


async def test_a_message_that_a_crash_left_in_the_history_is_withheld(private, opened, tmp_path):
    bank = Bank()
    bank.failure = asyncio.CancelledError()
    bot = await opened(private, tools={"bank": bank})
    await bot.send("ada", "pay", commands=[StartFlow("pay"), SetSlot("card", CARD)])
    with pytest.raises(asyncio.CancelledError):
        await bot.send("ada", "yes, and I earn heaps", commands=[SURE, SetSlot("salary", "71234")])
    assert "heaps" in stored(tmp_path)
    await (await opened(private)).send("ada", "hello?", commands=[])
    assert "heaps" not in stored(tmp_path)


async def test_an_answer_is_withheld_though_a_redeploy_has_renamed_its_step(
    private, opened, tmp_path
):
    await (await opened(private)).send("ada", commands=[StartFlow("loan")])
    flows = shutil.copytree(private.root, tmp_path / "new") / "data/flows.yml"
    flows.write_text(flows.read_text().replace("- collect: pin\n", "- {id: code, collect: pin}\n"))
    bot = await opened(load(tmp_path / "new", tmp_path / "compiled"))
    reply = await bot.send("ada", f"{PIN}, I think", commands=[])
    assert reply.messages[-1].text == "Your PIN?"
    assert PIN not in without_times(await entries(bot))
    assert PIN not in json.dumps((await bot.host.store.read("ada")).history)


async def test_a_digression_from_a_private_question_is_kept(private, opened):
    bot = await opened(private)
    await bot.send("ada", commands=[StartFlow("loan")])
    await bot.send("ada", "when do you open?", commands=[StartFlow("hours")])
    assert of_kind((await entries(bot))[1], "user")[0]["text"] == "when do you open?"


async def test_a_value_is_known_after_its_slot_is_reset(private, opened):
    bot = await opened(private)
    await pay(bot)
    await bot.send("ada", f"why did you charge {CARD}?", commands=[])
    said = of_kind((await entries(bot))[-1], "user")[0]["text"]
    assert said == "why did you charge [private:card:old]?"


async def test_a_short_value_is_looked_for_as_a_whole_word(private, opened):
    bot = await opened(private)
    await bot.set_slots("ada", {"pin": "42"})
    await bot.send("ada", "42, not 1420", commands=[])
    assert of_kind((await entries(bot))[-1], "user")[0]["text"] == "[private:pin], not 1420"


@pytest.mark.parametrize("formatter", [logging.Formatter(), JsonFormatter([], mask_values=False)])
async def test_no_log_shows_it(private, opened, caplog, formatter):
    def action_token(turn):
        if isinstance(formatter, JsonFormatter):  # the server's, which sees every logger
            logging.getLogger("own").error("about to use %s", turn.slots.card)

    caplog.handler.setFormatter(formatter)
    bank = Bank()
    bank.failure = ValueError(f"no card_{CARD}")
    await pay(await opened(private, tools={"bank": bank}, actions={"action_token": action_token}))
    assert "Traceback" in caplog.text and "no card_***" in caplog.text
    assert CARD not in caplog.text


CLASS = """
from flowc_runtime import A2AAgent

class Tailor(A2AAgent):
    async def process_input(self, input):
        {}
        return input
"""


@pytest.mark.parametrize(
    ("choice", "sent"),
    [
        (None, {"guests": 2}),
        ("input.metadata['shop'] = 1", {"guests": 2}),
        ("input.slots.append(input.slots[0])", {"guests": 2}),
        (
            "input.slots += [it for it in input.slots if it.name == 'pin']",
            {"guests": 2, "pin": PIN},
        ),
        ("input.slots = [it for it in input.slots if it.name == 'pin']", {"pin": PIN}),
    ],
)
async def test_an_a2a_agent_gets_it_only_from_a_class_that_picks_it(
    tmp_path,
    tailor,  # noqa: F811
    choice,
    sent,
):
    files = {"pyproject.toml": '[tool.flowc]\nprivate-slots = ["pin"]'}
    module = {"module": "own.Tailor"} if choice else {}
    files |= {"own.py": CLASS.format(choice)} if choice else {}
    project = PROJECT.replace("- call: tailor", "- collect: pin\n      - call: tailor")
    assistant = delegating(tmp_path, tailor.card(), files=files, project=project, **module)
    async with assistant.open() as bot:
        await bot.send("ada", f"my PIN is {PIN}, chat", commands=[*COAT, SetSlot("pin", PIN)])
    [message] = tailor["messages"]
    assert (message["text"], message["data"]) == ("my PIN is [private:pin:new], chat", [sent])
