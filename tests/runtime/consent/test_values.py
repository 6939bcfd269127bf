"""A flow never goes on with a value that changed behind its back."""

import pytest

from flowc_runtime import CancelFlow, ChitChat, SetSlot, StartFlow
from tests.runtime.consent.paying import QUESTION, STEPS, YES, flow, in_every_setting

pytestmark = [pytest.mark.anyio, in_every_setting]

GO_BACK = SetSlot("continue_interrupted_flow_confirmation", True)
WITH_NOTE = flow("payee", "limited", "confirm", "note", "tool")


async def test_another_flows_answers_and_its_yes_were_only_borrowed(chat, bank):
    asks_anew = {"collect": "amount", "ask_before_filling": True}
    await chat.deploy(
        pay=flow("payee", "limited", "confirm", "tool"), top_up=flow(asks_anew, "confirm", "more")
    )
    await chat.start()
    await chat(StartFlow("top_up"))
    await chat(SetSlot("amount", 900))
    assert await chat(YES) == ["More?"]
    assert ((await chat(StartFlow("pay")))[-1], bank.paid) == (QUESTION, [])
    await chat(YES)
    assert bank.paid == [("ann", 50)]

    assert (await chat(StartFlow("top_up")))[-1] == "More?"
    assert chat.reply.slots.amount == 900


@pytest.mark.parametrize("ending", [SetSlot("more", "no"), CancelFlow()], ids=repr)
async def test_another_flows_set_slots_only_borrowed(chat, bank, ending):
    await chat.deploy(pay=WITH_NOTE, other=flow({"set_slots": [{"amount": 900}]}, "more"))
    await chat.start()
    await chat(YES)
    await chat(StartFlow("other"))
    await chat(ending)
    assert (await chat(GO_BACK))[-1] == "Note?"
    await chat(SetSlot("note", "rent"))
    assert bank.paid == [("ann", 50)]


@pytest.mark.parametrize("amount, asked", [(900, "How much?"), (90, "Send 90 to ann?")])
async def test_a_slot_that_another_flow_keeps_is_a_correction(chat, bank, amount, asked):
    asks_anew = {"collect": "amount", "ask_before_filling": True}
    await chat.deploy(pay=WITH_NOTE, budget=flow(asks_anew, persisted_slots=["amount"]))
    await chat.start()
    await chat(YES)
    await chat(StartFlow("budget"))
    await chat(SetSlot("amount", amount))
    said = await chat(SetSlot("note", "rent"))
    assert (said[-1], "Too much." in said, bank.paid) == (asked, amount > 100, [])


async def test_a_yes_does_not_cover_what_another_flows_tool_writes(chat, bank):
    bank.prices[:] = [10, 200]
    await chat.deploy(
        slots={"amount": {"type": "float", "mappings": [{"type": "controlled"}]}},
        pay=flow("payee", "quote", "confirm", "tool"),
        price=flow("quote"),
    )
    assert await chat(StartFlow("pay"), SetSlot("payee", "ann")) == ["Send 10 to ann?"]
    await chat(YES, StartFlow("price"))
    if not bank.paid:
        assert (await chat(StartFlow("pay")))[-1] == "Send 200 to ann?"
        assert bank.paid == []
        await chat(YES)
        assert bank.paid == [("ann", 200)]
    else:
        assert bank.paid == [("ann", 10)]


async def test_another_flows_action_is_a_correction(chat, bank):
    await chat.deploy(pay=WITH_NOTE, other=flow("raise_amount"))
    await chat.start()
    await chat(YES)
    await chat(StartFlow("other"))
    assert ((await chat(GO_BACK))[-2:], bank.paid) == (["Too much.", "How much?"], [])


async def test_a_message_cannot_say_yes_and_change_what_set_slots_set(chat, bank):
    await chat.deploy(pay=flow("payee", {"set_slots": [{"amount": 50}]}, "confirm", "tool"))
    await chat(StartFlow("pay"), SetSlot("payee", "ann"))
    said = await chat(YES, SetSlot("amount", 5000))
    assert (said[-1].startswith("Send "), bank.paid) == (True, [])
    await chat(YES)
    assert [f"Send {amount:g} to {payee}?" for payee, amount in bank.paid] == said[-1:]


async def test_a_model_cannot_change_what_only_set_slots_sets(chat, bank):
    await chat.deploy(pay=flow("payee", {"set_slots": [{"amount": 50}]}, "confirm", "tool"))
    await chat(StartFlow("pay"), SetSlot("payee", "ann"))
    await chat.through_model("set slot ok true", "set slot amount 5000")
    assert bank.paid == [("ann", 50)]


@pytest.mark.parametrize("effect", ["tool", "action"])
@pytest.mark.parametrize("yes_first", [True, False])
async def test_the_applications_change_is_a_correction(chat, bank, effect, yes_first):
    await chat.deploy(pay=flow("payee", "limited", "confirm", "note", effect))
    await chat.start()
    if yes_first:
        await chat(YES)
    await next(chat.bots).set_slots("ada", {"amount": 90})
    said = await chat(SetSlot("note", "rent") if yes_first else YES)
    assert (said[-1], bank.paid) == ("Send 90 to ann?", [])


async def test_a_change_after_the_payment_is_too_late(chat, bank):
    await chat.deploy(pay=flow("payee", "limited", "confirm", "tool", "email"))
    await chat.start()
    await chat(YES)
    assert (await chat(SetSlot("amount", 60)))[-1] == "Email?"
    assert chat.reply.messages[0].response == "utter_correction_too_late"
    assert (chat.reply.slots.amount, bank.paid) == (50, [("ann", 50)])


async def test_any_other_slot_is_shared(chat, bank):
    gate = {"collect": "note", "next": [{"if": "slots.verified", "then": "go"}, {"else": "END"}]}
    await chat.deploy(
        pay=flow("payee", "limited", gate, {"id": "go", "action": "utter_sent"}),
        log_in=flow("screen"),
    )
    await chat.start()
    await chat(StartFlow("log_in"))
    assert (await chat(SetSlot("note", "rent")))[0] == "Sent."


async def test_a_change_from_elsewhere_goes_back_to_the_first_test_of_the_slot(chat, bank):
    bank.prices[:] = [10, 200]
    cheap = [{"if": "slots.amount > 100", "then": "no"}, {"else": "ask"}]
    pay = flow(STEPS["quote"] | {"next": cheap}, {"id": "ask", "collect": "payee"}, "tool")
    pay["steps"].append({"id": "no", "action": "utter_limit"})
    await chat.deploy(pay=pay, price=flow("quote"))
    await chat(StartFlow("pay"))
    await chat(StartFlow("price"))
    assert ((await chat(SetSlot("payee", "ann")))[0], bank.paid) == ("Too much.", [])


async def test_a_change_that_nothing_has_used_asks_nothing(chat, bank):
    await chat.deploy(pay=flow("quote", "payee", "tool", "utter_sent"))
    await chat(StartFlow("pay"))
    await next(chat.bots).set_slots("ada", {"amount": 20})
    assert ((await chat(SetSlot("payee", "ann")))[0], bank.paid) == ("Sent.", [("ann", 20)])


async def test_the_applications_late_change_holds_once_the_flow_is_over(chat, bank):
    await chat.deploy(pay=flow("payee", "quote", "confirm", "tool", "email"))
    await chat(StartFlow("pay"), SetSlot("payee", "ann"))
    await chat(YES)
    await next(chat.bots).set_slots("ada", {"amount": 20})
    assert ((await chat(ChitChat()))[-1], chat.reply.slots.amount) == ("Email?", 10)
    await chat(SetSlot("email", "home"))
    assert (chat.reply.slots.amount, bank.paid) == (20, [("ann", 10)])


async def test_it_is_too_late_to_change_what_was_confirmed_before_a_link(chat, bank):
    await chat.deploy(
        pay=flow(
            "payee", "limited", "confirm", {"link": "send"}, persisted_slots=["payee", "amount"]
        ),
        send=flow("note", "tool"),
    )
    await chat.start()
    await chat(YES)
    await chat(SetSlot("amount", 900), SetSlot("note", "rent"))
    assert chat.reply.messages[0].response == "utter_correction_too_late"
    assert bank.paid == [("ann", 50)]


@pytest.mark.parametrize("also", [[], [SetSlot("note", "gift")]], ids=["alone", "with another"])
async def test_a_correction_in_a_later_round_meets_the_branch(chat, bank, also):
    small = [{"if": "slots.amount > 100", "then": "END"}, {"else": "ask"}]
    first = {"id": "top", "collect": "amount", "next": small}
    again = {"collect": "more", "ask_before_filling": True, "next": "top"}
    rest = {"id": "ask", "collect": "payee"}, "confirm", "note", "action", again
    await chat.deploy(pay=flow(first, *rest))
    await chat.start()
    await chat(YES, SetSlot("note", "rent"))
    assert await chat(SetSlot("more", "yes")) == [QUESTION]
    await chat(SetSlot("amount", 900), *also)
    await chat(YES)
    assert bank.paid == [("ann", 50)]


@pytest.mark.parametrize("source", ["tool", "question"])
async def test_a_change_meets_the_checks_before_a_confirmation_that_showed_it(chat, bank, source):
    """The flow takes the slot once more after that confirmation, and checks nothing there."""
    small = [{"if": "slots.amount > 100", "then": "END"}, {"else": "ask"}]
    first = [STEPS["quote"] | {"next": small}] if source == "tool" else ["limited", "cancel_order"]
    rest = {"id": "ask", "collect": "payee"}, "confirm", "amount", "note", "action"
    await chat.deploy(pay=flow(*first, *rest))
    await chat.start()
    await chat(YES)
    await chat(SetSlot("amount", 900))
    await chat(YES)
    await chat(SetSlot("note", "rent"))
    assert ("ann", 900) not in bank.paid


async def test_a_later_answer_meets_the_checks_of_a_yes_that_comes_again(chat, bank):
    anew = {"collect": "amount", "ask_before_filling": True}
    await chat.deploy(
        pay=flow("payee", "limited", "confirm", "action", anew, "note", "log", "email")
    )
    await chat.start()
    await chat(YES)
    await chat(SetSlot("amount", 900), SetSlot("note", "rent"))
    await chat(SetSlot("note", "gift"))
    await chat(YES)
    assert bank.paid == [("ann", 50)]
