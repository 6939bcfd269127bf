"""The first release's names, signatures, flags, routes and JSON keys: later ones only add."""

import json
import os
import re
import subprocess
import sys

import httpx
import pytest

from flowc.cli import main
from tests.release.bank import RELEASE
from tests.release.surface import describe, losses
from tests.support.projects import write_project


def keys(names):
    return set(names.split())


def test_no_name_signature_or_flag_is_lost():
    assert list(losses(json.loads((RELEASE / "surface.json").read_text()), describe())) == []


@pytest.mark.parametrize(
    "new, lost",
    [
        ({"a": {"required": True, "place": 0}, "b": {"required": False}}, 0),
        ({"a": {"required": False, "place": 0}}, 0),
        ({"a": {"required": True, "place": 0}, "b": {"required": True}}, 1),
        ({"a": {"required": True, "place": 1}}, 1),
        ({}, 1),
    ],
)
def test_only_additions_are_allowed(new, lost):
    assert len(list(losses({"a": {"required": True, "place": 0}}, new))) == lost


def test_the_json_of_check(tmp_path, capsys):
    write_project(
        tmp_path, "responses: {}\nflows: {a: {description: do it, steps: [{collect: nothing}]}}"
    )
    assert main(["check", str(tmp_path), "--format", "json"]) == 1
    found = json.loads(capsys.readouterr().out)["diagnostics"][0]
    assert (found["code"], found["severity"]) == ("unknown-slot", "error")
    assert found.keys() >= keys("message file line column end_line end_column help notes")


def test_the_json_of_a_test_report(tmp_path):
    project = write_project(
        tmp_path / "project",
        """
        responses: {utter_hi: [{text: Hi.}]}
        flows: {hi: {description: greet the user, steps: [{action: utter_hi}]}}
        """,
        {"tests/hi.yml": "test_cases: [{test_case: hi, steps: [{user: /StartFlow(hi)}]}]"},
    )
    assert main(["test", str(project), "--report", str(tmp_path / "report.json")]) == 0
    report = json.loads((tmp_path / "report.json").read_text())
    assert "version" in report and report["cases"][0]["status"] == "passed"
    assert report["cases"][0].keys() >= keys(
        """file name failures agents_started agents_completed iterations tool_calls tool_failures
        model_calls input_tokens output_tokens seconds replayed transcript"""
    )


@pytest.fixture
def served(bank, tmp_path):
    """`python -m bank serve`, and its first line of log."""
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, (RELEASE, RELEASE / "project"))),
        "FLOWC_CALLBACK_URL": bank.addresses["main"],
        "FLOWC_TOKEN": "open-sesame",
        "FLOWC_STORE_URL": f"sqlite:///{tmp_path}/served.db",
        "FLOWC_MCP_BANK_URL": bank.addresses["bank"],
        "FLOWC_AGENT_TAILOR_URL": bank.addresses["tailor"],
        "FLOWC_MODEL_MAIN_URL": bank.addresses["main"],
    }
    command = [sys.executable, "-m", "bank", "serve", "--port", "0", "--a2a"]
    options = {"env": environment, "cwd": tmp_path, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as process:
        try:
            line = next(line for line in process.stderr if "http://127.0.0.1:" in line)
            url = re.search(r"http://127.0.0.1:\d+", line)[0]
            headers = {"Authorization": "Bearer open-sesame"}
            with httpx.Client(base_url=url, headers=headers, timeout=60) as http:
                yield http, json.loads(line)
        finally:
            process.terminate()


def test_the_routes_and_their_json(served, tmp_path):
    http, logged = served
    assert logged.keys() >= keys("time level logger message")
    assert (tmp_path / "served.db").exists()
    for path in "/", "/health", "/ready", "/webhooks/rest/":
        assert http.get(path).json()["status"] == "ok"
    assert http.get("/.well-known/agent-card.json").json()["skills"]

    def say(message, **options):
        body = {"sender": "ada", "message": message, "metadata": {}}
        return http.post("/webhooks/rest/webhook", json=body, **options)

    once = {"headers": {"Idempotency-Key": "1"}}
    asked = [{"recipient_id": "ada", "text": "To whom?"}]
    assert say("/StartFlow(pay)", **once).json() == say("/restart", **once).json() == asked
    streamed = say("/SetSlots(recipient=Ann, amount=5)", params={"stream": "true"})
    assert json.loads(streamed.text.splitlines()[-1])["buttons"][0].keys() >= keys("title payload")

    conversation = http.get("/conversations/ada").json()
    assert conversation.keys() >= keys("id status updated slots stack messages")
    assert conversation["stack"][0].items() >= {"flow": "pay", "step": "collect_sure"}.items()
    assert conversation["messages"][-1].keys() >= keys("event text response buttons")

    with http.stream("GET", "/webhooks/rest/events", params={"sender": "ada"}) as events:
        assert events.headers["content-type"].startswith("text/event-stream")
    assert http.post("/cancel_background_tasks/ada").status_code == 200
    assert http.post("/agent/task_update", json={}).status_code == 401
    assert http.post("/webhooks/callback/webhook", json={}).status_code == 400
    request = {"jsonrpc": "2.0", "id": 1, "method": "tasks/get", "params": {"id": "none"}}
    assert http.post("/a2a", json=request).json()["jsonrpc"] == "2.0"

    assert http.delete("/conversations/ada").status_code == 204
    gone = http.get("/conversations/ada")
    assert (gone.status_code, "error" in gone.json()) == (404, True)
