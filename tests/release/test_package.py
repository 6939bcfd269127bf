"""A package that the first release generated, and conversations that it saved, keep working."""

import sqlite3
from contextlib import closing

import pytest

from flowc_runtime import SetSlot, StartFlow
from tests.release.bank import RELEASE, texts
from tests.support.scripted_model import call

pytestmark = pytest.mark.anyio

QUESTION = "Send 50 to Ann, for 52 in all?"


@pytest.fixture
async def bot(bank, tmp_path):
    """On a database that the release wrote. Nobody in it is called "ada"."""
    with closing(sqlite3.connect(tmp_path / "v1.db")) as database:
        database.executescript((RELEASE / "conversations.sql").read_text())
    async with bank.open(store=f"sqlite:///{tmp_path}/v1.db?expire_days=0") as bot:
        yield bot


@pytest.fixture
def say(bot):
    async def say(who, *commands, text="", **options):
        return texts(await bot.send(who, text, commands=commands, **options))

    return say


async def test_a_payment(bank, bot, say):
    bank.model.script("start flow pay")
    assert texts(await bot.send("ada", "I owe someone")) == ["To whom?"]
    assert await say("ada", SetSlot("recipient", "Ann")) == ["How much?"]
    assert await say("ada", SetSlot("amount", -1)) == ["It must be more than nothing.", "How much?"]
    assert await say("ada", SetSlot("amount", 900)) == ["The limit is 100.", "How much?"]
    assert await say("ada", SetSlot("amount", 40)) == ["Send 40 to Ann, for 42 in all?"]
    asked = await bot.send("ada", commands=[SetSlot("amount", 50)])
    assert (texts(asked)[-1], bank.paid) == (QUESTION, [])

    sent = await bot.send("ada", asked.messages[-1].buttons[0].payload)
    assert (texts(sent), bank.paid) == (["Sent, as T1.", "Which receipt?"], [("Ann", 50)])
    done = await bot.send("ada", commands=[SetSlot("receipt", "email")])
    assert texts(done)[0] == "Mailed T1 to ada."
    assert (done.slots.recipient, done.slots["amount"]) == ("Ann", None)


async def test_set_slots_listen_actions_and_a_link(bot, say):
    reply = await bot.send("ada", "/tour")
    assert [(m.text, m.image, m.custom) for m in reply.messages] == [
        ("Welcome.", "https://bank.example/hall.png", {"floor": 1})
    ]
    assert reply.slots.toured is True
    asked = await say("ada", text="hm", channel="sms", metadata={"app": "phone"})
    assert asked[-1] == "You said hm on sms, from phone. Which branch?"
    assert (await say("ada", SetSlot("branch", "Atlantis")))[-1].endswith("Which branch?")
    assert (await say("ada", SetSlot("branch", "Leeds"), channel="sms"))[0] == "9-5."


async def test_an_open_agent_with_a_class_and_a_confirmed_tool(bank, bot, say):
    transfer = call("transfer", recipient="Bo", amount=7)
    bank.model.script(call("rate"), transfer, call("task_completed", message="Bye."))
    asked = await bot.send("ada", "send Bo 7", commands=[StartFlow("enquire")])
    assert (texts(asked)[0], asked.slots.price, bank.paid) == ("The rate is 3%.", "3%", [])
    done = await bot.send("ada", asked.messages[-1].buttons[0].payload)
    assert (texts(done)[:2], bank.paid) == (["Bye.", "Done."], [("Bo", 7)])


async def test_a_task_agent(bank, say):
    bank.model.script("How much?", call("set_slot_goal", slot_value=300))
    assert await say("ada", StartFlow("save"), text="I want to save") == ["How much?"]
    assert (await say("ada", text="300"))[0] == "Your goal is 300."


async def test_an_a2a_agent(say):
    assert await say("ada", StartFlow("coat"), text="ask") == ["Which size?"]
    assert "The coat costs 120." in await say("ada", text="large")


async def test_saved_at_a_confirmation_it_takes_the_yes_and_pays_once(bank, say):
    assert await say("confirming", SetSlot("sure", True)) == ["Sent, as T1.", "Which receipt?"]
    await say("confirming", SetSlot("sure", True))
    await say("confirming", SetSlot("receipt", "paper"))
    assert bank.paid == [("Ann", 50)]


async def test_saved_after_the_yes_it_does_not_pay_again(bank, say):
    assert (await say("paid", SetSlot("amount", 60)))[-1] == "Which receipt?"
    assert (await say("paid", SetSlot("receipt", "email")))[0] == "Mailed T1 to paid."
    assert bank.paid == []


async def test_saved_after_an_action_it_goes_on(say):
    said = await say("given", SetSlot("receipt", "paper"))
    assert len(said) == 1 and "Gave" not in said[0] and "Give" not in said[0]


async def test_saved_in_a_digression_it_finishes_both_flows(bank, say):
    assert await say("digressing", SetSlot("gift", 5)) == ["Give 5?"]
    assert (await say("digressing", SetSlot("really", False)))[-1].endswith("?")
    back = await say("digressing", SetSlot("continue_interrupted_flow_confirmation", True))
    assert (back[-1], bank.paid) == (QUESTION, [])
    await say("digressing", SetSlot("sure", True))
    assert bank.paid == [("Ann", 50)]


async def test_saved_at_an_agents_question_it_goes_on_with_the_agents_history(bank, say):
    bank.model.script(call("set_slot_goal", slot_value=300))
    assert (await say("planning", text="300"))[0] == "Your goal is 300."
    assert "How much do you want to save?" in bank.model.prompts[0]


async def test_saved_at_an_agents_request_for_permission_it_takes_the_yes(bank, say):
    bank.model.script(call("task_completed", message="Bye."))
    assert (await say("permitting", text="yes"))[:2] == ["Bye.", "Done."]
    assert bank.paid == [("Bo", 7)]
