"""An open assistant: it holds conversations, one turn at a time for each."""

from __future__ import annotations

import math
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic

from flowc_runtime.engine import turns
from flowc_runtime.engine.state import State
from flowc_runtime.engine.turn import OnProgress, Turn
from flowc_runtime.events import BotEvent
from flowc_runtime.host.services import Services
from flowc_runtime.spec.commands import Command
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.reply import Message, Reply, SlotsT
from flowc_runtime.spec.values import plain
from flowc_runtime.stores import Store

if TYPE_CHECKING:
    from flowc_runtime.host.background import Background

LOOK_AGAIN = 0.5  # seconds, for what another process may have said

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

        def answer(turn: Turn[SlotsT]) -> Awaitable[list[BotEvent]]:
            turn.text, turn.metadata, turn.channel = text, metadata, channel
            turn.on_progress = on_progress
            return self._answer(turn, commands, idempotency_key)

        return await self._turn(conversation_id, answer)

    async def wait(self, conversation_id: str, *, timeout: float | None = None) -> Reply[SlotsT]:
        """Take what has been said in the background, waiting while an agent is at work.

        The reply has no messages once nothing more is to come, or after `timeout` seconds.
        """

        async def take(turn: Turn[SlotsT]) -> list[BotEvent]:
            messages, turn.state.outbox = turn.state.outbox, []
            return messages

        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            state = await self._store.read(conversation_id) or State()
            if state.outbox or (state.unfinished and timeout != 0):
                # This also sits out a turn in progress, which may yet have things to say.
                if (reply := await self._turn(conversation_id, take)).messages:
                    return reply
                state = await self._store.read(conversation_id) or State()
            if (left := deadline - time.monotonic()) <= 0 or not state.working:
                return Reply([], self._services.program.view(state.slots.copy()), [])
            await self._background.pause(conversation_id, min(left, LOOK_AGAIN))

    async def set_slots(self, conversation_id: str, values: Mapping[str, Any]) -> Reply[SlotsT]:
        """Store what the application knows, such as who has logged in. No rule applies."""
        if unknown := [name for name in values if name not in self._services.program.slots]:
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

    @cached_property
    def _background(self) -> Background:
        from flowc_runtime.host.background import Background

        return Background(self)

    async def _answer(
        self, turn: Turn[SlotsT], commands: Sequence[Command] | None, key: str | None
    ) -> list[BotEvent]:
        state = turn.state
        if key is not None and key in state.replies:
            return state.replies[key]
        turn.rephrasing = commands is None and self._services.rephrases
        await turns.answer(turn, commands, key)
        await turns.wrap_up(turn)
        state.updated = time.time()
        messages, state.outbox = state.outbox, []
        if key is not None:
            state.keep_reply(key, [*turn.flushed, *messages])
        return messages

    async def _turn(
        self, conversation_id: str, work: Callable[[Turn[SlotsT]], Awaitable[list[BotEvent]]]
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
        return Reply(list(map(Message.of, messages)), snapshot, turn.events)
