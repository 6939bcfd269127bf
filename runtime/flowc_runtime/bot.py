"""An open assistant: it holds conversations, one turn at a time for each."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Generic

from flowc_runtime.commands import Command
from flowc_runtime.config import EMPTY
from flowc_runtime.engine import turns
from flowc_runtime.events import BotEvent
from flowc_runtime.reply import Message, Reply, SlotsT
from flowc_runtime.services import Services
from flowc_runtime.state import MAX_HISTORY, MAX_REPLIES
from flowc_runtime.stores import Store
from flowc_runtime.turn import OnProgress, Turn
from flowc_runtime.values import plain

# For logs: which conversation a line is about, and what it must not show.
current_turn: ContextVar[Turn[Any]] = ContextVar("current_turn")


class Bot(Generic[SlotsT]):
    """Made by `Assistant.open`."""

    def __init__(self, services: Services, store: Store) -> None:
        self._services = services
        self._store = store

    async def send(
        self,
        conversation_id: str,
        text: str = "",
        *,
        commands: Sequence[Command] | None = None,
        metadata: Mapping[str, Any] = EMPTY,
        channel: str | None = None,
        idempotency_key: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> Reply[SlotsT]:
        """Answer a user's message. The turn is saved before this returns.

        With `commands`, no model reads `text`. A message sent again with the same
        `idempotency_key` gets its first reply. `on_progress` takes the messages that an agent
        sends while it works; they are then left out of the reply.

        A failing tool, action, agent or model raises nothing; a failing store, `StoreError`.
        """

        async def answer(turn: Turn[SlotsT]) -> list[BotEvent]:
            state = turn.state
            if idempotency_key is not None and idempotency_key in state.replies:
                return state.replies[idempotency_key]
            turn.text, turn.metadata, turn.channel = text, metadata, channel
            turn.on_progress = on_progress
            turn.rephrasing = commands is None and self._services.rephrases
            await turns.answer(turn, commands, idempotency_key)
            await turns.wrap_up(turn)
            state.updated = time.time()
            messages, state.outbox = state.outbox, []
            if idempotency_key is not None:
                state.replies[idempotency_key] = messages
                if len(state.replies) > MAX_REPLIES:
                    del state.replies[next(iter(state.replies))]
            return messages

        return await self._turn(conversation_id, answer)

    async def set_slots(
        self, conversation_id: str, values: Mapping[str, Any]
    ) -> Reply[SlotsT]:
        """Store what the application knows, such as who has logged in. No rule applies."""
        if unknown := [
            name for name in values if name not in self._services.program.slots
        ]:
            raise KeyError(f"no slot is named {unknown[0]!r}")

        async def assign(turn: Turn[SlotsT]) -> list[BotEvent]:
            await turns.ensure_session(turn)
            for name, value in values.items():
                turn.slots[name] = plain(value)
            turn.state.updated = time.time()
            return []

        return await self._turn(conversation_id, assign)

    async def delete(self, conversation_id: str) -> bool:
        """Forget a conversation. False if there was none."""
        return await self._store.delete(conversation_id)

    async def _follow_agent(self, conversation_id: str) -> Reply[SlotsT]:
        """Go on with a flow whose background agent has news. Its messages stay in the outbox."""

        async def follow(turn: Turn[SlotsT]) -> list[BotEvent]:
            await turns.follow_agent(turn)
            await turns.wrap_up(turn)
            del turn.state.outbox[:-MAX_HISTORY]
            return []

        return await self._turn(conversation_id, follow)

    async def _turn(
        self,
        conversation_id: str,
        work: Callable[[Turn[SlotsT]], Awaitable[list[BotEvent]]],
    ) -> Reply[SlotsT]:
        """Lock the conversation, load it, `work` on it, save it and unlock it."""
        services, received = self._services, time.time()
        lease = await self._store.lease(conversation_id)
        turn: Turn[SlotsT] = Turn(services, conversation_id, lease)
        outer = current_turn.set(turn)
        try:
            turn.received = received
            turn.overtook = lease.waited or received < turn.state.updated
            if services.tracer is None:
                messages = await work(turn)
            else:
                with services.tracer.span("turn", "turn"):
                    messages = await work(turn)
            snapshot = services.program.view(turn.state.slots.copy())
            await lease.save()
        except BaseException:
            await lease.release()
            raise
        finally:
            current_turn.reset(outer)
        return Reply(
            [Message.of(message) for message in messages], snapshot, turn.events
        )
