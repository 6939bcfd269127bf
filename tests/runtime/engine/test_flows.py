"""Collecting, branching, calling, linking, guards and resets."""

import asyncio

import pytest

from flowc_runtime import SetSlot, StartFlow
from tests.runtime.engine.projects import bank

pytestmark = pytest.mark.anyio

DONE = "can_do_something_else"


async def test_a_flow_asks_branches_and_resets_its_slots(talk):
    chat = await talk(bank())
    assert await chat(StartFlow("pay")) == ["ask_payee"]
    assert await chat(SetSlot("payee", "Bo")) == ["ask_amount"]
    assert await chat(SetSlot("amount", "0")) == ["too_little", "ask_amount"]
    assert await chat(SetSlot("amount", "2000")) == ["large", "ask_sure"]
    assert chat.texts[-1] == "Send 2000 to Bo?"
    asked = chat.reply
    assert await chat(SetSlot("sure", "true")) == ["sent", DONE]
    assert (chat.slots.payee, chat.slots.amount) == (None, None)
    assert asked.slots.amount == 2000.0


async def test_a_snapshot_cannot_be_written(talk):
    chat = await talk(bank())
    await chat(StartFlow("pay"))
    with pytest.raises(TypeError, match="snapshot"):
        chat.slots.payee = "Bo"
    with pytest.raises(AttributeError, match="payer"):
        _ = chat.slots.payer


async def test_filled_slots_are_checked_and_not_asked_unless_the_step_insists(talk):
    chat = await talk(bank())
    given = SetSlot("payee", "Bo"), SetSlot("amount", 0), SetSlot("sure", True)
    assert await chat(StartFlow("pay"), *given) == ["too_little", "ask_amount"]
    assert await chat(SetSlot("amount", 5)) == ["ask_sure"]


@pytest.mark.parametrize(
    ("slot", "given", "stored"),
    [
        ("payee", 50, "50"),
        ("payee", 50.0, "50"),
        ("amount", " 2.5 ", 2.5),
        ("sure", "FALSE", False),
        ("sure", 1, True),
        ("account", "savings", "Savings"),
    ],
)
async def test_values_take_the_slots_type(talk, slot, given, stored):
    chat = await talk(bank())
    assert await chat(SetSlot(slot, given)) == ["ask_rephrase"]  # no flow has a use for it
    assert chat.slots[slot] == stored
    assert type(chat.slots[slot]) is type(stored)


@pytest.mark.parametrize("value", ["lots", "nan", "inf", "1_0", True, [1], 10**400])
async def test_a_value_of_the_wrong_type_is_refused(talk, value):
    chat = await talk(bank())
    await chat(StartFlow("pay"), SetSlot("payee", "Bo"))
    assert await chat(SetSlot("amount", value)) == ["float_slot_rejection", "ask_amount"]
    assert chat.slots.amount is None


async def test_a_wrong_value_given_early_never_stays_and_is_explained_at_its_question(talk):
    chat = await talk(bank())
    assert await chat(StartFlow("pay"), SetSlot("amount", "lots")) == ["ask_payee"]
    assert chat.slots.amount is None
    assert await chat(SetSlot("payee", "Bo")) == ["float_slot_rejection", "ask_amount"]
    assert "lots" in chat.texts[0]


async def test_a_wrong_value_that_no_flow_will_ask_for_is_explained_at_once(talk):
    chat = await talk(bank())
    assert await chat(SetSlot("account", "Gold")) == ["categorical_slot_rejection"]


CALLS = """
outer:
  description: outer
  persisted_slots: [card]
  steps: [{call: inner}, {collect: card}, {set_slots: [{payee: Bo}]}, {link: balance}]
inner:
  description: inner
  if: false
  steps: [{collect: amount}]
guarded:
  description: guarded
  if: slots.verified
  steps: [{action: utter_sent}]
"""


async def test_a_called_flow_keeps_its_slots_until_its_caller_links_away(talk):
    chat = await talk(bank(CALLS))
    assert await chat(StartFlow("outer")) == ["ask_amount"]
    assert await chat(SetSlot("amount", 3)) == ["ask_card"]
    assert chat.slots.amount == 3
    assert await chat(SetSlot("card", "red")) == ["ask_account"]
    assert chat.events("flow_completed", "flow_id") == ["outer"]
    assert (chat.slots.amount, chat.slots.payee, chat.slots.card) == (None, None, "red")


async def test_guards_and_mappings_hold_against_commands(talk):
    chat = await talk(bank(CALLS))
    for commands in (
        [StartFlow("inner")],
        [StartFlow("pattern_restart")],
        [StartFlow("nowhere"), SetSlot("nothing", 1)],
        [SetSlot("verified", True), StartFlow("guarded")],
        [],
    ):
        assert await chat(*commands) == ["ask_rephrase"]
    assert await chat("/StartFlow(guarded)") == ["ask_rephrase"]
    await chat.bot.set_slots("ada", {"verified": True})
    assert await chat("/StartFlow(guarded)") == ["sent", DONE]


async def test_force_slot_filling_drops_every_other_command(talk):
    flow = "f: {description: f, steps: [{collect: card, force_slot_filling: true}]}"
    chat = await talk(bank(flow))
    await chat(StartFlow("f"))
    assert await chat(StartFlow("pay")) == ["ask_rephrase", "ask_card"]
    assert await chat(StartFlow("pay"), SetSlot("card", "red")) == [DONE]


async def test_a_slots_own_rules_fire_at_once_and_out_of_order(talk):
    slots = """
    tip:
      type: float
      validation: {rejections: [{if: slots.tip < 1, utter: utter_too_little}]}
    """
    flow = "f: {description: f, steps: [{collect: card}, {collect: tip}]}"
    chat = await talk(bank(flow, slots, "utter_ask_tip: [{text: Tip?}]"))
    assert await chat(StartFlow("f"), SetSlot("tip", 0)) == ["too_little", "ask_tip"]
    assert await chat(SetSlot("tip", 0)) == ["too_little", "ask_tip"]
    assert await chat(SetSlot("tip", 2)) == ["ask_card"]


async def test_action_listen_waits_for_any_text(talk):
    flow = "f: {description: f, steps: [{action: action_listen}, {action: utter_sent}]}"
    chat = await talk(bank(flow))
    assert await chat(StartFlow("f")) == []
    assert await chat(text="anything") == ["sent", DONE]


async def test_a_project_may_replace_the_collect_loop(talk):
    pattern = """
    pattern_collect_information:
      description: our own
      steps:
        - {id: start, action: action_run_slot_rejections}
        - action: validate_{{context.collect}}
          next:
            - {if: "slots.{{context.collect}} is not null", then: END}
            - else: ask
        - {id: ask, action: utter_large}
        - action: "{{context.utter}}"
        - {action: action_listen, next: start}
    """
    chat = await talk(bank(pattern))
    assert await chat(StartFlow("pay"), SetSlot("payee", "Bo")) == ["large", "ask_amount"]
    assert await chat("/SetSlots(amount=0)") == ["too_little", "large", "ask_amount"]
    assert await chat(SetSlot("payee", "Cy")) == ["corrected_previous_input", "large", "ask_amount"]
    assert await chat(SetSlot("amount", 5)) == ["large", "ask_sure"]
    assert await chat(SetSlot("sure", True)) == ["sent", DONE]


async def test_a_runaway_loop_ends_in_the_error_pattern(talk):
    flow = """
    spin:
      description: spin
      steps:
        - {id: again, noop: true, next: [{if: not slots.verified, then: again}, {else: END}]}
    """
    chat = await talk(bank(flow))
    assert await chat(StartFlow("spin")) == ["internal_error_rasa", DONE]
    assert "1000 steps" in chat.events("error", "message")[0]
    assert await chat(StartFlow("pay")) == ["ask_payee"]


async def test_turns_of_one_conversation_take_turns(talk):
    running = []

    async def slow(turn):
        running.append(turn.text)
        await asyncio.sleep(0.01)
        running.append(turn.text)

    flow = "f: {description: f, steps: [{action: slow}]}"
    chat = await talk(bank(flow, more="actions: [slow]"), actions={"slow": slow})
    await asyncio.gather(*(chat(StartFlow("f"), text=text) for text in "ab"))
    assert running == ["a", "a", "b", "b"]
