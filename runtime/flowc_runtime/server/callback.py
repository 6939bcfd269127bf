"""Rasa's callback channel: a message comes in here, and the answers are posted to a URL."""

import asyncio
import json
import logging
from typing import Any

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute

from flowc_runtime.engine.state import MAX_HISTORY
from flowc_runtime.engine.turn import Turn
from flowc_runtime.events import BotEvent
from flowc_runtime.host.bot import Bot
from flowc_runtime.net.credentials import http_url
from flowc_runtime.server import rest
from flowc_runtime.server.gateway import Gateway
from flowc_runtime.spec.environment import expand
from flowc_runtime.spec.reply import Message
from flowc_runtime.spec.values import plain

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
    bot._background.channels[CHANNEL] = channel.deliver

    async def webhook(request: Request) -> Response:
        message = await rest.read_message(gateway, request)
        await gateway.run(message["conversation_id"], lambda: channel.answer(**message))
        return PlainTextResponse("success")

    return [gateway.route("POST", "/webhooks/callback/webhook", webhook)]


class _Channel:
    """Posts from the outbox, holding the conversation, so that no replica overtakes another.

    What the URL does not take stays there, and goes out before the next answer.
    """

    def __init__(self, bot: Bot[Any], url: str) -> None:
        import httpx

        self._bot, self._url = bot, url
        self._http = httpx.AsyncClient(
            timeout=TIMEOUT, headers={"Content-Type": "application/json"}
        )
        bot._services.closing.push_async_callback(self._http.aclose)

    async def answer(
        self, conversation_id: str, text: str, metadata: dict[str, Any], idempotency_key: str | None
    ) -> None:
        async def work(turn: Turn[Any]) -> list[BotEvent]:
            async def on_progress(message: Message) -> None:
                behind = bool(turn.state.outbox)  # an earlier one has just been refused
                turn.state.outbox.append(plain({"event": "bot", **message._asdict()}))
                if not behind:
                    await self._post_outbox(turn)

            if idempotency_key not in turn.state.replies:  # or else it has had its answers
                turn.text, turn.metadata, turn.channel = text, metadata, CHANNEL
                turn.on_progress = on_progress
                messages = await self._bot._answer(turn, None, idempotency_key)
                turn.state.outbox = messages[-MAX_HISTORY:]
            return []

        await self._bot._turn(conversation_id, work)
        await self.deliver(conversation_id)

    async def deliver(self, conversation_id: str) -> None:
        state = await self._bot._store.read(conversation_id)
        if state and state.outbox:
            await self._bot._turn(conversation_id, self._post_outbox)

    async def _post_outbox(self, turn: Turn[Any]) -> list[BotEvent]:
        outbox, recipient = turn.state.outbox, turn.conversation_id
        while outbox:
            items = rest.items(recipient, [Message.of(outbox[0])])
            for index, item in enumerate(items):
                if problem := await self._try(json.dumps(item)):
                    extra = {"conversation_id": recipient}
                    log.error("the callback URL did not take a message: %s", problem, extra=extra)
                    if index:  # what it has taken is not sent again
                        outbox[:1] = map(_as_message, items[index:])
                    return []
            del outbox[0]
        return []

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


def _as_message(item: dict[str, Any]) -> BotEvent:
    fields = {key: value for key, value in item.items() if key != "recipient_id"}
    message: BotEvent = plain({"event": "bot", "text": None, "response": None, **fields})
    return message
