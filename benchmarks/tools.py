"""A whole turn that calls a tool, beside the SDK's call alone.

The server is another process, so only the client's time counts.
"""

import subprocess
import sys
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from benchmarks import projects
from benchmarks.figures import Figure, Within
from benchmarks.measuring import EventLoop, interleaved

PROJECT = Path(__file__).with_name("quote")
ROUNDS = 41
CALLS = 15


def call(scratch):
    from mcp import Client

    from flowc_runtime import StartFlow

    sys.path.append(str(projects.installed(PROJECT, scratch / "tools/quote")))
    assistant = import_module("quote").assistant

    async def in_a_flow():
        for _ in range(CALLS):
            reply = await bot.send("ada", commands=[StartFlow("quote")])
            assert reply.messages[0].text == "That comes to 37.5.", reply.messages

    async def bare():
        for _ in range(CALLS):
            result = await client.call_tool("quote", {"days": 3})
            assert result.structured_content == {"price": 37.5}, result

    with _server() as url, EventLoop() as loop:
        bot = loop.enter(assistant.open(addresses={"shop": url}))
        # flowc does not have results validated, so neither does the baseline.
        client = loop.enter(Client(url, validate_tool_results=False))
        cost = interleaved(
            ROUNDS,
            {
                "flow": lambda: loop.cpu_time(in_a_flow()) / CALLS,
                "bare": lambda: loop.cpu_time(bare()) / CALLS,
            },
        )
    baseline = "the bare SDK client", cost["bare"]
    yield Figure("A turn with an MCP call", cost["flow"], *baseline, Within(1.1))


@contextmanager
def _server():
    command = [sys.executable, PROJECT / "server.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()
