import asyncio
import json

import pytest

from flowc_runtime.server import operations
from tests.runtime.server.conftest import WEBHOOK, texts

pytestmark = pytest.mark.anyio

TOKEN = {"Authorization": "Bearer open-sesame"}


async def test_a_reply_has_the_shape_of_rasas(serve):
    response = await (await serve()).say("/StartFlow(brochure)", sender=7)
    buttons = [{"title": "Oslo", "payload": "/SetSlots(city=Oslo)"}]
    assert response.json() == [
        {"recipient_id": "7", "text": "Lakes."},
        {"recipient_id": "7", "text": "Hills."},
        {"recipient_id": "7", "custom": {"stars": 4}},
        {"recipient_id": "7", "image": "lake.png"},
        {"recipient_id": "7", "text": "Which?\n\nPick one.", "buttons": buttons},
    ]


async def test_any_text_goes_there_and_back(serve):
    client = await serve()
    await client.say("/StartFlow(trip)")
    body = json.dumps({"sender": "ada", "message": "/SetSlots(city=Tromsø\ud800\0!)"})
    assert texts(await client.post(WEBHOOK, content=body))[-1] == "Booked Tromsø\ud800\0!."


async def test_a_message_sent_again_with_its_key_gets_the_first_reply(serve):
    client = await serve()
    await client.say("/StartFlow(trip)")
    for _ in range(2):
        response = await client.say("/SetSlots(city=Oslo)", headers={"Idempotency-Key": "1"})
        assert texts(response) == ["One moment.", "Booked Oslo."]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (b'{"sender": "a", "message": "b", "metadata": {"x": NaN}}', "NaN"),
        (b"[]", "must be a JSON object"),
        (b'{"message": "hi"}', "`sender` must be"),
        (b'{"sender": true, "message": "hi"}', "`sender` must be"),
        (b'{"sender": "", "message": "hi"}', "1 to 255 printable"),
        (b'{"sender": "a\\u0000", "message": "hi"}', "1 to 255 printable"),
        (b'{"sender": "a", "text": "hi"}', "`message` must be"),
        (b'{"sender": "a", "message": "b", "metadata": 1}', "`metadata` must be"),
        pytest.param(b'{"a":' * 70 + b"1" + b"}" * 70, "nested", id="deep"),
        pytest.param(b"[" * 100_000, "nested", id="very deep"),
    ],
)
async def test_a_bad_body_gets_400_and_the_cause(serve, body, cause):
    response = await (await serve()).post(WEBHOOK, content=body)
    assert response.status_code == 400
    assert cause in response.json()["error"]


async def test_a_large_body_gets_413_whether_or_not_it_says_its_size(serve):
    async def endless():
        while True:
            yield b" " * 64

    client = await serve(max_body=100)
    for body in (b" " * 101, endless()):
        response = await client.post(WEBHOOK, content=body)
        assert response.status_code == 413
        assert response.json() == {"error": "the body is larger than 100 bytes"}


async def test_other_refusals_are_json_too(serve):
    client = await serve()
    assert (await client.get("/nowhere")).json() == {"error": "Not Found"}
    assert (await client.get(WEBHOOK)).json() == {"error": "Method Not Allowed"}
    response = await client.say("hi", headers={"Idempotency-Key": "k" * 256})
    assert response.json() == {"error": "an Idempotency-Key has 1 to 255 characters"}


async def test_a_slow_conversation_fills_only_its_own_queue(serve):
    client = await serve(max_queue=2)
    slow = await client.begin_slow_turn()
    more = [asyncio.create_task(client.say("/StartFlow(trip)")) for _ in range(2)]
    refused = await next(asyncio.as_completed(more))
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert refused.json() == {"error": "this conversation has 2 unanswered messages"}
    assert texts(await client.say("/StartFlow(trip)", "bob")) == ["Which city?"]

    client.go_on.set()
    assert sorted(r.status_code for r in await asyncio.gather(slow, *more)) == [200, 200, 429]
    assert not client.gateway._queued


async def test_too_many_turns_in_all_get_429(serve):
    client = await serve(max_turns=1)
    slow = await client.begin_slow_turn()
    assert (await client.say("hi", "bob")).status_code == 429
    client.go_on.set()
    await slow
    assert (await client.say("hi", "bob")).status_code == 200


@pytest.mark.parametrize("params", [{}, {"stream": "true"}])
async def test_a_client_that_leaves_does_not_cut_its_turn_short(serve, params):
    client, key = await serve(), {"Idempotency-Key": "1"}
    request = await client.begin_slow_turn(headers=key, params=params)
    request.cancel()
    await asyncio.wait([request])
    client.go_on.set()
    again = await client.say("/SetSlots(city=Slough)", headers=key)
    assert texts(again) == ["One moment.", "Booked Slough."]


async def test_a_stream_has_one_object_a_line(serve):
    client = await serve()
    whole = await client.say("/StartFlow(brochure)")
    stream = await client.say("/StartFlow(brochure)", params={"stream": "true"})
    assert list(map(json.loads, stream.text.splitlines())) == whole.json()


async def test_a_stream_that_has_begun_ends_with_its_error(serve):
    client = await serve()
    request = await client.begin_slow_turn(params={"stream": "true"})
    client.gateway.bot.host.store._db.execute("PRAGMA query_only = true")
    client.go_on.set()
    assert list(map(json.loads, (await request).text.splitlines())) == [
        {"recipient_id": "ada", "text": "One moment."},
        {"error": "the turn was not saved; send the message again"},
    ]


async def test_without_its_store_it_is_alive_and_not_ready(serve):
    client = await serve(token="open-sesame")
    assert (await client.get("/ready")).json() == {"status": "ok"}
    client.gateway.bot.host.store._db.close()
    assert (await client.get("/health")).status_code == 200
    assert (await client.get("/ready")).status_code == 503
    for params in ({}, {"stream": "true"}):
        response = await client.say("hi", headers=TOKEN, params=params)
        assert (response.status_code, "try again" in response.text) == (503, True)


async def test_a_store_that_can_only_be_read_is_not_ready(serve):
    client = await serve()
    database = client.gateway.bot.host.store._db
    for read_only, status in ("on", 503), ("off", 200):
        database.execute(f"PRAGMA query_only = {read_only}")
        assert (await client.get("/ready")).status_code == status
        assert (await client.say("hi")).status_code == status


async def test_a_store_that_hangs_does_not_hang_the_readiness_route(serve, monkeypatch):
    client, reads = await serve(), []

    async def probe():
        reads.append(True)
        await client.go_on.wait()

    monkeypatch.setattr(client.gateway.bot.host.store, "probe", probe)
    with monkeypatch.context() as hasty:
        hasty.setattr(operations, "_PROBE_SECONDS", 0.01)
        assert [(await client.get("/ready")).status_code for _ in range(2)] == [503, 503]
    assert len(reads) == 1
    client.go_on.set()
    assert (await client.get("/ready")).status_code == 200


async def test_a_stop_refuses_new_turns_and_cuts_off_those_past_its_timeout(serve, caplog):
    client = await serve()
    slow = await client.begin_slow_turn()
    await client.gateway.finish(0.01)
    assert "cut off, because the server stopped" in caplog.text
    assert (await slow).status_code == 503
    assert (await client.say("hi", "bob")).status_code == 503
    assert (await client.get("/ready")).status_code == 503


async def test_the_token_guards_messages_and_conversations(serve):
    client = await serve(token="open-sesame")
    for wrong in (b"", b"Bearer", b"Bearer open", b"Basic open-sesame", b"Bearer \xe9"):
        headers = {"Authorization": wrong}
        assert (await client.say("hi", headers=headers)).status_code == 401
        for method in ("GET", "DELETE"):
            response = await client.request(method, "/conversations/ada", headers=headers)
            assert response.status_code == 401
    assert (await client.get("/conversations/ada", headers=TOKEN)).status_code == 404


async def test_conversations_can_be_read_and_deleted(serve):
    client, path = await serve(token="open-sesame"), "/conversations/web/ada"
    client.headers.update(TOKEN)
    await client.say("/StartFlow(trip)", "web/ada")
    found = (await client.get(path)).json()
    assert found["stack"] == [{"flow": "trip", "step": "collect_city"}]
    assert (found["slots"]["city"], found["messages"][-1]["text"]) == (None, "Which city?")
    assert (await client.delete(path)).status_code == 204
    assert (await client.get(path)).status_code == 404
    assert (await client.delete(path)).status_code == 404


@pytest.mark.parametrize("method", ["GET", "DELETE"])
async def test_those_routes_are_off_without_a_token(serve, method):
    client = await serve()
    await client.say("hi")
    response = await client.request(method, "/conversations/ada", headers=TOKEN)
    assert (response.status_code, "FLOWC_TOKEN" in response.text) == (403, True)


@pytest.mark.parametrize(("cors", "allowed"), [([], None), (["https://a.test"], "https://a.test")])
async def test_cors_allows_only_the_origins_given(serve, cors, allowed):
    client = await serve(cors=cors, token="open-sesame")
    preflight = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, idempotency-key",
    }
    for origin, expected in (("https://a.test", allowed), ("https://b.test", None)):
        for response in (
            await client.options(WEBHOOK, headers={"Origin": origin, **preflight}),
            await client.say("hi", headers={"Origin": origin}),
        ):
            assert response.headers.get("access-control-allow-origin") == expected
