"""The HTTP client of every adapter, so that one set of rules holds for every peer.

Import it late: it loads httpx2, which both the MCP and the A2A SDK accept.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, Protocol

import httpx2

from flowc_runtime.errors import CallError
from flowc_runtime.net.retries import LONGEST_RETRY_AFTER, Transient, back_off

MAX_REDIRECTS = 5
RESENDS = 2  # after `Retry-After`
# Idle sockets are dropped before common servers drop them (2 to 5 s): a request sent on one
# that is closing cannot be told from a request that ran.
_POOL = httpx2.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=1.5)

# httpx2 logs each URL, and ours may hold a key.
_sending = ContextVar("sending", default=False)
logging.getLogger("httpx2").addFilter(lambda _: not _sending.get())


class HeaderSource(Protocol):
    async def headers(self) -> Mapping[str, str]: ...

    def invalidate(self, refused: Mapping[str, str]) -> bool: ...


class ReplyTooLarge(httpx2.SSEError):
    """The one kind of error after which the MCP SDK does not resume a stream."""


class Client(httpx2.AsyncClient):
    """Keeps no cookies, and follows only redirects that keep the origin and the method.

    It reads at most `max_bytes` of a reply or a whole stream, counted after decompression.
    A 429 with `Retry-After` was not acted on, so it is sent again if the waits fit in
    `patience` seconds. A 401 is sent again if `credentials` have a better token.
    Callers set the time limit, with `deadline`.
    """

    def __init__(
        self,
        max_bytes: int,
        credentials: HeaderSource | None = None,
        patience: float = LONGEST_RETRY_AFTER,
        **options: Any,
    ) -> None:
        super().__init__(
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
            timeout=httpx2.Timeout(None, connect=10),
            limits=_POOL,
            max_redirects=0,  # or an SDK would go on where `send` has stopped
            **options,
        )
        self._max_bytes, self._credentials = max_bytes, credentials
        self._patience = min(patience, LONGEST_RETRY_AFTER)

    async def send(
        self, request: httpx2.Request, *, stream: bool = False, **options: Any
    ) -> httpx2.Response:
        credentials, renewed = self._credentials, False
        redirects, resends, patience = 0, 0, self._patience
        while True:
            signed = await credentials.headers() if credentials else {}
            request.headers.update(signed)
            response = await self._send_once(request, stream, options)
            status, pause = response.status_code, None
            if (moved := _redirected(response)) and redirects < MAX_REDIRECTS:
                request, redirects = moved, redirects + 1
            elif status == 401 and credentials and not renewed and credentials.invalidate(signed):
                renewed = True
            elif _invites_another(response) and resends < RESENDS:
                if (pause := retry_after(response)) >= patience:
                    return response
                resends, patience = resends + 1, patience - pause
            else:
                return response
            await response.aclose()
            if pause is not None:
                await back_off(resends, pause)

    async def _send_once(
        self, request: httpx2.Request, stream: bool, options: dict[str, Any]
    ) -> httpx2.Response:
        token = _sending.set(True)
        try:
            options = {**options, "follow_redirects": False}
            response = await super().send(request, stream=True, **options)
        finally:
            _sending.reset(token)
        response.stream = _Bounded(response, self._max_bytes)
        response.headers.pop("Content-Encoding", None)
        if not stream:
            async with aclosing(response):
                await response.aread()
        return response


@asynccontextmanager
async def deadline(seconds: float | None) -> AsyncIterator[None]:
    """Limits the requests inside, and makes their failures `CallError`s that quote no secret."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise CallError(f"no answer within {seconds:g} s") from None
    except ReplyTooLarge as error:
        raise CallError(str(error)) from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        # The text of the others may quote the address or a header.
        cause = str(error) if isinstance(error, httpx2.ConnectError) else ""
        raise Transient(f"it cannot be reached ({cause or type(error).__name__})") from None


def refusal(response: httpx2.Response, message: str) -> CallError:
    """The error for a reply that is no success: `Transient` if asking again may help."""
    if response.status_code in (408, 429) or response.status_code >= 500:
        return Transient(message, retry_after(response))
    if response.has_redirect_location:
        message += " (the redirect is not followed)"
    return CallError(message)


def retry_after(response: httpx2.Response) -> float:
    """In seconds; 0 if the header is absent or unreadable."""
    value = response.headers.get("Retry-After", "0")
    try:
        return max(0.0, float(value))
    except ValueError:
        try:
            return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
        except (ValueError, OverflowError):
            return 0.0


def _invites_another(response: httpx2.Response) -> bool:
    """A 503 may come after the work was done, so it counts only where there is none."""
    statuses = (429, 503) if response.request.method == "GET" else (429,)
    return response.status_code in statuses and "Retry-After" in response.headers


def _redirected(response: httpx2.Response) -> httpx2.Request | None:
    sent, asked = response.request, response.next_request
    if asked is None or asked.method != sent.method:
        return None
    old, new = sent.url, asked.url
    same_scheme = new.scheme == old.scheme or (new.scheme == "https" and new.port is None)
    same_server = (new.host, new.port) == (old.host, old.port)
    return asked if same_scheme and same_server and new.userinfo in (b"", old.userinfo) else None


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, max_bytes: int) -> None:
        self._raw = httpx2.Response(200, headers=response.headers, stream=response.stream)
        self._max_bytes = max_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async with aclosing(self._raw.aiter_bytes()) as chunks:
            async for chunk in chunks:
                size += len(chunk)
                if size > self._max_bytes:
                    raise ReplyTooLarge(f"its reply is larger than {self._max_bytes >> 20} MiB")
                yield chunk

    async def aclose(self) -> None:
        await self._raw.aclose()
