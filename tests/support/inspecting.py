"""The inspector on loopback, and projects to point it at."""

import os
import shutil
import time
from contextlib import contextmanager

import httpx

from flowc.inspector.app import create_app
from flowc.inspector.workspace import Workspace
from flowc.load import ProjectPaths
from tests.support.example import EXAMPLE
from tests.support.servers import Server


class Inspector:
    """Asks what the page asks."""

    def __init__(self, url, http):
        self.url = url
        self.http = http

    def state(self):
        return self.http.get("/api/state").raise_for_status().json()

    def flow(self, id):
        return self.http.get("/api/flow", params={"id": id}).json()

    def say(self, text, **more):
        """The entries of the turn."""
        self.http.post("/api/send", json={"text": text, **more}).raise_for_status()
        return self.state()["turns"][-1]["entries"]

    def save(self):
        return self.http.post("/api/save").json()

    def edit(self, file, old, new):
        """Changes a file, and gives the state once it has been compiled."""
        before, deadline = self.state()["build"]["id"], time.monotonic() + 60
        replace_in(file, old, new)
        while (state := self.state())["build"]["id"] == before:
            assert time.monotonic() < deadline, "the change was not noticed"
            time.sleep(0.05)
        return state


def replace_in(file, old, new):
    """In one move, so that no build sees the file half written."""
    text, draft = file.read_text(encoding="utf-8"), file.with_name(".draft")
    assert old in text
    draft.write_text(text.replace(old, new), encoding="utf-8")
    draft.replace(file)


@contextmanager
def inspecting(root, offline=False):
    workspace = Workspace(ProjectPaths(root), offline)
    with (
        Server(create_app(workspace)) as server,
        httpx.Client(base_url=server.url, timeout=60, trust_env=False) as http,
    ):
        yield Inspector(server.url, http)


def example_copy(tmp_path, monkeypatch, services_url, model_url=None):
    """The bike shop, without its tests. It has no key unless it is given a model."""
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("FLOWC_MCP_SHOP_URL", f"{services_url}/mcp")
    monkeypatch.setenv("FLOWC_AGENT_WORKSHOP_URL", f"{services_url}/workshop")
    if model_url:
        monkeypatch.setenv("FLOWC_MODEL_MAIN_URL", model_url)
    left_out = shutil.ignore_patterns("tests", "build", ".*", "__pycache__")
    return shutil.copytree(EXAMPLE, tmp_path / "bike_shop", ignore=left_out)
