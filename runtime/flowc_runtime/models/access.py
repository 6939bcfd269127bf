"""From a model's configuration and the environment to an address, credentials and parameters."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from flowc_runtime.errors import ConfigError
from flowc_runtime.models.providers import ALIASES, PROVIDERS, Provider, provider_of
from flowc_runtime.net.credentials import Credentials, http_url
from flowc_runtime.spec import environment
from flowc_runtime.spec.config import DEFAULT_GROUP, ModelConfig, ModelGroup, OAuth
from flowc_runtime.spec.secrets import is_secret_key

DEFAULT_TIMEOUT = 30.0

# Settings of LiteLLM's that projects carry, and that a provider would refuse.
_NOT_FOR_PROVIDERS = frozenset(
    {
        *("cache", "caching", "drop_params", "max_retries", "num_retries", "stream"),
        *("rpm", "tpm", "weight", "order", "max_parallel_requests", "stream_timeout"),
        *("model_id", "model_info", "base_model", "stream_options", "ssl_verify"),
        *("allowed_openai_params", "additional_drop_params"),
    }
)
_ADDRESS_KEY = re.compile(r"(?:ur[li]|base|host|address|(?<!completions_)endpoint)$", re.IGNORECASE)
_OTHER_CLOUDS = ("aws_", "vertex_")
_ENTRA_KEYS = ("tenant_id", "client_id", "client_secret", "azure_scope")
_ENTRA_TYPES = ("azure_entra_id_client_secret", "azure_entra_id_default")


class Access(NamedTuple):
    """All that a request to one model needs."""

    model: str
    url: str
    headers: Mapping[str, str]
    parameters: Mapping[str, Any]
    timeout: float
    key: str | None
    provider: Provider
    family: str  # the model's own name, where `model` is that of an Azure deployment
    oauth: Credentials | None
    chats: bool  # or else it takes one text, at `/completions`
    withheld: Sequence[str]  # parameters that look like secrets, and are not sent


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
            usable.append(_access(_without_aliases(config), address, owner))
        except ConfigError as error:
            problems.append(str(error))
    return usable, problems


def _without_aliases(config: ModelConfig) -> ModelConfig:
    parameters = {
        setting: value
        for setting, value in config.parameters.items()
        if setting not in _NOT_FOR_PROVIDERS and not setting.startswith(_OTHER_CLOUDS)
    }
    fields: dict[str, Any] = {}
    for field, aliases in ALIASES.items():
        values = [getattr(config, field), *(parameters.pop(alias, None) for alias in aliases)]
        fields[field] = next((str(value) for value in values if value), None)
    older = [parameters.pop(key, None) for key in ("custom_llm_provider", "openai_api_type")]
    provider = next(filter(None, older), config.provider)
    return config._replace(provider=str(provider), parameters=parameters, **fields)


def _access(written: ModelConfig, address: str | None, owner: str) -> Access:
    if address:
        written = written._replace(api_base=address)
    config = ModelConfig(*environment.expand_all(written, owner))
    if not (model := config.deployment or config.model):
        raise ConfigError(f"a model of {owner} has no `model`")
    name, base = _destination(written, config, owner)
    provider, model = PROVIDERS.get(name, Provider()), model.removeprefix(f"{name}/")

    parameters = {
        setting: _typed(value, written.parameters[setting])
        for setting, value in config.parameters.items()
    }
    headers = {
        header: str(value)
        for setting in ("headers", "default_headers", "extra_headers")
        for header, value in _table(parameters, setting, owner).items()
    }
    if organization := parameters.pop("organization", None):
        headers["OpenAI-Organization"] = str(organization)
    chats = parameters.pop("use_chat_completions_endpoint", True) is not False
    grant = _grant(parameters, owner)
    token = parameters.pop("azure_ad_token", None)
    # A variable that the project names, if it is empty, does not mean "use another key".
    key = token or (config.api_key if written.api_key else _first_set(provider.key_variables))
    key = None if grant else str(key or "").strip() or None
    # A server of the user's own may well want no key.
    hosted = name == "azure" or base.rstrip("/") == provider.base
    if not (key or grant) and hosted and provider.key_variables:
        if written.api_key:
            raise ConfigError(f"the `api_key` of {owner} is empty")
        raise ConfigError(
            f"the environment variable {provider.key_variables[0]} is not set; {owner} needs it"
        )
    if key:
        headers |= {"api-key": key} if name == "azure" and not token else _bearer(key)
    if not all(text.isascii() and text.isprintable() for text in (*headers, *headers.values())):
        raise ConfigError(f"the key or a header of {owner} is not plain ASCII text")

    parameters |= _table(parameters, "extra_body", owner)
    withheld = [setting for setting, value in parameters.items() if _is_secret(setting, value)]
    base = http_url(base, owner)
    return Access(
        model,
        _url(name, provider, base, model, config.api_version, chats),
        headers,
        {setting: value for setting, value in parameters.items() if setting not in withheld},
        environment.number(config.timeout, owner) or DEFAULT_TIMEOUT,
        key,
        provider,
        config.model or model,
        Credentials(grant, owner) if grant else None,
        chats,
        withheld,
    )


def _destination(written: ModelConfig, config: ModelConfig, owner: str) -> tuple[str, str]:
    """The provider and its address. In doubt, there is none: a prompt is not sent on a guess."""
    name = config.provider.lower()
    if written.api_base and not (config.api_base or "").strip():
        raise ConfigError(f"the `api_base` of {owner} is empty")
    if not config.api_base:
        _refuse_stray_address(config, owner)
        # `openai` is also what a project gets that names no provider.
        if name == "openai" and not _first_set(PROVIDERS[name].base_variables):
            name = provider_of(config.model or "", has_address=False) or name
    provider = PROVIDERS.get(name, Provider())
    if not (base := config.api_base or _first_set(provider.base_variables) or provider.base):
        raise ConfigError(
            f"{owner} needs an `api_base`: the address of an OpenAI-compatible server for `{name}`"
        )
    return name, base


def _grant(parameters: dict[str, Any], owner: str) -> OAuth | None:
    """Takes `oauth` out of `parameters`, or the keys that LiteLLM has for Microsoft Entra ID."""
    flat = {key: parameters.pop(key) for key in _ENTRA_KEYS if key in parameters}
    if not (given := _table(parameters, "oauth", owner) or ("tenant_id" in flat and flat)):
        return None
    _refuse_other_sign_in(given, owner)

    def needed(key: str) -> str:
        variable = None if "token_url" in given else f"AZURE_{key.upper()}"
        if not (value := given.get(key) or (variable and os.environ.get(variable))):
            otherwise = f", or the environment variable {variable}" if variable else ""
            raise ConfigError(f"`oauth` of {owner} needs `{key}`{otherwise}")
        return str(value)

    scope = given.get("scopes") or given.get("scope") or given.get("azure_scope")
    if not (url := given.get("token_url")):
        host = given.get("authority_host") or _first_set(["AZURE_AUTHORITY_HOST"])
        host = str(host or "login.microsoftonline.com").rstrip("/")
        host = host if "://" in host else f"https://{host}"
        url = f"{host}/{quote(needed('tenant_id'), safe='')}/oauth2/v2.0/token"
        scope = scope or "https://cognitiveservices.azure.com/.default"
    scope = " ".join(map(str, scope)) if isinstance(scope, list) else scope
    return OAuth(
        str(url), needed("client_id"), needed("client_secret"), scope, given.get("audience")
    )


def check_settings(written: ModelConfig, owner: str) -> None:
    """Raises the `ConfigError`s that do not depend on the environment, for the compiler."""
    config = _without_aliases(written)
    if not config.api_base:
        _refuse_stray_address(config, owner)
    if isinstance(oauth := config.parameters.get("oauth"), dict):
        _refuse_other_sign_in(oauth, owner)
        for key in ("client_id", "client_secret") if "token_url" in oauth else ():
            if not oauth.get(key):
                raise ConfigError(f"`oauth` of {owner} needs `{key}`")


def _refuse_stray_address(config: ModelConfig, owner: str) -> None:
    for setting, value in config.parameters.items():
        if _ADDRESS_KEY.search(setting) and value:
            raise ConfigError(
                f"{owner} has an address in `{setting}`; a model's belongs in `api_base`"
            )


def _refuse_other_sign_in(oauth: Mapping[str, Any], owner: str) -> None:
    kind = oauth.get("type")
    if kind and kind not in _ENTRA_TYPES and "token_url" not in oauth:
        raise ConfigError(
            f"{owner} has `oauth` of the type `{kind}`; flowc signs in only with a client's"
            f" secret, so use `{_ENTRA_TYPES[0]}`"
        )


def _is_secret(setting: str, value: Any) -> bool:
    """Inside a parameter only a text counts, as a schema may have a property `password`."""

    def holds_one(value: Any) -> bool:
        if isinstance(value, dict):
            return any(
                is_secret_key(str(key)) if isinstance(item, str) else holds_one(item)
                for key, item in value.items()
            )
        return isinstance(value, list) and any(map(holds_one, value))

    return (is_secret_key(setting) and not isinstance(value, bool)) or holds_one(value)


def _url(
    name: str, provider: Provider, base: str, model: str, version: str | None, chats: bool
) -> str:
    base, _, query = base.partition("?")
    base = base.rstrip("/").removesuffix("/chat/completions").removesuffix("/completions")
    if name != "azure":
        base += "" if urlsplit(base).path else provider.path
    elif not (version := version or os.environ.get("AZURE_API_VERSION")) and not query:
        base = f"{_azure_root(base)}/openai/v1"
    else:
        base = f"{_azure_root(base)}/openai/deployments/{quote(model, safe='')}"
        query = f"api-version={quote(version, safe='')}" if version else query
    return f"{base}{'/chat' if chats else ''}/completions{'?' if query else ''}{query}"


def _azure_root(base: str) -> str:
    return base.partition("/openai/deployments/")[0].removesuffix("/v1").removesuffix("/openai")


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
