"""The conversation that the user types."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from flowc.inspector.running import Running
from flowc.inspector.turns import Turn, watched
from flowc.inspector.watching import Watch
from flowc_runtime import Bot
from flowc_runtime.engine.collecting import STRICT_TYPES
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.host.conversations import Host
from flowc_runtime.spec.commands import Command
from flowc_runtime.stores.memory import MemoryStore

_OFFLINE_HINT = (
    "The offline matcher cannot read a correction, or several things at once. To say exactly"
    " what you mean, tick Commands and send, say, `set slot NAME VALUE`."
)


@dataclass(eq=False)
class Exchange:
    """A user's message, and all that came of it."""

    text: str
    commands: Sequence[Command] | None  # if they were typed
    title: str | None  # of the button that was pressed
    watch: Watch | None = None  # once its turn has begun
    turn: Turn | None = None  # once that is over


class Chat:
    def __init__(self) -> None:
        self.id = uuid.uuid4().hex
        self.exchanges: list[Exchange] = []
        self._store = MemoryStore()  # never the project's own, which may be production's

    @property
    def unanswered(self) -> list[Exchange]:
        return [each for each in self.exchanges if each.turn is None]

    @property
    def version(self) -> str:
        events = sum(len(each.watch.recording.events) for each in self.unanswered if each.watch)
        return f"{self.id}-{len(self.exchanges)}-{len(self.unanswered)}-{events}"

    def turns(self, running: Running | None) -> list[Turn]:
        """Those that have begun."""
        return [
            turn
            for each in self.exchanges
            if (
                turn := each.turn or (running and each.watch and _so_far(running, each, each.watch))
            )
        ]

    async def answer(self, exchange: Exchange, running: Running) -> None:
        def watch(ctx: TurnContext) -> None:
            exchange.watch = Watch(ctx, running.project.root)

        host = Host(running.services, self._store)
        host.on_turn = watch
        try:
            await Bot[Any](host).send(self.id, exchange.text, commands=exchange.commands)
        finally:
            if exchange.watch is not None:
                exchange.turn = turn = _so_far(running, exchange, exchange.watch)
                if running.why_offline and _was_lost_on_the_matcher(exchange.watch):
                    turn.entries.append({"kind": "hint", "text": _OFFLINE_HINT})


def _so_far(running: Running, exchange: Exchange, watch: Watch) -> Turn:
    return watched(running, exchange.title or exchange.text, watch, watch.state)


def _was_lost_on_the_matcher(watch: Watch) -> bool:
    """It made nothing of the message, or an answer of the wrong type."""
    refused = any(it.get("response") in STRICT_TYPES.values() for it in watch.recording.events)
    readings = (call for call in watch.recording.calls if call.kind == "understanding")
    return any(refused or not call.result for call in readings)
