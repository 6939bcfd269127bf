"""Cards, addresses, the health check and credentials."""

import logging
import threading

import pytest
from starlette.responses import JSONResponse, RedirectResponse

from flowc_runtime import ConfigError
from tests.runtime.a2a.support import COAT, ERROR, FINISHED, delegating, rest_of, said, serving
from tests.support.mcp_mock import MockOAuth
from tests.support.servers import Server

pytestmark = pytest.mark.anyio
SECRET = "s3cret-value"
KEY = {"api_key": "${KEY}", "header_name": "X-Key", "header_format": "key {key}"}


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("KEY", SECRET)


@pytest.fixture(scope="module")
def _oauth():
    with Server(app := MockOAuth()) as server:
        yield app, server.url


@pytest.fixture
def oauth(_oauth):
    app, url = _oauth
    app.requests.clear()
    return {"oauth": {"client_id": "us", "client_secret": "${KEY}", "token_url": url}}


async def order(assistant, **options):
    async with assistant.open(**options) as bot:
        return said(await bot.send("ada", "sew", commands=COAT))


@pytest.mark.parametrize("version", [None, "0.2.5", "0.3.0", "1.0"])
async def test_whatever_version_the_card_claims(tmp_path, any_tailor, version):
    card = {"name": "Tailor", "url": f"{any_tailor.url}/rpc"}
    card |= {"protocolVersion": version} if version else {}
    assert await order(delegating(tmp_path, card)) == FINISHED


async def test_an_http_json_card_with_no_version(tmp_path, any_tailor):
    card = {"name": "Tailor", "url": f"{any_tailor.url}/rest", "preferredTransport": "HTTP+JSON"}
    assert await order(delegating(tmp_path, card)) == FINISHED


async def test_grpc_is_passed_over_for_another_binding(tmp_path, tailor):
    card = tailor.card()
    card["supportedInterfaces"].insert(0, {"url": "x:1", "protocolBinding": "GRPC"})
    assert await order(delegating(tmp_path, card)) == FINISHED


@pytest.mark.parametrize("path", ["", "/.well-known/agent-card.json"])
async def test_a_card_by_url(tmp_path, any_tailor, path):
    any_tailor.set(card=any_tailor.card())
    assert await order(delegating(tmp_path, any_tailor.url + path)) == FINISHED


@pytest.mark.parametrize(
    ("by_url", "path"), [(False, ""), (False, "/rpc"), (True, ""), (True, "/rpc")]
)
async def test_a_variable_replaces_the_address(tmp_path, tailor, port, monkeypatch, by_url, path):
    card = tailor.card()
    card["supportedInterfaces"][0]["url"] = port.url + ("/old" if path else "/rpc")
    tailor.set(card=card, card_path="/cards/tailor.json")
    monkeypatch.setenv("FLOWC_AGENT_TAILOR_URL", tailor.url + path)
    source = f"{port.url}/cards/tailor.json" if by_url else card
    assert await order(delegating(tmp_path, source)) == FINISHED


async def test_the_health_check_names_the_agent_and_can_be_off(tmp_path, port, caplog):
    assistant = delegating(tmp_path, {"name": "T", "url": port.url}, max_retries=1)
    with pytest.raises(ConfigError, match="`tailor` cannot be reached.*no-health-check"):
        await order(assistant)
    assert await order(assistant, health_check=False) == [ERROR]
    assert "cannot be reached" in caplog.text


async def test_the_health_check_tries_again(tmp_path):
    statuses = [503, 503]

    async def app(scope, receive, send):
        if scope["type"] == "http":
            unknown = {"jsonrpc": "2.0", "error": {"code": -32001, "message": "no task"}}
            response = JSONResponse({}, statuses.pop()) if statuses else None
            await (response or JSONResponse(unknown))(scope, receive, send)

    with Server(app) as server:
        assistant = delegating(tmp_path, {"name": "T", "url": server.url})
        async with assistant.open():
            assert not statuses
        statuses += [503] * 3
        with pytest.raises(ConfigError, match="HTTP 503"):
            await order(assistant)


@pytest.mark.parametrize("mode", ["streaming", "polling", "push"])
@pytest.mark.parametrize("kind", ["api_key", "token", "oauth"])
async def test_each_kind_of_auth(tmp_path, any_tailor, oauth, port, caplog, mode, kind):
    auth, header = {
        "api_key": (KEY, {"X-Key": f"key {SECRET}"}),
        "token": ({"token": "${KEY}"}, {"Authorization": f"Bearer {SECRET}"}),
        "oauth": (oauth, {"Authorization": "Bearer token-0001"}),
    }[kind]
    any_tailor.set(require=header, card=any_tailor.card(mode))
    push = {"push_notification_url": port.url} if mode == "push" else {}
    assistant = delegating(tmp_path, any_tailor.url, auth=auth, **push)
    caplog.set_level(logging.DEBUG)
    async with assistant.open() as bot, serving(bot, port):
        reply = await bot.send("ada", "sew", commands=COAT)
        assert said(reply) + await rest_of(bot) == FINISHED
    ours = [r.message for r in caplog.records if r.thread == threading.get_ident()]
    assert ours and not any(SECRET in line or "token-0001" in line for line in ours)


async def test_a_refused_oauth_token_is_renewed(tmp_path, tailor, oauth):
    async with delegating(tmp_path, tailor.card(), auth=oauth).open() as bot:
        tailor.set(require={"Authorization": "Bearer token-0002"})
        assert said(await bot.send("ada", "sew", commands=COAT)) == FINISHED


async def test_a_wrong_key_fails_the_health_check(tmp_path, tailor):
    tailor.set(require={"X-Key": "another"})
    with pytest.raises(ConfigError, match="HTTP 401"):
        await order(delegating(tmp_path, tailor.card(), auth=KEY, max_retries=1))


async def test_credentials_stay_at_the_agents_origin(tmp_path, tailor):
    async def app(scope, receive, send):
        if scope["type"] == "http":
            redirect = RedirectResponse(f"{tailor.url}/rpc", 307)
            is_card = scope["method"] == "GET"
            await (JSONResponse(tailor.card()) if is_card else redirect)(scope, receive, send)

    with Server(app) as server:
        for folder, card, cause in [
            ("a", {"name": "T", "url": server.url}, "redirect is not followed"),
            ("b", server.url, "credentials do not follow"),
        ]:
            with pytest.raises(ConfigError, match=cause):
                await order(delegating(tmp_path / folder, card, auth=KEY, max_retries=1))
    assert tailor["requests"] == []
