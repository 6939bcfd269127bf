"""Tasks in the background: updates, restarts, replicas, and the ways that messages get out."""

import asyncio
import json

import pytest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from flowc_runtime import CancelFlow, SetSlot
from flowc_runtime.agents.push_tokens import HEADER, PATH, issue
from flowc_runtime.host import background
from tests.runtime.a2a.support import (
    ASKING,
    COAT,
    ERROR,
    FINISHED,
    PROJECT,
    delegating,
    rest_of,
    said,
    serving,
    until,
)
from tests.support.servers import Server

pytestmark = pytest.mark.anyio


@pytest.fixture
def only_pushes(monkeypatch):
    """The agent is not asked unprompted, so whatever happens is an update's doing."""
    monkeypatch.setattr(background, "FIRST_WAIT", 3600)


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(background, "SWEEP", 0.05)
    monkeypatch.setattr(background, "FIRST_WAIT", 0.05)


def pushing(tmp_path, tailor, port, binding="JSONRPC", **configuration):
    card = tailor.card("push", binding)
    return delegating(tmp_path, card, push_notification_url=port.url, **configuration)


async def start(bot, text="hold", **options):
    """Start a task, and take what it says before it holds."""
    texts = said(await bot.send("ada", text, commands=COAT, **options))
    assert (await bot.host.store.read("ada")).working
    return texts


async def token_of(bot):
    state = await bot.host.store.read("ada")
    return state.stack[0].agents["tailor"]["memory"]["token"]


async def webhook(http, message, channel="rest"):
    body = {"sender": "ada", "message": message}
    return await http.post(f"/webhooks/{channel}/webhook", json=body)


@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
async def test_the_flow_goes_on_when_the_task_ends(
    tmp_path, any_tailor, port, only_pushes, binding
):
    assistant = pushing(tmp_path, any_tailor, port, binding)
    async with assistant.open() as bot, serving(bot, port):
        texts = await start(bot)
        texts += said(await bot.send("ada", "well?", commands=[]))
        texts.remove("utter_agent_busy")
        any_tailor.set(released=True)
        assert texts + await rest_of(bot) == FINISHED
    assert len(any_tailor["messages"]) == 1


async def test_a_question_from_the_background(tmp_path, any_tailor, port, only_pushes):
    async with pushing(tmp_path, any_tailor, port).open() as bot, serving(bot, port):
        texts = await start(bot, "hold-then-ask")
        any_tailor.set(released=True)
        assert texts + await rest_of(bot) == ["Measuring.", "Which colour?"]
        texts = said(await bot.send("ada", "red", commands=[]))
        assert texts + await rest_of(bot) == FINISHED


@pytest.mark.parametrize(
    ("word", "commands", "question"),
    [("hold-then-ask", [], "Which colour?"), ("hold", [SetSlot("sure", True)], "utter_ask_sure")],
)
async def test_a_question_that_is_yet_to_be_delivered_has_no_answer(
    tmp_path, tailor, port, only_pushes, word, commands, question
):
    async with pushing(tmp_path, tailor, port, project=ASKING).open() as bot, serving(bot, port):
        await start(bot, word)
        state = await bot.host.store.read("ada")
        tailor.set(released=True)
        await until(lambda: not state.working and state.unfinished is None and state.outbox)
        reply = await bot.send("ada", "fine", commands=commands)
        assert (said(reply)[-1], said(reply).count(question)) == (question, 1)
        assert (reply.slots.sure, len(tailor["messages"])) == (None, 1)
        reply = await bot.send("ada", "fine", commands=commands)
        assert reply.slots.sure or len(tailor["messages"]) == 2


async def test_a_failure_in_the_background(tmp_path, tailor, port, only_pushes):
    async with pushing(tmp_path, tailor, port).open() as bot, serving(bot, port):
        texts = said(await bot.send("ada", "failed", commands=COAT))
        assert texts + await rest_of(bot) == [ERROR]


@pytest.mark.parametrize("by_route", [False, True])
async def test_the_user_can_still_cancel(tmp_path, any_tailor, port, by_route):
    assistant = pushing(tmp_path, any_tailor, port)
    async with assistant.open() as bot, serving(bot, port) as http:
        await start(bot)
        if by_route:
            assert (await http.post("/cancel_background_tasks/ada")).json()
        else:
            reply = await bot.send("ada", "stop", commands=[CancelFlow()])
            assert "utter_flow_cancelled_rasa" in said(reply)
        assert await rest_of(bot) == []
    assert any_tailor["cancelled"] == [any_tailor["messages"][0]["task"]]


async def test_wrong_repeated_and_late_updates(tmp_path, tailor, port, only_pushes):
    lies = [
        {"kind": "task", "id": "x", "status": {"state": "failed"}},
        {"statusUpdate": {"taskId": "x", "status": {"state": "TASK_STATE_COMPLETED"}}},
    ]
    async with pushing(tmp_path, tailor, port).open() as bot, serving(bot, port) as http:

        async def post(token):
            posts = [http.post(PATH, json=lie, headers={HEADER: token}) for lie in lies]
            return {response.status_code for response in await asyncio.gather(*posts)}

        texts, token = await start(bot), await token_of(bot)
        for wrong in ("", token[:-1], issue("ada"), issue("eve"), b"\xff.\xff", "AA.x"):
            assert await post(wrong) == {401}
        assert await bot.host.store.read("eve") is None
        assert await post(token) == {200}
        tailor.set(released=True)
        assert texts + await rest_of(bot) == FINISHED
        assert await post(token) == {401}
        await start(bot, "sew")
        assert await token_of(bot) != token


async def test_a_lost_update_is_made_up_for(tmp_path, tailor, port, eager):
    async with pushing(tmp_path, tailor, port).open() as bot:  # and nothing listens
        texts = await start(bot)
        tailor.set(released=True)
        assert texts + await rest_of(bot) == FINISHED


async def test_a_task_that_ends_while_nothing_runs(tmp_path, any_tailor, port, only_pushes):
    assistant = pushing(tmp_path, any_tailor, port)
    store = f"sqlite:///{tmp_path}/saved.db"
    async with assistant.open(store=store) as bot, serving(bot, port):
        texts = await start(bot)
    any_tailor.set(released=True)
    await until(lambda: any_tailor["completed"])
    async with assistant.open(store=store) as bot:
        assert texts + await rest_of(bot) == FINISHED


async def test_an_agent_that_stays_away_fails_the_flow(tmp_path, tailor, port, only_pushes, caplog):
    assistant = pushing(tmp_path, tailor, port, max_polling_time=1)
    async with assistant.open() as bot:
        await start(bot)
        tailor.set(require={"X-Never": "sent"})
        assert said(await bot.send("ada", "?", commands=[])) == ["utter_agent_busy"]
        await asyncio.sleep(1)
        assert ERROR in said(await bot.send("ada", "?", commands=[]))
    assert "HTTP 401" in caplog.text


async def test_the_end_of_the_session_cancels_the_task(tmp_path, tailor, port, eager):
    project = PROJECT + "session_config: {session_expiration_time: 0.005}\n"
    async with pushing(tmp_path, tailor, port, project=project).open() as bot:
        await start(bot)
        await rest_of(bot)
    assert len(tailor["cancelled"]) == 1


async def test_a_card_without_push_is_waited_for(tmp_path, tailor, port):
    tailor.set(card=tailor.card())
    assistant = delegating(tmp_path, tailor.url, push_notification_url=port.url)
    async with assistant.open() as bot:
        assert said(await bot.send("ada", "sew", commands=COAT)) == FINISHED


async def test_messages_come_with_the_next_reply(tmp_path, tailor, port, only_pushes):
    async with pushing(tmp_path, tailor, port).open() as bot, serving(bot, port):
        texts = await start(bot)
        state = await bot.host.store.read("ada")
        tailor.set(released=True)
        await until(lambda: not state.stack)
        texts += said(await bot.send("ada", "/StartFlow(hours)"))
    assert texts[:5] == [*FINISHED, "Nine to five."]


async def test_one_replica_streams_what_another_heard(tmp_path, tailor, port, only_pushes):
    assistant, other = pushing(tmp_path, tailor, port), Server()
    store = f"sqlite:///{tmp_path}/saved.db"
    async with (
        assistant.open(store=store) as first,
        assistant.open(store=store) as second,
        serving(first, port),
        serving(second, other) as http,
        http.stream("GET", "/webhooks/rest/events?sender=ada") as events,
    ):
        assert events.headers["content-type"] == "text/event-stream"
        texts = await start(second)
        tailor.set(released=True)
        async for line in events.aiter_lines():
            if line.startswith("data: "):
                texts.append(json.loads(line.removeprefix("data: "))["text"])
                if texts[-1] == "Done.":
                    break
        assert texts == ["Measuring.", "Sewing.", "abc", "Ready.", "Done."]
        assert await rest_of(first) == []
    other.__exit__()


async def test_the_stream_needs_the_token_and_updates_do_not(tmp_path, tailor, port):
    assistant = pushing(tmp_path, tailor, port)
    async with assistant.open() as bot, serving(bot, port, token="t") as http:
        await start(bot)
        assert (await http.get("/webhooks/rest/events?sender=ada")).status_code == 401
        response = await http.post(PATH, headers={HEADER: await token_of(bot)})
        assert response.status_code == 200


async def test_the_token_is_given_and_taken_both_ways(tmp_path, tailor, port):
    seen = []

    async def record(request):
        seen.append(request.headers)
        return Response()

    with Server(Starlette(routes=[Route(PATH, record, methods=["POST"])])) as receiver:
        assistant = pushing(tmp_path, tailor, receiver)
        async with assistant.open() as bot, serving(bot, port) as http:
            await start(bot)
            token = await token_of(bot)
            await until(lambda: seen)
            assert (seen[0][HEADER], seen[0]["Authorization"]) == (token, f"Bearer {token}")
            for headers, status in (
                ({"Authorization": f"Bearer {token}"}, 200),
                ({"Authorization": "Bearer its-own", HEADER: token}, 200),
                ({"Authorization": f"Bearer {token}x"}, 401),
            ):
                assert (await http.post(PATH, headers=headers)).status_code == status


class Receiver:
    """A callback URL. `status` decides, from an item's text, what it is answered."""

    def __init__(self):
        self.texts = []

    async def status(self, text):
        return 200

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            item = await Request(scope, receive).json()
            if (status := await self.status(item["text"])) == 200:
                self.texts.append(item["text"] if item["recipient_id"] == "ada" else item)
            await Response(status_code=status)(scope, receive, send)


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr("flowc_runtime.net.retries.FIRST_PAUSE", 0)
    monkeypatch.setattr("flowc_runtime.server.callback.ATTEMPTS", 2)
    with Server(app := Receiver()) as server:
        app.files = {"credentials.yml": f"callback: {{url: '{server.url}'}}"}
        yield app


async def test_the_callback_channel_keeps_the_order(tmp_path, tailor, port, only_pushes, receiver):
    async def down(text):
        return 503

    async def slow(text):
        """It holds the first message, so that the task's messages have time to overtake."""
        if text == "Nine to five.":
            await until(lambda: tailor["completed"])
            await asyncio.sleep(0.5)
        return 200

    assistant = pushing(tmp_path, tailor, port, files=receiver.files)
    async with assistant.open() as bot, serving(bot, port) as http:
        receiver.status = down
        await webhook(http, "/StartFlow(hours)", "callback")
        receiver.status = slow
        assert (await webhook(http, "/StartFlow(coat)", "callback")).text == "success"
        await until(lambda: "Done." in receiver.texts)
    assert receiver.texts[0] == "Nine to five."
    assert receiver.texts[2:] == ["Measuring.", "Sewing.", "abc", "Ready.", "Done."]


async def test_the_callback_url_gets_nothing_twice(tmp_path, tailor, port, receiver):
    refusals = [503, 503]

    async def status(text):
        return refusals.pop() if text == "Ready." and refusals else 200

    receiver.status = status
    assistant = delegating(tmp_path, tailor.card(), files=receiver.files)
    async with assistant.open() as bot, serving(bot, port) as http:
        http.headers["Idempotency-Key"] = "one"
        await webhook(http, "/StartFlow(coat)", "callback")
        assert receiver.texts == ["Measuring.", "Sewing.", "abc"]
        await webhook(http, "/StartFlow(coat)", "callback")
    assert receiver.texts == ["Measuring.", "Sewing.", "abc", "Ready.", "Done."]
