"""What the SQLite and PostgreSQL stores share: leases, a cache of parsed rows, and expiry."""

import asyncio
import itertools
import logging
import math
import os
import time
from abc import ABC, abstractmethod
from collections import OrderedDict

from flowc_runtime.engine.state import State
from flowc_runtime.errors import LeaseLost, StoreError
from flowc_runtime.stores import check_id
from flowc_runtime.stores.queueing import Queues
from flowc_runtime.stores.rows import Change, Conversation, Row

log = logging.getLogger("flowc")

CACHED = 1000  # conversations; one is used only while its row has the same revision
_PROBE_BYTES = 32 << 10  # more than most turns write: a nearly full disk takes a small row
_SWEEP_SECONDS = 3600
_LONGEST_POLL = 0.1  # seconds


class DatabaseStore(ABC):
    def __init__(self, keep_seconds: float, read_only: bool) -> None:
        self._keep_seconds = keep_seconds
        self._queues = Queues()
        self._cache: OrderedDict[str, Conversation] = OrderedDict()
        # Revisions and claims. From a random start, so that no other process has the same.
        self._numbers = itertools.count(1 + (int.from_bytes(os.urandom(8)) >> 2))
        self._sweeper: asyncio.Task[None] | None = None
        if math.isfinite(keep_seconds) and not read_only:
            self._sweeper = asyncio.create_task(self._sweep_for_ever())

    @abstractmethod
    async def _claim(self, id: str, claim: int) -> int | None:
        """Lock out other processes. The row's revision (0 for no row), or None if it is held."""

    @abstractmethod
    async def _unclaim(self, id: str, claim: int) -> None:
        """Never fails, and is harmless if the claim was not granted."""

    @abstractmethod
    async def _load(self, id: str) -> Row | None: ...

    @abstractmethod
    async def _write(
        self, lease: "DatabaseLease", change: Change, revision: int, final: bool
    ) -> bool:
        """All or nothing. False if the lease is lost. A `final` write that succeeds unclaims."""

    @abstractmethod
    async def _erase(self, id: str) -> float | None:
        """Delete a conversation that is claimed, and say when it was last saved."""

    @abstractmethod
    async def _sweep(self, before: float) -> None:
        """Delete what was last saved `before`, unless a turn has it."""

    @abstractmethod
    async def _working(self, since: float) -> list[str]: ...

    @abstractmethod
    async def _recent(self, prefix: str, limit: int, since: float) -> list[str]: ...

    @abstractmethod
    async def _entries(self, id: str, after: int, limit: int) -> list[tuple[int, str]]:
        """Empty in a database that has no journal."""

    async def lease(self, conversation_id: str) -> "DatabaseLease":
        lease, revision = await self._take(conversation_id)
        try:
            conversation = await self._conversation(conversation_id, revision)
            if revision and conversation.saved < self._oldest():  # and the sweep is yet to come
                await self._erase(conversation_id)
                await self._unclaim(conversation_id, lease.claim)
                conversation = await self._conversation(conversation_id, await self._wait(lease))
        except BaseException:
            await lease.release()
            raise
        lease.conversation, lease.state = conversation, conversation.state
        return lease

    async def read(self, conversation_id: str) -> State | None:
        try:
            check_id(conversation_id)
        except ValueError:
            return None
        row = await self._load(conversation_id)
        if row is None or row.saved < self._oldest():
            return None
        return Conversation.of(row).state

    async def journal(self, conversation_id: str, after: int, limit: int) -> list[tuple[int, str]]:
        try:
            check_id(conversation_id)
        except ValueError:
            return []
        row = await self._load(conversation_id)  # not parsed: a damaged one has its journal
        if row is None or row.saved < self._oldest():
            return []
        return await self._entries(conversation_id, after, limit)

    async def delete(self, conversation_id: str) -> bool:
        lease, _ = await self._take(conversation_id)
        try:
            self._cache.pop(conversation_id, None)
            saved = await self._erase(conversation_id)
        finally:
            await lease.release()
        return saved is not None and saved >= self._oldest()

    async def working(self) -> list[str]:
        return await self._working(self._oldest())

    async def recent(self, prefix: str, limit: int) -> list[str]:
        """The conversations whose ids start with `prefix`, the last saved first."""
        return await self._recent(prefix, limit, self._oldest())

    async def probe(self) -> None:
        """Raises `StoreError` unless a turn could be saved now. It leaves nothing behind."""
        lease = await self.lease(f"flowc probe {next(self._numbers)}")
        try:
            lease.state.slots["ballast"] = os.urandom(_PROBE_BYTES // 2).hex()
            await lease.checkpoint()
            await self._erase(lease.id)
        finally:
            await lease.release()

    async def close(self) -> None:
        if self._sweeper is not None:
            self._sweeper.cancel()
            await asyncio.wait([self._sweeper])

    async def _take(self, id: str) -> tuple["DatabaseLease", int]:
        check_id(id)
        waited = await self._queues.enter(id)
        lease = DatabaseLease(self, id, next(self._numbers), waited)
        try:
            return lease, await self._wait(lease)
        except BaseException:
            await lease.release()
            raise

    async def _wait(self, lease: "DatabaseLease") -> int:
        """Claim the conversation as soon as no other process has it, and give its revision."""
        pause = 0.002
        while (revision := await self._claim(lease.id, lease.claim)) is None:
            lease.waited = True
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_POLL)
        return revision

    async def _conversation(self, id: str, revision: int) -> Conversation:
        cached = self._cache.pop(id, None)
        if cached is not None and cached.revision == revision:
            return cached
        row = await self._load(id) if revision else None
        return Conversation.of(row) if row else Conversation()

    def _oldest(self) -> float:
        return time.time() - self._keep_seconds

    async def _sweep_for_ever(self) -> None:
        # Not at once: a process that is just starting has better things to do.
        await asyncio.sleep(min(self._keep_seconds, 10))
        while True:
            try:
                await self._sweep(self._oldest())
            except StoreError as error:
                log.warning("expired conversations were not deleted: %s", error)
            await asyncio.sleep(min(self._keep_seconds, _SWEEP_SECONDS))


class DatabaseLease:
    __slots__ = ("_held", "_store", "claim", "conversation", "id", "state", "waited")
    conversation: Conversation
    state: State

    def __init__(self, store: DatabaseStore, id: str, claim: int, waited: bool) -> None:
        self._store, self._held = store, True
        self.id, self.claim, self.waited = id, claim, waited

    async def checkpoint(self) -> None:
        await self._write(final=False)

    async def save(self, entry: str | None = None) -> None:
        await self._write(final=True, entry=entry)
        store, self._held = self._store, False
        store._cache[self.id] = self.conversation
        if len(store._cache) > CACHED:
            store._cache.popitem(last=False)
        store._queues.leave(self.id)

    async def release(self) -> None:
        if self._held:
            self._held = False
            try:
                await self._store._unclaim(self.id, self.claim)
            finally:
                self._store._queues.leave(self.id)

    async def _write(self, final: bool, entry: str | None = None) -> None:
        revision = next(self._store._numbers)
        change = self.conversation.change(final=final, entry=entry)
        if not (self._held and await self._store._write(self, change, revision, final)):
            raise LeaseLost("this turn no longer holds its conversation")
        self.conversation.note_written(change, revision, time.time())
