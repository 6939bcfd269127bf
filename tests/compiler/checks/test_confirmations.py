"""The two ways round a confirmation: a model answers it, or an agent calls the tool."""

import json

import pytest

from tests.support.tea_room import analysed, codes, flow

DOMAIN = """
slots:
  go: {type: bool}
  again: {type: bool}
  confirmed: {type: categorical, values: ["Yes", "No"]}
  choice: {type: categorical, values: [decline, accept]}
  approval: {type: categorical, values: [send_it, keep_it]}
  word: {type: text}
  certain: {type: bool}
  pressed: {type: bool, mappings: [{type: controlled}]}
actions: [action_pay]
responses:
  utter_no: [{text: Sorry}]
  utter_ask_certain: [{text: "Are you sure?"}]
"""
for slot in ("go", "again", "confirmed", "choice", "approval", "word", "pressed"):
    DOMAIN += f"  utter_ask_{slot}: [{{text: Q}}]\n"
HINTS = {"pay": {"idempotentHint": True}, "look": {"readOnlyHint": True}}
TOOLS = {name: {"inputSchema": {}, "annotations": hints} for name, hints in HINTS.items()}
FILES = {
    "endpoints.yml": "mcp_servers: [{name: s, url: 'http://h.invalid'}]",
    "flowc.lock": json.dumps({"version": 1, "agents": {}, "mcp_servers": {"s": {"tools": TOOLS}}}),
}
PAY = "- {id: pay, call: pay, mcp_server: s}"


def ask(slot="go", keys="", test=None, then="pay"):
    branches = f"[{{if: '{test or f'slots.{slot}'}', then: {then}}}, {{else: END}}]"
    return f"- {{collect: {slot}, {keys} next: {branches}}}\n"


def found(tmp_path, *flows, files=None):
    analysis = analysed(tmp_path, *flows, domain=DOMAIN, files=FILES | (files or {}))
    assert not analysis.failed()
    return [code for code in codes(analysis) if code.startswith("confirmation")]


ALWAYS = "ask_before_filling: true,"
IS_YES = 'slots.confirmed = "Yes"'
BRANCH = "next: [{if: not slots.go, then: END}, {else: pay}]"


@pytest.mark.parametrize(
    "flows",
    [
        [ask(keys="KEYS") + PAY],
        [ask("confirmed", "KEYS", IS_YES) + PAY],
        [ask("confirmed", "KEYS", IS_YES) + "- {id: pay, action: action_pay}"],
        [f"- {{KEYS collect: go}}\n- {{noop: true, {BRANCH}}}\n{PAY}"],
        ["- {KEYS collect: go, rejections: [{if: not slots.go, utter: utter_no}]}\n" + PAY],
        [ask(keys="KEYS") + "- {id: pay, link: f1}", PAY],
        [f"- {{call: f1, {BRANCH}}}\n{PAY}", "- {KEYS collect: go}"],
        [f"- {{call: f1, {BRANCH}}}\n{PAY}", "- call: f2", "- {KEYS collect: go}"],
        ["- {KEYS collect: go}\n- call: f1", f"- {{noop: true, {BRANCH}}}\n{PAY}"],
        [ask("choice", "KEYS", 'slots.choice = "accept"') + PAY],
        [ask("approval", "KEYS", 'slots.approval = "send_it"') + PAY],
        [ask("word", "KEYS", 'slots.word != "no"') + PAY],
        [ask("certain", "KEYS") + "- {id: pay, action: action_pay}"],
    ],
)
def test_a_yes_or_no_that_a_model_may_answer_and_its_mended_twin(tmp_path, flows):
    for keys, expected in (("", ["confirmation-skipped"]), (ALWAYS, [])):
        written = [flow(f"f{n}", steps.replace("KEYS", keys)) for n, steps in enumerate(flows)]
        assert found(tmp_path, *written) == expected


@pytest.mark.parametrize(
    "steps",
    [
        "- collect: go\n" + PAY,
        ask() + "- {id: pay, call: look, mcp_server: s}",
        ask() + "- {id: pay, action: action_pay}",
        ask("pressed") + PAY,
        "- set_slots: [go: null]\n" + ask() + PAY,
        ask(then="second") + ask("again", f"id: second, {ALWAYS}") + PAY,
    ],
)
def test_a_question_that_confirms_nothing_or_cannot_be_skipped(tmp_path, steps):
    assert found(tmp_path, flow("f", steps)) == []


@pytest.mark.parametrize(
    ("filters", "settings", "is_offered"),
    [
        ("", "", True),
        ("include_tools: [pay]", 'confirm = ["look"]', True),
        ("include_tools: [look]", "", False),
        ("exclude_tools: [pay]", "", False),
        ("", 'confirm = ["pay"]', False),
        ("", 'deny = ["s.pay"]', False),
    ],
)
def test_an_agent_that_is_offered_what_a_flow_confirms(tmp_path, filters, settings, is_offered):
    files = {
        "sub_agents/a/config.yml": "agent: {name: a, description: d}\n"
        f"connections: {{mcp_servers: [{{name: s, {filters}}}]}}",
        "pyproject.toml": f"[tool.flowc.agents.a]\n{settings}",
    }
    others = flow("g", PAY, guard="false"), flow("h", "- call: a")
    confirmed = flow("f", ask(keys=ALWAYS) + "- {id: pay, call: g}")
    assert (
        found(tmp_path, confirmed, *others, files=files) == ["confirmation-bypassed"] * is_offered
    )
    assert found(tmp_path, flow("f", "- call: g"), *others, files=files) == []


def test_an_unrepeatable_action_is_a_call_with_effects(tmp_path):
    files = {"pyproject.toml": '[tool.flowc]\nunrepeatable-actions = ["action_pay"]'}
    steps = ask() + "- {id: pay, action: action_pay}"
    assert found(tmp_path, flow("f", steps), files=files) == ["confirmation-skipped"]
