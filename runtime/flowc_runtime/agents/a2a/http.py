"""The HTTP client for one agent: its credentials, no redirects, and replies of bounded size."""

from collections.abc import AsyncGenerator, AsyncIterator

import httpx

from flowc_runtime.errors import CallError
from flowc_runtime.net.credentials import Credentials

MAX_REPLY_BYTES = 8 << 20  # of one reply, or of a whole stream
CONNECT_TIMEOUT = 10.0


def open_client(credentials: Credentials) -> httpx.AsyncClient:
    return httpx.AsyncClient(
        auth=_Auth(credentials),
        # A compressed reply could grow past any limit in one step.
        headers={"Accept-Encoding": "identity"},
        timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT),
        limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
        follow_redirects=False,
        event_hooks={"response": [_limit]},
    )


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


async def _limit(response: httpx.Response) -> None:
    if response.headers.get("Content-Encoding", "identity") != "identity":
        raise CallError("its reply is compressed, though it was asked not to be")
    assert isinstance(response.stream, httpx.AsyncByteStream)
    response.stream = _Bounded(response.stream)


class _Bounded(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                raise CallError(f"its reply is larger than {MAX_REPLY_BYTES >> 20} MiB")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
