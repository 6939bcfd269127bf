"""Conversations in this process's memory: for tests and trying things out."""

import asyncio

from flowc_runtime.state import State


class MemoryLease:
    __slots__ = ("_id", "_lock", "_store", "state", "waited")

    def __init__(
        self, store: "MemoryStore", id: str, lock: asyncio.Lock, waited: bool
    ) -> None:
        self._store, self._id = store, id
        self._lock: asyncio.Lock | None = lock
        self.state = store.states.get(id) or State()
        self.waited = waited

    async def checkpoint(self) -> None:
        self._store.states[self._id] = self.state

    async def save(self) -> None:
        await self.checkpoint()
        await self.release()

    async def release(self) -> None:
        if self._lock is not None:
            self._lock.release()
            self._lock = None


class MemoryStore:
    def __init__(self) -> None:
        self.states: dict[str, State] = {}
        self._locks: dict[str, asyncio.Lock] = {}

    async def lease(self, conversation_id: str) -> MemoryLease:
        lock = self._locks.setdefault(conversation_id, asyncio.Lock())
        waited = lock.locked()
        await lock.acquire()
        return MemoryLease(self, conversation_id, lock, waited)

    async def read(self, conversation_id: str) -> State | None:
        return self.states.get(conversation_id)

    async def delete(self, conversation_id: str) -> bool:
        lease = await self.lease(conversation_id)
        await lease.release()
        return self.states.pop(conversation_id, None) is not None

    async def working(self) -> list[str]:
        return [id for id, state in self.states.items() if state.working]

    async def close(self) -> None:
        pass
