"""`serve`, from its start to its stop."""

import json
import socket
import subprocess
import sys

import httpx
import pytest
from starlette.responses import Response

from flowc_runtime.cli import main
from flowc_runtime.server import logs
from tests.runtime.server.conftest import DESK, WEBHOOK
from tests.support.projects import build, write_project
from tests.support.replicas import Replica
from tests.support.servers import Server

ACTIONS = """
import asyncio, logging, os

async def book(turn):
    logging.getLogger("desk").info("booking with %s", os.environ["DESK_API_KEY"])
    await turn.flush()
    while not os.path.exists("go on"):
        await asyncio.sleep(0.01)
"""

NEEDY = """
flows:
  ping:
    description: ping
    steps: [{call: ping, mcp_server: shop, mapping: {input: [], output: []}}]
mcp_servers:
  - {name: shop, url: "${SHOP_URL}", type: http, token: "${SHOP_TOKEN}"}
tracker_store: {type: SQL, db: "${DESK_DB}"}
model_groups:
  - {id: main, models: [{provider: openai, model: small}]}
pipeline:
  - {name: CompactLLMCommandGenerator, llm: {model_group: main}}
"""


@pytest.fixture
def refusal(capsys, monkeypatch, tmp_path):
    """What `serve` says as it refuses to start. Its port is taken, so it always does."""
    monkeypatch.setattr(logs, "configure", lambda *_, **__: None)
    for name in ("OPENAI_API_KEY", "OPENAI_API_BASE", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:

        def refusal(assistant, *flags):
            port = str(taken.getsockname()[1])
            assert main(assistant, ["serve", "--port", port, *flags]) == 1
            return capsys.readouterr().err

        yield refusal


def test_everything_that_is_missing_is_named_at_the_start(tmp_path, refusal, monkeypatch):
    needy = build(tmp_path, NEEDY)
    said = refusal(needy)
    assert "error: the environment variable SHOP_URL is not set; the MCP server shop" in said
    for more in ("SHOP_TOKEN", "DESK_DB", "OPENAI_API_KEY", "--offline"):
        assert more in said

    monkeypatch.setenv("FLOWC_MCP_SHOP_URL", "http://127.0.0.1:0/mcp")
    monkeypatch.setenv("SHOP_TOKEN", "t")
    assert refusal(needy, "--offline", "--store", "memory://").startswith(
        "error: cannot listen on 127.0.0.1:"
    )


def test_an_agents_class_is_imported_at_the_start(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(logs, "configure", lambda *_, **__: None)
    monkeypatch.setattr("uvicorn.Server.serve", lambda *_: pytest.fail("it started"))
    yaml = "flows: {help: {description: help, steps: [{call: helper}]}}"
    agent = "agent: {name: helper, description: helps}\nconfiguration: {module: absent.Helper}"
    assistant = build(tmp_path, yaml, {"sub_agents/helper/config.yml": agent})
    assert main(assistant, ["serve", "--port", "0", "--offline", "--store", "memory://"]) == 1
    assert "needs the module absent" in capsys.readouterr().err


def test_it_does_not_start_on_a_full_disk(tmp_path):
    resource = pytest.importorskip("resource")
    serve = [sys.executable, "-m", "flowc", "serve", "--offline", write_project(tmp_path, DESK)]
    serve += ["--store", "sqlite:///desk.db"]
    with Replica(serve, tmp_path):  # which makes the tables
        pass
    room = (tmp_path / "desk.db-wal").stat().st_size + 4096
    full = subprocess.run(
        [*serve, "--port", "0"],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert (full.returncode, "error: the store cannot be written" in full.stderr) == (1, True)


@pytest.mark.parametrize("flags", [["--port", "70000"], ["--max-body", "0"], ["--token", ""]])
def test_wrong_usage_is_status_2(desk, flags):
    with pytest.raises(SystemExit) as caught:
        main(desk, ["serve", *flags])
    assert caught.value.code == 2


def test_flowc_serve_streams_reports_and_stops_gracefully(tmp_path):
    project = write_project(
        tmp_path / "desk",
        f"{DESK}action_endpoint: {{actions_module: actions}}\n",
        {"actions.py": ACTIONS},
    )
    reported = set()

    async def collector(scope, receive, send):
        if scope["type"] == "http":
            reported.add(scope["path"])
            await Response()(scope, receive, send)

    with (
        Server(collector) as otlp,
        Replica(
            [sys.executable, "-m", "flowc", "serve", project],
            tmp_path,
            DESK_API_KEY="sk-very-secret",
            OTEL_EXPORTER_OTLP_ENDPOINT=otlp.url,
        ) as replica,
        httpx.Client(base_url=replica.url, timeout=60) as client,
    ):
        assert replica.url.startswith("http://127.0.0.1:")
        client.post(WEBHOOK, json={"sender": "ada", "message": "/StartFlow(trip)"})
        body = {"sender": "ada", "message": "/SetSlots(city=Oslo)"}
        with client.stream("POST", f"{WEBHOOK}?stream=true", json=body) as response:
            lines = map(json.loads, response.iter_lines())
            assert next(lines)["text"] == "One moment."
            replica.process.terminate()
            while not any("stopping" in entry["message"] for entry in replica.log):
                assert replica.process.poll() is None
            (project / "go on").touch()
            assert [line["text"] for line in lines] == ["Booked Oslo."]
        assert replica.process.wait(60) == 0

    messages = [entry["message"] for entry in replica.log]
    assert ("booking with ***" in messages, messages[-1]) == (True, "stopped")
    assert (tmp_path / "desk.db").exists()
    assert reported == {"/v1/traces", "/v1/metrics"}


COUNTED = """
from rasa_sdk import Action

class Book(Action):
    made = 0

    def __init__(self):
        Book.made += 1

    def name(self):
        return "book"

    def run(self, dispatcher, tracker, domain):
        dispatcher.utter_message(text=f"made {Book.made}")
"""


def test_the_actions_that_are_made_at_the_start_serve_the_turns(tmp_path):
    endpoint = "action_endpoint: {actions_module: actions}\n"
    project = write_project(tmp_path / "desk", DESK + endpoint, {"actions.py": COUNTED})
    with (
        Replica([sys.executable, "-m", "flowc", "serve", project], tmp_path) as replica,
        httpx.Client(base_url=replica.url, timeout=60) as client,
    ):
        client.post(WEBHOOK, json={"sender": "ada", "message": "/StartFlow(trip)"})
        reply = client.post(WEBHOOK, json={"sender": "ada", "message": "/SetSlots(city=Oslo)"})
    assert "made 1" in [item["text"] for item in reply.json()]
