"""Rasa's callback channel: a message comes in here, and the answers are posted to a URL."""

import asyncio
import json
import logging
from collections.abc import Sequence
from typing import Any

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute

from flowc_runtime.auth import http_url
from flowc_runtime.bot import Bot
from flowc_runtime.environment import expand
from flowc_runtime.reply import Message
from flowc_runtime.server import rest
from flowc_runtime.server.gateway import Gateway

log = logging.getLogger("flowc.server")

CHANNEL = "callback"
TIMEOUT = 10.0
PAUSES = (0, 0.25, 1)  # seconds, before each attempt


def routes(gateway: Gateway) -> list[BaseRoute]:
    bot, owner = gateway.bot, "the callback channel"
    url = bot._services.address(CHANNEL) or expand(
        bot._services.program.endpoints.callback_url or "", owner
    )
    if not url:
        return []
    channel = _Channel(bot, http_url(url, owner))
    bot._background.channels[CHANNEL] = channel.deliver_waiting

    async def webhook(request: Request) -> Response:
        message = await rest.read_message(gateway, request)
        await gateway.run(message["conversation_id"], lambda: channel.answer(**message))
        return PlainTextResponse("success")

    return [gateway.route("POST", "/webhooks/callback/webhook", webhook)]


class _Channel:
    """What the URL does not take is kept, and goes out before the next answer."""

    def __init__(self, bot: Bot[Any], url: str) -> None:
        import httpx

        self._bot, self._url = bot, url
        self._http = httpx.AsyncClient(
            timeout=TIMEOUT, headers={"Content-Type": "application/json"}
        )
        bot._services.closing.push_async_callback(self._http.aclose)

    async def answer(self, conversation_id: str, **message: Any) -> None:
        refused: list[Message] = []

        async def on_progress(progress: Message) -> None:
            if refused or not await self._post(conversation_id, progress):
                refused.append(progress)

        reply = await self._bot.send(
            conversation_id, **message, channel=CHANNEL, on_progress=on_progress
        )
        await self._deliver(conversation_id, refused + reply.messages)

    async def deliver_waiting(self, conversation_id: str) -> None:
        reply = await self._bot.wait(conversation_id, timeout=0)
        await self._deliver(conversation_id, reply.messages)

    async def _deliver(self, conversation_id: str, messages: Sequence[Message]) -> None:
        for index, message in enumerate(messages):
            if not await self._post(conversation_id, message):
                await self._bot._put_back(conversation_id, messages[index:])
                return

    async def _post(self, conversation_id: str, message: Message) -> bool:
        for item in rest.items(conversation_id, [message]):
            if problem := await self._try(json.dumps(item)):
                log.error(
                    "the callback URL did not take a message: %s",
                    problem,
                    extra={"conversation_id": conversation_id},
                )
                return False
        return True

    async def _try(self, body: str) -> str | None:
        """Post `body`, or say what went wrong."""
        import httpx

        for pause in PAUSES:
            await asyncio.sleep(pause)
            try:
                response = await self._http.post(self._url, content=body)
            except httpx.HTTPError as error:
                problem = type(error).__name__
            else:
                if response.is_success:
                    return None
                problem = f"HTTP {response.status_code}"
        return problem
