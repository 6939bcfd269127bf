"""`[tool.flowc]` in `pyproject.toml`: the settings that Rasa does not have."""

from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import Field

from flowc.diagnostics import Span
from flowc.load.commands import read_command, read_variables
from flowc.load.context import Context
from flowc.load.fields import Strs, integer, mapping, number, positive, read_by
from flowc.load.model import Definitions, Model
from flowc.load.nodes import Node, Text, plain

_POSITIVE = {"type": "number", "exclusiveMinimum": 0}
_TEXTS = {"type": "array", "items": {"type": "string"}}
Timeout = Annotated[float, read_by(positive(number), _POSITIVE)]


class ResultSchema(NamedTuple):
    server: Text
    tool: Text
    source: Any  # a JSON file's path, or the schema itself
    span: Span


def _read_result_schemas(node: Node, context: Context) -> list[ResultSchema]:
    schemas = []
    for server in (servers := mapping(node, context)).names():
        for tool in (tools := mapping(servers[server], context)).names():
            source = plain(tools[tool])
            if not isinstance(source, str | dict):
                raise context.wrong_shape(tools[tool], "a file's path or a table", tool)
            schemas.append(ResultSchema(server, tool, source, tools[tool].span))
    return schemas


class ServerSettings(Model):
    tool_timeout: Timeout | None = Field(
        None, alias="tool-timeout", description="Seconds for one call to this server."
    )
    command: Annotated[list[Text], read_by(read_command, _TEXTS)] = Field(
        [], description="The program and arguments that start it on stdio."
    )
    env: Annotated[list[Text], read_by(read_variables, _TEXTS)] = Field(
        [], description="The environment variables that the command is given."
    )

    noun = "a server's table"
    guesses: ClassVar = {"timeout": "tool-timeout", "args": "command", "environment": "env"}


class AgentSettings(Model):
    max_iterations: Annotated[int, read_by(positive(integer), _POSITIVE)] = Field(
        10, alias="max-iterations", description="Model calls in one turn."
    )
    confirm: Strs = Field([], description="Tools that need the user's yes.")
    deny: Strs = Field([], description="Tools that never run.")

    noun = "an agent's table"


class BundleSettings(Model):
    dependencies: Strs = Field([], description="What the project's own Python needs.")
    include: Strs = Field([], description="More files to take along.")

    noun = "`[tool.flowc.bundle]`"


class Settings(Model):
    repeatable_tools: Strs = Field(
        [], alias="repeatable-tools", description="Tools that are safe to call twice."
    )
    payload_slots: Strs = Field(
        [], alias="payload-slots", description="Slots that `/SetSlots` may always set."
    )
    model_settable: Strs = Field(
        [], alias="model-slots", description="Slots that a model may set though no flow asks."
    )
    unrepeatable_actions: Strs = Field(
        [], alias="unrepeatable-actions", description="Actions that a correction never runs again."
    )
    private_slots: Strs = Field(
        [], alias="private-slots", description="Slots whose values are never recorded."
    )
    tool_timeout: Timeout | None = Field(
        None, alias="tool-timeout", description="Seconds for one tool call."
    )
    action_timeout: Timeout | None = Field(
        None, alias="action-timeout", description="Seconds for one custom action."
    )
    ignore: Strs = Field([], description="Codes of warnings to silence.")
    result_schemas: Annotated[
        list[ResultSchema], read_by(_read_result_schemas, {"type": "object"})
    ] = Field([], alias="result-schemas", description="Tools' results, by server and tool.")
    servers: Definitions[ServerSettings] = Field({}, description="By MCP server.")
    agents: Definitions[AgentSettings] = Field({}, description="By sub-agent.")
    bundle: BundleSettings | None = Field(None, description="For `flowc bundle`.")

    noun = "`[tool.flowc]`"
