"""A project that delegates to the tailor, and ways to steer and watch it."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

import httpx
import uvicorn

from flowc_runtime import StartFlow
from flowc_runtime.server.app import create_app
from flowc_runtime.server.gateway import Gateway
from flowc_runtime.server.settings import ServerSettings
from tests.support.a2a_agent import ORDER
from tests.support.projects import build
from tests.support.servers import Server

PROJECT = """
slots:
  guests: {type: float, initial_value: 2}
  pin: {type: text, initial_value: "4711"}
  unset: {type: text}
  order: {type: any}
responses:
  utter_done: [{text: Done.}]
  utter_hours: [{text: Nine to five.}]
flows:
  coat:
    description: order a coat
    run_pattern_completed: false
    steps:
      - call: tailor
      - action: utter_done
  hours:
    description: say when the shop is open
    steps:
      - action: utter_hours
"""
# After the tailor, it asks a question of its own.
ASKING = (
    PROJECT.replace("slots:\n", "slots:\n  sure: {type: bool}\n")
    .replace("responses:\n", "responses:\n  utter_ask_sure: [{text: Sure?}]\n")
    .replace(
        "- call: tailor", "- call: tailor\n      - {collect: sure, reset_after_flow_ends: false}"
    )
)
COAT = [StartFlow("coat")]
FINISHED = ["Measuring.", "Sewing.", "abc\n\nReady.", "Done."]
ERROR = "utter_internal_error_rasa"


class Tailor:
    """The running agent, as a test sees it."""

    def __init__(self, url, legacy, http):
        self.url, self.legacy, self._http = url, legacy, http
        lists = {key: [] for key in ("messages", "requests", "cancelled", "completed")}
        self.set(
            **lists,
            released=False,
            require={},
            result=ORDER,
            card={},
            card_path="/.well-known/agent-card.json",
        )

    def set(self, **control):
        return self._http.post(f"{self.url}/control", json=control).json()

    def __getitem__(self, key):
        return self.set()[key]

    def card(self, mode="streaming", binding="JSONRPC"):
        url = self.url + ("/rpc" if binding == "JSONRPC" else "/rest")
        if self.legacy:
            where = {"url": url, "preferredTransport": binding}
        else:
            interface = {"url": url, "protocolBinding": binding, "protocolVersion": "1.0"}
            where = {"supportedInterfaces": [interface]}
        offered = {"streaming": mode != "polling", "pushNotifications": mode == "push"}
        return {"name": "Tailor", "capabilities": offered, **where}


def delegating(tmp_path, card, *, files=None, project=PROJECT, **configuration):
    """The assistant of `PROJECT`. `card` is the tailor's, or its URL."""
    files = dict(files or {})
    if not isinstance(card, str):
        files["card.json"], card = json.dumps(card), "card.json"
    config = {
        "agent": {"name": "tailor", "protocol": "a2a", "description": "makes coats"},
        "configuration": {"agent_card": card, "polling_initial_delay": 0.02, **configuration},
    }
    files["sub_agents/tailor/config.yml"] = json.dumps(config)
    return build(tmp_path, project, files)


def said(reply):
    """The texts, but default responses by their names."""
    return [
        m.text if m.response in (None, "utter_done", "utter_hours") else m.response
        for m in reply.messages
    ]


async def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never came to pass"
        await asyncio.sleep(0.01)


async def rest_of(bot, conversation_id="ada"):
    """All that is said in the background, until the agent stops working."""
    texts = []
    async with asyncio.timeout(30):
        while more := said(await bot.wait(conversation_id)):
            texts += more
    return texts


@asynccontextmanager
async def serving(bot, port: Server, **settings):
    """Serve `bot`, in this event loop, on the port that an unstarted `Server` reserves."""
    gateway = Gateway(bot, ServerSettings(**settings))
    config = uvicorn.Config(create_app(gateway), log_config=None, lifespan="off")
    server = uvicorn.Server(config)
    config.load()
    server.lifespan = config.lifespan_class(config)
    await server.startup([port._bind()])
    try:
        async with httpx.AsyncClient(base_url=port.url, timeout=30) as http:
            yield http
    finally:
        await asyncio.gather(gateway.finish(5), server.shutdown())
