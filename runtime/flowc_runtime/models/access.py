"""From a model's configuration and the environment to an address, a key and parameters."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from flowc_runtime.errors import ConfigError
from flowc_runtime.models.providers import PROVIDERS, Provider
from flowc_runtime.net.credentials import http_url
from flowc_runtime.spec import environment
from flowc_runtime.spec.config import DEFAULT_GROUP, ModelConfig, ModelGroup

DEFAULT_TIMEOUT = 30.0

# Settings of LiteLLM's that projects carry, and that a provider would refuse.
_NOT_FOR_PROVIDERS = frozenset(
    {
        *("cache", "caching", "drop_params", "max_retries", "num_retries", "stream"),
        *("rpm", "tpm", "weight", "order", "max_parallel_requests", "stream_timeout"),
        *("model_id", "model_info", "use_chat_completions_endpoint"),
    }
)


class Access(NamedTuple):
    """All that a request to one model needs."""

    model: str
    url: str
    headers: Mapping[str, str]
    parameters: Mapping[str, Any]
    timeout: float
    key: str | None


def reach(group: ModelGroup | None, addresses: Mapping[str, str]) -> tuple[list[Access], list[str]]:
    """The group's models that can be called, and what keeps each other one from it."""
    group = group or DEFAULT_GROUP
    owner = f"the model group `{group.id}`"
    address = environment.address("model", group.id, addresses)
    if not (group.models or address or _first_set(PROVIDERS["openai"].base_variables)):
        return [], [f"{owner} is not defined in endpoints.yml"]
    usable, problems = [], []
    for config in group.models or DEFAULT_GROUP.models:
        try:
            usable.append(_access(config, address, owner))
        except ConfigError as error:
            problems.append(str(error))
    return usable, problems


def _access(written: ModelConfig, address: str | None, owner: str) -> Access:
    if address:
        written = written._replace(api_base=address)
    config = ModelConfig(*environment.expand_all(written, owner))
    name = config.provider.lower()
    provider = PROVIDERS.get(name, Provider())
    own_base = config.api_base or _first_set(provider.base_variables)
    if not (base := own_base or provider.base):
        raise ConfigError(
            f"{owner} needs an `api_base`: the address of an OpenAI-compatible server"
            f" for `{config.provider}`"
        )
    key = (config.api_key or _first_set(provider.key_variables) or "").strip() or None
    # A server of the user's own may well want no key.
    hosted = name == "azure" or base.rstrip("/") == provider.base
    if key is None and hosted and provider.key_variables:
        raise ConfigError(
            f"the environment variable {provider.key_variables[0]} is not set; {owner} needs it"
        )
    if not (model := config.deployment or config.model):
        raise ConfigError(f"a model of {owner} has no `model`")
    model = model.removeprefix(f"{name}/")

    parameters = {
        setting: _typed(value, written.parameters[setting])
        for setting, value in config.parameters.items()
        if setting not in _NOT_FOR_PROVIDERS and not setting.startswith("aws_")
    }
    headers = {k: str(v) for k, v in _table(parameters, "extra_headers", owner).items()}
    parameters |= _table(parameters, "extra_body", owner)
    if organization := parameters.pop("organization", None):
        headers["OpenAI-Organization"] = str(organization)
    if key:
        headers |= {"api-key": key} if name == "azure" else _bearer(key)
    if not all(text.isascii() and text.isprintable() for text in headers.values()):
        raise ConfigError(f"the key or a header of {owner} is not plain ASCII text")

    base = http_url(base, owner).rstrip("/").removesuffix("/chat/completions")
    if name == "azure":
        url = _azure_url(base, model, config.api_version)
    else:
        url = f"{base}{'' if urlsplit(base).path else provider.path}/chat/completions"
    timeout = environment.number(config.timeout, owner) or DEFAULT_TIMEOUT
    return Access(model, url, headers, parameters, timeout, key)


def _azure_url(base: str, deployment: str, version: str | None) -> str:
    root = base.removesuffix("/v1").removesuffix("/openai")
    if not (version := version or os.environ.get("AZURE_API_VERSION")):
        return f"{root}/openai/v1/chat/completions"
    return (
        f"{root}/openai/deployments/{quote(deployment, safe='')}/chat/completions"
        f"?api-version={quote(version, safe='')}"
    )


def _bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


def _first_set(variables: Sequence[str]) -> str | None:
    return next(filter(None, map(os.environ.get, variables)), None)


def _table(parameters: dict[str, Any], setting: str, owner: str) -> dict[str, Any]:
    if not isinstance(table := parameters.pop(setting, None) or {}, dict):
        raise ConfigError(f"`{setting}` of {owner} is not a mapping")
    return table


def _typed(value: Any, written: Any) -> Any:
    """`temperature: ${HEAT}` is a number, though a variable is text."""
    if isinstance(value, str) and value != written:
        try:
            return json.loads(value)
        except ValueError:
            pass
    return value
