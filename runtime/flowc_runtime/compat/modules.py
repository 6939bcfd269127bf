"""Which of Rasa's modules flowc stands in for, and with what."""

_CUSTOM = "flowc_runtime.agents.custom"


def _from(module: str, names: str) -> dict[str, str]:
    return {name: f"{module}:{name}" for name in names.split()}


_SCHEMAS = f"{_CUSTOM}.schemas"
_FILES = "flowc_runtime.compat.files"
_SEARCH = "flowc_runtime.search.custom"
_RETRIEVAL = _from(
    _SEARCH, "InformationRetrieval InformationRetrievalException SearchResult SearchResultList"
)
_CHANNEL = _from(f"{_CUSTOM}.channel", "OutputChannel")
_EVENTS = {"Event": f"{_CUSTOM}.events:HookEvent"} | _from(
    f"{_CUSTOM}.events",
    "AllSlotsReset BotUttered FollowupAction Restarted SessionEnded SlotSet UserUttered",
)

# Rasa's module: {a name in it: "our module:our name"}
MODULES: dict[str, dict[str, str]] = {
    "rasa.agents.constants": _from(
        f"{_CUSTOM}.constants",
        "A2A_AGENT_CONTEXT_ID_KEY A2A_AGENT_TASK_ID_KEY TOOL_ADDITIONAL_PROPERTIES_KEY"
        " TOOL_DESCRIPTION_KEY TOOL_EXECUTOR_KEY TOOL_NAME_KEY TOOL_PARAMETERS_KEY"
        " TOOL_PROPERTIES_KEY TOOL_REQUIRED_KEY TOOL_STRICT_KEY TOOL_TYPE_FUNCTION_KEY"
        " TOOL_TYPE_KEY",
    ),
    "rasa.agents.core.types": _from(_SCHEMAS, "AgentStatus"),
    "rasa.agents.protocol.a2a.a2a_agent": _from(f"{_CUSTOM}.base", "A2AAgent"),
    "rasa.agents.protocol.mcp.mcp_open_agent": _from(f"{_CUSTOM}.mcp", "MCPOpenAgent"),
    "rasa.agents.protocol.mcp.mcp_task_agent": _from(f"{_CUSTOM}.mcp", "MCPTaskAgent"),
    "rasa.agents.schemas": _from(
        _SCHEMAS,
        "AgentInput AgentInputSlot AgentOutput AgentStatus AgentToolContext"
        " AgentToolResult AgentToolSchema",
    ),
    "rasa.agents.schemas.agent_input": _from(_SCHEMAS, "AgentInput AgentInputSlot"),
    "rasa.agents.schemas.agent_output": _from(_SCHEMAS, "AgentOutput"),
    "rasa.agents.schemas.agent_tool_result": _from(_SCHEMAS, "AgentToolResult"),
    "rasa.core.channels": _CHANNEL,
    "rasa.core.channels.channel": _CHANNEL,
    "rasa.core.information_retrieval": _RETRIEVAL,
    "rasa.core.information_retrieval.information_retrieval": _RETRIEVAL,
    "rasa.nlu.utils": _from(_FILES, "write_json_to_file"),
    "rasa.sdk.events": _EVENTS,
    "rasa.shared.core.events": _EVENTS,
    "rasa.shared.utils.io": _from(_FILES, "read_file read_json_file"),
    "rasa.utils.endpoints": _from(_SEARCH, "EndpointConfig"),
}


def is_served(module: str) -> bool:
    """Whether it is one of `MODULES`, or a package above one."""
    return any(f"{name}.".startswith(f"{module}.") for name in MODULES)
