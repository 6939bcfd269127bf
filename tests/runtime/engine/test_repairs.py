"""Cancelling, changing the subject, and the smaller repair patterns."""

import pytest

from flowc_runtime import (
    CancelFlow,
    CannotHandle,
    ChitChat,
    Clarify,
    HumanHandoff,
    RepeatLastBotMessages,
    SearchAndReply,
    SetSlot,
    SkipQuestion,
    StartFlow,
)
from tests.runtime.engine.projects import bank

pytestmark = pytest.mark.anyio

DONE = "can_do_something_else"
GO_BACK = "ask_continue_interrupted_flow_confirmation"
BALANCE = StartFlow("balance"), SetSlot("account", "current")


@pytest.fixture
async def paying(talk):
    chat = await talk(bank())
    assert await chat(StartFlow("pay"), SetSlot("payee", "Bo")) == ["ask_amount"]
    return chat


@pytest.mark.parametrize(
    ("commands", "said"),
    [
        ([ChitChat()], ["cannot_handle"]),
        ([CannotHandle()], ["cannot_handle"]),
        ([SearchAndReply()], ["no_knowledge_base"]),
        ([HumanHandoff()], ["human_handoff_not_available"]),
        ([SkipQuestion()], ["skip_question_answer"]),
        ([Clarify()], ["clarification_no_options_rasa"]),
        ([RepeatLastBotMessages()], []),
        ([StartFlow("pay")], []),
        ([], ["ask_rephrase"]),
    ],
)
async def test_the_open_question_is_asked_again(paying, commands, said):
    assert await paying(*commands) == [*said, "ask_amount"]


async def test_clarifying_offers_real_flows_by_name(talk):
    chat = await talk(bank())
    await chat(Clarify("pay", "nowhere", "block", "balance"))
    assert chat.texts == ["Which of these do you mean: pay someone, block a card or balance?"]
    await chat(Clarify("pay", "nowhere"))
    assert chat.texts == ["Do you mean this: pay someone?"]


async def test_with_nothing_to_repeat_the_user_still_gets_an_answer(talk):
    chat = await talk(bank())
    assert await chat(RepeatLastBotMessages()) == ["ask_rephrase"]


async def test_cancelling_resets_the_flow(paying):
    assert await paying(CancelFlow()) == ["flow_cancelled_rasa", DONE]
    assert paying.slots.payee is None
    assert paying.events("flow_cancelled", "flow_id") == ["pay"]
    assert await paying(CancelFlow()) == ["ask_rephrase"]


async def test_starting_over_keeps_what_the_same_message_gave(paying):
    said = await paying(CancelFlow(), StartFlow("pay"), SetSlot("payee", "Cy"))
    assert said == ["flow_cancelled_rasa", "ask_amount"]
    assert paying.slots.payee == "Cy"


async def test_two_flows_run_in_the_order_mentioned(talk):
    chat = await talk(bank())
    assert await chat(StartFlow("block"), StartFlow("balance")) == ["ask_card"]
    assert await chat(SetSlot("card", "red")) == ["blocked", "ask_account"]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ([SetSlot("continue_interrupted_flow_confirmation", True)], ["ask_amount"]),
        ([SetSlot("continue_interrupted_flow_confirmation", False)], [DONE]),
        ([SetSlot("amount", 5)], ["ask_sure"]),
        ([SetSlot("payee", "Cy")], ["corrected_previous_input", "ask_amount"]),
        ([StartFlow("pay")], ["ask_amount"]),
        ([CancelFlow()], ["flow_cancelled_rasa", DONE]),
        ([ChitChat()], ["cannot_handle", GO_BACK]),
        (BALANCE, ["balance", GO_BACK]),
        ([SetSlot("continue_interrupted_flow_confirmation", False), *BALANCE], ["balance", DONE]),
        ([SetSlot("continue_interrupted_flow_confirmation", True), *BALANCE], ["balance", GO_BACK]),
    ],
)
async def test_after_a_digression_the_user_chooses(paying, answer, said):
    assert await paying(*BALANCE) == ["balance", GO_BACK]
    assert paying.events("flow_interrupted", "flow_id") == ["pay"]
    assert await paying(*answer) == said


async def test_cancelling_a_digression_leaves_the_flow_beneath(paying):
    await paying(StartFlow("block"))
    assert await paying(CancelFlow()) == ["flow_cancelled_rasa", GO_BACK]
    await paying(SetSlot("continue_interrupted_flow_confirmation", True))
    assert paying.events("flow_resumed", "flow_id") == ["pay"]


async def test_of_several_paused_flows_the_user_picks_one(paying):
    await paying(StartFlow("block"))
    assert await paying(*BALANCE) == ["balance", "ask_interrupted_flow_to_continue"]
    assert await paying(SetSlot("interrupted_flow_to_continue", "the other")) == [
        "ask_interrupted_flow_to_continue"
    ]
    assert await paying(SetSlot("interrupted_flow_to_continue", "Pay someone")) == ["ask_amount"]
    await paying(SetSlot("amount", 5))
    assert await paying(SetSlot("sure", True)) == ["sent", GO_BACK]
    assert "block a card" in paying.texts[-1]


async def test_of_several_paused_flows_an_answer_picks_its_own(paying):
    await paying(StartFlow("block"))
    await paying(*BALANCE)
    assert await paying(SetSlot("amount", 5)) == ["ask_sure"]
    assert await paying(SetSlot("sure", True)) == ["sent", GO_BACK]


async def test_a_link_goes_back_to_a_flow_in_progress(talk):
    chat = await talk(bank("help: {description: h, steps: [{link: pay}]}"))
    await chat(StartFlow("pay"), SetSlot("payee", "Bo"), SetSlot("amount", 5))
    assert await chat(StartFlow("help")) == ["ask_sure"]
    assert await chat(SetSlot("sure", True)) == ["sent", DONE]


async def test_a_link_from_a_pattern_does_not_double_the_question_of_going_back(talk):
    chat = await talk(bank("pattern_chitchat: {description: c, steps: [{link: block}]}"))
    await chat(StartFlow("pay"))
    await chat(*BALANCE)
    await chat(ChitChat())
    assert await chat(SetSlot("card", "red")) == ["blocked", GO_BACK]
    assert await chat(SetSlot("continue_interrupted_flow_confirmation", True)) == ["ask_payee"]


TIPPING = {
    "flows": "tip: {description: t, steps: [{collect: card}, {collect: tip}]}",
    "slots": """
    tip: {type: float, validation: {rejections: [{if: slots.tip < 1, utter: utter_too_little}]}}
    """,
    "responses": "utter_ask_tip: [{text: What tip?}]",
}


async def test_a_flow_has_started_while_a_value_given_for_it_is_validated(talk):
    chat = await talk(bank(**TIPPING))
    await chat(StartFlow("pay"))
    assert await chat(StartFlow("tip"), SetSlot("tip", 0)) == ["too_little", "ask_tip"]
    assert "tip" in chat.events("flow_started", "flow_id")
    assert await chat(CancelFlow()) == ["flow_cancelled_rasa", GO_BACK]
    assert "pay someone" in chat.texts[-1]


async def test_with_no_flow_a_validated_value_gets_an_answer_and_no_question(talk):
    chat = await talk(bank(**TIPPING))
    assert await chat(SetSlot("tip", 0)) == ["too_little"]
    assert await chat(SetSlot("tip", 2)) == ["ask_rephrase"]


async def test_a_slot_that_is_mapped_from_any_text_takes_the_message(talk):
    project = bank(
        "review: {description: r, steps: [{collect: remark}, {collect: card}]}",
        "remark: {type: text, mappings: [{type: from_text}]}",
        "utter_ask_remark: [{text: And?}]",
    )
    chat = await talk(project)
    await chat(StartFlow("review"))
    assert await chat(SetSlot("remark", "fine"), text="It was fine.") == ["ask_card"]
    assert chat.slots.remark == "It was fine."


async def test_of_several_paused_flows_the_user_may_want_none(paying):
    await paying(StartFlow("block"))
    await paying(*BALANCE)
    assert await paying(SetSlot("interrupted_flow_to_continue", "none")) == [DONE]
    assert paying.events("flow_cancelled", "flow_id") == ["block", "pay"]


async def test_a_digression_that_shares_a_slot_gives_the_answer_back(talk):
    flow = "look_up: {description: l, steps: [{collect: payee}, {action: utter_balance}]}"
    chat = await talk(bank(flow))
    await chat(StartFlow("pay"), SetSlot("payee", "Bo"))
    assert await chat(StartFlow("look_up"), SetSlot("payee", "Cy")) == ["balance", GO_BACK]
    await chat(SetSlot("amount", 5))
    assert chat.texts == ["Send 5 to Bo?"]


async def test_starting_a_flow_answers_anything_else(talk):
    pattern = "pattern_completed: {description: c, steps: [{collect: continue_conversation}]}"
    chat = await talk(bank(pattern))
    assert await chat(*BALANCE) == ["balance", "ask_continue_conversation"]
    assert await chat(*BALANCE) == ["balance", "ask_continue_conversation"]
    assert await chat("/SetSlots(continue_conversation=false)") == []


@pytest.mark.parametrize(
    ("text", "said"),
    [(" ", "user_input_empty_error_rasa"), ("x" * 421, "user_input_too_long_error_rasa")],
)
async def test_an_unreadable_message_leaves_the_flow_alone(paying, text, said):
    assert await paying(text) == [said, "ask_amount"]


async def test_the_length_limit_applies_to_commands_too(paying):
    said = await paying(SetSlot("amount", 5), text="x" * 421)
    assert said == ["user_input_too_long_error_rasa", "ask_amount"]


async def boom(turn):
    raise RuntimeError("no luck")


async def test_a_failing_action_cancels_its_flow_and_is_logged_with_its_line(talk, caplog):
    flow = "f: {description: f, steps: [{collect: card}, {action: boom}, {action: utter_sent}]}"
    chat = await talk(bank(flow, more="actions: [boom]"), actions={"boom": boom})
    assert await chat(StartFlow("f"), SetSlot("card", "red")) == ["internal_error_rasa", DONE]
    assert chat.slots.card is None
    assert "data/flows.yml:22" in caplog.text
    assert "no luck" in caplog.text
    assert await chat(StartFlow("pay")) == ["ask_payee"]


async def test_a_failing_error_pattern_still_gets_an_answer(talk):
    flows = """
    f: {description: f, steps: [{action: boom}]}
    pattern_internal_error: {description: e, steps: [{action: boom}]}
    """
    chat = await talk(bank(flows, more="actions: [boom]"), actions={"boom": boom})
    assert await chat(StartFlow("f")) == ["internal_error_rasa"]
    assert await chat(StartFlow("pay")) == ["ask_payee"]
