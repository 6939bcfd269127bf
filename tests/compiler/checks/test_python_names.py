"""Literal names and imports in the project's Python."""

import pytest

from flowc.bundle import plan
from flowc.load import ProjectPaths
from tests.support.tea_room import DOMAIN, analysed, flow, marked

SDK = """
from rasa_sdk import Action, events
from rasa_sdk.events import FollowupAction, SlotSet
from flowc_runtime import SetSlot
from .helpers import helper

class Pour(Action):
    def name(self):
        return "action_pour"

    def run(self, dispatcher, tracker, domain):
        helper(tracker)
        %s

class OfAnotherAssistant(Action):
    def name(self):
        return "action_other"

    def run(self, dispatcher, tracker, domain):
        return [SlotSet("theirs", 1)]
"""
PLAIN = "async def action_pour(t):\n    %s\n"
HELPER = "def helper(tracker):\n    return %s\n"


def analysis_of(tmp_path, code, helper=HELPER % "1"):
    files = {
        "actions/__init__.py": "",
        "actions/pour.py": code,
        "actions/helpers.py": helper,
        "endpoints.yml": "action_endpoint: {actions_module: actions}",
    }
    domain = DOMAIN.replace("slots:", "slots:\n  tea-pot: {type: any}") + "actions: [action_pour]"
    return analysed(tmp_path, flow("f", "- action: action_pour"), domain=domain, files=files)


def found(tmp_path, *code):
    analysis = analysis_of(tmp_path, *code)
    assert not analysis.failed()
    return [(each.code.name, marked(analysis, each.span)) for each in analysis.diagnostics]


@pytest.mark.parametrize(
    ("code", "wrong", "right"),
    [
        (SDK % "tracker.get_slot('%s')", "cusp", "cups"),
        (SDK % "tracker.slots['%s']", "cusp", "cups"),
        (SDK % "tracker.slots.get('%s', 1)", "cusp", "requested_slot"),
        (SDK % "tracker.current_slot_values()['%s']", "cusp", "cups"),
        (SDK % "held = tracker.slots; held.get('%s')", "cusp", "cups"),
        (SDK.replace("tracker", "t") % "t.slots.get('%s')", "cusp", "cups"),
        (SDK % "key = '%s'; tracker.get_slot(key)", "cusp", "cups"),
        (SDK % "return [SlotSet(each, None) for each in ('milk', '%s')]", "cusp", "cups"),
        (SDK % "return [SlotSet('%s', 1)]", "cusp", "tea-pot"),
        (SDK % "return [events.SlotSet(value=1, key='%s')]", "cusp", "cups"),
        (SDK % "return [{'event': 'slot', 'name': '%s', 'value': 1}]", "cusp", "cups"),
        (SDK % "SetSlot('%s', 1)", "cusp", "cups"),
        (PLAIN % "print(t.slots.%s)", "cusp", "cups"),
        (PLAIN % "t.slots.%s = 1", "tea_pit", "tea_pot"),
        (PLAIN % "t.slots['%s'] = 1", "tea_pot", "tea-pot"),
        (SDK % "dispatcher.utter_message(response='%s')", "utter_yse", "utter_yes"),
        (SDK % "dispatcher.utter_message(template='utter_no' if 1 else '%s')", "yes", "utter_yes"),
        (PLAIN % "print({'response': '%s'})", "utter_yse", "fine"),
        (SDK % "return [FollowupAction('%s')]", "action_poor", "action_listen"),
    ],
)
def test_an_unknown_name_and_its_mended_twin(tmp_path, code, wrong, right):
    kind = "response" if "utter" in code + wrong else "action" if "action" in wrong else "slot"
    assert found(tmp_path, code % wrong) == [(f"unknown-{kind}", wrong)]
    assert found(tmp_path, code % right) == []


def test_names_are_followed_into_helpers_and_constants(tmp_path):
    helper = "CUPS = '%s'\n" + HELPER % "tracker.get_slot(CUPS)"
    assert found(tmp_path, SDK % "pass", helper % "cusp") == [("unknown-slot", "CUPS")]
    assert found(tmp_path, SDK % "pass", helper % "cups") == []
    assert analysis_of(tmp_path, SDK % "pass", helper % "cusp").diagnostics[0].fix is None


@pytest.mark.parametrize(
    "code",
    [
        "tracker.get_slot(f'{domain}_x')",
        "self.get_slot('noon')",
        "diary.slots.noon",
        "key = 'noon'; key = domain; tracker.get_slot(key)",
    ],
)
def test_what_may_be_no_slots_name_is_left_alone(tmp_path, code):
    assert found(tmp_path, SDK % code) == []


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("return [SlotSet('blend', '%s')]", "mismatched-value"),
        ("print(tracker.get_slot('blend') != '%s')", "impossible-value"),
    ],
)
def test_a_text_that_is_no_value_of_its_slot(tmp_path, code, expected):
    assert found(tmp_path, SDK % code % "asam") == [(expected, "'asam'")]
    assert found(tmp_path, SDK % code % "assam") == []


def test_an_import_inside_an_action(tmp_path):
    assert found(tmp_path, SDK % "import rasa.engine") == [("unsupported-import", "rasa.engine")]
    assert found(tmp_path, SDK % "if domain: import rasa.engine") == []


def test_a_reminder_is_not_dropped_in_silence(tmp_path):
    code = SDK % "return [events.ReminderScheduled('hi', 1)]"
    assert found(tmp_path, code) == [("ignored-setting", "events.ReminderScheduled")]


@pytest.mark.parametrize(
    ("code", "wrong", "right"),
    [
        ("unsupported-import", "from rasa.core.agent import Agent", "import rasa.nlu.utils"),
        ("cannot-start", "from .helpres import helper", "from . import helpers"),
        ("cannot-start", "from actions.helpers import helpre", "from actions.helpers import *"),
        ("cannot-start", "import actions.db", "try: import actions.db\nexcept ImportError: pass"),
    ],
)
def test_an_import_that_will_fail(tmp_path, code, wrong, right):
    assert found(tmp_path, f"{wrong}\n{PLAIN % 'pass'}") == [(code, wrong.split()[-1])]
    assert found(tmp_path, f"{right}\n{PLAIN % 'pass'}") == []


@pytest.mark.parametrize(
    ("code", "missing"),
    [
        ("try: import tomllib\nexcept ImportError: import acme_toml", 0),
        ("import sys\nif sys.version_info < (3, 11): import acme_toml", 0),
        ("try: import acme_fast\nexcept ImportError: import acme_toml", 1),
    ],
)
def test_a_bundle_needs_a_fallback_only_if_it_will_be_used(tmp_path, code, missing):
    root = analysis_of(tmp_path, f"{code}\n{PLAIN % 'pass'}").project.root
    reported = plan(ProjectPaths(root), "shop").analysis.diagnostics
    assert [each.code.name for each in reported] == ["missing-dependency"] * missing
