"""The contents of a lock, and its text."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from flowc.diagnostics import Span
from flowc.ir.shape import Shape

FILE_NAME = "flowc.lock"
VERSION = 1


@dataclass(frozen=True)
class Tool:
    name: str
    entry: Mapping[str, Any]  # as stored, under MCP's own keys

    @property
    def description(self) -> str:
        return str(self.entry.get("description") or "")

    @cached_property
    def parameters(self) -> Shape:
        return Shape.of(self.entry["inputSchema"])

    @cached_property
    def result(self) -> Shape | None:
        """The shape of `structuredContent`, if the server states one."""
        schema = self.entry.get("outputSchema")
        return None if schema is None else Shape.of(schema)

    @property
    def needs_task(self) -> bool:
        """Whether its server runs it only as an MCP task."""
        execution = self.entry.get("execution")
        return isinstance(execution, dict) and execution.get("taskSupport") == "required"

    @property
    def repeatable(self) -> bool:
        """Whether the tool says that it has no effects."""
        return (self.entry.get("annotations") or {}).get("readOnlyHint") is True

    @property
    def idempotent(self) -> bool:
        """Whether it says that a second call with the same arguments has no further effect."""
        return (self.entry.get("annotations") or {}).get("idempotentHint") is True


class SuppliedSchema(NamedTuple):
    """An entry of `[tool.flowc.result-schemas]`."""

    server: str
    tool: str
    source: str | Mapping[str, Any]  # the path of a JSON file, or the schema itself
    span: Span


@dataclass(frozen=True)
class Lock:
    servers: Mapping[str, Mapping[str, Tool]] = field(default_factory=dict)
    cards: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by agent
    # The user's result schemas, by server and tool. They are never written to the file.
    supplied: Mapping[tuple[str, str], tuple[Shape, Span]] = field(default_factory=dict)
    damaged: bool = False  # already reported: say nothing about what it lacks

    def tool(self, server: str, name: str) -> Tool | None:
        return self.servers.get(server, {}).get(name)

    def result(self, server: str, name: str) -> Shape | None:
        """The shape of a tool's result: the user's if supplied, else the server's."""
        if supplied := self.supplied.get((server, name)):
            return supplied[0]
        tool = self.tool(server, name)
        return tool.result if tool else None

    def is_repeatable(self, server: str, name: str, listed: Collection[str]) -> bool:
        """`listed` is `repeatable-tools`, whose entries are `tool` or `server.tool`."""
        if name in listed or f"{server}.{name}" in listed:
            return True
        tool = self.tool(server, name)
        return tool is not None and tool.repeatable

    def text(self) -> str:
        """The file: sorted throughout, so that only a real change shows in a diff."""
        document = {
            "agents": {name: {"card": card} for name, card in self.cards.items()},
            "mcp_servers": {
                server: {"tools": {name: tool.entry for name, tool in tools.items()}}
                for server, tools in self.servers.items()
            },
            "version": VERSION,
        }
        return json.dumps(document, indent=2, sort_keys=True, ensure_ascii=False) + "\n"
