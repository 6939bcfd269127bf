"""A yes answers one question, and is good for one effect."""

import pytest

from flowc_runtime import CancelFlow, RestartAgent, SetSlot, StartFlow
from tests.runtime.consent.paying import QUESTION, YES, flow, in_every_setting
from tests.support.scripted_model import call

pytestmark = [pytest.mark.anyio, in_every_setting]

PAY = flow("payee", "limited", "confirm", "tool")
SEND = call("send_money", payee="ann", amount=50)
DONE = call("task_completed", message="Done.")


@pytest.mark.parametrize("yes", ["/SetSlots(ok=true)", "yes, send it", "yes", YES], ids=repr)
async def test_a_yes_sent_before_the_question_changed_confirms_nothing(chat, bank, yes):
    await chat.deploy(pay=PAY)
    await chat.start()
    first, second = await chat.overlapping("set slot amount 90", yes)
    assert (first[-1], second[-1], bank.paid) == ("Send 90 to ann?", "Send 90 to ann?", [])
    await chat(YES)
    assert bank.paid == [("ann", 90)]


async def test_a_yes_sent_while_the_same_question_is_repeated_counts(chat, bank):
    await chat.deploy(pay=PAY)
    await chat.start()
    first, _ = await chat.overlapping("offtopic reply", YES)
    assert (first[-1], bank.paid) == (QUESTION, [("ann", 50)])


async def test_a_second_yes_does_not_answer_a_question_that_is_yet_to_come(chat, bank):
    await chat.deploy(pay=flow("payee", "limited", "confirm", "tool", "confirm", "action"))
    await chat.start()
    _, second = await chat.overlapping("set slot ok true", "/SetSlots(ok=true)")
    assert (second[-1], bank.paid) == (QUESTION, [("ann", 50)])
    await chat(YES)
    assert len(bank.paid) == 2


async def test_a_yes_after_the_flow_has_ended_gets_a_reply_and_does_not_stay(chat, bank):
    await chat.deploy(pay=PAY)
    await chat.start()
    await chat("/SetSlots(ok=true)")
    assert await chat("/SetSlots(ok=true)")
    assert (chat.reply.slots.ok, bank.paid) == (None, [("ann", 50)])


async def test_a_yes_counts_for_the_callers_of_the_flow_that_asked(chat, bank):
    asking = {"call": "ask", "next": [{"if": "slots.ok", "then": "go"}, {"else": "END"}]}
    await chat.deploy(
        pay=flow("payee", "limited", asking, {"id": "go", "action": "pay_by_action"}),
        ask=flow({"collect": "ok", "ask_before_filling": True}),
    )
    assert await chat.start() == [QUESTION]
    await chat(YES)
    assert bank.paid == [("ann", 50)]


async def test_an_action_that_would_run_again_is_confirmed_again(chat, bank):
    await chat.deploy(pay=flow("payee", "limited", "confirm", "note", "action", "email"))
    await chat.start()
    await chat(YES)
    assert await chat(SetSlot("note", "rent")) == ["Email?"]
    assert ((await chat(SetSlot("note", "gift")))[-1], len(bank.paid)) == (QUESTION, 1)
    assert (await chat(YES), len(bank.paid)) == (["Email?"], 2)


async def test_an_unrepeatable_action_stops_a_rewind(chat, bank):
    await chat.deploy(
        settings='unrepeatable-actions = ["pay_by_action"]',
        pay=flow("payee", "limited", "confirm", "note", "action", "email"),
    )
    await chat.start()
    await chat(YES)
    await chat(SetSlot("note", "rent"))
    assert (await chat(SetSlot("note", "gift")))[-1] == "Email?"
    assert (chat.reply.messages[0].response, len(bank.paid)) == ("utter_correction_too_late", 1)


@pytest.mark.parametrize("again", [SetSlot("note", "gift"), RestartAgent("teller")], ids=repr)
@pytest.mark.parametrize("last, asked", [(DONE, "Email?"), ("Happy?", "Happy?")])
async def test_an_agents_payment_stops_a_rewind(chat, bank, again, last, asked):
    await chat.deploy(pay=flow("payee", "limited", "confirm", "note", "agent", "email"))
    await chat.start()
    await chat(YES)
    bank.model.script(SEND, last, otherwise="Happy?")
    assert (await chat(SetSlot("note", "rent")))[-1] == asked
    assert (await chat(again))[-1] == asked
    assert chat.reply.slots.note == "rent"
    assert bank.paid == [("ann", 50)]


async def test_an_agent_that_only_read_runs_again_after_a_new_yes(chat, bank):
    await chat.deploy(pay=flow("payee", "limited", "confirm", "note", "agent", "email"))
    await chat.start()
    await chat(YES)
    bank.model.script(call("quote"), DONE, DONE)
    await chat(SetSlot("note", "rent"))
    assert (await chat(SetSlot("note", "gift")))[-1] == QUESTION
    assert await chat(YES) == ["Done.", "Email?"]


async def test_an_idempotent_tool_is_not_run_again_with_other_arguments(chat, bank):
    await chat.deploy(cancel=flow("amount", "cancel_order", "email"))
    await chat(StartFlow("cancel"), SetSlot("amount", 1001))
    await chat(SetSlot("amount", 1002))
    assert chat.reply.messages[0].response == "utter_correction_too_late"
    assert bank.paid == [("cancelled", 1001)]


async def test_a_yes_counts_for_the_flows_that_its_flow_calls(chat, bank):
    on_yes = {"noop": True, "next": [{"if": "slots.ok", "then": "go"}, {"else": "END"}]}
    await chat.deploy(
        pay=flow("payee", "limited", "confirm", {"call": "send"}),
        send=flow("note", on_yes, {"id": "go", "action": "pay_by_action"}),
    )
    await chat.start()
    await chat(YES)
    await chat(SetSlot("note", "rent"))
    assert bank.paid == [("ann", 50)]


@pytest.mark.parametrize("kept, paid", [([], 0), (["ok"], 1)])
async def test_another_flow_reads_a_yes_only_if_it_is_persisted(chat, bank, kept, paid):
    on_yes = {"noop": True, "next": [{"if": "slots.ok", "then": "go"}, {"else": "END"}]}
    await chat.deploy(
        pay=flow("payee", "limited", "confirm", "note", persisted_slots=kept),
        other=flow(on_yes, {"id": "go", "action": "pay_by_action"}),
    )
    await chat.start()
    await chat(YES)
    await chat(StartFlow("other"))
    assert len(bank.paid) == paid


async def test_a_flow_that_went_on_while_its_cancellation_was_asked_goes_whole(chat, bank):
    leave = {"collect": "verified", "utter": "utter_ask_more", "ask_before_filling": True}
    await chat.deploy(
        pay=flow("payee", "limited", "note", {"call": "send"}),
        send=flow("confirm", "action"),
        hours=flow("email"),
        pattern_cancel_flow=flow(leave, {"action": "action_cancel_flow"}),
    )
    await chat(StartFlow("hours"))
    await chat.start()
    await chat(CancelFlow(), StartFlow("hours"))
    await chat(StartFlow("pay"))
    assert (await chat(SetSlot("note", "rent")))[-1] == QUESTION
    assert (await chat(StartFlow("hours")))[-1] == "More?"
    said = await chat(SetSlot("verified", True)) + await chat(SetSlot("email", "home"))
    assert not [text for text in said if text.startswith("Send")]
    await chat(YES)
    assert bank.paid == []
