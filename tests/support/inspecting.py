"""The inspector on loopback, and projects to point it at."""

import os
import shutil
import time
from contextlib import contextmanager

import httpx

from flowc.inspector.app import create_app
from flowc.inspector.workspace import Shelf, Workspace
from flowc.load import ProjectPaths
from tests.support.example import EXAMPLE
from tests.support.servers import Server


class Inspector:
    """Asks what the page asks."""

    def __init__(self, url, http):
        self.url = url
        self.http = http

    def state(self, **query):
        return self.http.get("/api/state", params=query).raise_for_status().json()

    def flow(self, id):
        return self.http.get("/api/flow", params={"id": id}).json()

    def say(self, text, **more):
        """The entries of the turn."""
        self.http.post("/api/send", json={"text": text, **more}).raise_for_status()
        return self.until(lambda state: not state["answering"])["turns"][-1]["entries"]

    def open(self, **wanted):
        """The state; or why it was refused."""
        response = self.http.post("/api/open", json=wanted)
        return response.json()["error"] if response.status_code == 400 else self.state()

    def until(self, holds):
        deadline = time.monotonic() + 120
        while not holds(state := self.state()):
            assert time.monotonic() < deadline, state
            time.sleep(0.02)
        return state

    def save(self):
        return self.http.post("/api/save").json()

    def edit(self, file, old, new):
        """Changes a file, and gives the state once it has been compiled."""
        before = self.state()["build"]["id"]
        replace_in(file, old, new)
        return self.until(lambda state: state["build"]["id"] != before and not state["opening"])


def replace_in(file, old, new):
    """In one move, so that no build sees the file half written."""
    text, draft = file.read_text(encoding="utf-8"), file.with_name(".draft")
    assert old in text
    draft.write_text(text.replace(old, new), encoding="utf-8")
    draft.replace(file)


@contextmanager
def inspecting(root, offline=False, **shelf):
    workspace = Workspace(ProjectPaths(root), offline, Shelf(**shelf))
    with (
        Server(create_app(workspace)) as server,
        httpx.Client(base_url=server.url, timeout=60, trust_env=False) as http,
    ):
        yield Inspector(server.url, http)


def example_copy(tmp_path, monkeypatch, services_url, model_url=None):
    """The bike shop, without tests or guarantees. It has no key unless it is given a model."""
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("FLOWC_MCP_SHOP_URL", f"{services_url}/mcp")
    monkeypatch.setenv("FLOWC_AGENT_WORKSHOP_URL", f"{services_url}/workshop")
    if model_url:
        monkeypatch.setenv("FLOWC_MODEL_MAIN_URL", model_url)
    left_out = shutil.ignore_patterns("tests", "guarantees.yml", "build", ".*", "__pycache__")
    return shutil.copytree(EXAMPLE, tmp_path / "bike_shop", ignore=left_out)
