"""The project under inspection: its latest build, the chat, and any conversation that is open."""

import asyncio
import logging
import uuid
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from flowc.analysis import Analysis, analyse
from flowc.inspector.chat import Chat, Exchange
from flowc.inspector.opening import Opened, Source
from flowc.inspector.refusal import Refusal
from flowc.inspector.running import Running
from flowc.inspector.verdicts import Verdicts
from flowc.load import ProjectPaths
from flowc.watch import Stamp, stamp

log = logging.getLogger("flowc")

_POLL_SECONDS = 0.3


class Shelf(NamedTuple):
    """What the command line gives to open."""

    first: Source | None = None
    tests: Sequence[Path] = ()  # besides the project's usual folders
    store: str | None = None  # its URL, which may hold a password, never reaches the page


class Workspace:
    analysis: Analysis  # of the files as they are now

    def __init__(
        self, paths: ProjectPaths, offline: bool = False, shelf: Shelf | None = None
    ) -> None:
        self.paths, self.offline, self.shelf = paths, offline, shelf or Shelf()
        self.running: Running | None = None  # the last build that had no errors
        self.build_id = ""
        self.chat = Chat()
        self.opened: Opened | None = None  # shown instead of the chat
        self.verdicts = Verdicts(paths)
        self.busy = asyncio.Lock()  # a build is never replaced in the middle of a turn
        self._turns: set[asyncio.Task[None]] = set()  # the running one, and those that wait
        self._plays: set[asyncio.Task[None]] = set()  # likewise, of conversations being opened
        self._stamp: Stamp = {}
        self._read: set[str] = set()  # files that a build has read, wherever they lie

    @property
    def version(self) -> str:
        """Changes whenever there is something new to show."""
        shown = self.opened.id if self.opened else self.chat.version
        return f"{shown}-{self.build_id}-{self.verdicts.version}-{self.opening}"

    @property
    def opening(self) -> bool:
        return bool(self._plays)

    def require_build(self) -> Running:
        if self.running is None:
            raise Refusal("The project has errors. Mend them and save the file.")
        return self.running

    def send(self, exchange: Exchange) -> None:
        """It is shown at once, and answered after those before it."""
        if not self.busy.locked():  # or else a new build may be on its way
            self.require_build()
        self.close_opened()
        self.chat.exchanges.append(exchange)
        _start(self._answer(self.chat, exchange), self._turns)

    async def _answer(self, chat: Chat, exchange: Exchange) -> None:
        try:
            async with self.busy:
                await chat.answer(exchange, self.require_build())
        except Exception:
            log.exception("the message could not be answered")
        finally:
            if exchange.turn is None:
                chat.exchanges.remove(exchange)

    def restart(self) -> None:
        self.abandon_turns()
        self.chat, self.opened = Chat(), None

    def abandon_turns(self) -> None:
        for task in (*self._turns, *self._plays):
            task.cancel()

    async def open(self, source: Source) -> None:
        """Returns once it is shown, or has been abandoned. If it is refused, nothing changes."""
        for earlier in self._plays:
            earlier.cancel()
        await asyncio.wait([play := _start(self._play(source), self._plays)])
        if not play.cancelled():
            play.result()

    async def _play(self, source: Source) -> None:
        async with self.busy:
            self.opened = await source.open(self.require_build())

    def close_opened(self) -> None:
        for play in self._plays:
            play.cancel()
        self.opened = None

    async def refresh(self) -> None:
        """Compile again if a file has changed. The conversation goes on, as after a deploy."""
        now = await asyncio.to_thread(stamp, self.paths, self._read)
        if self.build_id and now == self._stamp:
            return
        self._stamp = now
        analysis = await asyncio.to_thread(analyse, self.paths)
        if not self._read.issuperset(analysis.sources):
            self._read.update(analysis.sources)
            self._stamp = stamp(self.paths, self._read) | now
        await self.verdicts.start(analysis)
        async with self.busy:
            if not analysis.failed():
                # First, so that the project's Python is imported afresh.
                await self._close_build()
                self.running = Running(analysis, self.offline)
            self.analysis = analysis
            self.build_id = uuid.uuid4().hex
            if opened := self.opened:
                opened.stale = True
        if opened and opened.self_contained and not analysis.failed() and not self.opening:
            try:
                await self.open(opened.source)
            except Refusal:  # it stays stale, and "Play again" says why
                return

    async def watch(self) -> None:
        try:
            if self.shelf.first:
                await self.open(self.shelf.first)
        except Exception as error:
            log.error("%s", error, exc_info=not isinstance(error, Refusal))
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await self.refresh()
            except Exception:  # the next save may well mend it
                log.exception("the project could not be compiled again")

    async def close(self) -> None:
        self.abandon_turns()
        await self.verdicts.stop()
        async with self.busy:
            await self._close_build()

    async def _close_build(self) -> None:
        running, self.running = self.running, None
        if running is not None:
            await running.close()


def _start(work: Coroutine[Any, Any, None], tasks: set[asyncio.Task[None]]) -> asyncio.Task[None]:
    tasks.add(task := asyncio.create_task(work))
    task.add_done_callback(tasks.discard)
    return task
