"""The Socket.IO channel, with python-socketio's client."""

import asyncio
import json
import sys
import time
from contextlib import AsyncExitStack

import httpx
import jwt
import pytest
import socketio

from flowc.analysis import analyse
from flowc.load import ProjectPaths
from flowc_runtime.host import background
from tests.runtime.a2a.conftest import _current_url, _http, port, tailor  # noqa: F401
from tests.runtime.a2a.support import FINISHED, delegating, serving, until
from tests.runtime.server.conftest import DESK
from tests.support.projects import build, write_project
from tests.support.replicas import Replica
from tests.support.servers import Server
from tests.support.user_tokens import KEY, token_for

pytestmark = pytest.mark.anyio


def credentials(**settings):
    return {"credentials.yml": json.dumps({"socketio": settings or None})}


class Client(socketio.AsyncClient):
    def __init__(self, namespace="/"):
        super().__init__(reconnection=False, handle_sigint=False)
        self.heard, self.namespace = asyncio.Queue(), namespace
        self.on("*", lambda *event: self.heard.put_nowait(event), namespace)

    async def close(self):
        """`disconnect` would sit out a long poll."""
        await self.eio.disconnect(abort=True)
        for task in filter(None, (self.eio.read_loop_task, self.eio.write_loop_task)):
            task.cancel()
        if self.eio.http:
            await self.eio.http.close()

    async def next(self):
        return await asyncio.wait_for(self.heard.get(), 30)

    async def open_session(self, id=None):
        await self.emit("session_request", {"session_id": id}, self.namespace)
        return await self.next()

    async def say(self, message, event="user_uttered", **more):
        """All that is heard until the message is acknowledged."""
        await self.call(event, {"message": message, **more}, self.namespace, timeout=30)
        return [self.heard.get_nowait() for _ in range(self.heard.qsize())]

    async def texts(self, message, **more):
        return [data.get("text") or data for _, data in await self.say(message, **more)]


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def connect(stack):
    async def connect(url, namespace="/", transports=("websocket",), **options):
        client = Client(namespace)
        stack.push_async_callback(client.close)
        await client.connect(url, transports=list(transports), wait_timeout=30, **options)
        return client

    return connect


@pytest.fixture
def desk(tmp_path, stack, port):  # noqa: F811
    async def start(channel=None, book=lambda turn: None, **settings):
        assistant = build(tmp_path, DESK, credentials(**channel or {}))
        bot = await stack.enter_async_context(assistant.open(offline=True, actions={"book": book}))
        await stack.enter_async_context(serving(bot, port, **settings))
        return port.url, bot

    return start


@pytest.mark.parametrize("transport", ["websocket", "polling"])
async def test_a_conversation_in_the_widgets_shapes(desk, connect, transport):
    url, bot = await desk()
    client = await connect(url, transports=[transport])
    event, id = await client.open_session()
    assert (event, len(id)) == ("session_confirm", 32)
    button = {"content_type": "text", "title": "Oslo", "payload": "/SetSlots(city=Oslo)"}
    assert await client.say("/StartFlow(brochure)", session_id=id) == [
        ("bot_uttered", part)
        for part in (
            {"text": "Lakes."},
            {"text": "Hills."},
            {"stars": 4},
            {"attachment": {"type": "image", "payload": {"src": "lake.png"}}},
            {"text": "Which?", "quick_replies": []},
            {"text": "Pick one.", "quick_replies": [button]},
        )
    ]
    # Without `session_persistence`, nobody can name a conversation.
    assert await bot.host.store.read(id) is None
    assert await bot.host.store.read(client.get_sid())


async def test_a_named_session_goes_on_in_each_of_its_sockets(desk, connect):
    seen = []
    channel = {
        "session_persistence": True,
        "user_message_evt": "in",
        "bot_message_evt": "out",
        "metadata_key": "customData",
        "namespace": "/chat",
        "socketio_path": "/ws",
    }
    url, _ = await desk(channel, lambda turn: seen.append((turn.channel, turn.metadata)))
    first, second, stranger = [await connect(url, "/chat", socketio_path="ws") for _ in "abc"]
    assert await first.open_session("ada") == ("session_confirm", "ada")
    await stranger.open_session("bob")
    assert await first.say("/StartFlow(trip)", "in") == [("out", {"text": "Which city?"})]
    more = {"event": "in", "session_id": "ada", "customData": '{"seat": 4}'}
    assert await second.texts("Oslo", **more) == ["One moment.", "Booked Oslo."]
    assert await first.next() == ("out", {"text": "One moment."})
    assert seen == [("socketio", {"seat": 4})]
    assert stranger.heard.empty()


@pytest.mark.parametrize("transport", ["websocket", "polling"])
async def test_a_bad_message_gets_an_error_and_the_next_one_works(desk, connect, transport):
    url, _ = await desk({"session_persistence": True}, max_body=1000)
    client = await connect(url, transports=[transport])

    def event(data):
        return "2" + json.dumps(["user_uttered", data])

    good = {"message": "hello", "session_id": "ada"}
    for frame, status, cause in (
        (event("hello"), 400, "must be an object"),
        (event(good | {"message": 5}), 400, "`message`"),
        (event({"message": "hello"}), 400, "`session_id`"),
        (event(good | {"session_id": "a\0"}), 400, "printable"),
        (event(good | {"metadata": [1]}), 400, "`metadata`"),
        (event(good | {"metadata": "{"}), 400, "`metadata` is not JSON"),
        (event(good | {"message": "x" * 2_000_000}), 413, "larger than 1000 bytes"),
        ('2["user_uttered", {', 400, "not JSON"),
        (f'2["user_uttered", {"[" * 99}{"]" * 99}]', 400, "nested"),
        *((frame, 400, "no Socket.IO event") for frame in ("2[]", "2{}", "x", '51-["a"]', b"\1")),
    ):
        await client.eio.send(frame)
        name, answer = await client.next()
        assert (name, answer["status"]) == ("error", status), frame[:80]
        assert cause in answer["error"]
    assert await client.texts("/StartFlow(trip)", session_id="ada") == ["Which city?"]


async def test_it_has_the_limits_of_rest(desk, connect):
    go_on = asyncio.Event()

    async def book(turn):
        await turn.flush()
        await go_on.wait()

    url, _ = await desk(book=book, max_queue=1, max_turns=2)
    client = await connect(url)
    await client.say("/StartFlow(trip)")
    await client.emit("user_uttered", {"message": "Oslo"})
    assert await client.next() == ("bot_uttered", {"text": "One moment."})
    [(event, answer)] = await client.say("well?")
    assert (event, answer["status"]) == ("error", 429)
    go_on.set()
    assert await client.next() == ("bot_uttered", {"text": "Booked Oslo."})
    await connect(url)
    with pytest.raises(socketio.exceptions.ConnectionError):
        await connect(url)


async def test_an_answer_that_finds_no_socket_waits_for_the_next(desk, connect):
    booking, go_on = asyncio.Event(), asyncio.Event()

    async def book(turn):
        booking.set()
        await go_on.wait()

    url, _ = await desk({"session_persistence": True}, book)
    client = await connect(url)
    await client.say("/StartFlow(trip)", session_id="ada")
    await client.emit("user_uttered", {"message": "Oslo"})
    await booking.wait()
    await client.disconnect()
    await asyncio.sleep(0.1)
    go_on.set()
    client = await connect(url)
    await client.open_session("ada")
    assert [(await client.next())[1]["text"] for _ in "ab"] == ["One moment.", "Booked Oslo."]


async def test_only_listed_sites_may_connect(desk, connect):
    url, _ = await desk(cors=["https://shop.example"])
    for transport in ("websocket", "polling"):
        await connect(url, transports=[transport], headers={"Origin": "https://shop.example"})
        with pytest.raises(socketio.exceptions.ConnectionError):
            await connect(url, transports=[transport], headers={"Origin": "https://else.example"})
    async with httpx.AsyncClient(headers={"Origin": "https://shop.example"}) as http:
        opened = await http.get(f"{url}/socket.io/?EIO=4&transport=polling")
    assert opened.headers.get_list("Access-Control-Allow-Origin") == ["https://shop.example"]


@pytest.mark.parametrize("in_credentials", [False, True])
async def test_a_users_token_holds_its_own_conversation(desk, connect, monkeypatch, in_credentials):
    monkeypatch.setenv("SOCKET_KEY", KEY)
    channel = {"session_persistence": True} | (
        {"jwt_key": "${SOCKET_KEY}"} if in_credentials else {}
    )
    url, bot = await desk(channel, token="own", jwt_key=None if in_credentials else KEY)
    for token in (
        None,
        5,
        token_for("ada", key="x" * 32),
        token_for("ada", -1),
        jwt.encode({}, KEY),
    ):
        with pytest.raises(socketio.exceptions.ConnectionError):
            await connect(url, auth={"token": token})

    ada = await connect(f"{url}?token={token_for('ada')}")
    assert await ada.open_session() == ("session_confirm", "ada")
    refused = ("error", {"error": "the token is for another conversation", "status": 403})
    assert await ada.open_session("bob") == refused
    assert await ada.say("hello", session_id="bob") == [refused]
    assert await bot.host.store.read("bob") is None
    assert await ada.texts("/StartFlow(trip)") == ["Which city?"]

    trusted = await connect(url, auth={"token": "own"})
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 5)
    brief = await connect(url, auth={"token": token_for("ada", 1)})
    await brief.open_session()
    monkeypatch.setattr(time, "time", lambda: now() + 10)
    assert await trusted.texts("Oslo", session_id="ada") == ["One moment.", "Booked Oslo."]
    assert await brief.texts("hello") == [{"error": "the token has expired", "status": 401}]


async def test_the_servers_token_guards_sockets_too(desk, connect):
    url, _ = await desk(token="own")
    for attempt in (url, f"{url}?token=own"):
        with pytest.raises(socketio.exceptions.ConnectionError):
            await connect(attempt)
    await connect(url, auth={"token": "own"})


@pytest.mark.parametrize(
    ("channel", "warning", "served"),
    [
        ("{session_persistence: '${KEEP}'}", "should be `true` or `false`", True),
        ("{secret: '${KEY}'}", "the channel has no such setting", True),
        ("{jwt_key: []}", "`jwt_key` should be text", False),
        ("false", "should be a mapping", False),
    ],
)
def test_a_mistake_in_its_settings_is_a_warning(tmp_path, channel, warning, served):
    files = {"credentials.yml": f"socketio: {channel}"}
    analysis = analyse(ProjectPaths(write_project(tmp_path, DESK, files)))
    [found] = [it for it in analysis.diagnostics if it.span.file == "credentials.yml"]
    assert found.severity == "warning" and warning in found.message
    assert (analysis.project.endpoints.socketio is not None) == served


async def test_without_its_key_the_channel_is_off_and_rest_goes_on(desk, caplog):
    url, _ = await desk({"jwt_key": "${NO_SUCH_KEY}"})
    assert "channel is off: the environment variable NO_SUCH_KEY" in caplog.text
    async with httpx.AsyncClient(base_url=url) as http:
        assert (await http.get("/socket.io/?EIO=4&transport=polling")).status_code == 404
        assert (await http.get("/health")).status_code == 200


async def test_background_messages_reach_a_socket_on_another_replica(
    tmp_path,
    tailor,  # noqa: F811
    port,  # noqa: F811
    stack,
    connect,
    monkeypatch,
):
    monkeypatch.setattr(background, "FIRST_WAIT", 3600)
    assistant = delegating(
        tmp_path, tailor.card("push"), files=credentials(), push_notification_url=port.url
    )
    other = Server()
    stack.callback(other.__exit__)
    for address in (port, other):
        bot = await stack.enter_async_context(assistant.open(store=f"sqlite:///{tmp_path}/s.db"))
        await stack.enter_async_context(serving(bot, address))
    client = await connect(other.url)
    texts = await client.texts("order a coat, hold")
    await until(lambda: tailor["messages"])
    tailor.set(released=True)
    while texts[-1:] != ["Done."]:
        texts.append((await client.next())[1]["text"])
    assert "\n\n".join(texts) == "\n\n".join(FINISHED)


@pytest.mark.parametrize("transport", ["websocket", "polling"])
async def test_a_stopping_server_answers_its_sockets_first(tmp_path, connect, transport):
    action = """
        import asyncio, os

        async def book(turn):
            await turn.flush()
            while not os.path.exists("go on"):
                await asyncio.sleep(0.01)
        """
    project = write_project(
        tmp_path / "desk",
        f"{DESK}\naction_endpoint: {{actions_module: actions}}",
        credentials() | {"actions.py": action},
    )
    with Replica([sys.executable, "-m", "flowc", "serve", "--offline"], project) as replica:
        client = await connect(replica.url, transports=[transport])
        await client.say("/StartFlow(trip)")
        await client.emit("user_uttered", {"message": "Oslo"})
        await client.next()
        replica.process.terminate()
        await until(lambda: "stopping" in replica.log[-1]["message"])
        (project / "go on").touch()
        assert await client.next() == ("bot_uttered", {"text": "Booked Oslo."})
        await until(lambda: replica.process.poll() is not None)
        assert replica.process.returncode == 0
    assert [line for line in replica.log if line["level"] == "error"] == []
