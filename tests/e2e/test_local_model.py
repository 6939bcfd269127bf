"""Opt-in: a real model, at the OpenAI-compatible address in FLOWC_TEST_MODEL_URL.

They check the wire format. A model small enough for a test understands next to nothing.
"""

import os

import pytest
from mcp.server.mcpserver import MCPServer

from flowc_runtime import StartFlow
from tests.runtime.models.bank import events
from tests.support.example import EXAMPLE, services
from tests.support.projects import build, load
from tests.support.servers import mcp_server

URL = os.environ.get("FLOWC_TEST_MODEL_URL")
NAME = os.environ.get("FLOWC_TEST_MODEL", "local")

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.skipif(not URL, reason="FLOWC_TEST_MODEL_URL is not set"),
]


@pytest.fixture
def addresses():
    with services() as url:
        yield {"main": URL, "shop": f"{url}/mcp", "workshop": f"{url}/workshop"}


async def test_talking_to_the_example(tmp_path, addresses):
    assistant = load(EXAMPLE, tmp_path / "bike_shop")
    async with assistant.open(addresses=addresses) as bot:
        for text in ("When do you open?", "I'd like to rent a bike"):
            reply = await bot.send("ada", text)
            assert events(reply, "error") == []
            usage = events(reply, "model")[0]
            assert usage["purpose"] == "commands"
            assert usage["input_tokens"] > 100
            assert usage["output_tokens"] > 0
            assert reply.messages


async def test_a_real_tool_call(tmp_path):
    server, asked_for = MCPServer("post"), []

    @server.tool()
    async def get_parcel(id: int) -> str:
        """Look up a parcel."""
        asked_for.append(id)
        return "It is in Leeds."

    with mcp_server(server) as running:
        project = f"""
            mcp_servers: [{{name: post, url: "{running.url}/mcp"}}]
            model_groups:
              - id: local
                models:
                  - provider: self-hosted
                    model: {NAME}
                    api_base: {URL}
                    temperature: 0
                    max_tokens: 64
                    timeout: 120
            flows:
              track:
                description: track a parcel
                steps: [{{call: clerk}}]
        """
        files = {
            "sub_agents/clerk/config.yml": """
                agent: {name: clerk, description: Looks up parcels.}
                configuration: {llm: {model_group: local}}
                connections: {mcp_servers: [{name: post}]}
            """,
            "pyproject.toml": "[tool.flowc.agents.clerk]\nmax-iterations = 2",
        }
        async with build(tmp_path, project, files).open() as bot:
            reply = await bot.send("ada", "Look up parcel 42.", commands=[StartFlow("track")])
    assert asked_for[:1] == [42], reply.events
    # The server took the result back, as part of a longer prompt.
    first, second = events(reply, "model")
    assert second["input_tokens"] > first["input_tokens"]
