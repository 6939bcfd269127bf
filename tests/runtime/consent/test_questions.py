"""However a confirmation is asked and answered, its yes counts for it and for nothing else."""

import json

import pytest
import yaml

from flowc_runtime import HumanHandoff, SetSlot, StartFlow
from flowc_runtime.engine.quotes import quoted
from flowc_runtime.spec import payloads
from tests.runtime.consent.paying import OWN_PATTERNS, QUESTION, YES, flow, in_every_setting

pytestmark = pytest.mark.anyio

PAY = flow("payee", "limited", "confirm", "tool")
WITH_NOTE = flow("payee", "limited", "confirm", "note", "tool")
TAKES_ANY_YES = flow("ok", "action")
MORE = {"collect": "verified", "utter": "utter_ask_more", "ask_before_filling": True}


async def test_a_projects_pattern_may_ask_in_its_own_way(chat, bank):
    pattern = yaml.safe_load(OWN_PATTERNS)["pattern_collect_information"]
    pattern["steps"][1]["action"] = "log"
    await chat.deploy(pay=PAY, pattern_collect_information=pattern)
    assert await chat.start() == ["Logged."]
    await chat(YES)
    assert bank.paid == [("ann", 50)]


async def test_a_confirmation_of_another_slot_leaves_the_question_open(chat, bank):
    await chat.deploy(pay=PAY, other=flow(MORE))
    await chat.start()
    await chat(StartFlow("other"))
    await chat(SetSlot("verified", True))
    await chat(YES)
    assert bank.paid == [("ann", 50)]


async def test_a_second_yes_to_another_flow_brings_the_question_back(chat, bank):
    await chat.deploy(pay=PAY, other=flow("confirm"))
    await chat.start()
    await chat(StartFlow("other"))
    await chat(YES)
    assert (await chat(YES), bank.paid) == ([QUESTION], [])


async def test_an_intent_answers_only_the_open_confirmation(chat, bank):
    slot = {"type": "bool", "mappings": [{"type": "from_intent", "intent": "yes", "value": True}]}
    await chat.deploy(slots={"ok": slot, "verified": slot}, pay=PAY, other=flow(MORE))
    await chat.start()
    await chat(StartFlow("other"))
    await chat("/yes")
    assert (await chat(StartFlow("pay")), bank.paid) == ([QUESTION], [])
    await chat("/yes")
    assert await chat("/yes")
    assert (chat.reply.slots.ok, bank.paid) == (None, [("ann", 50)])


async def test_a_yes_does_not_carry_over_to_a_new_session(chat, bank):
    await chat.deploy(pay=WITH_NOTE, other=TAKES_ANY_YES)
    await chat.start()
    await chat(YES)
    await chat("/session_start")
    assert (await chat(StartFlow("other")), bank.paid) == ([QUESTION], [])


@pytest.mark.parametrize("kept, paid", [([], 0), (["ok"], 1)])
async def test_a_yes_opens_another_flows_guard_only_if_it_is_persisted(chat, bank, kept, paid):
    await chat.deploy(
        pay=WITH_NOTE | {"persisted_slots": kept}, other=flow("action", **{"if": "slots.ok"})
    )
    await chat.start()
    await chat(YES)
    await chat(StartFlow("other"))
    assert (len(bank.paid), chat.reply.slots.ok) == (paid, True)


@in_every_setting
async def test_a_patterns_confirmation_comes_again_if_a_value_changes(chat, bank):
    await chat.deploy(pay=PAY, pattern_human_handoff=flow("payee", "amount", "confirm", "action"))
    await chat(HumanHandoff(), SetSlot("payee", "ann"), SetSlot("amount", 50))
    assert (await chat(YES, SetSlot("amount", 90)), bank.paid) == (["Send 90 to ann?"], [])
    await chat(YES)
    assert bank.paid == [("ann", 90)]


@in_every_setting
@pytest.mark.parametrize("steps", [["confirm", "tool"], ["action"]], ids=" ".join)
async def test_a_value_for_the_next_round_of_a_loop_is_no_correction(chat, bank, steps):
    clear = {"set_slots": [{"payee": None}, {"amount": None}]}
    again = MORE | {"next": [{"if": "slots.verified", "then": "top"}, {"else": "END"}]}
    await chat.deploy(pay=flow({"id": "top", "collect": "payee"}, "limited", *steps, clear, again))

    async def confirm():
        if "confirm" in steps:
            await chat(YES)

    await chat.start()
    await confirm()
    await chat(SetSlot("verified", True), SetSlot("payee", "bob"), SetSlot("amount", 7))
    await confirm()
    await chat(SetSlot("verified", True))
    assert await chat(SetSlot("amount", 900)) == ["To whom?"]
    assert await chat(SetSlot("payee", "cy")) == ["Too much.", "How much?"]
    assert bank.paid == [("ann", 50), ("bob", 7)]


async def test_a_yes_before_a_link_pays_once_though_it_showed_no_kept_slot(chat, bank):
    await chat.deploy(
        pay=flow("payee", "limited", "confirm", {"link": "send"}),
        send=flow("note", "action", "email"),
    )
    await chat.start()
    await chat(YES)
    await chat(SetSlot("note", "rent"))
    await chat(SetSlot("note", "food"))
    assert (chat.reply.messages[0].response, len(bank.paid)) == ("utter_correction_too_late", 1)


async def test_a_yes_that_was_used_before_a_link_makes_nothing_too_late(chat, bank):
    await chat.deploy(
        pay=flow("payee", "limited", "confirm", "action", {"link": "survey"}),
        survey=flow("note", "log", "email"),
    )
    await chat.start()
    await chat(YES)
    await chat(SetSlot("note", "good"))
    await chat(SetSlot("note", "bad"))
    assert (chat.reply.slots.note, len(bank.paid)) == ("bad", 1)


async def test_a_link_to_a_flow_with_no_effects_makes_nothing_too_late(chat):
    await chat.deploy(
        pay=flow("payee", "limited", "confirm", {"link": "fees"}, persisted_slots=["amount"]),
        fees=flow("amount", "note"),
    )
    await chat.start()
    await chat(YES)
    await chat(SetSlot("amount", 7))
    assert chat.reply.slots.amount == 7


@pytest.mark.parametrize(
    "value, parts, is_quoted",
    [
        (12.5, {"text": "Pay 12.50?"}, True),
        (1200.0, {"text": "Pay $1,200.00?"}, True),
        (1200.5, {"text": "1.200,50 €?"}, True),
        (9.999, {"text": "Pay 10.00?"}, True),
        (50, {"text": "Sure?", "buttons": [{"title": "Pay 50"}]}, True),
        ("ann", {"text": "To Ann?"}, True),
        ({"items": ["pen"]}, {"text": "One pen?"}, True),
        (5, {"text": "Pay 50?"}, False),
        ("ann", {"text": "To Anna?"}, False),
        (True, {"text": "1 true?"}, False),
        ("", {"text": "Sure?"}, False),
    ],
)
def test_what_an_actions_own_question_shows(value, parts, is_quoted):
    message = {"event": "bot", "response": None, **parts}
    assert quoted(message, {"x": value}) == ["x"] * is_quoted


@pytest.mark.parametrize(
    "written, arrives",
    [
        ("5", 5),
        ("True", True),
        (json.dumps('say "hi"'), 'say "hi"'),
        ('1, "is_admin": true', '1, "is_admin": true'),
    ],
)
def test_an_entity_outside_quotes_arrives_as_one_value(written, arrives):
    payload = payloads.assemble(['/inform{"note": ', written, ', "to": "', 'a"b', '"}'])
    assert payloads.parse(payload).entities == {"note": arrives, "to": 'a"b'}
