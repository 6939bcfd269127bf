"""What a generated `agents/<name>.py` describes. Any address may hold `${VAR}`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from flowc_runtime.spec.config import Auth, McpServer, ModelGroup


class ToolSource(NamedTuple):
    """An MCP server, and which of its tools an agent may use."""

    server: McpServer
    include: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    locked: Sequence[str] | None = None  # the tools in flowc.lock; later ones are not offered
    repeatable: Sequence[str] = ()  # by the lock's annotations, or `repeatable-tools`


class ReActAgent(NamedTuple):
    name: str
    description: str
    tools: Sequence[ToolSource] = ()
    model: ModelGroup | None = None
    prompt_template: str | None = None  # the template's text
    module: str | None = None  # a dotted path that ends in a class
    timeout: float | str | None = None
    tool_timeout: float | str | None = None
    max_retries: int | str = 3
    include_date_time: bool = True
    timezone: str = "UTC"
    filler_messages: bool = True
    max_iterations: int = 10
    confirm: Sequence[str] = ()
    deny: Sequence[str] = ()


class ExternalAgent(NamedTuple):
    """An agent that speaks A2A."""

    name: str
    description: str
    card: Mapping[str, Any] | str  # the card itself, or its URL
    auth: Auth | None = None
    module: str | None = None
    timeout: float | str | None = None
    max_retries: int | str = 3
    max_polling_time: float | str = 60
    polling_initial_delay: float | str = 0.5
    push_notification_url: str | None = None


AgentSpec = ReActAgent | ExternalAgent
