"""One build saves a conversation, and another goes on with it."""

import pytest

from flowc_runtime import SetSlot, StartFlow
from tests.runtime.stores.bank import Outside, compile_bank, said

pytestmark = pytest.mark.anyio

TO_SPEED = StartFlow("pay"), SetSlot("recipient", "Bob"), SetSlot("amount", 5)
TO_SURE = (*TO_SPEED, SetSlot("speed", "fast"))
YES = SetSlot("sure", True)

NOTE = (
    ("slots:\n", "slots:\n  note: {type: text, initial_value: none given}\n"),
    ("responses:\n", "responses:\n  utter_ask_note: [{text: Any note?}]\n"),
)
ASKS_FOR_NOTE = (
    "      - collect: sure\n",
    "      - {collect: note, ask_before_filling: true}\n      - collect: sure\n",
)


@pytest.fixture
def outside():
    return Outside()


@pytest.fixture
def deploy(tmp_path, outside):
    """Compiles the bank with some edits, and gives a function that talks to that build."""

    def deploy(*edits):
        folder = tmp_path / f"build {len(list(tmp_path.glob('build *')))}"
        assistant = compile_bank(folder, *edits)

        async def send(*commands):
            async with outside.open(assistant, f"sqlite:///{tmp_path}/bank.db") as bot:
                reply = await bot.send("ada", commands=commands)
            assert [e for e in reply.events if e["event"] == "error"] == []
            return reply

        return send

    return deploy


async def test_it_goes_on_at_its_step_wherever_that_has_moved(deploy):
    old = deploy()
    new = deploy(
        (
            "      - collect: recipient\n",
            "      - action: utter_paying\n      - collect: recipient\n",
        ),
        ("      - collect: amount\n", "      - action: utter_paid\n      - collect: amount\n"),
        ("Send {amount}", "Really send {amount}"),
    )
    assert said(await old(*TO_SPEED)) == ["ask_speed"]
    reply = await new(SetSlot("speed", "slow"))
    assert [message.text for message in reply.messages] == ["Really send 5 to Bob?"]


async def test_a_new_slot_has_its_initial_value(deploy):
    await deploy()(*TO_SURE)
    reply = await deploy(*NOTE)(YES)
    assert (said(reply), reply.slots.note) == (["paying", "paid"], "none given")


@pytest.mark.parametrize(
    "edit",
    [
        pytest.param(("      - collect: speed\n", ""), id="its step"),
        pytest.param(("      - call: details\n", ""), id="the call that led there"),
        pytest.param(("details", "particulars"), id="the called flow"),
        pytest.param(("  pay:", "  send:"), id="its flow"),
        pytest.param(("speed", "pace"), id="its slot"),
    ],
)
async def test_code_change_runs_when_something_is_gone(deploy, outside, edit):
    await deploy()(*TO_SPEED)
    new = deploy(edit)
    reply = await new(SetSlot("speed", "slow"))
    assert said(reply) == ["inform_code_change"]
    assert (reply.slots.recipient, outside.calls) == (None, [])
    assert said(await new(StartFlow("pay"), StartFlow("send"))) == ["ask_recipient"]


async def test_an_answer_left_over_from_a_lost_flow_confirms_nothing_later(deploy, outside):
    await deploy()(*TO_SURE)
    new = deploy(("      - collect: sure\n", "      - collect: sure\n" * 2))
    assert said(await new(YES)) == ["inform_code_change"]
    assert said(await new(*TO_SURE)) == ["ask_sure"]
    assert "transfer" not in outside.calls


async def test_a_namesake_is_never_taken_for_the_step(deploy, outside):
    await deploy()(*TO_SURE)
    twice = (
        "      - action: utter_paid\n",
        "      - {collect: sure, ask_before_filling: true}\n      - action: utter_paid\n",
    )
    assert said(await deploy(twice)(YES)) == ["inform_code_change"]
    assert "transfer" not in outside.calls


async def test_waiting_at_the_later_namesake_never_lands_on_the_earlier(deploy, outside):
    again = "      - {collect: sure, ask_before_filling: true}\n"
    twice = deploy(("      - action: utter_paid\n", f"{again}      - action: utter_paid\n"))
    await twice(*TO_SURE)
    assert said(await twice(YES)) == ["paying", "ask_sure"]
    assert said(await deploy()(YES)) == ["inform_code_change"]
    assert outside.calls.count("transfer") == 1


async def test_an_id_reused_for_another_kind_of_step_is_not_the_same_step(deploy, outside):
    await deploy(("- collect: sure\n", "- {id: last, collect: sure}\n"))(*TO_SURE)
    new = deploy(("- call: transfer\n", "- id: last\n        call: transfer\n"))
    assert said(await new(SetSlot("sure", False))) == ["inform_code_change"]
    assert "transfer" not in outside.calls


async def test_two_builds_take_turns_and_keep_each_others_slots(deploy):
    old, new = deploy(), deploy(*NOTE, ASKS_FOR_NOTE)
    assert said(await old(*TO_SPEED)) == ["ask_speed"]
    assert said(await new(SetSlot("speed", "fast"))) == ["ask_note"]
    assert said(await new(SetSlot("note", "rent"))) == ["ask_sure"]
    reply = await old()
    assert (said(reply)[-1], "note" in reply.slots) == ("ask_sure", False)
    assert (await new()).slots.note == "rent"
    assert said(await old(YES)) == ["paying", "paid"]


async def test_rolling_back_from_a_step_that_is_new(deploy):
    old, new = deploy(), deploy(*NOTE, ASKS_FOR_NOTE)
    assert said(await new(*TO_SURE)) == ["ask_note"]
    assert said(await old(SetSlot("note", "rent"))) == ["inform_code_change"]
    assert said(await old(*TO_SURE)) == ["ask_sure"]


@pytest.mark.parametrize(
    ("edit", "question", "answer"),
    [
        (("[slow, fast]", "[slow, instant]"), "ask_speed", SetSlot("speed", "instant")),
        (
            ("recipient: {type: text}", "recipient: {type: float}"),
            "ask_recipient",
            SetSlot("recipient", 42),
        ),
    ],
)
async def test_an_answer_that_no_longer_fits_is_asked_for_again(
    deploy, outside, edit, question, answer
):
    await deploy()(*TO_SURE)
    new = deploy(edit)
    assert said(await new(YES)) == [question]
    # The yes was to other details.
    assert said(await new(answer)) == ["ask_sure"]
    assert "transfer" not in outside.calls


async def test_a_value_given_early_that_no_longer_fits_is_asked_for_again(deploy):
    await deploy()(StartFlow("pay"), SetSlot("amount", 5), SetSlot("speed", "fast"))
    reply = await deploy(("[slow, fast]", "[slow, instant]"))(SetSlot("recipient", "Bob"))
    assert (said(reply)[-1], reply.slots.speed) == ("ask_speed", None)


async def test_a_value_that_fits_its_new_type_is_converted(deploy):
    await deploy()(*TO_SPEED)
    reply = await deploy(("amount: {type: float}", "amount: {type: text}"))(TO_SURE[-1])
    assert (said(reply), reply.slots.amount) == (["ask_sure"], "5")


async def test_a_misfit_from_before_a_payment_does_not_pay_again(deploy, outside):
    rated = (
        "      - action: utter_paid\n",
        "      - {collect: note, ask_before_filling: true}\n      - action: utter_paid\n",
    )
    assert said(await deploy(*NOTE, rated)(*TO_SURE, YES))[-1] == "ask_note"
    new = deploy(*NOTE, rated, ("[slow, fast]", "[slow, instant]"))
    assert said(await new(SetSlot("note", "rent"))) == ["inform_code_change"]
    assert outside.calls.count("transfer") == 1


async def test_a_correction_does_not_go_back_to_a_step_that_is_gone(deploy):
    await deploy()(*TO_SURE)
    new = deploy(("- collect: recipient\n", "- set_slots: [recipient: Bob]\n"))
    assert said(await new(SetSlot("recipient", "Eve")))[0] == "inform_code_change"
