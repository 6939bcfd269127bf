"""Calling MCP tools. The SDK is imported by `client` alone, when a server is first used."""

from flowc_runtime.engine.ports import ToolClient

__all__ = ["ToolClient"]
