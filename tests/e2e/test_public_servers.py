"""Opt-in: MCP servers that others wrote, installed in the folder FLOWC_TEST_SERVERS.

docs/tools.md says how to install them.
"""

import asyncio
import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from flowc.cli import main
from flowc_runtime import SetSlot, StartFlow
from tests.support.projects import load, write_project

SERVERS = Path(os.environ.get("FLOWC_TEST_SERVERS", "")).absolute()
NODE = SERVERS / "node_modules/@modelcontextprotocol"

pytestmark = pytest.mark.skipif(
    "FLOWC_TEST_SERVERS" not in os.environ, reason="FLOWC_TEST_SERVERS is not set"
)

FLOW = """
slots:
  question: {type: text}
  answer: {type: text, mappings: [{type: controlled}]}
responses:
  utter_ask_question: [{text: Yes?}]
  utter_answer: [{text: "{answer}"}]
flows:
  ask:
    description: ask the server
    run_pattern_completed: false
    steps:
      - collect: question
      - call: %s
        mcp_server: theirs
        mapping:
          input: [{param: %s, slot: question}]
          output: [{slot: answer, value: %s}]
      - action: utter_answer
"""
# That server has no option for its address, and would listen on all.
LOOPBACK_ONLY = """
const {prototype} = require("net").Server, {listen} = prototype;
prototype.listen = function (port, done) { return listen.call(this, port, "127.0.0.1", done); };
"""


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def listening(command, port, **variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                assert process.poll() is None, "the server did not start"
                time.sleep(0.1)
            yield {"endpoints.yml": f"mcp_servers: [{{name: theirs, url: '{url(port)}'}}]"}
        finally:
            process.kill()


def url(port):
    return f"http://127.0.0.1:{port}/mcp"


def lock_and_ask(tmp_path, files, call, *questions):
    """The replies, once every tool is locked and the project checks against the lock."""
    project = write_project(tmp_path / "project", FLOW % call, files)
    for command in ["lock"], ["lock", "--check"], ["check"]:
        assert main([*command, str(project)]) == 0
    assistant = load(project, tmp_path / "compiled")

    async def talk():
        async with assistant.open() as bot:
            for question in questions:
                commands = [StartFlow("ask"), SetSlot("question", question)]
                yield (await bot.send("ada", commands=commands)).messages[0]

    async def replies():
        return [reply async for reply in talk()]

    return asyncio.run(replies())


def test_the_typescript_sdk_over_http(tmp_path, port):
    (preload := tmp_path / "loopback.cjs").write_text(LOOPBACK_ONLY)
    command = ["node", "-r", preload, NODE / "server-everything/dist/index.js", "streamableHttp"]
    with listening(command, port, PORT=str(port)) as files:
        call = "get-structured-content", "location", "result.structuredContent.conditions"
        [weather] = lock_and_ask(tmp_path / "a", files, call, "Chicago")
        [echo] = lock_and_ask(tmp_path / "b", files, ("echo", "message", "result.content"), "größe")
    assert "rain" in weather.text.lower()
    assert echo.text == "Echo: größe"


def test_a_server_on_stdio(tmp_path):
    (shelf := tmp_path / "shelf").mkdir()
    (shelf / "note.txt").write_text("Back at five.")
    command = ["node", str(NODE / "server-filesystem/dist/index.js"), str(shelf)]
    files = {"pyproject.toml": f"[tool.flowc.servers.theirs]\ncommand = {json.dumps(command)}"}
    call = "read_text_file", "path", "result.structuredContent.content"
    paths = str(shelf / "absent.txt"), str(shelf / "note.txt")
    absent, note = lock_and_ask(tmp_path, files, call, *paths)
    assert (absent.response, note.text) == ("utter_internal_error_rasa", "Back at five.")


def test_a_server_on_fastmcp(tmp_path, port):
    command = [SERVERS / "venv/bin/mcp-server-motherduck", "--db-path", ":memory:", "--read-write"]
    command += ["--transport", "http", "--host", "127.0.0.1", "--port", str(port)]
    with listening(command, port, HOME=str(tmp_path), FASTMCP_CHECK_FOR_UPDATES="off") as files:
        call = "execute_query", "sql", "result.content"
        [reply] = lock_and_ask(tmp_path, files, call, "SELECT 6 * 7")
    assert json.loads(reply.text)["rows"] == [[42]]
