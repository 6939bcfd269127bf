"""Rasa's callback channel: a message comes in here, and the answers are posted to a URL."""

import json
import logging
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute

from flowc_runtime.errors import CallError
from flowc_runtime.events import BotEvent
from flowc_runtime.host.delivery import Delivery
from flowc_runtime.net.retries import retrying
from flowc_runtime.server import operations, rest
from flowc_runtime.server.gateway import Gateway
from flowc_runtime.spec.config import ActionEndpoint
from flowc_runtime.spec.environment import expand
from flowc_runtime.spec.reply import Message
from flowc_runtime.spec.values import plain

log = logging.getLogger("flowc.server")

CHANNEL = "callback"
TIMEOUT = 10.0
ATTEMPTS = 3


def routes(gateway: Gateway) -> list[BaseRoute]:
    host, owner = gateway.host, "the callback channel"
    endpoints = host.program.endpoints
    url = host.services.address(CHANNEL) or endpoints.callback_url
    if not url or not expand(url, owner):
        return []
    endpoint = (endpoints.callback_options or ActionEndpoint())._replace(url=url)
    channel = Delivery(host, CHANNEL, _Receiver(endpoint, owner, host.services.closing).post)

    async def webhook(request: Request) -> Response:
        message = await rest.read_message(gateway, request)
        await gateway.run(message["conversation_id"], lambda: channel.answer(**message))
        return PlainTextResponse("success")

    return [
        gateway.route("POST", "/webhooks/callback/webhook", webhook),
        gateway.route("GET", "/webhooks/callback/", operations.health, "public"),
    ]


class _Receiver:
    def __init__(self, endpoint: ActionEndpoint, owner: str, closing: AsyncExitStack) -> None:
        from flowc_runtime.net.endpoints import open_endpoint

        self._http, self._url = open_endpoint(endpoint, owner, patience=0)  # `post` retries
        closing.push_async_callback(self._http.aclose)

    async def post(self, recipient: str, message: BotEvent) -> list[BotEvent]:
        items = rest.items(recipient, [Message.of(message)])
        for index, item in enumerate(items):
            try:
                await retrying(partial(self._post, json.dumps(item)), ATTEMPTS, on=CallError)
            except CallError as problem:
                extra = {"conversation_id": recipient}
                log.error("the callback URL did not take a message: %s", problem, extra=extra)
                # What it has taken is not sent again.
                return list(map(_as_message, items[index:])) if index else [message]
        return []

    async def _post(self, body: str) -> None:
        from flowc_runtime.net import http

        async with (
            http.deadline(TIMEOUT),
            self._http.stream("POST", self._url, content=body) as response,
        ):
            if not response.is_success:
                raise http.refusal(response, f"HTTP {response.status_code}")
            # The message is taken. Only a short reply is worth reading, to keep the connection.
            if int(response.headers.get("Content-Length", 1 << 20)) < 1 << 16:
                await response.aread()


def _as_message(item: dict[str, Any]) -> BotEvent:
    fields = {key: value for key, value in item.items() if key != "recipient_id"}
    message: BotEvent = plain({"event": "bot", "text": None, "response": None, **fields})
    return message
