"""The providers that speak OpenAI's chat API: how each is reached, and how it differs."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from flowc_runtime.spec.config import EMPTY


class Provider(NamedTuple):
    base: str | None = None
    key_variables: Sequence[str] = ()
    base_variables: Sequence[str] = ()
    path: str = ""  # added to an address that is only a host, as LiteLLM takes them
    renamed: Mapping[str, str] = EMPTY  # parameters that it knows by another name
    max_tools: int | None = None
    plain_schemas: bool = False  # it takes only OpenAPI's part of JSON Schema
    # What it wants back with a message or a tool call, for those that another model made.
    message_fields: Mapping[str, Any] = EMPTY
    call_fields: Mapping[str, Any] = EMPTY


_OPENAI_BASES = ("OPENAI_API_BASE", "OPENAI_BASE_URL")
_OLLAMA = Provider("http://localhost:11434/v1", (), ("OLLAMA_API_BASE",), "/v1")
_VLLM = Provider(None, ("HOSTED_VLLM_API_KEY",), ("HOSTED_VLLM_API_BASE",))
_OLD_LIMIT = {"max_completion_tokens": "max_tokens"}
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}

PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1", ("OPENAI_API_KEY",), _OPENAI_BASES, max_tools=128
    ),
    "azure": Provider(
        None,
        ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY"),
        ("AZURE_API_BASE", "AZURE_OPENAI_ENDPOINT"),
        max_tools=128,
    ),
    "self-hosted": _VLLM._replace(base_variables=(*_VLLM.base_variables, *_OPENAI_BASES)),
    "hosted_vllm": _VLLM,
    "litellm_proxy": Provider(None, ("LITELLM_PROXY_API_KEY",), ("LITELLM_PROXY_API_BASE",)),
    "anthropic": Provider(
        "https://api.anthropic.com/v1", ("ANTHROPIC_API_KEY",), ("ANTHROPIC_API_BASE",), "/v1"
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        plain_schemas=True,
        call_fields={"extra_content": _NO_SIGNATURE},
    ),
    "mistral": Provider(
        "https://api.mistral.ai/v1",
        ("MISTRAL_API_KEY",),
        ("MISTRAL_API_BASE",),
        renamed={**_OLD_LIMIT, "seed": "random_seed"},
    ),
    "groq": Provider(
        "https://api.groq.com/openai/v1", ("GROQ_API_KEY",), ("GROQ_API_BASE",), max_tools=128
    ),
    "deepseek": Provider(
        "https://api.deepseek.com",
        ("DEEPSEEK_API_KEY",),
        ("DEEPSEEK_API_BASE",),
        renamed=_OLD_LIMIT,
        max_tools=128,
        message_fields={"reasoning_content": ""},
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",), ("OPENROUTER_API_BASE",)
    ),
    "ollama": _OLLAMA._replace(renamed=_OLD_LIMIT),
    "ollama_chat": _OLLAMA._replace(renamed=_OLD_LIMIT),
}

# Other names that LiteLLM and LangChain have for a model's fields.
ALIASES = {
    "api_base": ("base_url", "openai_api_base", "azure_endpoint"),
    "api_key": ("openai_api_key",),
    "api_version": ("openai_api_version",),
    "deployment": ("deployment_name", "azure_deployment", "engine"),
}

# OpenAI's reasoning models, whoever serves them, and those that cannot reason beside tools.
REASONS = re.compile(r"(?:^|/)(?:o\d|gpt-(?:[5-9]|[1-2]\d))(?:$|[-.])")
TOOLS_WITHOUT_REASONING = re.compile(r"(?:^|/)gpt-(?:5\.[4-9]|[6-9])")
# Replies that come without effect and may be asked for again: the model wrote a bad tool call.
ASK_AGAIN = re.compile(
    r"tool_use_failed|output_parse_failed|malformed_function_call", re.IGNORECASE
)

_FAMILIES = {"claude": "anthropic", "gemini": "gemini", "mistral": "mistral"}


def provider_of(model: str, has_address: bool) -> str | None:
    """The provider that a model's name implies: `anthropic/claude-…`, as LiteLLM reads it.

    At an address of the project's own, a name like `Qwen/Qwen3` implies none.
    """
    prefix, slash, _ = model.partition("/")
    if slash and "${" not in prefix:
        return prefix if prefix in PROVIDERS or not has_address else None
    return None if has_address else _FAMILIES.get(model.partition("-")[0])
