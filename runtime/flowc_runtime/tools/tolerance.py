"""Mending what servers really send. The SDK refuses a whole answer for one odd part of it."""

from typing import Any

from mcp.client import MCPMessage, SendNext
from mcp_types import Tool
from pydantic import ValidationError

_BLOCKS = ("text", "image", "audio", "resource", "resource_link")
# Before protocol 2026-07-28 a result is an object. The schema of any other travels in here.
_WRAPPED = "x-flowc-wrapped"


async def tolerate(message: MCPMessage[Any], send: SendNext) -> dict[str, Any]:
    result = await send(message)
    if isinstance(tools := result.get("tools"), list) and message.method == "tools/list":
        named = (t for t in tools if isinstance(t, dict) and isinstance(t.get("name"), str))
        return {**result, "tools": list(map(_acceptable, named))}
    content = result.get("content")
    if "structuredContent" in result and content is None:
        return {**result, "content": []}
    if isinstance(content, list):
        known = [b for b in content if not isinstance(b, dict) or b.get("type") in _BLOCKS]
        return {**result, "content": known}
    return result


def listed(tool: Tool) -> dict[str, Any]:
    """A tool under MCP's own keys."""
    data = tool.model_dump(mode="json", by_alias=True, exclude_none=True)
    if output := data.get("outputSchema"):
        data["outputSchema"] = output.get(_WRAPPED, output)
    return data


def _acceptable(listed: dict[str, Any]) -> dict[str, Any]:
    tool = {key: value for key, value in listed.items() if key not in ("icons", "outputSchema")}
    schema = tool.get("inputSchema")
    tool["inputSchema"] = _object(schema if isinstance(schema, dict) else {})
    if isinstance(output := listed.get("outputSchema"), dict):
        tool["outputSchema"] = {"type": "object", _WRAPPED: output}
    try:
        Tool.model_validate(tool, by_name=False)
    except ValidationError as error:
        for problem in error.errors():
            tool.pop(str(problem["loc"][0]), None)
    return tool


def _object(given: dict[str, Any]) -> dict[str, Any]:
    """Arguments are an object, whether or not their schema says so."""
    schema = {**given, "type": "object"}
    for key, kind in (("$schema", str), ("properties", dict), ("required", list)):
        if not isinstance(schema.get(key), kind):
            schema.pop(key, None)
    if properties := schema.get("properties"):
        schema["properties"] = {
            name: it if isinstance(it, dict | bool) else {} for name, it in properties.items()
        }
    if required := schema.get("required"):
        schema["required"] = [name for name in required if isinstance(name, str)]
    return schema
