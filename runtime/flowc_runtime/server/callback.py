"""Rasa's callback channel: a message comes in here, and the answers are posted to a URL."""

import json
import logging
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute

from flowc_runtime.events import BotEvent
from flowc_runtime.host.delivery import Delivery
from flowc_runtime.net.credentials import http_url
from flowc_runtime.net.retries import Transient, retrying
from flowc_runtime.server import rest
from flowc_runtime.server.gateway import Gateway
from flowc_runtime.spec.environment import expand
from flowc_runtime.spec.reply import Message
from flowc_runtime.spec.values import plain

log = logging.getLogger("flowc.server")

CHANNEL = "callback"
TIMEOUT = 10.0
ATTEMPTS = 3


def routes(gateway: Gateway) -> list[BaseRoute]:
    host, owner = gateway.host, "the callback channel"
    url = host.services.address(CHANNEL) or expand(host.program.endpoints.callback_url or "", owner)
    if not url:
        return []
    channel = Delivery(host, CHANNEL, _Receiver(http_url(url, owner), host.services.closing).post)

    async def webhook(request: Request) -> Response:
        message = await rest.read_message(gateway, request)
        await gateway.run(message["conversation_id"], lambda: channel.answer(**message))
        return PlainTextResponse("success")

    return [gateway.route("POST", "/webhooks/callback/webhook", webhook)]


class _Receiver:
    def __init__(self, url: str, closing: AsyncExitStack) -> None:
        import httpx

        self._url = url
        self._http = httpx.AsyncClient(
            timeout=TIMEOUT, headers={"Content-Type": "application/json"}
        )
        closing.push_async_callback(self._http.aclose)

    async def post(self, recipient: str, message: BotEvent) -> list[BotEvent]:
        items = rest.items(recipient, [Message.of(message)])
        for index, item in enumerate(items):
            try:
                await retrying(partial(self._post, json.dumps(item)), ATTEMPTS)
            except Transient as problem:
                extra = {"conversation_id": recipient}
                log.error("the callback URL did not take a message: %s", problem, extra=extra)
                # What it has taken is not sent again.
                return list(map(_as_message, items[index:])) if index else [message]
        return []

    async def _post(self, body: str) -> None:
        import httpx

        try:
            response = await self._http.post(self._url, content=body)
        except httpx.HTTPError as error:
            raise Transient(type(error).__name__) from None
        if not response.is_success:
            raise Transient(f"HTTP {response.status_code}")


def _as_message(item: dict[str, Any]) -> BotEvent:
    fields = {key: value for key, value in item.items() if key != "recipient_id"}
    message: BotEvent = plain({"event": "bot", "text": None, "response": None, **fields})
    return message
