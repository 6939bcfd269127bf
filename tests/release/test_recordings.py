"""What the first release recorded still replays, whatever a model is sent today."""

import shutil
import subprocess
import sys

from mcp.server.mcpserver import MCPServer
from mcp_types import CallToolResult, TextContent

from tests.support.servers import mcp_server
from tests.support.shared import ROOT

RECORDED = ROOT / "tests/fixtures/v1/recorded"


def post_office():
    server = MCPServer("post")

    @server.tool()
    async def parcels() -> CallToolResult:
        """The user's parcels."""
        summary = TextContent(type="text", text="2 parcels")
        return CallToolResult(content=[summary], structured_content={"ids": ["P1", "P2"]})

    @server.tool()
    async def label(ids: list, options: dict | None = None) -> str:
        """Prints labels."""
        return "labelled"

    return mcp_server(server)


def test_commands_rephrasing_and_agents_replay(tmp_path, monkeypatch):
    for variable in ("OPENAI_API_KEY", "OPENAI_API_BASE", "OPENAI_BASE_URL"):
        monkeypatch.delenv(variable, raising=False)
    project = shutil.copytree(RECORDED, tmp_path / "project")
    with post_office() as server:
        monkeypatch.setenv("POST_URL", f"{server.url}/mcp")
        command = [sys.executable, "-m", "flowc", "test", project]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "3 passed" in done.stdout
