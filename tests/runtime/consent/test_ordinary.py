"""When nothing has changed, nothing is asked again."""

import pytest

from flowc_runtime import ChitChat, RepeatLastBotMessages, SetSlot, StartFlow
from tests.runtime.consent.paying import QUESTION, YES, flow, in_every_setting

pytestmark = [pytest.mark.anyio, in_every_setting]

GO_BACK = SetSlot("continue_interrupted_flow_confirmation", True)
FLOWS = {
    "pay": flow("payee", "limited", "log", "confirm", "note", "tool", "utter_sent"),
    "hours": flow("utter_hours"),
    "fees": flow({"collect": "amount", "ask_before_filling": True}, "utter_hours"),
    "keep": flow("amount", persisted_slots=["amount"]),
}
ASIDES = {
    "small talk": [[ChitChat()]],
    "a repeat": [[RepeatLastBotMessages()]],
    "the same value": [[SetSlot("amount", 50)]],
    "a digression": [[StartFlow("hours")], [GO_BACK]],
    "a borrowed slot": [[StartFlow("fees")], [SetSlot("amount", 900)], [GO_BACK]],
    "a slot that is kept unchanged": [[StartFlow("keep")], [GO_BACK]],
}


async def test_asides_cost_no_question(chat, bank):
    await chat.deploy(**FLOWS)
    for name, aside in ASIDES.items():
        bank.paid.clear()
        assert await chat.start() == ["Logged.", QUESTION], name
        for question, answer in (QUESTION, YES), ("Note?", SetSlot("note", "rent")):
            for commands in aside:
                said = await chat(*commands)
            assert (said[-1], "Logged." in said[1:]) == (question, False), name
            said = await chat(answer)
        assert (said[0], bank.paid) == ("Sent.", [("ann", 50)]), name


async def test_a_yes_may_come_with_more(chat, bank):
    await chat.deploy(**FLOWS)
    await chat.start()
    said = await chat(YES, SetSlot("amount", 50), SetSlot("payee", "ann"), SetSlot("note", "rent"))
    assert (said[0], bank.paid) == ("Sent.", [("ann", 50)])


async def test_a_yes_with_a_digression_still_counts(chat, bank):
    await chat.deploy(**FLOWS)
    await chat.start()
    said = await chat(YES, StartFlow("hours")) + await chat(GO_BACK)
    assert (QUESTION in said, said[-1]) == (False, "Note?")


async def test_the_application_may_set_other_slots_and_the_same_values(chat, bank):
    await chat.deploy(**FLOWS)
    await chat.start()
    await next(chat.bots).set_slots("ada", {"verified": True, "amount": 50})
    assert await chat(YES) == ["Note?"]


async def test_a_flows_own_steps_change_nothing(chat, bank):
    await chat.deploy(pay=flow("payee", "limited", "raise_amount", "note", "confirm", "tool"))
    await chat.start()
    assert await chat(SetSlot("note", "rent")) == ["Send 900 to ann?"]
    await chat(YES)
    assert bank.paid == [("ann", 900)]


async def test_a_correction_between_the_yes_and_the_effect_keeps_the_yes(chat, bank):
    await chat.deploy(pay=flow("payee", "limited", "confirm", "note", "email", "action"))
    await chat.start()
    await chat(YES, SetSlot("note", "rent"))
    assert (await chat(SetSlot("note", "gift")))[-1] == "Email?"
    await chat(SetSlot("email", "home"))
    assert bank.paid == [("ann", 50)]
