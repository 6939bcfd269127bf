import json

import pytest
from starlette.responses import JSONResponse, RedirectResponse, Response

from flowc.cli import main
from tests.support.mcp_mock import MockMcp, tool
from tests.support.servers import Server

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
KEY = "k3y-0123456789"
RECEIPT = {"type": "object", "properties": {"id": TEXT}}


def send_money(parameters=None, required=("to", "amount"), **more):
    parameters = parameters or {"to": TEXT, "amount": NUMBER}
    return tool("send_money", parameters, required, **{"outputSchema": RECEIPT, **more})


FILES = {
    "endpoints.yml": """\
mcp_servers:
  - {name: bank, url: "${BANK_URL}/mcp", type: http, api_key: "${BANK_KEY}"}
""",
    "domain.yml": """\
slots:
  payee: {type: text}
  amount: {type: float}
responses:
  utter_ask_payee: [{text: "To whom?"}]
  utter_ask_amount: [{text: "How much?"}]
""",
    "data/pay.yml": """\
flows:
  pay:
    description: sends money
    steps:
      - collect: payee
      - collect: amount
      - call: send_money
        mcp_server: bank
        mapping:
          input:
            - {param: to, slot: payee}
            - {param: amount, slot: amount}
          output: []
""",
}
AGENT = """\
agent: {name: courier, protocol: A2A, description: delivers}
configuration:
  agent_card: ${COURIER_URL}
  auth: {api_key: "${BANK_KEY}", header_name: X-Key, header_format: "{key}"}
"""


class Site:
    """An ASGI app that serves `pages` by path, and notes each request's `X-Key`."""

    def __init__(self):
        self.pages, self.keys = {}, []

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            self.keys.append(dict(scope["headers"]).get(b"x-key"))
            page = self.pages.get(scope["path"], Response(status_code=404))
            await page(scope, receive, send)


class Project:
    def __init__(self, root, capsys):
        self.root, self.lock, self._capsys = root, root / "flowc.lock", capsys
        for name, text in FILES.items():
            self.write(name, text)

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def run(self, command, *options):
        status = main([command, str(self.root), *options])
        self.out, self.err = self._capsys.readouterr()
        return status


@pytest.fixture
def bank(monkeypatch):
    app = MockMcp(tools=[send_money()])
    app.offer = lambda *tools: app.pages.update({None: {"tools": list(tools)}})
    with Server(app) as app.server:
        monkeypatch.setenv("BANK_URL", app.server.url)
        monkeypatch.setenv("BANK_KEY", KEY)
        yield app


@pytest.fixture
def project(tmp_path, capsys, bank):
    return Project(tmp_path, capsys)


@pytest.fixture
def courier(project, monkeypatch):
    site = Site()
    with Server(site) as site.server:
        site.card = {"name": "Courier", "url": site.server.url, "version": "1.0"}
        site.pages["/.well-known/agent-card.json"] = JSONResponse(site.card)
        monkeypatch.setenv("COURIER_URL", site.server.url)
        project.write("sub_agents/courier/config.yml", AGENT)
        yield site


def test_a_renamed_parameter_fails_the_check_and_then_the_build(project, bank):
    assert project.run("lock", "--check") == 1
    assert not project.lock.exists()
    assert project.run("lock") == 0
    assert project.err == "Asking bank...\n  bank: 1 tool\n"
    assert project.run("check", "--strict") == 0
    assert project.run("lock", "--check") == 0

    before = project.lock.read_bytes()
    bank.offer(send_money({"beneficiary": TEXT, "amount": NUMBER}, ["amount", "beneficiary"]))
    assert project.run("lock", "--check") == 1
    assert project.out.splitlines()[0] == (
        "bank.send_money: parameter `to` is gone, `beneficiary` is new; used at data/pay.yml:7"
    )
    assert project.lock.read_bytes() == before

    assert project.run("lock") == 0
    assert project.run("check", "--format", "json") == 1
    [found] = json.loads(project.out)["diagnostics"]
    assert (found["code"], found["line"]) == ("unknown-parameter", 11)
    bank.offer(send_money())
    assert project.run("lock") == 0  # the error does not stand in the way of its cure
    assert project.lock.read_bytes() == before


@pytest.mark.parametrize(
    ("offered", "words"),
    [
        (tool("other"), "the tool is gone"),
        (send_money({"to": TEXT, "amount": TEXT}), "parameter `amount` was number and is now string"),
        (send_money(required=["to"]), "parameter `amount` is now optional"),
        (send_money({"to": {"enum": ["a"]}, "amount": NUMBER}), 'parameter `to` allowed any value and now allows "a"'),
        (send_money({"to": {**TEXT, "maxLength": 3}, "amount": NUMBER}), "the description or limits of a parameter changed"),
        (send_money(outputSchema={"type": "object", "properties": {"ref": {"$ref": "#"}}}), "result field `id` is gone, `ref` is new"),
        (send_money(outputSchema=None), "its output schema is gone"),
        (send_money(annotations={"readOnlyHint": True}, description="Pays."), "it is now repeatable; its description changed"),
        (send_money(annotations={"idempotentHint": True}), "its annotations changed"),
    ],
)  # fmt: skip
def test_drift_in_words(project, bank, offered, words):
    project.run("lock")
    bank.offer(offered)
    assert project.run("lock", "--check") == 1
    assert f"bank.send_money: {words}; used at data/pay.yml:7\n" in project.out


def test_another_environment_with_the_same_tools_has_no_drift(project, bank, monkeypatch):
    project.run("lock")
    bank.server.stop()
    with Server(MockMcp(tools=[send_money(required=["amount", "to"])])) as staging:
        entry = f"mcp_servers: [{{name: bank, url: '{staging.url}', type: http}}]"
        project.write("staging.yml", entry)
        assert project.run("lock", "--check", "--endpoints", "staging.yml") == 0
        monkeypatch.setenv("FLOWC_MCP_BANK_URL", staging.url)
        assert project.run("lock", "--check") == 0


def test_nothing_from_the_environment_is_recorded(project, bank, courier):
    echo = f"Use {KEY} at {bank.server.url}/mcp."
    bank.offer(tool("pay", {KEY: {"enum": [KEY]}}, description=echo))
    card = {**courier.card, "description": f"{KEY} on {courier.server.url[7:]}"}
    courier.pages["/.well-known/agent-card.json"] = JSONResponse(card)
    assert project.run("lock") == 0
    text = project.lock.read_text() + project.out + project.err
    assert KEY not in text and "127.0.0.1" not in text
    assert "Use (not recorded) at (not recorded)." in text


def test_a_variable_that_is_an_ordinary_word_leaves_names_alone(project, bank, monkeypatch):
    monkeypatch.setenv("BANK_KEY", "amount")
    bank.offer(send_money(description="The key is amount."))
    project.run("lock")
    assert "The key is (not recorded)." in project.lock.read_text()
    assert project.run("check", "--strict") == 0


def test_one_failure_leaves_the_file_and_one_service_can_be_refreshed(project, bank, courier):
    project.run("lock")
    before = project.lock.read_text()
    bank.offer(send_money(), tool("new"))
    courier.server.stop()
    assert project.run("lock") == 1
    assert "the card of the agent `courier` failed: it cannot be reached" in project.err
    assert project.lock.read_text() == before

    assert project.run("lock", "--only", "bank") == 0
    after = json.loads(project.lock.read_text())
    assert "new" in after["mcp_servers"]["bank"]["tools"]
    assert after["agents"] == json.loads(before)["agents"] != {}
    with pytest.raises(SystemExit, match="2"):
        project.run("lock", "--only", "bnak")


def test_a_card_drifts_but_its_address_does_not(project, courier, monkeypatch):
    project.run("lock")
    assert courier.keys == [KEY.encode()]
    moved = {**courier.card, "url": "https://courier.example"}
    courier.pages["/moved.json"] = JSONResponse(moved)
    monkeypatch.setenv("FLOWC_AGENT_COURIER_URL", f"{courier.server.url}/moved.json")
    assert project.run("lock", "--check") == 0
    courier.pages["/moved.json"] = JSONResponse({**moved, "version": "2.0"})
    assert project.run("lock", "--check") == 1
    assert 'courier: in its card, `version` was "1.0" and is now "2.0"' in project.out


def test_a_cards_key_does_not_follow_a_redirect_elsewhere(project, courier):
    mirror = Site()
    mirror.pages["/"] = JSONResponse(courier.card)
    with Server(mirror) as server:
        courier.pages["/.well-known/agent-card.json"] = RedirectResponse(server.url)
        assert project.run("lock") == 0
    assert mirror.keys == [None]


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (Response("<html>"), "it is not a card"),
        (Response(status_code=403), "HTTP 403"),
        (Response(b" " * 2**21), "its reply is larger than 1 MiB"),
        (RedirectResponse("agent-card.json"), "more than 5 redirects"),
    ],
)
def test_a_bad_card_is_explained(project, courier, page, cause):
    courier.pages["/.well-known/agent-card.json"] = page
    assert project.run("lock", "--only", "courier") == 1
    assert f"`courier` failed: {cause}\n" in project.err


def test_an_unset_variable_is_named(project, monkeypatch):
    monkeypatch.delenv("BANK_KEY")
    assert project.run("lock") == 1
    assert "BANK_KEY is not set; the MCP server `bank` needs it" in project.err


def test_a_damaged_lock_is_replaced_and_a_newer_one_is_not(project):
    project.lock.write_text("<<<<<<< HEAD\n")
    assert project.run("lock", "--check") == project.run("lock", "--only", "bank") == 1
    assert "merge conflict" in project.err
    assert project.run("lock") == project.run("check", "--strict") == 0
    project.lock.write_text('{"version": 99}')
    assert project.run("lock") == 1
    assert project.lock.read_text() == '{"version": 99}'


def test_unreadable_endpoints_do_not_empty_the_lock(project):
    project.run("lock")
    before = project.lock.read_text()
    project.write("endpoints.yml", "mcp_servers: [")
    assert project.run("lock") == 1
    assert project.lock.read_text() == before


def test_a_failed_write_leaves_nothing_behind(project):
    project.lock.mkdir()
    assert project.run("lock") == 1
    assert "cannot write" in project.err
    assert not list(project.root.glob(".flowc*"))


def test_a_deep_card_is_refused(project, courier):
    card = '{"name": "Courier", "skills": ' + "[" * 130 + "]" * 130 + "}"
    courier.pages["/.well-known/agent-card.json"] = Response(card)
    assert project.run("lock", "--only", "courier") == 1
    assert "`courier` is nested too deeply" in project.err


def test_a_wrong_certificate_variable_is_no_traceback(project, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(project.root / "absent.pem"))
    assert project.run("lock") == 1
    assert "proxy and certificate variables" in project.err


def test_only_a_need_for_tasks_is_recorded_of_a_tools_execution(project, bank):
    bank.offer(send_money(execution={"taskSupport": "forbidden"}))
    assert project.run("lock") == 0
    assert "execution" not in project.lock.read_text()
    bank.offer(send_money(execution={"taskSupport": "required"}))
    assert project.run("lock") == 0
    assert "it now runs only as a task" in project.out
    assert project.run("check", "--strict") == 1
    assert "uncallable-tool" in project.out
