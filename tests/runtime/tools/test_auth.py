import asyncio
import base64
import logging
import traceback

import pytest
from starlette.responses import JSONResponse, RedirectResponse, Response

from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.net.credentials import Credentials, same_origin
from flowc_runtime.spec.config import ApiKey, BearerToken, OAuth
from tests.support.mcp_mock import MockMcp, MockOAuth, text
from tests.support.servers import Server

pytestmark = pytest.mark.anyio

SECRET = "s3cret-{0}-value"


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("SECRET", f"{SECRET}\n")  # as read from a file


@pytest.fixture
def issuer():
    app = MockOAuth()
    with Server(app) as server:
        app.grant = OAuth(server.url, "shop", "${SECRET}", "read write", "bookings")
        yield app


@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        (ApiKey("${SECRET}"), "authorization", f"Bearer {SECRET}"),
        (ApiKey("${SECRET}", "X-Key", "{key}"), "x-key", SECRET),
        (BearerToken("${SECRET}"), "authorization", f"Bearer {SECRET}"),
    ],
)
async def test_every_request_carries_the_key(mock, connect, auth, header, value):
    await connect(mock.url, auth=auth).call("book", {})
    assert {headers[header] for headers in mock.headers} == {value}


async def test_one_token_serves_all_callers(mock, connect, issuer):
    client = connect(mock.url, auth=issuer.grant)
    await asyncio.gather(*(client.call("book", {}) for _ in range(10)))
    await client.call("book", {})
    basic = base64.b64encode(b"shop:s3cret-%7B0%7D-value").decode()
    form = {"grant_type": "client_credentials", "scope": "read write", "audience": "bookings"}
    assert issuer.requests == [(f"Basic {basic}", form | {"resource": mock.url})]
    assert {h["authorization"] for h in mock.headers} == {"Bearer token-0001"}


async def test_an_expired_token_is_renewed_on_the_same_connection(mock, connect, issuer):
    issuer.expires_in = "0"
    client = connect(mock.url, auth=issuer.grant)
    await client.call("book", {})
    await client.call("book", {})
    assert mock.headers[-1]["authorization"] == "Bearer token-0002"
    assert mock.handshakes == 1


@pytest.mark.parametrize("connected", [True, False])
async def test_a_revoked_token_is_replaced_once(mock, connect, issuer, connected):
    client = connect(mock.url, auth=issuer.grant)
    if connected:
        await client.call("book", {})
    mock.gate = lambda request, _: (
        request.headers["authorization"] == "Bearer token-0001" and Response(None, 401)
    )
    await asyncio.gather(*(client.call("book", {}) for _ in range(5)))
    assert (len(issuer.requests), len(mock.calls)) == (2, 5 + connected)


async def test_a_server_that_refuses_every_token_ends_the_call(mock, connect, issuer):
    mock.gate = lambda *_: Response(status_code=401)
    with pytest.raises(CallError, match="HTTP 401: check the credentials"):
        await connect(mock.url, auth=issuer.grant).call("book", {})
    assert len(issuer.requests) == 2


@pytest.mark.parametrize(
    ("refusal", "message"),
    [
        (JSONResponse({"error": f"bad {SECRET}"}, 500), r"HTTP 500 \(bad \*\*\*\)"),
        (JSONResponse(["token"]), "no usable `access_token`"),
        (Response("<html>"), "no usable `access_token`"),
        (RedirectResponse("/login", 302), "HTTP 302"),
    ],
)
async def test_a_failed_fetch_is_shared_and_not_remembered(issuer, refusal, message):
    credentials = Credentials(issuer.grant, "the server")
    issuer.refusal = refusal
    for waiter in [asyncio.create_task(credentials.headers()) for _ in range(3)]:
        with pytest.raises(CallError, match=message):
            await waiter
    issuer.refusal = None
    assert await credentials.headers() == {"Authorization": "Bearer token-0002"}


async def test_a_redirect_to_another_origin_is_not_followed(mock, connect):
    other = MockMcp()
    with Server(other) as server:
        mock.gate = lambda *_: RedirectResponse(f"{server.url}/mcp")
        client = connect(mock.url, auth=ApiKey("${SECRET}", "X-Key", "{key}"))
        with pytest.raises(CallError, match="not followed"):
            await client.call("book", {})
    assert other.headers == []


async def test_a_redirect_that_adds_a_slash_is_followed(mock, connect):
    mock.gate = lambda request, _: request.url.path == "/mcp" and RedirectResponse("/mcp/")
    await connect(mock.url, auth=BearerToken("${SECRET}")).call("book", {})
    assert len(mock.calls) == 1


async def test_no_secret_reaches_a_log_or_an_exception(mock, connect, caplog):
    caplog.set_level(logging.DEBUG)
    client = connect(f"{mock.url}?key=s3cret-in-url", auth=BearerToken("${SECRET}"))
    mock.answer = text(f"{SECRET} is wrong", isError=True)
    assert (await client.call("book", {}))["content"][0]["text"] == "*** is wrong"
    error = {"code": -32000, "message": f"{SECRET} may not"}
    mock.answer = lambda _: JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 403)
    with pytest.raises(CallError, match=r"HTTP 403 \(\*\*\* may not\)") as raised:
        await client.call("book", {})
    await client.close()
    assert "s3cret" not in "".join(traceback.format_exception(raised.value))
    ours = [r.getMessage() for r in caplog.records if not r.name.startswith("uvicorn")]
    assert ours and "s3cret" not in "".join(ours)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, "SECRET is not set; the server needs it"),
        (" ", "is empty"),
        ("two\nlines", "a character that a header cannot hold"),
        ("schlüssel", "a character that a header cannot hold"),
    ],
)
def test_an_unusable_key_is_named_and_not_shown(monkeypatch, value, message):
    monkeypatch.delenv("SECRET")
    if value:
        monkeypatch.setenv("SECRET", value)
    with pytest.raises(ConfigError, match=f"{message}$"):
        Credentials(ApiKey("${SECRET}"), "the server")


def test_same_origin():
    assert same_origin("https://a.example/x", "https://A.example:443/y")
    assert not same_origin("https://a.example", "http://a.example")
    assert not same_origin("https://a.example", "https://a.example:8443")
    assert not same_origin("https://a.example", "https://a.example@b.example")
