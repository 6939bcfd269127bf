"""A bundle, installed by pip in an empty environment. These tests need a package index."""

import asyncio
import shutil
import subprocess
import sys
import venv

import httpx
import socketio

from flowc.cli import main
from tests.support.example import EXAMPLE, services
from tests.support.projects import write_project
from tests.support.replicas import Replica

PRICES = """
actions: [action_price]
flows:
  price:
    description: tell the price of tea
    steps: [{action: action_price}]
action_endpoint: {actions_module: actions}
"""
ACTION = """
from pathlib import Path

async def action_price(turn):
    turn.say_text(Path("db/price.txt").read_text())
    turn.say_text(Path(__file__).with_name("currency.txt").read_text())
"""


def install(project, folder, extras=""):
    """The environment's Python. The bundle's folder is gone by then."""
    (folder / ".gitignore").write_text("*\n")
    assert main(["bundle", str(project), "-o", str(folder / "dist/shop"), "--strict"]) == 0
    venv.create(folder / "venv", symlinks=True)
    python = folder / "venv/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python, "--disable-pip-version-check"]
    subprocess.run(
        [*pip, "install", "-q", "--no-compile", f"{folder}/dist/shop{extras}"], check=True
    )
    shutil.rmtree(folder / "dist")
    for module in ("yaml", "lark", "black", "flowc"):
        tried = subprocess.run(
            [python, "-c", f"import {module}"], cwd=folder, capture_output=True, check=False
        )
        assert b"ModuleNotFoundError" in tried.stderr
    return python


def say(replica, message):
    body = {"sender": "ada", "message": message}
    response = httpx.post(f"{replica.url}/webhooks/rest/webhook", json=body, timeout=60)
    return [item["text"] for item in response.json()]


async def rent_by_buttons(replica):
    """As a chat widget does. Gives the last message."""
    async with socketio.AsyncSimpleClient(handle_sigint=False) as client:
        await client.connect(replica.url, wait_timeout=60)
        id = None

        async def send(event, **data):
            await client.emit(event, {"session_id": id, **data})
            return (await client.receive(timeout=60))[1]

        async def press(title, question):
            [payload] = [it["payload"] for it in question["quick_replies"] if title in it["title"]]
            return await send("user_uttered", message=payload)

        id = await send("session_request")
        await press("Mountain", await send("user_uttered", message="I want to rent a bike"))
        return (await press("Yes", await send("user_uttered", message="2")))["text"]


def test_the_example_holds_conversations_over_http_and_a_socket(tmp_path):
    python = install(EXAMPLE, tmp_path)
    with (
        services() as url,
        Replica(
            [python, "-m", "shop", "serve", "--offline"],
            tmp_path,
            FLOWC_MCP_SHOP_URL=f"{url}/mcp",
            FLOWC_AGENT_WORKSHOP_URL=f"{url}/workshop",
        ) as replica,
    ):
        say(replica, "I want to rent a bike")
        say(replica, "city")
        assert "2 days" in say(replica, "2")[0]
        replica.kill()
        replica.start()
        assert "is reserved" in say(replica, "yes")[0]
        assert "a helmet, a lock and lights" in say(replica, "is a helmet included?")[0]
        assert "is reserved" in asyncio.run(rent_by_buttons(replica))
    assert [entry for entry in replica.log if entry["level"] == "error"] == []
    # What agents import only once they run is there too.
    late = "import shop; shop.assistant.program; import sub_agents.booking_desk.agent"
    subprocess.run([python, "-c", f"{late}, flowc_runtime.agents.react.runner"], check=True)


def test_a_small_assistant_finds_its_files_from_any_folder(tmp_path):
    files = {"actions/tea.py": ACTION, "actions/currency.txt": "euros", "db/price.txt": "3"}
    project = write_project(tmp_path / "project", PRICES, files)
    python = install(project, tmp_path)
    shutil.rmtree(project)
    with Replica([python, "-m", "shop", "serve"], tmp_path) as replica:
        assert say(replica, "what is the price of tea?")[:2] == ["3", "euros"]
    assert (tmp_path / "shop.db").exists()
    for store in ([], ["--store", "sqlite:///shop.db"]):
        command = [python, "-m", "shop", "journal", "ada", *store]
        assert "bot: euros" in subprocess.check_output(command, cwd=tmp_path, text=True)
