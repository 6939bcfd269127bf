"""Sub-agents."""

from flowc.diagnostics import Code

NAME_CLASH = Code(
    "name-clash",
    "error",
    "Agent named like a flow",
    "`call: x` starts a flow or a sub-agent, so the two cannot share a name. Rename one of them.",
)
CARD_WITHOUT_PROTOCOL = Code(
    "card-without-protocol",
    "error",
    "Card on a ReAct agent",
    "An agent is a ReAct agent unless it says `protocol: A2A`, and a ReAct agent never "
    "reads its `agent_card`. It is only a warning if the agent has servers to work with.",
)
AGENT_WITHOUT_SERVER = Code(
    "agent-without-server",
    "warning",
    "Agent with no server",
    "A ReAct agent gets its tools from the servers under `connections.mcp_servers`. "
    "With none it can only talk, and use the tools of its own class. Rasa refuses it.",
)
TWO_TOOL_FILTERS = Code(
    "two-tool-filters",
    "warning",
    "Two tool filters",
    "A server takes `include_tools` or `exclude_tools`. Given both, flowc offers the "
    "tools that are included and not excluded. Rasa refuses it.",
)
UNKNOWN_FILTERED_TOOL = Code(
    "unknown-filtered-tool",
    "warning",
    "Filter names no tool",
    "A name under `include_tools` or `exclude_tools` is not among the server's tools in "
    "`flowc.lock`. A typo in the first hides a tool that the agent needs; a typo in the "
    "second leaves a tool exposed.",
)
AMBIGUOUS_TOOL = Code(
    "ambiguous-tool",
    "warning",
    "Same tool from two servers",
    "Two servers of one agent offer a tool of the same name. The model sees each as "
    "`server__tool`, and may pick either. Leave one out with `include_tools` or "
    "`exclude_tools`.",
)
INVALID_TIMEZONE = Code(
    "invalid-timezone",
    "error",
    "Unknown time zone",
    "`timezone` is a name from the IANA database, such as `Europe/Lisbon` or `UTC`.",
)
MISPLACED_EXIT_IF = Code(
    "misplaced-exit-if",
    "error",
    "Misplaced exit_if",
    "`exit_if` says when a task-specific ReAct agent is done. A flow, a tool, an A2A "
    "agent and an `MCPOpenAgent` each end in their own way, and would ignore it.",
)
MISSING_EXIT_IF = Code(
    "missing-exit-if",
    "error",
    "Missing exit_if",
    "An agent whose class extends `MCPTaskAgent` ends when the `exit_if` of its `call` "
    "step holds. Add one, or extend `MCPOpenAgent`, which decides for itself.",
)
IMPOSSIBLE_EXIT_IF = Code(
    "impossible-exit-if",
    "warning",
    "Agent that never ends",
    "An agent ends when all of its `exit_if` conditions hold at once, and these cannot. "
    "For alternatives, write one condition with `or`.",
)
MISSING_CARD = Code(
    "missing-card",
    "error",
    "Missing agent card",
    "An A2A agent is found through its card. Set `configuration.agent_card` to a JSON "
    "file in the project, or to the card's URL.",
)
INVALID_CARD = Code(
    "invalid-card",
    "error",
    "Invalid agent card",
    "A card is a JSON object that says where the agent listens, in `url` or in "
    "`supportedInterfaces`. Ask the agent's provider for the one that it publishes.",
)
UNSUPPORTED_TRANSPORT = Code(
    "unsupported-transport",
    "error",
    "Unsupported transport",
    "flowc speaks A2A over JSON-RPC and HTTP+JSON, and not over gRPC. The agent has to "
    "offer one of the two, and list it in its card.",
)
PUSH_NOT_OFFERED = Code(
    "push-not-offered",
    "warning",
    "Agent cannot push",
    "`push_notification_url` works only if the card has `capabilities.pushNotifications: "
    "true`. Otherwise the task does not run in the background: the turn waits for it.",
)
MISSING_AUTH = Code(
    "missing-auth",
    "warning",
    "Agent asks for credentials",
    "The card requires credentials and the agent's `configuration` has no `auth`. Unless "
    "a proxy adds them, the agent will refuse every request.",
)
