"""Conversations in this process's memory: for tests and trying things out.

A turn changes the one copy that there is, so `release` undoes nothing.
"""

import time
from collections import OrderedDict
from itertools import islice

from flowc_runtime.engine.state import State
from flowc_runtime.errors import LeaseLost
from flowc_runtime.stores import KEEP_SECONDS, check_id
from flowc_runtime.stores.queueing import Queues

MAX_CONVERSATIONS = 100_000


class MemoryStore:
    """Beyond `max_conversations`, the one that has been quiet for longest is forgotten."""

    def __init__(
        self, keep_seconds: float = KEEP_SECONDS, max_conversations: int = MAX_CONVERSATIONS
    ) -> None:
        self._keep_seconds = keep_seconds
        self._max_conversations = max_conversations
        # With the times at which they expire, the soonest first, and their journals.
        self._saved: OrderedDict[str, tuple[State, float, list[str]]] = OrderedDict()
        self._working: set[str] = set()  # and some that have been forgotten since
        self._queues = Queues()

    async def lease(self, conversation_id: str) -> "MemoryLease":
        check_id(conversation_id)
        waited = await self._queues.enter(conversation_id)
        state = self._find(conversation_id) or State()
        return MemoryLease(self, conversation_id, state, waited)

    async def read(self, conversation_id: str) -> State | None:
        return self._find(conversation_id)

    async def delete(self, conversation_id: str) -> bool:
        lease = await self.lease(conversation_id)
        existed = self._find(conversation_id) is not None
        self._saved.pop(conversation_id, None)
        await lease.release()
        return existed

    async def working(self) -> list[str]:
        self._working = {id for id in self._working if (s := self._find(id)) and s.working}
        return list(self._working)

    async def recent(self, prefix: str, limit: int) -> list[str]:
        """The conversations whose ids start with `prefix`, the last saved first."""
        ids = (id for id in reversed(self._saved) if id.startswith(prefix) and self._find(id))
        return list(islice(ids, limit))

    async def prepare_journal(self) -> None:
        pass

    async def journal(self, conversation_id: str, after: int, limit: int) -> list[tuple[int, str]]:
        entries = self._saved[conversation_id][2] if self._find(conversation_id) else []
        return list(enumerate(entries[after : after + limit], after + 1))

    async def close(self) -> None:
        pass

    def _find(self, id: str) -> State | None:
        found = self._saved.get(id)
        return found[0] if found and found[1] > time.time() else None

    def _put(self, id: str, state: State) -> None:
        saved, now = self._saved, time.time()
        earlier = saved.pop(id, None)
        while earlier is None and saved:
            _, expires, _ = next(iter(saved.values()))
            if len(saved) < self._max_conversations and expires > now:
                break
            saved.popitem(last=False)
        journal = earlier[2] if earlier and earlier[0] is state else []
        saved[id] = state, now + self._keep_seconds, journal
        if state.working:
            self._working.add(id)


class MemoryLease:
    __slots__ = ("_held", "_id", "_store", "state", "waited")

    def __init__(self, store: MemoryStore, id: str, state: State, waited: bool) -> None:
        self._store, self._id, self._held = store, id, True
        self.state, self.waited = state, waited

    async def checkpoint(self) -> None:
        self._write()

    async def save(self, entry: str | None = None) -> None:
        self._write()
        if entry is not None:
            self._store._saved[self._id][2].append(entry)
        self._held = False
        self._store._queues.leave(self._id)

    async def release(self) -> None:
        if self._held:
            self._held = False
            self._store._queues.leave(self._id)

    def _write(self) -> None:
        if not self._held:
            raise LeaseLost("this turn no longer holds its conversation")
        self._store._put(self._id, self.state)
