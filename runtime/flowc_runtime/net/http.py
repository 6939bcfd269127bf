"""The HTTP client that adapters share. Import it late: it loads httpx."""

import time
from collections.abc import AsyncGenerator, AsyncIterator
from email.utils import parsedate_to_datetime

import httpx

from flowc_runtime.errors import CallError
from flowc_runtime.net.credentials import Credentials


def open_client(
    max_bytes: int, credentials: Credentials | None = None, compressed: bool = True
) -> httpx.AsyncClient:
    """It follows no redirects, and leaves the deadline to its caller.

    Reading more than `max_bytes` of one reply, or of a whole stream, raises `CallError`.
    """

    async def limit(response: httpx.Response) -> None:
        if not compressed and response.headers.get("Content-Encoding", "identity") != "identity":
            raise CallError("its reply is compressed, though it was asked not to be")
        response.stream = _Bounded(response, max_bytes)
        response.headers.pop("Content-Encoding", None)

    return httpx.AsyncClient(
        auth=_Auth(credentials) if credentials else None,
        headers={} if compressed else {"Accept-Encoding": "identity"},
        timeout=httpx.Timeout(None, connect=10),
        limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
        event_hooks={"response": [limit]},
    )


def retry_after(response: httpx.Response) -> float:
    value = response.headers.get("Retry-After", "0")
    try:
        return max(0.0, float(value))
    except ValueError:
        try:
            return parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return 0.0


class _Auth(httpx.Auth):
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials

    async def async_auth_flow(
        self, request: httpx.Request
    ) -> AsyncGenerator[httpx.Request, httpx.Response]:
        request.headers.update(headers := await self._credentials.headers())
        response = yield request
        if response.status_code == 401 and self._credentials.invalidate(headers):
            request.headers.update(await self._credentials.headers())
            yield request


class _Bounded(httpx.AsyncByteStream):
    """A reply's body, counted after decompression."""

    def __init__(self, response: httpx.Response, max_bytes: int) -> None:
        self._raw = httpx.Response(200, headers=response.headers, stream=response.stream)
        self._max_bytes = max_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._raw.aiter_bytes():
            size += len(chunk)
            if size > self._max_bytes:
                raise CallError(f"its reply is larger than {self._max_bytes >> 20} MiB")
            yield chunk

    async def aclose(self) -> None:
        await self._raw.aclose()
