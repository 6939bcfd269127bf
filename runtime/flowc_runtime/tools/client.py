"""An MCP server as all conversations share it: deadlines, retries, reconnection."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

from mcp import Client, MCPError
from mcp_types import INVALID_PARAMS, RequestParamsMeta
from pydantic_core import to_json

from flowc_runtime.errors import CallError
from flowc_runtime.net.credentials import Credentials, http_url
from flowc_runtime.net.retries import LONGEST_RETRY_AFTER, Transient, back_off
from flowc_runtime.spec.config import McpServer
from flowc_runtime.spec.environment import address, expand
from flowc_runtime.spec.values import whole
from flowc_runtime.tools.connection import MAX_REPLY_BYTES, Cause, Connection, Failure
from flowc_runtime.tools.over_http import HttpConnection
from flowc_runtime.tools.over_stdio import Command, StdioConnection
from flowc_runtime.tools.tolerance import listed

T = TypeVar("T")

MAX_PAGES = 1000


class McpClient:
    """Connects on first use, and again whenever the server has forgotten it or died."""

    def __init__(self, server: McpServer, url: str | None = None, folder: str = os.curdir) -> None:
        """An overriding `url` comes before the server's command, which runs in `folder`."""
        self._name = f"the MCP server `{server.name}`"
        self.url = url or address("mcp", server.name) or ""
        self._command = None
        if server.command and not self.url:
            self._command = Command.of(server, os.path.abspath(folder), self._name)
            self.credentials = Credentials(None, self._name)
            self.credentials.conceal(self._command.secrets)
        else:
            self.url = http_url(self.url or expand(server.url, self._name), self._name)
            self.credentials = Credentials(server.auth, self._name, _resource(self.url))
        self._legacy = False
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
        result = answer.model_dump(mode="json", by_alias=True, exclude_none=True)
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
                outcome = await self._persist(
                    attempt, repeatable, min(seconds / 2, LONGEST_RETRY_AFTER)
                )
        except TimeoutError:
            outcome = Failure(Cause.INTERRUPTED, f"no answer within {seconds:g} s")
        if not isinstance(outcome, Failure):
            return outcome
        unsure = outcome.cause is Cause.INTERRUPTED and connected and not repeatable
        message = f"{what} failed: {self.credentials.redact(outcome.message)[:1000]}"
        message += "; the tool may have run" if unsure else ""
        raise Transient(message, outcome.retry_after) if outcome.retry_after else CallError(message)

    async def _persist(
        self, send: Callable[[Client], Awaitable[T]], repeatable: bool, patience: float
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
            if outcome.retry_after > patience:
                return outcome
            retries.remove(outcome.cause)
            if outcome.cause is Cause.UNAUTHORIZED:
                if not self.credentials.invalidate(headers):
                    return outcome
            elif outcome.cause is not Cause.STALE:
                await back_off(1, outcome.retry_after)

    def _connection(self) -> Connection:
        if self._closed:
            raise CallError(f"the connection to {self._name} has been closed")
        if not self._connections or self._connections[-1].retired:
            unfinished = [c for c in self._connections if not c.owner.done()]
            self._connections = [*unfinished, self._connect()]
        return self._connections[-1]

    def _connect(self) -> Connection:
        if self._command is None:
            return HttpConnection(self.url, self._timeout / 2)
        # Some older servers die of being asked which protocols they speak.
        if self._connections and not self._connections[-1].opened:
            self._legacy = not self._legacy
        return StdioConnection(self._command, self._legacy)


def _resource(url: str) -> str:
    """The server's canonical URI, for which MCP has a client ask its token."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].lower()
    return f"{parts.scheme}://{host}{'' if parts.path == '/' else parts.path}"


async def _all_pages(client: Client) -> list[dict[str, Any]]:
    tools: dict[str, dict[str, Any]] = {}
    size = 0
    cursor: str | None = None
    seen = {cursor}  # any text is a cursor, the empty one too
    while True:
        try:
            page = await client.list_tools(cursor=cursor)
        except MCPError as error:
            if cursor == "" and error.code == INVALID_PARAMS:  # it was this server's word for none
                return list(tools.values())
            raise
        if (size := size + len(page.model_dump_json())) > MAX_REPLY_BYTES or len(seen) > MAX_PAGES:
            raise ValueError(f"its list is over {MAX_REPLY_BYTES >> 20} MiB or {MAX_PAGES} pages")
        tools.update({tool.name: listed(tool) for tool in page.tools})
        cursor = page.next_cursor
        if cursor in seen:  # some servers repeat their last cursor for ever
            return list(tools.values())
        seen.add(cursor)
