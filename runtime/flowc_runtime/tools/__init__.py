"""Calling MCP tools. The SDK is imported by `client` alone, when a server is first used."""

from collections.abc import Mapping
from typing import Any, Protocol


class ToolClient(Protocol):
    """One server. Every failure is a `CallError`, or a `ConfigError`."""

    async def call(
        self,
        tool: str,
        arguments: Mapping[str, Any],
        *,
        meta: Mapping[str, Any] | None = None,
        repeatable: bool = False,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """The result under MCP's own keys. One with `isError` is returned, not raised."""
        ...

    async def list_tools(self) -> list[dict[str, Any]]: ...

    async def close(self) -> None: ...
