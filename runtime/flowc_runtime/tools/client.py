"""An MCP server as all conversations share it: deadlines, retries, reconnection."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar, cast

from mcp import Client
from mcp_types import RequestParamsMeta
from pydantic import BaseModel
from pydantic_core import to_json

from flowc_runtime.errors import CallError
from flowc_runtime.net.credentials import Credentials, http_url
from flowc_runtime.net.retries import back_off
from flowc_runtime.spec.config import McpServer
from flowc_runtime.spec.environment import address, expand
from flowc_runtime.spec.values import whole
from flowc_runtime.tools.connection import Cause, Connection, Failure

T = TypeVar("T")


class McpClient:
    """Connects on first use, and again whenever the server has forgotten it."""

    def __init__(self, server: McpServer, url: str | None = None) -> None:
        self._name = f"the MCP server `{server.name}`"
        url = url or address("mcp", server.name) or expand(server.url, self._name)
        self.url = http_url(url, self._name)
        self.credentials = Credentials(server.auth, self._name)
        self._timeout = server.timeout
        # The last is the current one. Others are finishing their calls, or closing.
        self._connections: list[Connection] = []
        self._closed = False

    async def call(
        self,
        tool: str,
        arguments: Mapping[str, Any],
        *,
        meta: Mapping[str, Any] | None = None,
        repeatable: bool = False,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        # 4 suits a `number` and an `integer` alike, as far as JSON holds integers exactly.
        sent = {name: whole(value, 2**53) for name, value in arguments.items()}
        sent_meta = cast(RequestParamsMeta, dict(meta)) if meta else None
        what = f"`{tool}` on {self._name}"
        try:  # here, since in the SDK's hands it would end everyone's connection
            to_json([tool, sent, sent_meta])
        except ValueError:
            raise CallError(f"{what} failed: an argument is not JSON data") from None
        answer = await self._request(
            lambda client: client.call_tool(tool, sent, meta=sent_meta),
            what,
            repeatable,
            timeout or self._timeout,
        )
        result = _dump(answer)
        if answer.is_error:  # its text goes to the log, and to agents' models
            for block in result["content"]:
                if "text" in block:
                    block["text"] = self.credentials.redact(block["text"])
        return result

    async def list_tools(self) -> list[dict[str, Any]]:
        what = f"listing the tools of {self._name}"
        return await self._request(_all_pages, what, True, self._timeout)

    async def close(self) -> None:
        self._closed = True
        for connection in self._connections:
            connection.close()
        owners = [connection.owner for connection in self._connections]
        await asyncio.gather(*owners, return_exceptions=True)

    async def _request(
        self, send: Callable[[Client], Awaitable[T]], what: str, repeatable: bool, seconds: float
    ) -> T:
        connected = False

        def attempt(client: Client) -> Awaitable[T]:
            nonlocal connected
            connected = True
            return send(client)

        try:
            async with asyncio.timeout(seconds):
                outcome = await self._persist(attempt, repeatable)
        except TimeoutError:
            outcome = Failure(Cause.INTERRUPTED, f"no answer within {seconds:g} s")
        if not isinstance(outcome, Failure):
            return outcome
        unsure = outcome.cause is Cause.INTERRUPTED and connected and not repeatable
        raise CallError(
            f"{what} failed: {self.credentials.redact(outcome.message)}"
            + ("; the tool may have run" if unsure else "")
        )

    async def _persist(
        self, send: Callable[[Client], Awaitable[T]], repeatable: bool
    ) -> T | Failure:
        """Tries again once for each cause of failure after which that is safe."""
        retries = {Cause.UNREACHABLE, Cause.STALE, Cause.UNAUTHORIZED}
        if repeatable:
            retries.add(Cause.INTERRUPTED)
        while True:
            headers = await self.credentials.headers()
            outcome = await self._connection().request(send, headers)
            if not isinstance(outcome, Failure) or outcome.cause not in retries:
                return outcome
            retries.remove(outcome.cause)
            if outcome.cause is Cause.UNAUTHORIZED:
                if not self.credentials.invalidate(headers):
                    return outcome
            elif outcome.cause is not Cause.STALE:
                await back_off(1)

    def _connection(self) -> Connection:
        if self._closed:
            raise CallError(f"the connection to {self._name} has been closed")
        if not self._connections or self._connections[-1].retired:
            unfinished = [c for c in self._connections if not c.owner.done()]
            self._connections = [*unfinished, Connection(self.url)]
        return self._connections[-1]


async def _all_pages(client: Client) -> list[dict[str, Any]]:
    tools = {}
    cursor = None
    seen = {None, ""}
    while True:
        page = await client.list_tools(cursor=cursor)
        tools.update({tool.name: _dump(tool) for tool in page.tools})
        cursor = page.next_cursor
        if cursor in seen:  # some servers repeat their last cursor for ever
            return list(tools.values())
        seen.add(cursor)


def _dump(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
