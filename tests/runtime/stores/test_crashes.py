"""A turn that is cut off: the database keeps only what was saved, as after a crash."""

import asyncio

import pytest

from flowc_runtime import SetSlot, StartFlow, StoreError
from flowc_runtime.engine.state import MAX_REPLIES
from tests.runtime.stores.bank import Outside, compile_bank, said
from tests.runtime.stores.conftest import databases, only

pytestmark = pytest.mark.anyio

DETAILS = [
    StartFlow("pay"),
    SetSlot("recipient", "Bob"),
    SetSlot("amount", 5),
    SetSlot("speed", "fast"),
]
YES = [SetSlot("sure", True)]


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    return compile_bank(tmp_path_factory.mktemp("bank"))


@pytest.fixture
def outside():
    return Outside()


@pytest.fixture
def send(bank, outside, url):
    """Each message goes to a replica that has just started."""

    async def send(commands, key=None):
        async with outside.open(bank, url) as bot:
            return await bot.send("ada", commands=commands, idempotency_key=key)

    return send


@pytest.fixture
def crash_in(send, outside):
    async def crash_in(call, commands, key=None):
        outside.hang_in = call
        turn = asyncio.create_task(send(commands, key))
        await asyncio.wait_for(outside.hanging.wait(), 30)
        turn.cancel()
        await asyncio.wait([turn])

    return crash_in


@databases
async def test_the_intent_is_saved_before_the_call(send, outside, connect):
    await send(DETAILS)
    outside.hang_in = "transfer"
    turn = asyncio.create_task(send(YES))
    await outside.hanging.wait()
    saved = await (await connect()).read("ada")
    turn.cancel()
    await asyncio.wait([turn])
    assert saved.unfinished["call"] == "tool transfer"
    assert saved.slots["sure"] is True
    assert [message["text"] for message in saved.outbox] == ["One moment."]


@databases
@pytest.mark.parametrize("key", [None, "yes-1"])
@pytest.mark.parametrize("call", ["transfer", "notify"])
async def test_a_call_with_effects_is_not_repeated_and_both_user_and_log_are_told(
    send, crash_in, outside, caplog, call, key
):
    await send(DETAILS)
    await crash_in(call, YES, key)
    assert said(await send(YES, key)) == ["paying", "call_interrupted"]
    assert outside.calls.count(call) == outside.calls.count("transfer") == 1
    assert f"{call}, which will not be repeated" in caplog.text
    assert said(await send([StartFlow("pay")])) == ["ask_recipient"]


@databases
async def test_a_repeatable_call_is_repeated_and_the_payment_before_it_is_not(
    send, crash_in, outside
):
    await send(DETAILS)
    await crash_in("balance", YES, "yes-1")
    assert said(await send(YES, "yes-1")) == ["paying", "paid"]
    assert outside.calls == ["quote", "transfer", "balance", "balance", "notify"]


@databases
async def test_a_turn_cut_off_before_any_effect_just_runs_again(send, crash_in):
    await crash_in("quote", DETAILS, "first")
    assert said(await send(DETAILS, "first")) == ["ask_sure"]


@only("sqlite")
async def test_another_message_after_a_crash_is_obeyed_too(send, crash_in):
    await send(DETAILS)
    await crash_in("transfer", YES)
    reply = await send([StartFlow("pay")])
    assert said(reply) == ["paying", "call_interrupted", "ask_recipient"]


@only("sqlite")
async def test_a_cut_off_message_that_is_retried_late_does_not_pay_again(send, crash_in, outside):
    await crash_in("transfer", DETAILS + YES, "all-in-one")
    await send([], "in-between")
    await send(DETAILS + YES, "all-in-one")
    assert outside.calls.count("transfer") == 1


@databases
async def test_the_same_key_gets_the_first_reply_from_any_replica(send, outside):
    first, *twins = await asyncio.gather(*(send(DETAILS + YES, "k") for _ in range(3)))
    assert said(first) == ["paying", "paid"]
    assert [twin.messages for twin in twins] == [first.messages] * 2

    for number in range(MAX_REPLIES - 1):
        await send([], f"later {number}")
    assert (await send(DETAILS + YES, "k")).messages == first.messages
    assert outside.calls.count("transfer") == 1


@only("sqlite")
async def test_when_the_store_fails_there_is_no_reply_and_no_call(bank, outside, connect):
    store = await connect()
    async with outside.open(bank, store) as bot:
        await bot.send("ada", commands=DETAILS)
        store._db.execute("PRAGMA query_only = true")
        for commands in (YES, [SetSlot("amount", 6)]):
            with pytest.raises(StoreError, match="readonly"):
                await bot.send("ada", commands=commands)
        assert "transfer" not in outside.calls

        store._db.execute("PRAGMA query_only = false")
        reply = await bot.send("ada", commands=YES)
    assert reply.messages[-1].text == "Sent 5 to Bob."
