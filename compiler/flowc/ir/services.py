"""MCP servers and sub-agents."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from flowc.diagnostics import Span
from flowc.ir.text import Name, Template
from flowc_runtime.spec import config


class Server(NamedTuple):
    name: Name
    config: config.McpServer  # `${VAR}` is left as written


class Connection(NamedTuple):
    """An agent's use of one MCP server."""

    server: Name
    include_tools: tuple[Name, ...] | None
    exclude_tools: tuple[Name, ...] | None

    def offers(self, tool: str) -> Span | None:
        """Where the filters let `tool` through, if they do."""
        if any(name.text == tool for name in self.exclude_tools or ()):
            return None
        if self.include_tools is None:
            return self.server.span
        return next((name.span for name in self.include_tools if name.text == tool), None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Agent:
    name: Name
    description: str
    module: Name | None  # a dotted path that ends in a class
    timeout: float | str | None  # text only if it holds a `${VAR}`
    max_retries: int | str | None
    # Where each key of its file is written, by dotted path: "configuration.agent_card".
    keys: Mapping[str, Span]


@dataclass(frozen=True, slots=True, kw_only=True)
class ReActAgent(Agent):
    model: config.ModelGroup | None
    prompt: Template | None
    connections: tuple[Connection, ...]
    include_date_time: bool
    timezone: Name | None  # None means UTC
    filler_messages: bool
    tool_timeout: float | str | None
    max_iterations: int
    confirm: tuple[Name, ...]  # tools that need the user's yes
    deny: tuple[Name, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class ExternalAgent(Agent):
    """An agent reached over A2A."""

    card_source: Name | None  # a URL, or a file of the project
    card: Mapping[str, Any] | None  # the file's content; a URL's is in the lock
    auth: config.Auth | None
    max_polling_time: float | str
    polling_initial_delay: float | str
    push_url: Name | None


class Knowledge(NamedTuple):
    """What `EnterpriseSearchPolicy` searches."""

    span: Span
    passages: Mapping[str, tuple[str, ...]]  # by document
    retriever: Name | None  # or else a project's own class
    prompt: Template | None
    timezone: Name | None
