"""A post office: a real MCP server, and a project whose agent `clerk` uses it."""

import asyncio
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations

from flowc_runtime import StartFlow
from tests.support.projects import build
from tests.support.servers import mcp_server

PROJECT = """
mcp_servers:
  - {name: post, url: "${POST_URL}"}
  - {name: depot, url: "${POST_URL}"}
slots:
  pin: {type: text}
  note: {type: any}
  size: {type: categorical, values: [Small, Large]}
  count:
    type: float
    validation:
      rejections: [{if: slots.count > 9, utter: utter_too_many}]
responses:
  utter_after: [{text: "After: {count} {size}."}]
  utter_hours: [{text: Nine to five.}]
  utter_too_many: [{text: "{count} is too many."}]
  utter_ask_count: [{text: How many?}]
  utter_ask_pin: [{text: Your PIN?}]
flows:
  enquire:
    description: ask about a parcel
    steps: [{call: clerk}, {action: utter_after}]
  order:
    description: order boxes
    steps:
      - call: clerk
        exit_if: [slots.count > 0, slots.size is not null]
      - action: utter_after
      - collect: pin
  hours:
    description: opening hours
    steps: [{action: utter_hours}]
"""
READ_ONLY = ToolAnnotations(read_only_hint=True)


@pytest.fixture(scope="package")
def post_server():
    server, office = MCPServer("post"), SimpleNamespace(calls=[])

    @server.tool(annotations=READ_ONLY)
    async def track(parcel: int) -> str:
        """Where a parcel is."""
        office.calls.append(("track", parcel))
        return f"parcel {parcel} is in Leeds"

    @server.tool(annotations=READ_ONLY)
    async def meet(name: str) -> str:
        """Answers only when two calls are under way at once."""
        await office.barrier.wait()
        return name

    @server.tool(annotations=READ_ONLY)
    async def echo(text: str, times: int = 1) -> str:
        return text * times

    @server.tool()
    async def shred(parcel: int, reason: str = "") -> str:
        office.calls.append(("shred", parcel))
        return "shredded"

    @server.tool()
    async def jam() -> str:
        raise ToolError("the sorter is jammed")

    @server.tool()
    async def dawdle() -> str:
        await asyncio.sleep(30)
        return "late"

    with mcp_server(server) as running:
        office.url = running.url + "/mcp"
        yield office


@pytest.fixture
def post(post_server, monkeypatch):
    post_server.calls.clear()
    post_server.barrier = asyncio.Barrier(2)
    monkeypatch.setenv("POST_URL", post_server.url)
    return post_server


class Desk:
    """One conversation. Every message bypasses understanding, so only the agent asks the model."""

    def __init__(self, assistant, bot):
        self.assistant, self.bot = assistant, bot

    async def start(self, flow="enquire", text="Hello", **options):
        return await self.say(text, StartFlow(flow), **options)

    async def say(self, text, *commands, **options):
        return await self.bot.send("ada", text, commands=commands, **options)


@pytest.fixture(scope="package")
def assistants(tmp_path_factory):
    built = {}

    def assistant(configuration, servers, settings, files):
        key = configuration, servers, settings
        if files or key not in built:
            agent = (
                "agent: {name: clerk, description: Helps with parcels.}\n"
                f"configuration: {{{configuration}}}\n"
                f"connections: {{mcp_servers: [{servers}]}}\n"
            )
            all_files = {
                "sub_agents/clerk/config.yml": agent,
                "pyproject.toml": f"[tool.flowc.agents.clerk]\n{settings}\n",
                **(files or {}),
            }
            made = build(tmp_path_factory.mktemp("post"), PROJECT, all_files)
            if files:
                return made
            built[key] = made
        return built[key]

    return assistant


@pytest.fixture
async def desk(assistants, post, model):
    async with AsyncExitStack() as stack:

        async def open_desk(
            configuration="", servers="{name: post}", settings="", files=None, **options
        ):
            assistant = assistants(configuration, servers, settings, files)
            bot = await stack.enter_async_context(assistant.open(**options))
            return Desk(assistant, bot)

        yield open_desk
