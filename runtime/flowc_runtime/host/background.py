"""Going on with conversations whose agents work in the background.

All that matters is in the store, so any replica may take up any conversation, and what is
kept here only decides when.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from weakref import WeakValueDictionary

from flowc_runtime.engine import turns
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.ports import Store
from flowc_runtime.engine.state import MAX_HISTORY
from flowc_runtime.errors import StoreError
from flowc_runtime.events import BotEvent

log = logging.getLogger("flowc")

SWEEP = 1.0  # seconds between looks at which conversations are waiting
FIRST_WAIT, LONGEST_WAIT = 2.0, 60.0  # before asking an agent that has sent no update
MAX_UNPROMPTED = 8  # agents to ask in one sweep; the next follows at once if more are due
GRACE = 10.0  # for turns in progress, when the assistant closes


class Background:
    def __init__(self, store: Store, take_turn: Callable[..., Awaitable[object]]) -> None:
        # How those channels that can speak first deliver a conversation's outbox.
        self.channels: dict[str, Callable[[str], Awaitable[None]]] = {}
        # They see each turn that is taken here, before it is saved.
        self.observers: list[Callable[[TurnContext], None]] = []
        self._store, self._take_turn = store, take_turn
        self._sweeper: asyncio.Task[None] | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._running: dict[str, bool] = {}  # whether an update has come meanwhile
        self._due: dict[str, tuple[float, float]] = {}  # when, after how long a wait
        self._news: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()

    def start(self, *, for_good: bool) -> None:
        """Watch the store: `for_good`, or only until the tasks that it holds now are over."""
        self._sweeper = asyncio.create_task(self._sweep(for_good))

    def nudge(self, conversation_id: str) -> None:
        """There may be news. Any number of nudges during one look make one more."""
        self._due.pop(conversation_id, None)
        if conversation_id in self._running:
            self._running[conversation_id] = True
        else:
            self._look(conversation_id)

    async def pause(self, conversation_id: str, seconds: float) -> None:
        """Sleep, but wake as soon as this process has gone on with the conversation."""
        news = self._news.setdefault(conversation_id, asyncio.Event())
        with suppress(TimeoutError):
            await asyncio.wait_for(news.wait(), seconds)

    async def close(self) -> None:
        if self._sweeper is not None:
            self._sweeper.cancel()
            await asyncio.wait([self._sweeper])
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=GRACE)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _sweep(self, for_good: bool) -> None:
        wait = 0.0  # what is found at the start may have ended while nothing ran
        while True:
            try:
                working = await self._store.working()
            except StoreError as error:
                log.warning("cannot see which agents are at work: %s", error)
            else:
                if not working and not for_good:
                    return
                self._ask_those_due(working, wait)
                wait = FIRST_WAIT
            behind = any(due <= time.monotonic() for due, _ in self._due.values())
            if behind and self._tasks:
                await asyncio.wait(self._tasks, timeout=SWEEP)
            else:
                await asyncio.sleep(SWEEP)

    def _ask_those_due(self, working: list[str], first_wait: float) -> None:
        now = time.monotonic()
        self._due = {id: self._due.get(id, (now + first_wait, FIRST_WAIT)) for id in working}
        room = MAX_UNPROMPTED
        for id, (due, waited) in sorted(self._due.items(), key=lambda item: item[1]):
            if due > now or not room:
                break
            wait = min(waited * 2, LONGEST_WAIT)
            self._due[id] = now + wait, wait
            if id not in self._running:
                self._look(id)
                room -= 1

    def _look(self, conversation_id: str) -> None:
        self._running[conversation_id] = True
        task = asyncio.create_task(self._follow_while_nudged(conversation_id))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _follow_while_nudged(self, conversation_id: str) -> None:
        try:
            while self._running[conversation_id]:
                self._running[conversation_id] = False
                channel = await self._follow(conversation_id)
                if channel in self.channels:
                    await self.channels[channel](conversation_id)
                if news := self._news.pop(conversation_id, None):
                    news.set()
        except Exception as error:  # the next sweep tries again
            log.error(
                "going on after an agent's update failed: %s",
                error,
                exc_info=not isinstance(error, StoreError),
                extra={"conversation_id": conversation_id},
            )
        finally:
            del self._running[conversation_id]

    async def _follow(self, conversation_id: str) -> str | None:
        """Go on with the flow, and give its channel. What is said stays in the outbox."""
        channel = None

        async def follow(ctx: TurnContext) -> list[BotEvent]:
            nonlocal channel
            ctx.rephrasing = ctx.adapters.rephrases
            await turns.follow_agent(ctx)
            await turns.wrap_up(ctx)
            del ctx.state.outbox[:-MAX_HISTORY]
            for observe in self.observers:
                observe(ctx)
            channel = ctx.turn.channel
            return []

        # A turn would bring a deleted conversation back.
        if await self._store.read(conversation_id) is not None:
            await self._take_turn(conversation_id, follow)
        return channel
