import time

import pytest

from flowc_runtime import ChitChat, SetSlot, StartFlow
from tests.runtime.engine.projects import bank

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(("carry_over", "payee"), [("true", "Bo"), ("false", None)])
async def test_an_expired_session_drops_its_flows(talk, monkeypatch, carry_over, payee):
    config = f"session_expiration_time: 1, carry_over_slots_to_new_session: {carry_over}"
    chat = await talk(bank(more=f"session_config: {{{config}}}"))
    await chat(StartFlow("pay"), SetSlot("payee", "Bo"))
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert await chat(ChitChat()) == ["cannot_handle"]
    assert chat.slots.payee == payee


async def test_a_yes_after_the_session_expired_confirms_nothing(talk, monkeypatch):
    flow = "f: {description: f, steps: [{collect: sure}, {action: utter_sent}]}"
    chat = await talk(bank(flow))
    await chat(StartFlow("f"))
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert await chat(SetSlot("sure", True)) == ["ask_rephrase"]
    assert await chat(StartFlow("f")) == ["ask_sure"]


async def test_restart_forgets_everything(talk):
    chat = await talk(bank(responses="utter_restart: [{text: Afresh.}]"))
    await chat(StartFlow("pay"), SetSlot("payee", "Bo"))
    assert await chat("/restart") == ["restart"]
    assert chat.slots.payee is None
    assert await chat(ChitChat()) == ["cannot_handle"]


async def test_session_start_greets_and_keeps_the_metadata(talk):
    pattern = "pattern_session_start: {description: s, steps: [{action: utter_balance}]}"
    chat = await talk(bank(pattern))
    assert await chat(StartFlow("pay")) == ["ask_payee"]
    assert await chat("/session_start", metadata={"from": "web"}) == ["balance"]
    assert chat.slots.session_started_metadata == {"from": "web"}


async def test_a_projects_own_session_start_runs_once_for_each_session(talk):
    runs = []

    async def start(turn):
        runs.append(turn.conversation_id)
        turn.slots.verified = True

    chat = await talk(
        bank(more="actions: [action_session_start]"), actions={"action_session_start": start}
    )
    await chat("/session_start")
    await chat(StartFlow("pay"))
    assert (runs, chat.slots.verified) == (["ada"], True)
    await chat("/restart")
    await chat(StartFlow("pay"))
    assert (runs, chat.slots.verified) == (["ada", "ada"], True)


async def test_an_ended_session_answers_only_a_restart(talk):
    chat = await talk(bank())
    await chat(StartFlow("pay"))
    assert await chat("/session_end") == []
    assert await chat(StartFlow("pay")) == []
    await chat("/restart")
    assert await chat(StartFlow("pay")) == ["ask_payee"]


async def test_three_silences_in_a_row_end_the_call(talk):
    chat = await talk(bank())
    await chat(StartFlow("pay"))
    assert await chat("/silence_timeout") == ["ask_payee"]
    await chat(SetSlot("payee", "Bo"))
    assert await chat("/silence_timeout") == ["ask_amount"]
    assert await chat("/silence_timeout") == ["ask_still_there", "ask_amount"]
    assert await chat("/silence_timeout") == ["inform_hangup"]


async def test_deleting_forgets_the_conversation(talk):
    chat = await talk(bank())
    await chat(StartFlow("pay"), SetSlot("payee", "Bo"))
    assert await chat.bot.delete("ada")
    assert not await chat.bot.delete("ada")
    assert await chat(StartFlow("pay")) == ["ask_payee"]
