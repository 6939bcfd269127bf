import httpx
import pytest
from starlette.requests import Request
from starlette.responses import Response

from flowc_runtime.server.app import create_app
from flowc_runtime.server.gateway import Gateway
from flowc_runtime.server.settings import ServerSettings
from tests.runtime.server.conftest import DESK
from tests.support.projects import build
from tests.support.servers import Server

pytestmark = pytest.mark.anyio

CREDENTIALS = """
callback:
  url: ${HOOK}/hook?site=1
  token: ${HOOK_TOKEN}
  token_name: key
  headers: {X-Team: desk}
  basic_auth: {username: ada, password: "${HOOK_TOKEN}"}
"""


async def test_messages_are_posted_with_the_channels_credentials(tmp_path, monkeypatch):
    posts = []

    async def hook(scope, receive, send):
        if scope["type"] == "http":
            posts.append((request := Request(scope, receive), await request.json()))
            await Response()(scope, receive, send)

    assistant = build(tmp_path, DESK, files={"credentials.yml": CREDENTIALS})
    with Server(hook) as server:
        monkeypatch.setenv("HOOK", server.url)
        monkeypatch.setenv("HOOK_TOKEN", "s3cret")
        async with assistant.open(offline=True) as bot:
            transport = httpx.ASGITransport(create_app(Gateway(bot, ServerSettings())))
            async with httpx.AsyncClient(transport=transport, base_url="http://desk") as http:
                assert (await http.get("/webhooks/callback/")).json() == {"status": "ok"}
                message = {"sender": "ada", "message": "/StartFlow(trip)"}
                await http.post("/webhooks/callback/webhook", json=message)
    [(request, body)] = posts
    assert body == {"recipient_id": "ada", "text": "Which city?"}
    assert dict(request.query_params) == {"site": "1", "key": "s3cret"}
    assert request.headers["x-team"] == "desk"
    assert request.headers["authorization"] == "Basic YWRhOnMzY3JldA=="
