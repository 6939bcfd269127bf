"""One set of rules, held against the adapter for each kind of peer."""

import gzip
import json
import logging
import time
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response, StreamingResponse

from flowc_runtime.actions.webhook import Webhook
from flowc_runtime.agents.a2a.remote import RemoteAgent
from flowc_runtime.agents.card_fetching import fetch_card
from flowc_runtime.errors import CallError
from flowc_runtime.models.client import open_model
from flowc_runtime.net import retries
from flowc_runtime.net.credentials import Credentials
from flowc_runtime.server import callback
from flowc_runtime.spec.agents import ExternalAgent
from flowc_runtime.spec.config import ActionEndpoint, McpServer, ModelConfig, ModelGroup, OAuth
from flowc_runtime.tools.client import McpClient
from tests.support.mcp_mock import MockMcp
from tests.support.servers import Server

pytestmark = pytest.mark.anyio

# An answer that suits every kind but MCP and A2A.
FINE = {"choices": [{"message": {"content": "hi"}}], "access_token": "t", "name": "card"}
TASK = {"kind": "task", "id": "t", "contextId": "c", "status": {"state": "completed"}}


class Peer:
    """Answers each request that matters with the next of its `script`, and then properly."""

    def __init__(self):
        self.script, self.seen, self.mcp = [], [], MockMcp()
        self.mcp.gate = lambda request, it: it["method"] == "tools/call" and self.next(request)

    def next(self, request):
        self.seen.append(SimpleNamespace(at=time.monotonic(), request=request))
        return self.script.pop(0) if self.script else None

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http" or scope["path"].startswith("/mcp"):
            return await self.mcp(scope, receive, send)
        request = Request(scope, receive)
        body = await request.body()
        if scope["path"].startswith("/a2a"):
            fine = JSONResponse({"jsonrpc": "2.0", "id": "1", "result": TASK})
            response = (b'"wanted"' in body and self.next(request)) or fine
        else:
            response = self.next(request) or JSONResponse(FINE)
        await response(scope, receive, send)


def tool(url, closing):
    client = McpClient(McpServer("bank", f"{url}/mcp"))
    closing.push_async_callback(client.close)
    return lambda: client.call("pay", {})


def agent(url, closing):
    spec = ExternalAgent("tailor", "", {"name": "T", "url": f"{url}/a2a"})
    remote = RemoteAgent(spec, None, closing)
    return lambda: remote.get_task("wanted")


def card(url, closing):
    return lambda: fetch_card(f"{url}/card.json", Credentials(None, "it"), "it")


def action(url, closing):
    webhook = Webhook(ActionEndpoint(f"{url}/webhook", token="s3cret"), timeout=60)
    closing.push_async_callback(webhook.close)

    async def call():
        return webhook._result("pay", await webhook._post("pay", {}))

    return call


def model(url, closing):
    config = ModelConfig("self-hosted", "small", f"{url}/v1")
    group = open_model(ModelGroup("main", [config]), {}, closing)
    return lambda: group.complete([{"role": "user", "content": "hi"}])


def token(url, closing):
    grant = OAuth(f"{url}/token", "shop", "s3cret")
    return lambda: Credentials(grant, "it").headers()


def channel(url, closing):
    receiver = callback._Receiver(ActionEndpoint(f"{url}/hook", token="s3cret"), "it", closing)

    async def call():
        if await receiver.post("ada", {"event": "bot", "text": "hi", "response": None}):
            raise CallError("not taken")

    return call


@pytest.fixture(scope="module")
def server():
    with Server(peer := Peer()) as server:
        peer.url = server.url
        yield peer


@pytest.fixture(params=[tool, agent, card, action, model, token, channel])
async def peer(request, server, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.001)
    server.script, server.seen, server.kind = [], [], request.param
    async with AsyncExitStack() as closing:
        server.call = request.param(server.url, closing)
        yield server


async def test_no_cookie_is_kept_and_no_address_is_logged(peer, caplog):
    caplog.set_level(logging.INFO)
    cookie = {"Set-Cookie": "user=ada; Path=/"}
    peer.script = [Response(None, 429, {"Retry-After": "0", **cookie})]
    await peer.call()
    await peer.call()
    assert [it.request.headers.get("cookie") for it in peer.seen] == [None] * 3
    assert not [r for r in caplog.records if "s3cret" in r.message and "uvicorn" not in r.name]


async def test_a_429_is_sent_again_once_its_time_has_passed(peer):
    peer.script = [Response(None, 429, {"Retry-After": "0.3"})]
    await peer.call()
    first, second = peer.seen
    assert second.at - first.at >= 0.3


@pytest.mark.parametrize("status", [429, 503])
async def test_a_long_retry_after_ends_the_call(peer, status):
    peer.script = [Response(None, status, {"Retry-After": "3600"})]
    with pytest.raises(CallError):
        await peer.call()
    assert len(peer.seen) == 1


async def test_a_503_does_not_repeat_what_may_have_had_an_effect(peer):
    peer.script = [Response(None, 503, {"Retry-After": "0"})]
    if peer.kind in (card, model, channel):
        await peer.call()
    else:
        with pytest.raises(CallError, match="503"):
            await peer.call()
        assert len(peer.seen) == 1


async def test_a_redirect_is_followed_within_the_origin(peer):
    peer.script = [RedirectResponse("?moved=1", 308)]
    await peer.call()
    assert [it.request.query_params.get("moved") for it in peer.seen] == [None, "1"]


async def test_a_circle_of_redirects_ends(peer):
    peer.script = [RedirectResponse("?again=1")] * 100
    with pytest.raises(CallError):
        await peer.call()
    assert len(peer.seen) <= 18


async def test_only_a_card_is_looked_for_at_another_origin(peer):
    with Server(other := Peer()) as elsewhere:
        peer.script = [RedirectResponse(f"{elsewhere.url}/there")] * 3
        if peer.kind is card:
            await peer.call()
        else:
            with pytest.raises(CallError):
                await peer.call()
    assert len(other.seen) == (peer.kind is card)


def endless():
    async def chunks():
        while True:
            yield b" " * 65536
            await retries.asyncio.sleep(0)

    return StreamingResponse(chunks(), media_type="application/json")


BOMB = gzip.compress(b" " * (20 << 20), 1)


def bomb():
    return Response(BOMB, headers={"Content-Encoding": "gzip"}, media_type="application/json")


@pytest.mark.parametrize("reply", [endless, bomb])
async def test_too_large_a_reply_fails_its_call_alone(peer, reply):
    peer.script = [reply()]
    if peer.kind is channel:  # which needs only the status
        await peer.call()
    else:
        with pytest.raises(CallError, match=r"its reply is larger than \d+ MiB"):
            await peer.call()
    await peer.call()
    assert len(peer.seen) == 2


@pytest.mark.parametrize("peer", [card, action, model, token], indirect=True)
async def test_a_compressed_reply_is_read(peer):
    body = gzip.compress(json.dumps(FINE).encode())
    peer.script = [Response(body, headers={"Content-Encoding": "gzip"})]
    assert await peer.call() is not None
    assert len(peer.seen) == 1
