"""A complaint about yesterday's conversation, from the server to a test."""

import json
import shutil
import sqlite3
import sys
import time
from contextlib import closing

import httpx
import pytest

from flowc.cli import main
from tests.release.bank import RELEASE
from tests.runtime.a2a.conftest import _current_url, _http, port, tailor  # noqa: F401
from tests.runtime.server.conftest import DESK, WEBHOOK
from tests.runtime.stores.conftest import cluster  # noqa: F401
from tests.support.mcp_mock import MockMcp, structured
from tests.support.projects import write_project
from tests.support.replicas import Replica
from tests.support.servers import Server

CARD = "5105105105105100"
SERVE = [sys.executable, "-m", "flowc", "serve", "--offline"]
AUTH = {"Authorization": "Bearer secret-token"}

SHOP = """
slots:
  card: {type: text}
  receipt: {type: text, mappings: [{type: controlled}]}
actions: [action_mail]
responses:
  utter_ask_card: [{text: Which card?}]
  utter_paid: [{text: "Paid: {receipt}"}, {text: "Thanks: {receipt}"}]
action_endpoint: {actions_module: actions}
mcp_servers:
  - {name: till, url: "${TILL}", type: http}
flows:
  coat:
    description: order a coat
    run_pattern_completed: false
    steps:
      - call: tailor
      - collect: card
        rejections: [{if: 'not (slots.card matches "^[0-9]{16}$")', utter: utter_ask_card}]
      - call: charge
        mcp_server: till
        mapping:
          input: [{param: card, slot: card}]
          output: [{slot: receipt, value: result.structuredContent.receipt}]
      - action: action_mail
      - action: utter_paid
"""
ACTIONS = """
async def action_mail(turn):
    turn.say_text(f"Mailed the receipt for {turn.slots.card}.")
"""


def say(http, message):
    return [
        it["text"] for it in http.post(WEBHOOK, json={"sender": "ada", "message": message}).json()
    ]


def wait_for(http, text):
    deadline = time.monotonic() + 20
    with http.stream("GET", "/webhooks/rest/events?sender=ada") as stream:
        for line in stream.iter_lines():  # which has a comment now and then
            if text in line:
                return
            assert time.monotonic() < deadline


def test_an_expired_conversation_becomes_a_test(tmp_path, tailor, port, capsys):  # noqa: F811
    agent = {
        "agent": {"name": "tailor", "protocol": "a2a", "description": "makes coats"},
        "configuration": {"agent_card": "card.json", "push_notification_url": port.url},
    }
    files = {
        "actions.py": ACTIONS,
        "card.json": json.dumps(tailor.card("push")),
        "sub_agents/tailor/config.yml": json.dumps(agent),
        "pyproject.toml": '[tool.flowc]\nprivate-slots = ["card"]\nignore = ["unchecked-tools"]',
    }
    project = write_project(tmp_path / "shop", SHOP, files)
    till = MockMcp(lambda call: structured(receipt=f"R-{call['arguments']['card']}"))
    with Server(till) as server:
        command = [*SERVE, "--log-values"]
        replica = Replica(command, project, TILL=server.url, FLOWC_TOKEN="secret-token")
        replica.port = port.port
        with replica, httpx.Client(base_url=replica.url, headers=AUTH, timeout=60) as http:
            say(http, "order a coat, ask")
            wait_for(http, "Which size?")
            say(http, "large, hold")
            tailor.set(released=True)
            wait_for(http, "Which card?")
            assert f"Mailed the receipt for {CARD}." in say(http, CARD)
            with closing(sqlite3.connect(project / "shop.db")) as database, database:
                database.execute(
                    """UPDATE flowc_conversations SET revision = 1,
                    state = json_set(state, '$.updated', json_extract(state, '$.updated') - 86400)"""
                )
            say(http, "you charged me twice")
            assert len(http.get("/conversations/ada").json()["messages"]) <= 3

            pages = [http.get("/conversations/ada/journal?limit=2").json()]
            while after := pages[-1]["next"]:
                pages.append(http.get(f"/conversations/ada/journal?limit=2&after={after}").json())
            build = http.get("/health").json()["build"]
    assert till.calls[0]["arguments"] == {"card": CARD}
    calls = [line["call"] for line in replica.log if "call" in line]
    assert calls == ["agent tailor", "agent tailor", "tool charge", "action action_mail"]

    store = ["--store", f"sqlite:///{project}/shop.db"]
    assert main(["journal", "ada", *store, "--format", "json"]) == 0
    printed = capsys.readouterr().out
    entries = list(map(json.loads, printed.splitlines()))
    assert entries == [entry for page in pages for entry in page["entries"]]
    assert {it["build"] for it in (*entries, *replica.log)} == {build}
    assert entries[-1]["expired"]

    (project / "actions.py").write_text(ACTIONS.replace("turn.say_text", "raise SystemExit"))
    shutil.rmtree(project / "__pycache__", ignore_errors=True)
    asked = len(tailor["requests"])
    file = project / "tests/complaint.yml"
    assert main(["journal", "ada", *store, "--as-test", str(file)]) == 0
    assert capsys.readouterr().err == ""
    assert main(["test", str(project)]) == 0
    assert len(tailor["requests"]) == asked
    for part in ("agent: tailor", "agent_reports", "tool: charge", "action: action_mail"):
        assert part in file.read_text()
    assert CARD not in printed + file.read_text() + json.dumps(replica.log)


def test_the_route_and_the_flag(tmp_path):
    project = write_project(tmp_path / "desk", DESK)
    with closing(sqlite3.connect(project / "desk.db")) as database:  # as the first release left it
        database.executescript((RELEASE / "conversations.sql").read_text())
    for flags, turns in ((["--no-journal"], 0), ([], 1)):
        with (
            Replica([*SERVE, *flags], project, FLOWC_TOKEN="secret-token") as replica,
            httpx.Client(base_url=replica.url, headers=AUTH) as http,
        ):
            say(http, "hello")
            assert len(http.get("/conversations/ada/journal").json()["entries"]) == turns
            assert httpx.get(f"{replica.url}/conversations/ada/journal").status_code == 401
            assert http.get("/conversations/nobody/journal").status_code == 404
            for query in ("after=-1", "after=x", f"after={2**70}", "limit=0", "limit=101"):
                assert http.get(f"/conversations/ada/journal?{query}").status_code == 400
            for id, path in (("bob/journal", "bob/journal"), ("ada/journal", "ada%2Fjournal")):
                http.post(WEBHOOK, json={"sender": id, "message": "hello"})
                assert http.get(f"/conversations/{path}").json()["id"] == id


@pytest.mark.parametrize("table_exists", [False, True])
def test_a_role_that_may_not_keep_one_serves_without(tmp_path, cluster, table_exists):  # noqa: F811
    psycopg = pytest.importorskip("psycopg")
    project, name = write_project(tmp_path / "desk", DESK), f"modest_{table_exists}".lower()
    url = f"{cluster.url}?options=-csearch_path%3D{name}"
    with psycopg.connect(cluster.url, autocommit=True) as owner:
        owner.execute(f"CREATE SCHEMA {name}; CREATE ROLE {name} LOGIN")
        with Replica([*SERVE, "--store", url, *["--no-journal"] * (not table_exists)], project):
            pass
        tables = f"{name}.flowc_conversations, {name}.flowc_history"
        owner.execute(f"GRANT USAGE ON SCHEMA {name} TO {name}; GRANT ALL ON {tables} TO {name}")
    command = [*SERVE, "--store", url.replace("flowc@", f"{name}@")]
    with Replica(command, project, "modest") as replica, httpx.Client(base_url=replica.url) as http:
        assert say(http, "/StartFlow(trip)") == ["Which city?"]
    [warning] = [line["message"] for line in replica.log if "journal" in line["message"]]
    assert warning.startswith("no journal is kept: this role")
