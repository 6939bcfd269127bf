import asyncio

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.routing import Route

from tests.runtime.actions.talking import browse, failure
from tests.support.servers import Server

pytestmark = pytest.mark.anyio

SHELVED = {"events": [{"event": "slot", "name": "shelf", "value": 4}]}


@pytest.fixture
def server(monkeypatch):
    """Answers with its `replies`, of which None never comes, and then with a shelf."""

    async def answer(request):
        server.requests.append((request, await request.json()))
        reply = server.replies.pop(0) if server.replies else JSONResponse(SHELVED)
        return reply or await asyncio.Event().wait()

    app = Starlette(routes=[Route("/webhook", answer, methods=["POST"])])
    with Server(app) as server:
        server.replies, server.requests = [], []
        monkeypatch.setenv("ACTIONS_URL", f"{server.url}/webhook?site=1")
        monkeypatch.setenv("ACTIONS_TOKEN", "s3cret")
        yield server


ENDPOINT = """
  url: ${ACTIONS_URL}
  token: ${ACTIONS_TOKEN}
  headers: {X-Team: books}
  basic_auth: {username: ada, password: "${ACTIONS_TOKEN}"}
"""


async def test_the_request_has_what_the_endpoint_asks_for(library, server):
    async with library(ENDPOINT).open() as bot:
        assert (await browse(bot)).slots.shelf == 4
    ((request, body),) = server.requests
    assert dict(request.query_params) == {"site": "1", "token": "s3cret"}
    assert request.headers["x-team"] == "books"
    assert request.headers["authorization"] == "Basic YWRhOnMzY3JldA=="
    assert (body["next_action"], body["sender_id"]) == ("find_book", "ada")
    assert body["tracker"]["stack"][0]["flow_id"] == "browse"
    assert "find_book" in body["domain"]["actions"]


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ([JSONResponse({"error": "no such action"}, 404)], "404 for find_book: no such"),
        ([PlainTextResponse("<html>", 502)], "502 for find_book: Bad Gateway"),
        ([JSONResponse({}, 449)] * 2, "449"),
        ([PlainTextResponse("fine")], "something other than"),
        ([JSONResponse({"events": ["slot"]})], "something other than"),
    ],
)
async def test_a_bad_answer_fails_one_turn(library, server, replies, cause):
    server.replies = list(replies)
    async with library(ENDPOINT).open() as bot:
        assert cause in failure(await browse(bot))
        assert len(server.requests) == len(replies)
        assert (await browse(bot)).slots.shelf == 4


async def test_a_server_that_hangs_or_is_down(library, server, caplog):
    server.replies = [None]
    async with library(ENDPOINT, timeout=1).open() as bot:
        assert "took more than 1 seconds" in failure(await browse(bot))
        server.stop()
        assert "did not answer for find_book" in failure(await browse(bot))
    assert "s3cret" not in caplog.text


async def test_grpc_is_refused_in_words(library):
    async with library("{url: 'grpc://actions.invalid'}").open() as bot:
        assert "must start with http or https" in failure(await browse(bot))
