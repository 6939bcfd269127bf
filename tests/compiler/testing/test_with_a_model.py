"""`--live`, `--record` and replay, `--report` and `--compare`."""

import json

import pytest

from tests.support.scripted_model import ScriptedModel, call

LABELLED = """
test_cases:
  - test_case: washes
    steps:
      - user: two shirts to wash
        commands: [StartFlow(wash), "SetSlot(shirts, 2)"]
      - user: Elm Street
        commands: ["SetSlot(street, Elm Street)"]
      - bot: That is 6 euros.
"""
AGENT = """
stub_mcp_tools:
  book_van: {isError: true, content: no van}
test_cases:
  - test_case: advises
    steps:
      - user: I have a stain
      - bot: What colour?
      - user: red
        commands: []
      - slot_was_set: [stain: wine]
"""
SCRIPT = "start flow advice", "What colour?", call("set_slot_stain", slot_value="wine")


@pytest.fixture(scope="module")
def server():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def model(server, laundry, monkeypatch):
    monkeypatch.setenv("LAUNDRY_MODEL", server.url)
    server.script()
    return server


def test_commands_replace_the_model(flowc_test, model):
    assert flowc_test(LABELLED).status == 0
    assert model.requests == []


def test_a_step_that_needs_an_absent_model_says_so(flowc_test):
    cases = "test_cases: [{test_case: a, steps: [user: wash shirts, utter: utter_ask_shirts]}]"
    outcome = flowc_test(cases)
    assert outcome.status == 1
    assert "needs a model, and the environment variable LAUNDRY_MODEL" in outcome.out
    outcome = flowc_test(cases, "--offline")
    assert outcome.status == 0
    assert outcome.out.count("offline matcher is in use") == 1


def test_live_ignores_order_and_spelling(flowc_test, model):
    model.script("set slot shirts 2.0\nstart flow wash", "SetSlot(street, elm street)")
    outcome = flowc_test(LABELLED, "--live")
    assert outcome.status == 0
    assert "understood 2 of 2 messages (100%)" in outcome.out


def test_one_live_miss_causes_no_others(flowc_test, model):
    model.script("start flow pickup\nset slot shirts 2", "set slot street Elm Street")
    outcome = flowc_test(LABELLED, "--live")
    assert outcome.status == 1
    assert outcome.out.count("expected") == 1
    assert "got: StartFlow('pickup')" in outcome.out
    assert "1 of 2 messages (50%). Commands: 2 right, 1 missed, 1 extra." in outcome.out


def test_a_recording_replays_until_the_prompt_changes(flowc_test, model, laundry, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-files")
    model.script(*SCRIPT)
    assert flowc_test(AGENT, "--record").status == 0
    recording = laundry / "tests" / "cases.recording.json"
    recorded = recording.read_text()
    assert "sk-not-for-files" not in recorded

    model.script()  # an outage must not cost the recording
    assert flowc_test(AGENT, "--record").status == 1
    assert recording.read_text() == recorded

    monkeypatch.delenv("LAUNDRY_MODEL")
    assert flowc_test(AGENT).status == 0

    config = laundry / "sub_agents" / "stain_expert" / "config.yml"
    config.write_text(config.read_text().replace("Finds out", "Guesses"))
    outcome = flowc_test(AGENT)
    assert outcome.status == 1
    assert "the prompt has changed" in outcome.out
    assert "Guesses what a stain is" in outcome.out

    recording.write_text("{")
    assert "is damaged" in flowc_test(AGENT).out


def test_two_reports_are_set_side_by_side(flowc_test, model, laundry):
    model.script(*SCRIPT)
    flowc_test(AGENT, "--report", "a.json")
    model.script(SCRIPT[0], call("book_van", bags=1), *SCRIPT[1:])
    flowc_test(AGENT, "--report", "b.json", files={"tests/more.yml": LABELLED})

    case = json.loads((laundry / "b.json").read_text())["cases"][0]
    figures = ["status", "agents_completed", "iterations", "tool_failures", "input_tokens"]
    assert [case[name] for name in figures] == ["passed", 1, 3, 1, 44]
    assert " bot: What colour?" in case["transcript"]

    out = flowc_test(None, "--compare", "a.json", "b.json").out
    rows = [line.split() for line in out.splitlines()]
    assert ["iterations", "2", "3", "+1"] in rows
    assert ["tool", "failures", "0", "1", "+1"] in rows
    assert "Only in B:\n  washes  (tests/more.yml)" in out
    with pytest.raises(SystemExit, match="2"):
        flowc_test(None, "--compare", "a.json", "flowc.lock")
