"""The project's own Python."""

from flowc.diagnostics import Code

MODULE_NOT_IN_PROJECT = Code(
    "module-not-in-project",
    "warning",
    "Module not in the project",
    "The module that `configuration.module` or `actions_module` names is not among the "
    "project's files, so it is unchecked. That is fine if it is installed where the "
    "assistant runs.",
)
MISSING_ACTION = Code(
    "missing-action",
    "warning",
    "Action with no code",
    "A flow runs this custom action, and `actions_module` has no `async def` or rasa-sdk "
    "`Action` of its name. The flow fails there, unless `open(actions=...)` supplies it.",
)
UNKNOWN_CLASS = Code(
    "unknown-class",
    "error",
    "Unknown class",
    "`configuration.module` is a dotted path from the project's folder that ends in a "
    "class: `sub_agents.helper.custom_agent.Helper`.",
)
INVALID_PYTHON = Code(
    "invalid-python",
    "error",
    "Invalid Python",
    "The module of an agent's class cannot be parsed by the Python that runs flowc. For a "
    "module of actions this is a warning, as they may be served from elsewhere.",
)
WRONG_BASE_CLASS = Code(
    "wrong-base-class",
    "error",
    "Wrong base class",
    "The class of an A2A agent extends `A2AAgent`. That of a ReAct agent extends "
    "`MCPTaskAgent` if it is called with `exit_if`, and `MCPOpenAgent` if not.",
)
HOOK_NOT_ASYNC = Code(
    "hook-not-async",
    "warning",
    "Hook is not async",
    "Hooks and tool executors are written with `async def`. flowc runs a plain function "
    "too, but every conversation waits until it returns, and Rasa fails on it.",
)
MISSPELT_HOOK = Code(
    "misspelt-hook",
    "warning",
    "Misspelt hook",
    "Nothing calls this method, and its name is close to a hook's. If it was meant to be "
    "`process_input`, what it should filter out reaches the agent.",
)
BLOCKING_CALL = Code(
    "blocking-call",
    "warning",
    "Blocking call in a hook",
    "Hooks and tool executors share one event loop with every conversation, so "
    "`time.sleep` or a synchronous HTTP request stops them all. Use `asyncio.sleep`, "
    "`httpx.AsyncClient` or `asyncio.to_thread`.",
)
UNSUPPORTED_IMPORT = Code(
    "unsupported-import",
    "warning",
    "Unsupported Rasa import",
    "flowc stands in for the parts of Rasa that custom agents and actions commonly use. "
    "Any other `rasa.*` import fails, whether or not Rasa is installed.",
)
