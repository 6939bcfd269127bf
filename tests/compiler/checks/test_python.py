"""Checks that read the project's own Python."""

import pytest

from tests.support.tea_room import DOMAIN, analysed, codes, flow

SDK_ACTION = """
from rasa_sdk import Action

class Boil(Action):
    def name(self):
        return {}
"""
AGENT = """
import httpx
import requests
from flowc_runtime import A2AAgent

class Host(A2AAgent):
    def __init__(self):
        self.http = {}

    async def process_input(self, input):
        self.http.get("/guests")
        return input
"""


@pytest.mark.parametrize(
    ("module", "source", "expected"),
    [
        ("actions", "async def action_boil(turn): ...", []),
        ("actions", SDK_ACTION.format("'action_boil'"), []),
        ("actions", SDK_ACTION.format("'action_' + self.verb"), []),
        ("actions", "from kettle import *", []),
        ("actions", "from kettle import action_boil", []),
        ("${MODULE}", "", []),
        ("installed_elsewhere", "", []),
        ("actions", "async def action_brew(turn): ...", ["missing-action"]),
        ("actions", SDK_ACTION.format("'action_biol'"), ["missing-action"]),
        ("actions", "def (", ["invalid-python"]),
        ("actoins", "async def action_boil(turn): ...", ["module-not-in-project"]),
    ],
)
def test_an_action_must_be_in_its_module(tmp_path, module, source, expected):
    files = {
        "endpoints.yml": f"action_endpoint:\n  actions_module: {module}",
        "actions/tea.py": source,
    }
    domain = DOMAIN + "actions: [action_boil, action_never_run]"
    analysis = analysed(tmp_path, flow("tea", "- action: action_boil"), domain=domain, files=files)
    assert codes(analysis) == expected
    assert not analysis.failed()


@pytest.mark.parametrize(
    ("client", "expected"), [("requests.Session()", ["blocking-call"]), ("httpx.AsyncClient()", [])]
)
def test_a_kept_client_blocks_where_a_hook_uses_it(tmp_path, client, expected):
    files = {
        "sub_agents/host/config.yml": """
            agent: {name: host, description: welcomes, protocol: A2A}
            configuration: {module: sub_agents.host.custom.Host, agent_card: card.json}
            """,
        "card.json": '{"name": "Host", "url": "https://host.example"}',
        "sub_agents/host/custom.py": AGENT.format(client),
    }
    assert codes(analysed(tmp_path, flow("tea", "- call: host"), files=files)) == expected
