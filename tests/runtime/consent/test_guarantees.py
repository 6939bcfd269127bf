"""A step that would break a guarantee does not run, even in a project that was never verified."""

import asyncio
import json
import subprocess
import sys

import pytest

from flowc.cli import main
from flowc_runtime import CancelFlow, SetSlot, StartFlow
from tests.compiler.verify.bank import CONFIRMED, LIMIT, SCREENED, write_bank
from tests.runtime.consent.paying import STEPS, YES, flow, in_every_setting
from tests.support.projects import compile_to
from tests.support.scripted_model import call

pytestmark = pytest.mark.anyio

SEND, DONE = call("send_money", payee="ann", amount=900), call("task_completed", message="Ok.")
PAID = [("ann", 50)]


async def deploy(chat, keys, **flows):
    guarantees = {"guarantees": {"safe": {"before": "send_money"} | keys}}
    await chat.deploy(files={"guarantees.yml": json.dumps(guarantees)}, **flows)


def broken(chat):
    return [event["name"] for event in chat.reply.events if event["event"] == "guarantee_broken"]


@in_every_setting
@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (LIMIT, ["payee", "amount", "confirm", "raise_amount", "tool"]),
        (SCREENED, ["payee", "amount", "confirm", "tool", "screen"]),
        (CONFIRMED, ["payee", "amount", "confirm", "raise_amount", "tool"]),
        (
            SCREENED | {"before": "pay_by_action"},
            ["payee", "amount", "confirm", "action", "screen"],
        ),
        (SCREENED | {"before": "teller"}, ["payee", "amount", "confirm", "agent", "screen"]),
        (
            SCREENED | {"before": "utter_sent"},
            ["payee", "amount", "confirm", "utter_sent", "screen"],
        ),
    ],
)
async def test_the_flow_is_cancelled_and_the_next_message_works(chat, bank, keys, words):
    await deploy(chat, keys, pay=flow(*words), hours=flow("utter_hours"))
    await chat.start()
    await chat(YES)
    assert (broken(chat), bank.paid, bank.model.requests) == (["safe"], [], [])
    assert chat.reply.messages[0].response == "utter_internal_error_rasa"
    assert chat.reply.slots.amount is None
    assert (await chat(StartFlow("hours")))[0] == "Nine to five."


@in_every_setting
async def test_what_keeps_every_key_runs(chat, bank):
    pay = flow("screen", "payee", "amount", "confirm", "note", "tool")
    await deploy(chat, LIMIT | SCREENED | CONFIRMED, pay=pay)
    await chat.start()
    await chat(YES)
    await chat(SetSlot("note", "rent"))
    assert (broken(chat), bank.paid) == ([], PAID)


@in_every_setting
async def test_a_yes_is_good_for_one_call(chat, bank):
    await deploy(chat, CONFIRMED, pay=flow("payee", "amount", "confirm", "tool", "note", "tool"))
    await chat.start()
    await chat(YES)
    await chat(SetSlot("note", "rent"))
    assert (broken(chat), bank.paid) == (["safe"], PAID)


@in_every_setting
@pytest.mark.parametrize(
    "messages",
    [[[SetSlot("ok", False)]], [[YES], [CancelFlow()], [StartFlow("send")]]],
    ids=["no", "cancelled"],
)
async def test_a_no_or_a_cancellation_leaves_no_yes(chat, bank, messages):
    kept = {"persisted_slots": ["payee", "amount", "ok"]}
    pay = flow("payee", "amount", STEPS["confirm"], "note", "tool", **kept)
    await deploy(chat, CONFIRMED, pay=pay, send=flow("note", "tool"))
    await chat.start()
    for commands in messages:
        await chat(*commands)
    await chat(SetSlot("note", "rent"))
    assert (broken(chat), bank.paid) == (["safe"], [])


async def test_a_new_session_forgets_what_has_run(chat, bank):
    await deploy(chat, SCREENED, check=flow("screen"), pay=flow("payee", "amount", "tool"))
    await chat(StartFlow("check"))
    await chat.start()
    await chat("/session_start")
    await chat.start()
    assert (broken(chat), bank.paid) == (["safe"], PAID)


@pytest.mark.parametrize("keys", [LIMIT, CONFIRMED])
async def test_an_agent_is_told_of_the_refusal_and_goes_on(chat, bank, keys):
    await deploy(chat, keys, pay=flow("payee", "amount", "confirm", "agent", "utter_sent"))
    await chat.start()
    bank.model.script(SEND, DONE)
    assert "Sent." in await chat(YES)
    assert (broken(chat), bank.paid) == (["safe"], [])
    assert "would break the guarantee `safe`" in bank.model.results()[-1]


async def test_the_users_permission_serves_an_agents_call(chat, bank):
    settings = '[tool.flowc.agents.teller]\nconfirm = ["send_money"]'
    await deploy(chat, CONFIRMED, pay=flow("agent"), settings=settings)
    bank.model.script(SEND)
    await chat(StartFlow("pay"))
    assert bank.paid == []
    bank.model.script("continue agent", DONE)
    await chat("yes")
    assert (broken(chat), bank.paid) == ([], [("ann", 900)])


@pytest.mark.parametrize(
    ("edit", "paid"), [(["log"], PAID), (["raise_amount"], [])], ids=["harmless", "harmful"]
)
async def test_a_yes_and_a_check_outlive_a_redeploy(chat, bank, edit, paid):
    words = ["screen", "payee", "amount", "confirm", "note"]
    await deploy(chat, SCREENED | CONFIRMED, pay=flow(*words, "tool"))
    await chat.start()
    await chat(YES)
    await deploy(chat, SCREENED | CONFIRMED, pay=flow(*words, *edit, "tool"))
    await chat(SetSlot("note", "rent"))
    assert (broken(chat), bank.paid) == ([] if paid else ["safe"], paid)


async def test_a_new_guarantee_takes_a_yes_only_to_a_question_that_is_still_open(chat, bank):
    pay = flow("payee", "amount", "confirm", "note", "tool")
    await chat.deploy(pay=pay)
    await chat.start()
    await deploy(chat, CONFIRMED, pay=pay)
    await chat(YES)
    await chat(SetSlot("note", "rent"))
    assert bank.paid == PAID

    await chat.deploy(pay=pay)
    await chat.start()
    await chat(YES)
    await deploy(chat, CONFIRMED, pay=pay)
    await chat(SetSlot("note", "rent"))
    assert (broken(chat), bank.paid) == (["safe"], PAID)


async def test_a_crash_does_not_give_a_spent_yes_back(chat, bank, monkeypatch):
    """The first call is made, and the turn is cut off before it is saved."""
    hanging = asyncio.Event()

    async def pay_and_hang(turn):
        bank.paid.append((turn.slots.payee, turn.slots.amount))
        hanging.set()
        await asyncio.Event().wait()

    keys = CONFIRMED | {"before": "pay_by_action"}
    pay = flow("payee", "amount", "confirm", "action")
    with monkeypatch.context() as patch:
        patch.setattr(chat, "_pay", pay_and_hang)
        await deploy(chat, keys, pay=pay)
    await chat.start()
    turn = asyncio.create_task(chat(YES))
    await asyncio.wait_for(hanging.wait(), 30)
    turn.cancel()
    await asyncio.wait([turn])
    await deploy(chat, keys, pay=pay)
    await chat(YES)
    await chat(YES)
    assert bank.paid == PAID


TALK = """
import asyncio, sys
from flowc_runtime import StartFlow
from bot import assistant

async def talk():
    async with assistant.open(store="memory://") as bot:
        reply = await bot.send("ada", commands=[StartFlow("hours")])
        print(reply.messages[0].response, "flowc_runtime.engine.guarantees" in sys.modules)

asyncio.run(talk())
"""


def talk_in(folder):
    return subprocess.check_output([sys.executable, "-c", TALK], cwd=folder, text=True).split()


def test_a_bundle_enforces_them(tmp_path):
    keys = {"before": "utter_hours", "requires": "slots.verified"}
    project = write_bank(tmp_path / "project", keys, hours=flow("utter_hours"))
    assert main(["bundle", str(project), "-o", str(tmp_path / "bot")]) == 0
    assert talk_in(tmp_path / "bot") == ["utter_internal_error_rasa", "True"]


def test_a_project_with_none_has_no_module_for_them_and_loads_no_monitor(tmp_path):
    project = write_bank(tmp_path / "project", None, hours=flow("utter_hours"))
    assert not (compile_to(project, tmp_path / "bot") / "guarantees.py").exists()
    assert talk_in(tmp_path) == ["utter_hours", "False"]


async def test_a_no_that_comes_too_late_is_refused_and_withdraws_nothing(chat, bank):
    steps = "payee", "amount", "confirm", "cancel_order", "note", "tool"
    await deploy(chat, CONFIRMED, pay=flow(*steps))
    await chat.start()
    await chat(YES)
    await chat(SetSlot("ok", False))
    assert chat.reply.messages[0].response == "utter_correction_too_late"
    await chat(SetSlot("note", "rent"))
    assert (broken(chat), bank.paid[-1]) == ([], ("ann", 50))
