"""One open MCP connection, and what its failures mean."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextvars import Context, ContextVar
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, TypeVar

import httpx2
from mcp import Client, ConnectionClosedError, MCPError
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp_types import INVALID_REQUEST, UNSUPPORTED_PROTOCOL_VERSION
from pydantic import ValidationError

from flowc_runtime.net import http
from flowc_runtime.tools.tolerance import tolerate

T = TypeVar("T")

MAX_REPLY_BYTES = 16 << 20
CLOSING_SECONDS = 2
_FAILURES = (MCPError, RuntimeError, ValueError, OSError, httpx2.HTTPError, httpx2.InvalidURL)
_NOT_UNDERSTOOD = (INVALID_REQUEST, UNSUPPORTED_PROTOCOL_VERSION)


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


class Connection:
    """Any task may use it. The SDK wants it opened and closed in one: that is `owner`."""

    def __init__(self, url: str, patience: float) -> None:
        self._http = http.Client(
            MAX_REPLY_BYTES, patience=patience, event_hooks={"response": [_observe]}
        )
        self._headers: Mapping[str, str] = {}
        self._outcome: Client | Failure | None = None
        self._settled = asyncio.Event()
        self._stop = asyncio.Event()
        self._users = 0
        self.retired = False
        self.owner = asyncio.create_task(self._own(url), context=Context())

    async def request(
        self, send: Callable[[Client], Awaitable[T]], headers: Mapping[str, str]
    ) -> T | Failure:
        if headers is not self._headers:
            self._headers = headers
            self._http.headers.update(headers)
        exchange = _Exchange()
        token = _exchange.set(exchange)
        self._users += 1
        try:
            await self._settled.wait()
            if not isinstance(self._outcome, Client):
                return self._outcome or Failure(Cause.UNREACHABLE, "it was closed")
            return await send(self._outcome)
        except asyncio.CancelledError:
            # A server that says nothing at all would block this connection for good.
            self.retired |= not exchange.status
            raise
        except _FAILURES as error:
            failure = _explain(error, exchange)
            self.retired |= failure.cause is Cause.STALE
            return failure
        finally:
            _exchange.reset(token)
            self._users -= 1
            if self.retired and not self._users:
                self.close()

    def close(self) -> None:
        self.retired = True
        if not self._stop.is_set() and not self._settled.is_set():
            self.owner.cancel()
        self._stop.set()

    async def _own(self, url: str) -> None:
        exchange = _Exchange()
        _exchange.set(exchange)
        transport = streamable_http_client(
            url,
            http_client=self._http,
            keep_open_on_network_error=True,
            max_sse_event_size=MAX_REPLY_BYTES,
        )
        # Results are not validated: the tool has run by then, and mappings allow for
        # absent fields.
        client = Client(transport, validate_tool_results=False, cache=None, middleware=[tolerate])
        try:
            async with asyncio.timeout(None) as closing, self._http, client:
                self._outcome = client
                self._settled.set()
                await self._stop.wait()
                closing.reschedule(asyncio.get_running_loop().time() + CLOSING_SECONDS)
        except* _FAILURES as group:
            failure = _explain(group, _Exchange(exchange.status))
            # No tool runs while connecting, so it is always safe to try again.
            cause = Cause.UNREACHABLE if failure.cause is Cause.INTERRUPTED else failure.cause
            self._outcome = Failure(cause, failure.message, exchange.retry_after)
        finally:
            self.retired = True
            self._settled.set()


async def _observe(response: httpx2.Response) -> None:
    exchange = _exchange.get()
    if exchange and response.request.method == "POST":
        exchange.status = response.status_code
        exchange.accepted |= response.is_success
        exchange.retry_after = http.retry_after(response)
        exchange.had_session = MCP_SESSION_ID in response.request.headers


def _explain(error: BaseException, exchange: _Exchange) -> Failure:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ValidationError):  # its text would quote the data
        return Failure(Cause.REFUSED, "its answer is not valid MCP")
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
