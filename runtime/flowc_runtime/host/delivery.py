"""Channels that send each message out by itself, rather than in the answer to a request."""

from collections.abc import Awaitable, Callable
from typing import Any

from flowc_runtime.engine import turns
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import MAX_HISTORY
from flowc_runtime.events import BotEvent
from flowc_runtime.host.conversations import Host
from flowc_runtime.spec.reply import Message
from flowc_runtime.spec.values import plain

# Sends a conversation's message, and gives back what of it was not taken.
Post = Callable[[str, BotEvent], Awaitable[list[BotEvent]]]


class Delivery:
    """Posts from the outbox, holding the conversation, so that no replica overtakes another.

    What is not taken stays there, and goes out before the next answer.
    """

    def __init__(self, host: Host, channel: str, post: Post) -> None:
        self._host, self._channel, self._post = host, channel, post
        host.background.channels[channel] = self.deliver

    async def answer(
        self, conversation_id: str, text: str, metadata: dict[str, Any], idempotency_key: str | None
    ) -> None:
        async def work(ctx: TurnContext) -> list[BotEvent]:
            async def on_progress(message: Message) -> None:
                behind = bool(ctx.state.outbox)  # an earlier one has just been refused
                ctx.state.outbox.append(plain({"event": "bot", **message._asdict()}))
                if not behind:
                    await self._post_outbox(ctx)

            if idempotency_key not in ctx.state.replies:  # or else it has had its answers
                turn, ctx.on_progress = ctx.turn, on_progress
                turn.text, turn.metadata, turn.channel = text, metadata, self._channel
                messages = await turns.reply(ctx, None, idempotency_key)
                ctx.state.outbox = messages[-MAX_HISTORY:]
            return []

        await self._host.turn(conversation_id, work)
        await self.deliver(conversation_id)

    async def deliver(self, conversation_id: str) -> None:
        state = await self._host.store.read(conversation_id)
        if state and state.outbox:
            await self._host.turn(conversation_id, self._post_outbox)

    async def _post_outbox(self, ctx: TurnContext) -> list[BotEvent]:
        outbox, left = ctx.state.outbox, list[BotEvent]()
        while outbox and not left:
            outbox[:1] = left = await self._post(ctx.turn.conversation_id, outbox[0])
        return []
