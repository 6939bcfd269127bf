"""An MCP connection over streamable HTTP, and what its failures mean."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx2
from mcp import ConnectionClosedError, MCPError
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp_types import INVALID_REQUEST, UNSUPPORTED_PROTOCOL_VERSION

from flowc_runtime.net import http
from flowc_runtime.tools.connection import FAILURES, MAX_REPLY_BYTES, Cause, Connection, Failure

T = TypeVar("T")

_NOT_UNDERSTOOD = (INVALID_REQUEST, UNSUPPORTED_PROTOCOL_VERSION)


@dataclass(slots=True)
class _Exchange:
    """What HTTP said to one request, which the SDK's exceptions do not tell."""

    status: int = 0
    accepted: bool = False
    had_session: bool = False
    retry_after: float = 0.0


# The SDK sends each request in the context of the task that made it.
_exchange: ContextVar[_Exchange | None] = ContextVar("exchange", default=None)

# It logs URLs and messages, and ours may hold a key or a slot's value.
logging.getLogger("mcp.client.streamable_http").addFilter(lambda _: _exchange.get() is None)


class HttpConnection(Connection):
    def __init__(self, url: str, patience: float) -> None:
        self._url, self._handshake = url, _Exchange()
        self._http = http.Client(
            MAX_REPLY_BYTES, patience=patience, event_hooks={"response": [_observe]}
        )
        self._headers: Mapping[str, str] = {}
        super().__init__()

    async def _exchange(
        self, send: Callable[[], Awaitable[T | Failure]], headers: Mapping[str, str]
    ) -> T | Failure:
        if headers is not self._headers:
            self._headers = headers
            self._http.headers.update(headers)
        token = _exchange.set(exchange := _Exchange())
        try:
            return await send()
        except asyncio.CancelledError:
            # A server that says nothing at all would block this connection for good.
            self.retired |= not exchange.status
            raise
        except FAILURES as error:
            failure = _explain(error, exchange)
            self.retired |= failure.cause is Cause.STALE
            return failure
        finally:
            _exchange.reset(token)

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        _exchange.set(self._handshake)
        transport = streamable_http_client(
            self._url,
            http_client=self._http,
            keep_open_on_network_error=True,
            max_sse_event_size=MAX_REPLY_BYTES,
        )
        async with self._http, transport as streams:
            yield streams

    def _unopened(self, error: BaseException) -> Failure:
        last = self._handshake
        return _explain(error, _Exchange(last.status, retry_after=last.retry_after))


async def _observe(response: httpx2.Response) -> None:
    exchange = _exchange.get()
    if exchange and response.request.method == "POST":
        exchange.status = response.status_code
        exchange.accepted |= response.is_success
        exchange.retry_after = http.retry_after(response)
        exchange.had_session = MCP_SESSION_ID in response.request.headers


def _explain(error: BaseException, exchange: _Exchange) -> Failure:
    if isinstance(error.__cause__, http.ReplyTooLarge):
        return Failure(Cause.REFUSED, str(error.__cause__))
    if isinstance(error, ConnectionClosedError):
        unsent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
        if unsent and not exchange.accepted:
            return Failure(Cause.UNREACHABLE, f"cannot connect ({error.__cause__})")
        return Failure(Cause.INTERRUPTED, "the connection was lost before the answer")
    if exchange.status < 400:
        return Failure(Cause.REFUSED, str(error))
    message = f"it answered HTTP {exchange.status} ({error})"
    if exchange.accepted or exchange.status >= 500 or exchange.status == 429:
        return Failure(Cause.INTERRUPTED, message, exchange.retry_after)
    if exchange.status == 401:
        return Failure(Cause.UNAUTHORIZED, "it answered HTTP 401: check the credentials")
    # A lost session is a 404 by the specification, and a 400 from older servers.
    session_lost = exchange.had_session and exchange.status in (400, 404)
    protocol_changed = isinstance(error, MCPError) and error.code in _NOT_UNDERSTOOD
    stale = session_lost or (exchange.status == 400 and protocol_changed)
    return Failure(Cause.STALE if stale else Cause.REFUSED, message)
