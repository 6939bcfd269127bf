"""The providers that speak OpenAI's chat API, and how each is usually reached."""

from collections.abc import Sequence
from typing import NamedTuple


class Provider(NamedTuple):
    base: str | None = None
    key_variables: Sequence[str] = ()
    base_variables: Sequence[str] = ()
    path: str = ""  # added to an address that is only a host, as LiteLLM takes them


_OPENAI_BASES = ("OPENAI_API_BASE", "OPENAI_BASE_URL")
_OLLAMA = Provider("http://localhost:11434/v1", (), ("OLLAMA_API_BASE",), "/v1")

PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", ("OPENAI_API_KEY",), _OPENAI_BASES),
    "azure": Provider(
        None, ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY"), ("AZURE_API_BASE", "AZURE_OPENAI_ENDPOINT")
    ),
    "self-hosted": Provider(None, (), _OPENAI_BASES),
    "anthropic": Provider("https://api.anthropic.com/v1", ("ANTHROPIC_API_KEY",), (), "/v1"),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    ),
    "mistral": Provider("https://api.mistral.ai/v1", ("MISTRAL_API_KEY",)),
    "groq": Provider("https://api.groq.com/openai/v1", ("GROQ_API_KEY",)),
    "ollama": _OLLAMA,
    "ollama_chat": _OLLAMA,
}
