"""Calling MCP tools. The SDK is imported only with `client`, when a server is first used."""

from flowc_runtime.engine.ports import ToolClient

__all__ = ["ToolClient"]
