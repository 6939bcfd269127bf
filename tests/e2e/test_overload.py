"""One conversation, or its peer, cannot take the server from the rest."""

import asyncio
import cProfile
import json
import pstats
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse, StreamingResponse

from tests.support.mcp_mock import MockMcp
from tests.support.projects import build, write_project
from tests.support.replicas import Replica
from tests.support.servers import Server

PROJECT = """
slots: {email: {type: text}}
actions: [act]
responses:
  utter_hello: [{text: Hello.}]
  utter_ask_email: [{text: Your address?}]
  utter_no_address: [{text: That is no address.}]
flows:
  hello: {description: greet, steps: [{action: utter_hello}]}
  action: {description: act, steps: [{action: act}]}
  json: {description: a, steps: [{call: json, mcp_server: web, mapping: {input: [], output: []}}]}
  sse: {description: b, steps: [{call: sse, mcp_server: web, mapping: {input: [], output: []}}]}
  stdio: {description: c, steps: [{call: t, mcp_server: local, mapping: {input: [], output: []}}]}
  token: {description: d, steps: [{call: t, mcp_server: locked, mapping: {input: [], output: []}}]}
  agent: {description: e, steps: [{call: plain}]}
  agent_stream: {description: f, steps: [{call: streaming}]}
  card: {description: g, steps: [{call: far}]}
  email:
    description: take an address
    steps:
      - collect: email
        rejections:
          - if: not slots.email matches "^([a-zA-Z0-9]+[._-]?)+@[a-z0-9]+[.][a-z]+$"
            utter: utter_no_address
pipeline: [{name: CompactLLMCommandGenerator, llm: {model_group: main}}]
model_groups: [{id: main, models: [{provider: self-hosted, model: m, api_base: "${PEER}/v1"}]}]
action_endpoint: {url: "${PEER}/webhook"}
mcp_servers:
  - {name: web, url: "${PEER}/mcp"}
  - name: locked
    url: ${PEER}/mcp
    oauth: {token_url: "${PEER}/token", client_id: a, client_secret: "${SECRET}"}
"""
# It too waits for the other conversation, by way of the peer.
STDIO = """
import sys, urllib.request
print(end="x" * 65536, flush=True)
urllib.request.urlopen(sys.argv[1]).read()
while True:
    print(end="x" * 65536)
"""
HEADROOM = 200 << 20  # over what the server has mapped at its start


class Endless:
    """Every kind of peer. A reply pauses until `go_on` is set, and then never ends."""

    def __init__(self):
        self.started, self.go_on = threading.Event(), threading.Event()
        self.mcp = MockMcp(lambda params: self.reply(params["name"] == "sse"))

    async def pause(self):
        self.started.set()
        await asyncio.to_thread(self.go_on.wait, 120)

    def reply(self, stream):
        async def chunks():
            yield b"data: [" if stream else b"["
            await self.pause()
            while True:
                yield b"0," * 32768
                await asyncio.sleep(0)

        kind = "text/event-stream" if stream else "application/json"
        return StreamingResponse(chunks(), media_type=kind)

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http" or scope["path"] == "/mcp":
            return await self.mcp(scope, receive, send)
        body = await Request(scope, receive).body()
        if scope["path"] == "/pause":
            await self.pause()
            response = JSONResponse({})
        elif b'"tasks/' in body:
            error = {"code": -32001, "message": "no such task"}
            response = JSONResponse({"jsonrpc": "2.0", "id": "1", "error": error})
        else:
            response = self.reply(b"message/stream" in body)
        await response(scope, receive, send)


def agents(url):
    cards = {"plain": "plain.json", "streaming": "streaming.json", "far": f"{url}/card.json"}
    for name, card in cards.items():
        config = {"agent": {"name": name, "protocol": "A2A", "description": name}}
        config["configuration"] = {"agent_card": card}
        yield f"sub_agents/{name}/config.yml", json.dumps(config)
        offers = {"streaming": name == "streaming"}
        yield f"{name}.json", json.dumps({"name": name, "url": url, "capabilities": offers})


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("the cap on memory needs Linux")
    import resource

    folder = tmp_path_factory.mktemp("overload")
    with Server(peer := Endless()) as server:
        settings = '[tool.flowc.servers.local]\ncommand = ["python", "s.py", "${PEER}/pause"]'
        files = {"pyproject.toml": settings, "s.py": STDIO, **dict(agents(server.url))}
        command = [sys.executable, "-m", "flowc", "serve", "--no-health-check"]
        write_project(folder, PROJECT, files)
        variables = {"PEER": server.url, "SECRET": "s3cret", "MALLOC_ARENA_MAX": "1"}
        with Replica(command, folder, **variables) as replica:
            with open(f"/proc/{replica.process.pid}/statm") as status:
                cap = int(status.read().split()[0]) * resource.getpagesize() + HEADROOM
            resource.prlimit(replica.process.pid, resource.RLIMIT_AS, (cap, cap))
            yield replica, peer, folder / "replica.log"


def say(replica, sender, message):
    body = {"sender": sender, "message": message}
    response = httpx.post(f"{replica.url}/webhooks/rest/webhook", json=body, timeout=120)
    return response.json()[0]["text"]


LIMITS = {"json": 16, "sse": 16, "stdio": 16, "action": 16, "agent": 8, "agent_stream": 8}


@pytest.mark.parametrize(
    ("kind", "limit"), [*LIMITS.items(), ("model", 2), ("card", 1), ("token", 1)]
)
def test_an_endless_reply_is_refused_while_another_conversation_is_answered(served, kind, limit):
    replica, peer, log = served
    peer.started.clear()
    peer.go_on.clear()
    with ThreadPoolExecutor() as pool:
        unlucky = pool.submit(
            say, replica, kind, "hi" if kind == "model" else f"/StartFlow({kind})"
        )
        try:
            assert peer.started.wait(60)
            assert say(replica, "bob", "/StartFlow(hello)") == "Hello."
            assert not unlucky.done()
        finally:
            peer.go_on.set()
        assert say(replica, "bob", "/StartFlow(hello)") == "Hello."
        assert "went wrong" in unlucky.result()
    said = [line for line in log.read_text().splitlines() if f'"conversation_id": "{kind}"' in line]
    assert any(f"is larger than {limit} MiB" in line for line in said), said


def test_a_slow_regular_expression_gives_its_answer(served):
    replica, *_ = served
    say(replica, "ada", "/StartFlow(email)")
    assert say(replica, "ada", f"/SetSlots(email={'a' * 300})") == "That is no address."


@pytest.mark.anyio
async def test_a_call_in_a_crowd_costs_about_what_one_alone_does(tmp_path):
    """Counted in function calls. Each waits at the action server until all have arrived."""
    waiting = {}

    async def action_server(scope, receive, send):
        if scope["type"] == "http":
            size = int((await Request(scope, receive).json())["sender_id"].split()[0])
            await waiting.setdefault(size, asyncio.Barrier(size)).wait()
            await JSONResponse({"responses": [{"text": "Done."}]})(scope, receive, send)

    async def cost(bot, size):
        with cProfile.Profile() as profile:
            turns = (bot.send(f"{size} {n}", "/StartFlow(act)") for n in range(size))
            replies = await asyncio.gather(*turns)
        assert {reply.messages[0].text for reply in replies} == {"Done."}
        return pstats.Stats(profile).total_calls / size

    flow = "actions: [act]\nflows: {act: {description: act, steps: [{action: act}]}}\n"
    with Server(action_server) as server:
        async with build(tmp_path, f"{flow}action_endpoint: {{url: '{server.url}'}}").open() as bot:
            await cost(bot, 1)
            few, many = await cost(bot, 10), await cost(bot, 200)
            assert many < 3 * few
