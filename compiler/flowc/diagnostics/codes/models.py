"""Models and their permissions."""

from flowc.diagnostics import Code

UNSUPPORTED_PROVIDER = Code(
    "unsupported-provider",
    "warning",
    "A provider that flowc does not know",
    "flowc calls every model through OpenAI's chat API. It knows the addresses and keys "
    "of `openai`, `azure`, `anthropic`, `gemini`, `mistral`, `groq`, `deepseek`, "
    "`openrouter` and `ollama`. To reach "
    "any other provider, give its OpenAI-compatible address "
    "as `api_base`; if it has none, put a gateway such as LiteLLM's proxy in front of it.",
)
UNKNOWN_PERMISSION = Code(
    "unknown-permission",
    "error",
    "`confirm` or `deny` names no tool",
    "A misspelt name would leave the real tool free to run. An entry is the name of a "
    "tool that `flowc.lock` lists for one of the agent's servers, written `tool` or "
    "`server.tool`, or of one of the agent's own. It is only a warning where the agent's "
    "class may define the tool in a way that the build cannot see.",
)
CONFLICTING_PERMISSION = Code(
    "conflicting-permission",
    "warning",
    "A tool to confirm that can never run",
    "A tool that is denied, or that `include_tools` or `exclude_tools` leaves out, is "
    "refused without asking the user, even if `confirm` names it too.",
)
