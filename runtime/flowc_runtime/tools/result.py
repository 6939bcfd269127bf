"""The path by which generated code imports `ToolResult`."""

from flowc_runtime.spec.tool_result import ToolResult

__all__ = ["ToolResult"]
