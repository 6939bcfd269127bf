"""A user's token holds one conversation, and nothing else."""

import asyncio
import time

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from flowc_runtime import ConfigError
from tests.runtime.server.conftest import texts
from tests.support.user_tokens import KEY, token_for

pytestmark = pytest.mark.anyio

EVENTS = "/webhooks/rest/events"


def bearing(token):
    return {"headers": {"Authorization": f"Bearer {token}"}}


@pytest.mark.parametrize(
    "token",
    [token_for("ada"), jwt.encode({"user": {"username": "ada", "role": "user"}}, KEY), "own"],
)
async def test_it_speaks_in_its_own_conversation(serve, token):
    client = await serve(token="own", jwt_key=KEY)
    assert texts(await client.say("/StartFlow(trip)", **bearing(token))) == ["Which city?"]


@pytest.mark.parametrize(
    ("token", "status", "cause"),
    [
        (token_for("ada", key="x" * 32), 401, "not valid"),
        (jwt.encode({"sub": "ada"}, None, "none"), 401, "not valid"),
        (token_for("ada", aud="another service"), 401, "not valid"),
        ("a.b.c", 401, "not valid"),
        ("", 401, "send a token"),
        (token_for("ada", seconds=-1), 401, "expired"),
        (token_for("bob"), 403, "another conversation"),
        (jwt.encode({"user": {"username": "bob", "role": "admin"}}, KEY), 403, "another"),
        (jwt.encode({}, KEY), 403, "names no conversation"),
    ],
)
async def test_any_other_is_refused_and_changes_nothing(serve, token, status, cause):
    client = await serve(jwt_key=KEY)
    for response in (
        await client.say("/StartFlow(trip)", **bearing(token)),
        await client.get(EVENTS, params={"sender": "ada", "token": token}),
    ):
        assert response.status_code == status
        assert cause in response.json()["error"]
    assert await client.gateway.host.store.read("ada") is None


@pytest.mark.parametrize("own", ["own", None])
async def test_it_reads_and_deletes_nothing(serve, own):
    client = await serve(token=own, jwt_key=KEY, a2a=True)
    ada = bearing(token_for("ada"))
    await client.say("/StartFlow(trip)", **ada)
    for method, path in (
        ("GET", "/conversations/ada"),
        ("GET", "/conversations/ada/journal"),
        ("DELETE", "/conversations/ada"),
        ("POST", "/cancel_background_tasks/ada"),
        ("POST", "/a2a"),
    ):
        assert (await client.request(method, path, **ada)).status_code in (401, 403), path
    assert (await client.gateway.host.store.read("ada")).stack


async def test_an_event_stream_takes_it_in_the_url_and_ends_with_it(serve, monkeypatch):
    client = await serve(token="own", jwt_key=KEY)
    assert (await client.get(EVENTS, params={"sender": "ada", "token": "own"})).status_code == 401
    params = {"sender": "ada", "token": token_for("ada")}
    stream = asyncio.create_task(client.get(EVENTS, params=params))
    await asyncio.sleep(0.2)
    assert not stream.done()
    later = time.time() + 7200
    monkeypatch.setattr(time, "time", lambda: later)
    assert (await asyncio.wait_for(stream, 30)).text == ": open\n\n"


async def test_a_public_key_checks_what_a_private_one_signed(serve):
    private = ec.generate_private_key(ec.SECP256R1())
    form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    public = private.public_key().public_bytes(*form).decode()
    client = await serve(jwt_key=public, jwt_method="ES256")
    signed = jwt.encode({"sub": "ada"}, private, "ES256")
    assert (await client.say("hello", **bearing(signed))).status_code == 200
    assert (await client.say("hello", **bearing(token_for("ada")))).status_code == 401


@pytest.mark.parametrize(
    ("key", "method"), [(" ", "HS256"), (KEY, "none"), (KEY, "HS1"), (KEY, "RS256")]
)
async def test_a_key_that_could_check_nothing_stops_the_server(serve, key, method):
    with pytest.raises(ConfigError):
        await serve(jwt_key=key, jwt_method=method)
