"""One turn at a time for each conversation, within a process, in order of arrival."""

import asyncio
from collections import deque


class Queues(dict[str, deque[asyncio.Future[None]] | None]):
    """Who waits for each conversation that is held. A free one has no entry."""

    async def enter(self, id: str) -> bool:
        """Take the conversation. True if that meant waiting."""
        if id not in self:
            self[id] = None
            return False
        waiters = self[id] = self[id] or deque()
        waiters.append(called := asyncio.get_running_loop().create_future())
        try:
            await called
        except asyncio.CancelledError:
            if not called.cancelled():  # it was handed over at that very moment
                self.leave(id)
            elif called in waiters:
                waiters.remove(called)
            raise
        return True

    def leave(self, id: str) -> None:
        waiters = self[id]
        while waiters:
            if not (waiter := waiters.popleft()).cancelled():
                waiter.set_result(None)
                return
        del self[id]
