"""A flow's call to a tool, beside the same call by the SDK alone.

The server is another process, so only the client's time counts.
"""

import subprocess
import sys
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from benchmarks import projects
from benchmarks.figures import Figure
from benchmarks.measuring import EventLoop, interleaved

PROJECT = Path(__file__).with_name("quote")
ROUNDS = 101
CALLS = 10


def call(scratch):
    from mcp import Client

    from flowc_runtime import StartFlow

    sys.path.append(str(projects.installed(PROJECT, scratch / "tools/quote")))
    assistant = import_module("quote").assistant

    async def flow(name, calls):
        for _ in range(CALLS // calls):
            reply = await bot.send("ada", commands=[StartFlow(name)])
            assert reply.messages[0].text == "That comes to 37.5.", reply.messages

    async def bare(client):
        for _ in range(CALLS):
            result = await client.call_tool("quote", {"days": 3})
            assert result.structured_content == {"price": 37.5}, result

    def contender(work, *arguments):
        return lambda: loop.cpu_time(work(*arguments)) / CALLS

    with _server() as url, EventLoop() as loop:
        bot = loop.enter(assistant.open(addresses={"shop": url}))
        # By default the SDK validates each result, which flowc does not ask of it.
        trusting = loop.enter(Client(url, validate_tool_results=False))
        cost = interleaved(
            ROUNDS,
            {
                "call": contender(flow, "ten_calls", 10),
                "trusting": contender(bare, trusting),
                "default": contender(bare, loop.enter(Client(url))),
                "turn": contender(flow, "one_call", 1),
            },
        )
    ours = "A flow's MCP call", cost["call"]
    baseline = "the bare SDK client", cost["default"]
    yield Figure(*ours, *baseline)
    yield Figure(*ours, "the same, not validating", cost["trusting"])
    yield Figure("A whole turn with one MCP call", cost["turn"], *baseline)


@contextmanager
def _server():
    command = [sys.executable, PROJECT / "server.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()
