import pytest

from flowc_runtime import CancelFlow, SetSlot, StartFlow
from tests.runtime.engine.projects import bank
from tests.support.mcp_mock import MockMcp
from tests.support.servers import Server

pytestmark = pytest.mark.anyio

CORRECTED = "corrected_previous_input"
GO_BACK = "ask_continue_interrupted_flow_confirmation"
TO_CONFIRM = StartFlow("pay"), SetSlot("payee", "Bo"), SetSlot("amount", 5)


async def test_a_correction_chooses_branches_anew(talk):
    chat = await talk(bank())
    assert await chat(*TO_CONFIRM) == ["ask_sure"]
    assert await chat(SetSlot("amount", 5000)) == [CORRECTED, "large", "ask_sure"]
    assert chat.texts[0] == "All right, I've changed that to 5000."


async def test_a_yes_beside_a_correction_does_not_confirm_the_new_value(talk):
    chat = await talk(bank())
    await chat(*TO_CONFIRM)
    assert await chat(SetSlot("sure", True), SetSlot("payee", "Cy")) == [CORRECTED, "ask_sure"]


async def test_null_asks_again_and_later_answers_survive(talk):
    chat = await talk(bank())
    await chat(*TO_CONFIRM)
    assert await chat(SetSlot("payee", None)) == [CORRECTED, "ask_payee"]
    assert await chat(SetSlot("payee", "Cy")) == ["ask_sure"]


async def test_the_same_value_again_is_no_correction(talk):
    chat = await talk(bank())
    await chat(*TO_CONFIRM)
    assert await chat(SetSlot("amount", "5")) == ["ask_sure"]


async def test_a_corrected_value_is_checked_like_any_other(talk):
    chat = await talk(bank())
    await chat(*TO_CONFIRM)
    assert (await chat(SetSlot("amount", 0)))[-2:] == ["too_little", "ask_amount"]


async def test_a_correction_goes_back_into_a_finished_child(talk):
    flows = """
    outer: {description: o, steps: [{call: inner}, {call: block}]}
    inner: {description: i, steps: [{collect: payee}, {action: utter_large}, {collect: amount}]}
    """
    chat = await talk(bank(flows))
    await chat(StartFlow("outer"), SetSlot("payee", "Bo"), SetSlot("amount", 5))
    assert await chat(SetSlot("payee", "Cy")) == [CORRECTED, "large", "ask_card"]
    assert await chat(SetSlot("card", "red")) == ["blocked", "can_do_something_else"]


async def test_a_slot_that_is_always_asked_is_only_reset(talk):
    flow = (
        "f: {description: f, steps: [{collect: sure, ask_before_filling: true}, {collect: card}]}"
    )
    chat = await talk(bank(flow))
    await chat(StartFlow("f"))
    await chat(SetSlot("sure", True))
    assert await chat(SetSlot("sure", False)) == ["ask_sure"]


CONFIRMING = """
pattern_correction:
  description: ask first
  steps:
    - collect: confirm_correction
      next:
        - if: slots.confirm_correction
          then: [{action: action_correct_flow_slot, next: END}]
        - else: END
"""


async def test_a_pattern_may_hold_a_correction_and_decline_it(talk):
    chat = await talk(bank(CONFIRMING))
    await chat(*TO_CONFIRM)
    assert await chat(SetSlot("payee", "Cy")) == ["ask_confirm_correction"]
    await chat("/SetSlots(confirm_correction=false)")
    assert chat.texts == ["Send 5 to Bo?"]

    await chat(SetSlot("payee", "Cy"))
    assert await chat(SetSlot("payee", "Di"), SetSlot("amount", 6)) == ["ask_confirm_correction"]
    await chat("/SetSlots(confirm_correction=true)")
    assert chat.texts == ["Send 6 to Di?"]


YES = SetSlot("confirm_correction", True)


@pytest.mark.parametrize(
    ("answer", "last"),
    [
        ([SetSlot("payee", "Bo")], "Send 5 to Bo?"),
        ([YES, SetSlot("payee", "Cy")], "Send 5 to Cy?"),
        ([SetSlot("confirm_correction", False), SetSlot("payee", "Bo")], "Send 5 to Bo?"),
    ],
)
async def test_naming_either_value_settles_a_held_correction(talk, answer, last):
    chat = await talk(bank(CONFIRMING))
    await chat(*TO_CONFIRM)
    await chat(SetSlot("payee", "Cy"))
    await chat(*answer)
    assert chat.texts == [last]


@pytest.mark.parametrize(
    ("messages", "last"),
    [
        ([[SetSlot("payee", "Di")], [YES], [StartFlow("pay")]], "Send 5 to Di?"),
        ([[StartFlow("pay")], [YES]], "Send 5 to Cy?"),
        ([[CancelFlow()]], "Which card?"),
    ],
)
async def test_a_held_correction_stays_with_its_flow_while_another_is_queued(talk, messages, last):
    chat = await talk(bank(CONFIRMING))
    await chat(*TO_CONFIRM)
    assert await chat(SetSlot("payee", "Cy"), StartFlow("block")) == ["ask_confirm_correction"]
    for commands in messages:
        await chat(*commands)
    assert chat.texts[-1] == last


async def test_a_held_correction_waits_while_its_flow_is_paused(talk):
    chat = await talk(bank(CONFIRMING))
    await chat(*TO_CONFIRM)
    await chat(SetSlot("payee", "Cy"))
    await chat(StartFlow("block"))
    assert await chat(SetSlot("card", "red"), StartFlow("balance")) == ["ask_account"]
    assert await chat(StartFlow("pay")) == ["ask_confirm_correction"]


@pytest.mark.parametrize(
    ("beside", "said"),
    [
        ([], [CORRECTED, "ask_card"]),
        ([CancelFlow()], ["flow_cancelled_rasa", CORRECTED, GO_BACK]),
        ([SetSlot("card", "red")], [CORRECTED, "blocked", GO_BACK]),
    ],
)
async def test_a_paused_flow_is_corrected_too_so_its_rules_hold(talk, beside, said):
    chat = await talk(bank())
    await chat(*TO_CONFIRM)
    await chat(StartFlow("block"))
    assert await chat(SetSlot("amount", 0), *beside) == said
    assert await chat(StartFlow("pay")) == ["too_little", "ask_amount"]


PAYING = """
f:
  description: f
  steps:
    - id: top
      collect: amount
    - call: send
      mcp_server: bank
      mapping: {input: [{param: amount, slot: amount}], output: []}
    - collect: card
    - collect: account
"""
SERVER = "mcp_servers: [{name: bank, url: 'http://127.0.0.1:1/mcp', type: http}]"


@pytest.mark.parametrize(
    ("settings", "said", "sent"),
    [
        ("", "correction_too_late", [5]),
        ("[tool.flowc]\nrepeatable-tools = ['send']", CORRECTED, [5, 6]),
    ],
)
async def test_only_a_repeatable_tool_is_called_again(talk, settings, said, sent):
    tools = MockMcp()
    with Server(tools) as server:
        chat = await talk(
            bank(PAYING, more=SERVER), {"pyproject.toml": settings}, addresses={"bank": server.url}
        )
        await chat(StartFlow("f"), SetSlot("amount", 5), SetSlot("card", "red"))
        assert await chat(SetSlot("amount", 6)) == [said, "ask_account"]
        assert chat.slots.amount == sent[-1]
        assert await chat(SetSlot("card", "blue")) == [CORRECTED, "ask_account"]
    assert [call["arguments"]["amount"] for call in tools.calls] == sent
