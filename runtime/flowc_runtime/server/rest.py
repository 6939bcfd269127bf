"""Rasa's REST channel: a message in, a list of messages out."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable
from functools import partial
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import BaseRoute

from flowc_runtime.server.gateway import Gateway, json_response, outcome
from flowc_runtime.spec.reply import Message, Reply

MAX_KEY = 255  # characters of an Idempotency-Key


def routes(gateway: Gateway) -> list[BaseRoute]:
    return [gateway.route("POST", "/webhooks/rest/webhook", partial(_answer, gateway), "user")]


async def read_message(gateway: Gateway, request: Request) -> dict[str, Any]:
    """A channel's request, as the arguments of `Bot.send`."""
    body = await gateway.read_json(request)
    sender, text = body.get("sender"), body.get("message")
    metadata, key = body.get("metadata"), request.headers.get("idempotency-key")
    if type(sender) not in (str, int):
        raise HTTPException(400, "`sender` must be a string: the conversation's id")
    if not isinstance(text, str):
        raise HTTPException(400, "`message` must be a string: what the user wrote")
    if not isinstance(metadata, dict | None):
        raise HTTPException(400, "`metadata` must be an object")
    if key is not None and not 0 < len(key) <= MAX_KEY:
        raise HTTPException(400, f"an Idempotency-Key has 1 to {MAX_KEY} characters")
    return {
        "conversation_id": str(sender),
        "text": text,
        "metadata": metadata or {},
        "idempotency_key": key,
    }


def items(recipient: str, messages: Iterable[Message]) -> list[dict[str, Any]]:
    """Messages as Rasa's channels send them: each paragraph and each picture by itself."""
    parts: list[dict[str, Any]] = []
    for message in messages:
        if message.buttons:
            text = {"text": message.text} if message.text else {}
            parts.append({**text, "buttons": message.buttons})
        elif message.text:
            paragraphs = message.text.strip().split("\n\n")
            parts += [{"text": text} for text in paragraphs if text]
        for key in ("custom", "image", "attachment"):
            if value := getattr(message, key):
                parts.append({key: value})
    return [{"recipient_id": recipient, **part} for part in parts]


async def _answer(gateway: Gateway, request: Request) -> Response:
    message = await read_message(gateway, request)
    sender = message["conversation_id"]
    if user := request.state.user:
        user.require(sender)
    send = partial(gateway.bot.send, **message, channel="rest")
    if request.query_params.get("stream", "").lower() not in ("true", "1"):
        reply = await gateway.run(sender, send)
        return json_response(items(sender, reply.messages))

    progress: asyncio.Queue[Message | None] = asyncio.Queue()
    turn = gateway.start(sender, partial(send, on_progress=progress.put))
    turn.add_done_callback(lambda _: progress.put_nowait(None))
    if (first := await progress.get()) is None:
        outcome(turn)  # nothing is sent yet, so a failure can still have its status
    return StreamingResponse(
        _lines(sender, first, progress, turn), media_type="application/x-ndjson"
    )


async def _lines(
    sender: str,
    message: Message | None,
    progress: asyncio.Queue[Message | None],
    turn: asyncio.Task[Reply[Any]],
) -> AsyncIterator[str]:
    while message is not None:
        yield _as_lines(items(sender, [message]))
        message = await progress.get()
    if turn.cancelled() or turn.exception():
        yield _as_lines([{"error": "the turn was not saved; send the message again"}])
    else:
        yield _as_lines(items(sender, turn.result().messages))


def _as_lines(objects: list[dict[str, Any]]) -> str:
    return "".join(f"{json.dumps(item)}\n" for item in objects)
