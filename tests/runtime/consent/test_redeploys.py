"""A redeploy neither repeats an effect nor skips a confirmation."""

import pytest

from flowc_runtime import ChitChat, SetSlot, StartFlow
from tests.runtime.consent.paying import YES, flow, in_every_setting
from tests.support.scripted_model import call

pytestmark = [pytest.mark.anyio, in_every_setting]


def changed(chat):
    return "utter_inform_code_change" in [message.response for message in chat.reply.messages]


@pytest.mark.parametrize("effect", ["tool", "action", "agent"])
async def test_a_payment_that_now_lies_ahead_is_not_made_again(chat, bank, effect, caplog):
    send, done = call("send_money", payee="ann", amount=50), call("task_completed", message="Ok.")
    bank.model.script(send, done, send, done)
    await chat.deploy(pay=flow("payee", "limited", "confirm", effect, "email"))
    await chat.start()
    await chat(YES)
    await chat.deploy(pay=flow("payee", "limited", "confirm", "email", effect))
    await chat(SetSlot("email", "home"))
    assert (changed(chat), bank.paid) == (True, [("ann", 50)])
    assert any(name in caplog.text for name in ("send_money", "pay_by_action", "teller"))
    await chat(SetSlot("email", "home"))
    assert len(bank.paid) == 1


async def test_a_confirmation_that_now_lies_behind_is_not_skipped(chat, bank):
    await chat.deploy(pay=flow("payee", "limited", "note", "confirm", "tool"))
    await chat.start()
    await chat.deploy(pay=flow("payee", "limited", "confirm", "note", "tool"))
    await chat(SetSlot("note", "rent"))
    assert (changed(chat), bank.paid) == (True, [])
    await chat(SetSlot("note", "rent"))
    assert bank.paid == []


async def test_a_harmless_edit_asks_nothing_again(chat, bank):
    await chat.deploy(pay=flow("payee", "limited", "confirm", "note", "tool", "email"))
    await chat.start()
    await chat.deploy(pay=flow("payee", "log", "limited", "confirm", "note", "tool", "email"))
    assert await chat(YES) == ["Note?"]
    await chat.deploy(pay=flow("payee", "limited", "confirm", "note", "log", "tool", "email"))
    assert await chat(SetSlot("note", "rent")) == ["Logged.", "Email?"]
    await chat.deploy(pay=flow("payee", "limited", "confirm", "tool", "email", "utter_sent"))
    assert (await chat(SetSlot("email", "home")))[0] == "Sent."
    assert bank.paid == [("ann", 50)]


async def test_a_loop_that_was_always_there_goes_on(chat, bank):
    top, again = {"id": "top", "collect": "payee"}, {"collect": "more", "ask_before_filling": True}
    looping = flow(top, "limited", "confirm", "tool", again | {"next": "top"})
    await chat.deploy(pay=looping)
    await chat.start()
    await chat(YES)
    await chat.deploy(pay=looping, hours=flow("utter_hours"))
    assert await chat(SetSlot("more", "yes")) == ["Send 50 to ann?"]
    await chat(YES)
    assert len(bank.paid) == 2


def looping(*words):
    again = {"collect": "more", "ask_before_filling": True, "next": "top"}
    return flow({"id": "top", "collect": "payee"}, "limited", *words, again)


async def test_in_a_loop_too_one_yes_is_not_spent_twice(chat, bank):
    await chat.deploy(pay=looping("confirm", "tool", "email"))
    await chat.start()
    await chat(YES)
    await chat.deploy(pay=looping("confirm", "email", "tool"))
    await chat(SetSlot("email", "home"))
    assert (changed(chat), bank.paid) == (True, [("ann", 50)])


async def test_a_correction_does_not_jump_forward_to_a_step_that_has_moved(chat, bank):
    await chat.deploy(pay=flow("note", "payee", "limited", "confirm", "tool"))
    await chat(StartFlow("pay"), SetSlot("note", "rent"), SetSlot("payee", "ann"))
    await chat.deploy(pay=flow("payee", "limited", "confirm", "note", "tool"))
    assert ((await chat(SetSlot("note", "gift")))[-1], bank.paid) == ("How much?", [])
    assert chat.reply.slots.note == "gift"


async def test_a_correction_does_not_go_back_to_a_step_that_now_precedes_the_payment(chat, bank):
    await chat.deploy(pay=flow("payee", "limited", "confirm", "tool", "note", "email"))
    await chat.start()
    await chat(YES, SetSlot("note", "rent"))
    await chat.deploy(pay=flow("payee", "limited", "confirm", "note", "tool", "email"))
    assert ((await chat(SetSlot("note", "gift")))[-1], len(bank.paid)) == ("Email?", 1)


async def test_a_flow_keeps_the_slots_that_it_shares_with_one_that_is_gone(chat, bank):
    pay = flow("payee", "limited", "confirm", "note", "tool")
    await chat.deploy(pay=pay, fees=flow("email", "amount"))
    await chat(StartFlow("fees"))
    await chat.start()
    await chat(YES)
    await chat.deploy(pay=pay, fees=flow("amount"))
    await chat(ChitChat())
    assert all(amount == 50 for _, amount in bank.paid)
    assert chat.reply.slots.amount == (50 if chat.setting == "own patterns" else None)


@pytest.mark.parametrize("first", ["{payee}?", "Is there a fee on {amount}?"])
async def test_a_yes_does_not_stand_for_another_question(chat, bank, first):
    def asks(slot, *rest):
        return {"collect": "ok", "utter": f"utter_{slot}", "ask_before_filling": True}, *rest

    responses = {"utter_payee": [{"text": first}], "utter_amount": [{"text": "{amount}?"}]}
    old = flow("payee", "limited", *asks("payee", "note", *asks("amount", "tool")))
    await chat.deploy(responses=responses, pay=old)
    await chat.start()
    await chat(YES)
    await chat.deploy(
        responses=responses, pay=flow("payee", "limited", *asks("amount", "note", "tool"))
    )
    await chat(SetSlot("note", "rent"))
    assert (changed(chat), bank.paid) == (True, [])


def confirming(id, *rest):
    """A confirmation with an id, and what follows a yes."""
    return flow("confirm", *rest)["steps"][0] | {"id": id}


async def test_a_step_is_not_taken_for_its_twin_past_another_confirmation(chat, bank):
    async def deploy(*steps):
        responses = {"utter_ask_again": [{"text": "{amount} to {payee} once more?"}]}
        pay = flow("payee", "limited", confirming("first", *steps))
        await chat.deploy(responses=responses, pay=pay)

    rest = "email", "log", confirming("second", "email", "tool") | {"utter": "utter_ask_again"}
    await deploy(confirming("new", *rest))
    await chat.start()
    await chat(YES)
    await chat(YES)
    await deploy(*rest)
    await chat(SetSlot("email", "home"))
    assert (changed(chat), bank.paid) == (True, [])


async def test_a_confirmation_comes_again_though_a_redeploy_has_reordered_a_loop(chat, bank):
    def asking(*before):
        again = [{"set_slots": [{"amount": None}], "next": "top"}]
        ask = confirming("ask", "note", "action")
        ask["next"][1] = {"else": again}
        return flow({"id": "top", "collect": "payee"}, *before, ask)

    await chat.deploy(pay=asking(), other=flow("raise_amount"))
    await chat(StartFlow("pay"), SetSlot("payee", "ann"))
    await chat(SetSlot("ok", False))
    await chat(YES)
    await chat.deploy(pay=asking("utter_hours"), other=flow("raise_amount"))
    await chat(StartFlow("other"))
    assert ((await chat(SetSlot("note", "rent")))[-1], bank.paid) == ("Send 900 to ann?", [])


def linking(*words):
    return flow("payee", "limited", *words, {"link": "end"}, persisted_slots=["payee", "amount"])


async def test_a_payment_that_has_moved_past_a_link_is_not_made_again(chat, bank):
    await chat.deploy(pay=linking("confirm", "tool"), end=flow("email"))
    await chat.start()
    await chat(YES)
    await chat.deploy(pay=linking("confirm"), end=flow("email", "tool"))
    await chat(SetSlot("email", "home"))
    assert (changed(chat), bank.paid) == (True, [("ann", 50)])


async def test_a_confirmation_that_has_moved_before_a_link_is_not_skipped(chat, bank):
    only_linked = {"if": False}
    await chat.deploy(pay=linking(), end=flow("note", "confirm", "tool", **only_linked))
    await chat.start()
    await chat.deploy(pay=linking("confirm"), end=flow("note", "tool", **only_linked))
    await chat(SetSlot("note", "rent"))
    assert (changed(chat), bank.paid) == (True, [])


async def test_in_a_loop_a_payment_is_not_repeated_on_one_of_its_two_yeses(chat, bank):
    async def deploy(before, after):
        again = {"set_slots": [{"note": None}], "next": "top"}
        second = confirming("second", "action", *after, again) | {"utter": "utter_ask_again"}
        pay = flow(
            {"id": "top", "collect": "payee"}, "limited", confirming("first", *before, second)
        )
        await chat.deploy(responses={"utter_ask_again": [{"text": "Really {amount}?"}]}, pay=pay)

    await deploy([], ["note"])
    await chat.start()
    await chat(YES)
    await chat(YES)
    await deploy(["note"], [])
    await chat(SetSlot("note", "gift"))
    assert (changed(chat), bank.paid) == (True, [("ann", 50)])


async def test_a_loop_of_links_that_was_always_there_goes_on(chat, bank):
    flows = {"pay": linking("confirm", "tool"), "end": flow("more", {"link": "pay"})}
    await chat.deploy(**flows)
    await chat.start()
    await chat(YES)
    await chat.deploy(**flows, hours=flow("utter_hours"))
    assert await chat(SetSlot("more", "yes")) == ["Send 50 to ann?"]


@pytest.mark.parametrize(
    "earlier, later, paid",
    [
        ([], [YES], [("ann", 50)]),
        ([[YES]], [], [("ann", 50)]),
        ([[YES], [SetSlot("amount", 90)]], [], []),
    ],
    ids=["open", "answered", "answered for another amount"],
)
async def test_a_question_that_becomes_a_confirmation(chat, bank, earlier, later, paid):
    await chat.deploy(pay=flow("payee", "limited", "ok", "note", "tool"))
    await chat.start()
    for commands in earlier:
        await chat(*commands)
    await chat.deploy(pay=flow("payee", "limited", "confirm", "note", "tool"))
    await chat(*later, SetSlot("note", "rent"))
    assert (changed(chat), bank.paid) == (not paid, paid)


async def test_an_action_that_version_1_did_not_record_is_confirmed_again(chat, bank):
    await chat.deploy(pay=flow("payee", "limited", "confirm", "note", "action", "email"))
    await chat.start()
    await chat(YES, SetSlot("note", "rent"))
    lease = await next(chat.bots).host.store.lease("ada")
    frame, lease.state.checked_by = lease.state.stack[0], None
    frame.passed = {path: it for path, it in frame.passed.items() if it.kind == "collect"}
    frame.hazards = frame.shape = None
    await lease.save()
    said = await chat(SetSlot("note", "gift"))
    assert (said[-1], bank.paid) == ("Send 50 to ann?", [("ann", 50)])
