"""One open MCP connection, whatever it runs over."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from contextvars import Context
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

import httpx2
from mcp import Client, MCPError
from pydantic import ValidationError

from flowc_runtime.tools.tolerance import tolerate

T = TypeVar("T")

MAX_REPLY_BYTES = 16 << 20
CLOSING_SECONDS = 2
FAILURES = (MCPError, RuntimeError, ValueError, OSError, httpx2.HTTPError, httpx2.InvalidURL)


class Cause(Enum):
    UNREACHABLE = auto()  # nothing was sent
    STALE = auto()  # the server has restarted, and does not know this connection
    UNAUTHORIZED = auto()
    INTERRUPTED = auto()  # the request may have run
    REFUSED = auto()  # asking again would give the same answer


class Failure(NamedTuple):
    cause: Cause
    message: str  # may hold text from the server
    retry_after: float = 0.0


class Connection(ABC):
    """Any task may use it. The SDK wants it opened and closed in one: that is `owner`."""

    def __init__(self, legacy: bool = False) -> None:
        """A `legacy` one does not first ask which protocols the server speaks."""
        self._outcome: Client | Failure | None = None
        self._settled = asyncio.Event()
        self._stop = asyncio.Event()
        self._users = 0
        self.opened = self.retired = False
        self.owner = asyncio.create_task(self._own(legacy), context=Context())

    @abstractmethod
    def _transport(self) -> AbstractAsyncContextManager[Any]: ...

    @abstractmethod
    def _unopened(self, error: BaseException) -> Failure: ...

    @abstractmethod
    async def _exchange(
        self, send: Callable[[], Awaitable[T | Failure]], headers: Mapping[str, str]
    ) -> T | Failure:
        """Runs `send`, explains its failure, and retires the connection if it is of no more use."""

    async def request(
        self, send: Callable[[Client], Awaitable[T]], headers: Mapping[str, str]
    ) -> T | Failure:
        async def once_open() -> T | Failure:
            await self._settled.wait()
            if not isinstance(self._outcome, Client):
                return self._outcome or Failure(Cause.UNREACHABLE, "it was closed")
            try:
                return await send(self._outcome)
            except ValidationError:  # its text would quote the data
                return _NOT_MCP

        self._users += 1
        try:
            return await self._exchange(once_open, headers)
        finally:
            self._users -= 1
            if self.retired:
                self.retire()

    def retire(self) -> None:
        """Take no more requests, and close after the last."""
        self.retired = True
        if not self._users:
            self.close()

    def close(self) -> None:
        self.retired = True
        if not self._stop.is_set() and not self._settled.is_set():
            self.owner.cancel()
        self._stop.set()

    async def _own(self, legacy: bool) -> None:
        client = Client(
            self._transport(),
            mode="legacy" if legacy else "auto",
            # The tool has run by then, and mappings allow for absent fields.
            validate_tool_results=False,
            cache=None,
            middleware=[tolerate],
        )
        try:
            async with asyncio.timeout(None) as closing, client:
                self._outcome, self.opened = client, True
                self._settled.set()
                await self._stop.wait()
                closing.reschedule(asyncio.get_running_loop().time() + CLOSING_SECONDS)
        except* FAILURES as group:
            error: BaseException = group
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            failure = _NOT_MCP if isinstance(error, ValidationError) else self._unopened(error)
            # No tool runs while connecting, so it is always safe to try again.
            cause = Cause.UNREACHABLE if failure.cause is Cause.INTERRUPTED else failure.cause
            self._outcome = failure._replace(cause=cause)
        finally:
            self.retired = True
            self._settled.set()


_NOT_MCP = Failure(Cause.REFUSED, "its answer is not valid MCP")
