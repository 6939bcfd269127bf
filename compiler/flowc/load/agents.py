"""`sub_agents/<folder>/config.yml`: one sub-agent."""

from typing import Annotated

from pydantic import Field

from flowc.load.context import Context
from flowc.load.endpoints import Auth, Llm
from flowc.load.fields import (
    Count,
    File,
    Flag,
    Seconds,
    Str,
    Strs,
    Template,
    json_object_file,
    one_of,
    read_by,
    text,
)
from flowc.load.model import Items, Model
from flowc.load.nodes import Node, Text


class Identity(Model):
    name: Str = Field(description="What `call` steps call the agent.")
    description: Str | None = Field(None, description="What the agent does.")
    protocol: Annotated[Text, one_of("a protocol", "rasa", "a2a")] | None = Field(
        None, description="`RASA` (the default) for a ReAct agent, or `A2A`."
    )

    noun = "`agent`"
    expected = ("description",)


def _read_card(node: Node, context: Context) -> File:
    path = text(node, context)
    if "://" in path or "${" in path:
        return File(path)
    return json_object_file(path, context)


class Configuration(Model):
    module: Str | None = Field(None, description="A dotted path to a custom class.")
    timeout: Seconds | None = Field(None, description="Seconds for one run.")
    max_retries: Count | None = Field(None, description="Tries after a failure.")
    llm: Llm | None = Field(None, description="ReAct: the model.")
    prompt_template: Template | None = Field(None, description="ReAct: a Jinja2 file.")
    include_date_time: Flag = Field(True, description="ReAct: tell the model the time.")
    timezone: Str | None = Field(None, description="ReAct: an IANA zone. Default: UTC.")
    enable_filler_messages: Flag = Field(
        True, description="ReAct: send the text that comes with tool calls."
    )
    tool_timeout: Seconds | None = Field(None, description="ReAct: seconds for one tool call.")
    agent_card: Annotated[File, read_by(_read_card, {"type": "string"})] | None = Field(
        None, description="A2A: the card, as a JSON file or a URL."
    )
    max_polling_time: Seconds | None = Field(None, description="A2A: seconds to wait for a task.")
    polling_initial_delay: Seconds | None = Field(
        None, description="A2A: seconds before the first poll."
    )
    push_notification_url: Str | None = Field(
        None, description="A2A: the assistant's public address, for updates."
    )
    auth: Auth | None = Field(None, description="A2A: credentials.")

    noun = "`configuration`"


class Connection(Model):
    name: Str = Field(description="A server in `endpoints.yml`.")
    include_tools: Strs | None = Field(None, description="The only tools to offer.")
    exclude_tools: Strs | None = Field(None, description="Tools never to offer.")

    noun = "a connection"


class Connections(Model):
    mcp_servers: Items[Connection] = Field([], description="Servers whose tools it may use.")

    noun = "`connections`"


class AgentFile(Model):
    """A sub-agent. Any value may hold `${VAR}`."""

    agent: Identity = Field(description="The agent's name and kind.")
    configuration: Configuration | None = Field(None, description="How it runs.")
    connections: Connections | None = Field(None, description="ReAct: its tools.")

    noun = "a sub-agent's config"
    unused = ("version",)
