"""The project under inspection: its latest build, and one conversation with it."""

import asyncio
import logging
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from flowc.analysis import Analysis, analyse
from flowc.build import Build
from flowc.load import ProjectPaths
from flowc.watch import Stamp, stamp
from flowc_runtime import Bot
from flowc_runtime.engine.ports import AgentRunner
from flowc_runtime.engine.state import State
from flowc_runtime.host.conversations import Host
from flowc_runtime.host.recording import Recording
from flowc_runtime.host.services import Options, Services
from flowc_runtime.spec.agents import AgentSpec, ExternalAgent
from flowc_runtime.spec.commands import Command
from flowc_runtime.spec.program import Program
from flowc_runtime.stores.memory import MemoryStore

log = logging.getLogger("flowc")

_POLL_SECONDS = 0.3


class Refusal(Exception):
    """A request that cannot be met. Its text is for the user."""


@dataclass
class Exchange:
    """A user's message, and all that came of it."""

    text: str
    commands: Sequence[Command] | None  # if they were typed
    title: str | None  # of the button that was pressed
    recording: Recording = field(default_factory=Recording)


class _Unpushed(Services):
    def agent(self, spec: AgentSpec) -> AgentRunner:
        if isinstance(spec, ExternalAgent):  # nothing here could receive a push
            spec = spec._replace(push_notification_url=None)
        return super().agent(spec)


class Running:
    """A project that compiled, open for conversations."""

    def __init__(self, analysis: Analysis, offline: bool) -> None:
        self.analysis = analysis
        self.build = Build(analysis.project)
        self.program = Program(self.build.package)
        self.why_offline = _why_offline(self.program, offline)
        options = Options(offline=self.why_offline is not None)
        self.services = _Unpushed(self.program, options)

    async def close(self) -> None:
        try:
            await self.services.closing.aclose()
        finally:
            self.build.close()


class Workspace:
    analysis: Analysis  # of the files as they are now

    def __init__(self, paths: ProjectPaths, offline: bool = False) -> None:
        self.paths = paths
        self.running: Running | None = None  # the last build that had no errors
        self.exchanges: list[Exchange] = []
        self.build_id = ""
        self.busy = asyncio.Lock()  # a build is never replaced in the middle of a turn
        self.answering = False
        self._offline = offline
        self._store = MemoryStore()  # never the project's own, which may be production's
        self._conversation = _new_id()
        self._turns: set[asyncio.Task[None]] = set()  # the running one, and those that wait
        self._stamp: Stamp = {}
        self._read: set[str] = set()  # files that a build has read, wherever they lie

    async def state(self) -> State:
        return await self._store.read(self._conversation) or State()

    @property
    def version(self) -> str:
        """Changes whenever there is something new to show."""
        events = len(self.exchanges[-1].recording.events) if self.exchanges else 0
        counts = self.build_id, len(self.exchanges), events, self.answering
        return "-".join(map(str, (self._conversation, *counts)))

    def require_build(self) -> Running:
        if self.running is None:
            raise Refusal("The project has errors. Mend them and save the file.")
        return self.running

    async def send(self, exchange: Exchange) -> None:
        """Returns once the turn is over, or has been abandoned."""
        turn = asyncio.create_task(self._answer(exchange))
        self._turns.add(turn)
        turn.add_done_callback(self._turns.discard)
        await asyncio.wait([turn])
        if not turn.cancelled():
            turn.result()

    def abandon_turns(self) -> None:
        for turn in self._turns:
            turn.cancel()

    async def _answer(self, exchange: Exchange) -> None:
        async with self.busy:
            host = Host(self.require_build().services, self._store)
            host.on_turn = exchange.recording.attach
            self.exchanges.append(exchange)
            self.answering = True
            try:
                await Bot[Any](host).send(
                    self._conversation, exchange.text, commands=exchange.commands
                )
            finally:
                self.answering = False

    async def restart(self) -> None:
        self.abandon_turns()
        async with self.busy:
            await self._store.delete(self._conversation)
            self._conversation, self.exchanges = _new_id(), []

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
        async with self.busy:
            if not analysis.failed():
                # First, so that the project's Python is imported afresh.
                await self.close()
                self.running = Running(analysis, self._offline)
            self.analysis = analysis
            self.build_id = _new_id()

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await self.refresh()
            except Exception:  # the next save may well mend it
                log.exception("the project could not be compiled again")

    async def close(self) -> None:
        running, self.running = self.running, None
        if running is not None:
            await running.close()


def _why_offline(program: Program, asked_for: bool) -> str | None:
    if asked_for:
        return "the inspector was started with --offline"
    return Services(program, Options()).why_offline()


def _new_id() -> str:
    return uuid.uuid4().hex
