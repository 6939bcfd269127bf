"""An open assistant: it holds conversations, one turn at a time for each."""

import math
import time
from collections.abc import Awaitable, Mapping, Sequence
from functools import partial
from typing import Any, Generic

from flowc_runtime.engine import turns
from flowc_runtime.engine.context import OnProgress, TurnContext
from flowc_runtime.engine.state import State
from flowc_runtime.events import BotEvent
from flowc_runtime.host.conversations import LOOK_AGAIN, Host
from flowc_runtime.spec.commands import Command
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.reply import Reply, SlotsT


class Bot(Generic[SlotsT]):
    """Made by `Assistant.open`."""

    def __init__(self, host: Host) -> None:
        self.host = host  # for flowc's own channels; not a stable name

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
        message = text, commands, metadata, channel, idempotency_key, on_progress
        return await self.host.turn(conversation_id, partial(_answer, message))

    async def wait(self, conversation_id: str, *, timeout: float | None = None) -> Reply[SlotsT]:
        """Take what has been said in the background, waiting while an agent is at work.

        The reply has no messages once nothing more is to come, or after `timeout` seconds.
        """
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            state = await self.host.store.read(conversation_id) or State()
            if state.outbox or (state.unfinished and timeout != 0):
                # This also sits out a turn in progress, which may yet have things to say.
                if (reply := await self.host.take(conversation_id)).messages:
                    return reply
                state = await self.host.store.read(conversation_id) or State()
            if (left := deadline - time.monotonic()) <= 0 or not state.working:
                return Reply([], self.host.program.view(state.slots.copy()), [])
            await self.host.background.pause(conversation_id, min(left, LOOK_AGAIN))

    async def set_slots(self, conversation_id: str, values: Mapping[str, Any]) -> Reply[SlotsT]:
        """Store what the application knows, such as who has logged in. No mapping or rule applies.

        A flow in progress that relies on such a slot takes the change as a correction.
        """
        if unknown := [name for name in values if name not in self.host.program.slots]:
            raise KeyError(f"no slot is named {unknown[0]!r}")

        async def assign(ctx: TurnContext) -> list[BotEvent]:
            await turns.assign(ctx, values)
            return []

        return await self.host.turn(conversation_id, assign)

    async def delete(self, conversation_id: str) -> bool:
        """Forget a conversation. False if there was none."""
        existed = await self.host.store.delete(conversation_id)
        if self.host.privacy is not None:
            self.host.privacy.forget(conversation_id)
        return existed


def _answer(message: tuple[Any, ...], ctx: TurnContext) -> Awaitable[list[BotEvent]]:
    turn = ctx.turn
    turn.text, commands, turn.metadata, turn.channel, key, ctx.on_progress = message
    return turns.reply(ctx, commands, key)
