"""Checks that read the project's own Python."""

import pytest

from flowc.analysis import analyse
from flowc.ir import PythonEffects
from flowc.load import ProjectPaths
from tests.support.projects import write_project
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


BOILING = """
slots: {tea: {type: text}, cup: {type: text}}
actions: [action_boil]
action_endpoint: {actions_module: actions}
flows:
  boil:
    description: boil
    steps: [action: action_boil]
"""


@pytest.mark.parametrize("file", ["actions/kettle.py", "actions/never_saved.py"])
def test_unsaved_python_is_what_is_checked(tmp_path, file):
    files = {"actions/kettle.py": "async def action_brew(turn): ..."}
    paths = ProjectPaths(write_project(tmp_path, BOILING, files))
    assert [d.code.name for d in analyse(paths).diagnostics] == ["missing-action"]
    assert analyse(paths, {file: "async def action_boil(turn): ..."}).diagnostics == []


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        ("[SlotSet('tea', 1), SlotSet('cup', None)]", PythonEffects({"tea"}, {"cup"})),
        ("[FollowupAction('action_pour')]", PythonEffects(followups={"action_pour"})),
        ("[Restarted(), {'event': 'pause'}]", PythonEffects(events={"restart", "pause"})),
        ("[helper.pour()]", PythonEffects({"cup"})),
        ("[FollowupAction(tracker.sender_id)]", None),
        ("[{'event': tracker.sender_id}]", None),
        ("elsewhere()", None),
    ],
)
def test_the_effects_of_an_action_are_read_from_its_source(tmp_path, returned, expected):
    imports = "from rasa_sdk.events import SlotSet, FollowupAction, Restarted\n"
    run = f"    def run(self, dispatcher, tracker, domain): return {returned}"
    files = {
        "actions.py": f"{imports}import helper{SDK_ACTION.format(repr('action_boil'))}{run}",
        "helper.py": f"{imports}def pour(): return SlotSet('cup', 'full')",
    }
    project = analyse(ProjectPaths(write_project(tmp_path, BOILING, files))).project
    assert project.action_effects.get("action_boil") == expected
