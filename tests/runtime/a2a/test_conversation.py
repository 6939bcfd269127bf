"""Talking to real agents, of both versions, by stream and by polling."""

import asyncio

import pytest

from flowc_runtime import CancelFlow, SetSlot, StartFlow, Turn
from tests.runtime.a2a.support import ASKING, COAT, ERROR, FINISHED, delegating, said, until

pytestmark = pytest.mark.anyio
either_way = pytest.mark.parametrize("mode", ["streaming", "polling"])


@either_way
@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
async def test_a_task_asks_works_and_completes(tmp_path, any_tailor, mode, binding):
    async with delegating(tmp_path, any_tailor.card(mode, binding)).open() as bot:
        assert any_tailor["messages"] == [], "the health check must send nothing"
        reply = await bot.send("ada", "ask", commands=COAT)
        assert said(reply) == ["Which size?"]
        assert said(await bot.send("ada", "ask", commands=[])) == ["Which size?"]
        assert said(await bot.send("ada", "large", commands=[])) == FINISHED
        assert said(await bot.send("ada", "small", commands=COAT)) == FINISHED

    first, _, answer, another = any_tailor["messages"]
    assert (answer["task"], answer["context"]) == (first["task"], first["context"])
    assert another["task"] != first["task"]
    assert (answer["text"], answer["data"]) == ("large", [{"guests": 2, "pin": "4711"}])
    [started] = [event for event in reply.events if event["event"] == "agent_started"]
    assert started["context_id"] == first["context"]


@either_way
async def test_nothing_is_told_twice(tmp_path, any_tailor, mode):
    async with delegating(tmp_path, any_tailor.card(mode)).open() as bot:
        reply = await bot.send("ada", "twice", commands=COAT)
        assert said(reply) == ["What date?", "Done."]
        reply = await bot.send("ada", "sketch", commands=COAT)
        assert said(reply) == ["A sketch.\n\nLike it?"]
        assert said(await bot.send("ada", "yes", commands=[])) == FINISHED


@either_way
async def test_a_bare_message_wants_an_answer(tmp_path, any_tailor, mode):
    async with delegating(tmp_path, any_tailor.card(mode)).open() as bot:
        assert said(await bot.send("ada", "chat", commands=COAT)) == ["Just chatting."]
        assert said(await bot.send("ada", "sew", commands=[])) == FINISHED
    first, second = any_tailor["messages"]
    assert first["context"] == second["context"]


@either_way
async def test_progress_comes_while_the_agent_works(tmp_path, tailor, mode):
    heard = []

    async def on_progress(message):
        heard.append(message.text)
        tailor.set(released=True)  # it would never end without this

    async with delegating(tmp_path, tailor.card(mode)).open() as bot:
        reply = await bot.send("ada", "hold", commands=COAT, on_progress=on_progress)
    assert heard[0] == "Measuring."
    assert heard + said(reply) == FINISHED


@either_way
async def test_each_bad_ending_fails_the_flow(tmp_path, any_tailor, mode, caplog):
    endings = {
        "failed": "its task is failed. No cloth.",
        "reject": "its task is rejected",
        "cancel": "its task is canceled",
        "requires_auth": "its task is auth-required",
        "raise": "the agent `tailor`",
    }
    assistant = delegating(tmp_path, any_tailor.card(mode), max_polling_time=4)
    async with assistant.open() as bot:
        for word, cause in endings.items():
            caplog.clear()
            assert said(await bot.send("ada", word, commands=COAT)) == [ERROR]
            assert cause in caplog.text
        assert said(await bot.send("ada", "sew", commands=COAT)) == FINISHED


@either_way
async def test_a_slow_task_is_given_up_and_cancelled(tmp_path, tailor, mode, caplog):
    assistant = delegating(tmp_path, tailor.card(mode), max_polling_time=1)
    async with assistant.open() as bot:
        reply = await bot.send("ada", "hold", commands=COAT)
    assert said(reply) == ["Measuring.", ERROR]
    assert "within 1 s" in caplog.text
    assert tailor["cancelled"] == [tailor["messages"][0]["task"]]


async def test_a_task_goes_on_after_a_restart(tmp_path, any_tailor):
    assistant = delegating(tmp_path, any_tailor.card())
    store = f"sqlite:///{tmp_path}/saved.db"
    async with assistant.open(store=store) as bot:
        await bot.send("ada", "ask", commands=COAT)
    async with assistant.open(store=store) as bot:
        assert said(await bot.send("ada", "large", commands=[])) == FINISHED
    assert len({message["task"] for message in any_tailor["messages"]}) == 1


async def test_a_crash_while_it_works_sends_nothing_twice(tmp_path, tailor):
    class Crash(BaseException):
        pass

    async def crash(message):
        raise Crash

    assistant = delegating(tmp_path, tailor.card())
    store = f"sqlite:///{tmp_path}/saved.db"
    async with assistant.open(store=store) as bot:
        with pytest.raises(Crash):
            await bot.send("ada", "hold", commands=COAT, on_progress=crash)
    tailor.set(released=True)
    await until(lambda: tailor["completed"])
    async with assistant.open(store=store) as bot:
        assert said(await bot.send("ada", "hold", commands=COAT)) == FINISHED
    assert len(tailor["messages"]) == 1


@either_way
async def test_a_task_goes_on_though_its_turn_was_cut_off(tmp_path, tailor, mode, monkeypatch):
    waiting = asyncio.Event()

    async def hang(turn):
        waiting.set()
        await asyncio.Event().wait()

    assistant = delegating(tmp_path, tailor.card(mode))
    store = f"sqlite:///{tmp_path}/saved.db"
    with monkeypatch.context() as patch:
        patch.setattr(Turn, "flush", hang)
        async with assistant.open(store=store) as bot:
            turn = asyncio.create_task(bot.send("ada", "hold", commands=COAT))
            await waiting.wait()
            turn.cancel()
            await asyncio.wait([turn])
    tailor.set(released=True)
    async with assistant.open(store=store) as bot:
        assert said(await bot.send("ada", "hello?", commands=[]))[:4] == FINISHED
    assert len(tailor["messages"]) == 1


async def test_a_message_waits_its_turn_but_an_early_yes_answers_nothing(tmp_path, tailor):
    async with delegating(tmp_path, tailor.card(), project=ASKING).open() as bot:

        async def together(*messages):
            sending = [bot.send("ada", text, commands=commands) for text, commands in messages]
            return [said(reply)[-1] for reply in await asyncio.gather(*sending)]

        assert await together(("ask", COAT), ("yes", [])) == ["Which size?"] * 2
        early = [("ask", []), ("large", []), ("yes", [SetSlot("sure", True)])]
        assert await together(*early) == ["Which size?", "utter_ask_sure", "utter_ask_sure"]
        assert await together(early[-1]) == ["Done."]
    assert [message["text"] for message in tailor["messages"]] == ["ask", "ask", "large"]


async def test_an_interrupted_agent_is_resumed(tmp_path, tailor):
    go_back = [SetSlot("continue_interrupted_flow_confirmation", True)]
    async with delegating(tmp_path, tailor.card()).open() as bot:
        await bot.send("ada", "ask", commands=COAT)
        reply = await bot.send("ada", "open?", commands=[StartFlow("hours")])
        assert said(reply)[0] == "Nine to five."
        reply = await bot.send("ada", "yes", commands=go_back)
        assert said(reply)[-1] == "Which size?"
        assert "agent_resumed" in [event["event"] for event in reply.events]
        assert said(await bot.send("ada", "large", commands=[])) == FINISHED
    assert [message["text"] for message in tailor["messages"]] == ["ask", "large"]


@pytest.mark.parametrize("leaving", [None, "/session_end", "/restart"])
async def test_leaving_cancels_the_task(tmp_path, any_tailor, leaving):
    async with delegating(tmp_path, any_tailor.card()).open() as bot:
        await bot.send("ada", "ask", commands=COAT)
        commands = None if leaving else [CancelFlow()]
        await bot.send("ada", leaving or "stop", commands=commands)
    assert any_tailor["cancelled"] == [any_tailor["messages"][0]["task"]]


async def test_a_later_task_is_in_the_same_context_for_as_long_as_the_session(tmp_path, tailor):
    assistant = delegating(tmp_path, tailor.card())
    for before in ("/SetSlots(guests=2)", "/SetSlots(guests=2)", "/restart"):
        async with assistant.open(store=f"sqlite:///{tmp_path}/saved.db") as bot:
            await bot.send("ada", before)
            await bot.send("ada", "a coat", commands=COAT)
    first, second, third = tailor["messages"]
    assert first["task"] != second["task"]
    assert first["context"] == second["context"] != third["context"]
