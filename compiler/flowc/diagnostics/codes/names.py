"""Names."""

from flowc.diagnostics import Code

UNKNOWN_SLOT = Code(
    "unknown-slot",
    "error",
    "Unknown slot",
    "A slot must be declared under `slots:` in the domain before a step, a "
    "condition or a mapping can use it. In the project's Python, an unknown name is a warning.",
)
UNKNOWN_STEP = Code(
    "unknown-step",
    "error",
    "Unknown step",
    "`next`, `then` and `else` take `END`, a list of steps, or the `id` of a step "
    "in the same flow. To go to another flow, use `call` or `link`.",
)
UNKNOWN_FLOW = Code(
    "unknown-flow",
    "error",
    "Unknown flow",
    "`link` takes a flow's id. `call` takes a flow's id, a sub-agent's name, or, "
    "with `mcp_server`, a tool's name.",
)
UNKNOWN_AGENT = Code(
    "unknown-agent",
    "error",
    "Unknown agent",
    "A sub-agent is called by the `agent.name` in its `sub_agents/*/config.yml`, "
    "which need not be the name of its folder.",
)
UNKNOWN_RESPONSE = Code(
    "unknown-response",
    "error",
    "Unknown response",
    "A response must be defined under `responses:` in the domain.",
)
UNKNOWN_ACTION = Code(
    "unknown-action",
    "error",
    "Unknown action",
    "`action:` takes a response, a built-in action, or a custom action that is "
    "listed under `actions:` in the domain.",
)
UNKNOWN_SERVER = Code(
    "unknown-server",
    "error",
    "Unknown MCP server",
    "A server must be listed under `mcp_servers:` in `endpoints.yml`.",
)
UNKNOWN_MODEL_GROUP = Code(
    "unknown-model-group",
    "error",
    "Unknown model group",
    "A model group must be listed under `model_groups:` in `endpoints.yml`. Where "
    "the project has no such file, as when Git ignores it, this is a warning.",
)
UNKNOWN_INTENT = Code(
    "unknown-intent",
    "warning",
    "Unknown intent",
    "A flow's `nlu_trigger` is nearly, but not quite, an intent that is built in or "
    "listed under `intents:` in the domain. If it is another intent, list it too.",
)
DUPLICATE_STEP = Code(
    "duplicate-step",
    "error",
    "Two steps with one id",
    "An `id` names one step in its flow, nested steps included, and cannot be `END`.",
)
MISSING_QUESTION = Code(
    "missing-question",
    "error",
    "Collect with no question",
    "A `collect` step asks with the response `utter_ask_<slot>`, the response named "
    "by `utter`, or the custom action `action_ask_<slot>`. If the slot has an "
    "`initial_value`, the question may never be needed, and this is a warning.",
)
INVALID_MAPPING = Code(
    "invalid-mapping",
    "error",
    "Invalid output mapping",
    "An output's `value` is a path such as `result.structuredContent.order.id`, or "
    "a Jinja2 expression over `result` and `slots`.",
)
INVALID_ACTION_NAME = Code(
    "invalid-action-name",
    "error",
    "Invalid action name",
    "An action's name may hold fields of `context`, as in "
    "`validate_{{context.collect}}`, but no other Jinja2.",
)
