"""From an agent's configuration to its card, and to the address where it listens."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from flowc_runtime.agents import cards
from flowc_runtime.agents.card_fetching import fetch_card
from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.net.credentials import Credentials, http_url, same_origin
from flowc_runtime.spec.agents import ExternalAgent
from flowc_runtime.spec.environment import address_variable, expand

CARD_TIMEOUT = 10.0


async def discover(
    spec: ExternalAgent, override: str | None, credentials: Credentials
) -> tuple[Mapping[str, Any], cards.Interface]:
    """`override` is an address to use in place of the configured one and the card's."""
    owner = f"the agent `{spec.name}`"
    override = override and http_url(override, owner)
    source = None
    if isinstance(spec.card, str):
        source = override or http_url(expand(spec.card, owner), owner)
        card = await _fetch(source, spec.card, credentials, owner)
    else:
        card = spec.card
    if (interface := cards.usable_interface(card)) is None:
        raise ConfigError(f"the card of {owner} has no JSON-RPC or HTTP+JSON address")

    url = interface.url
    if override:
        path = urlsplit(override).path
        is_endpoint = path.strip("/") and not path.endswith(".json")
        url = override if is_endpoint else _moved(url, override)
    elif source is None:  # a card from elsewhere never gets to read the environment
        url = expand(url, owner)
    elif spec.auth and not same_origin(source, url):
        raise ConfigError(
            f"the card of {owner} points away from the server that it came from, and"
            " credentials do not follow; if that is right, keep the card in the project"
            f" as a file, or set {address_variable('agent', spec.name)}"
        )
    return card, interface._replace(url=http_url(url, owner))


async def _fetch(
    source: str, configured: str, credentials: Credentials, owner: str
) -> Mapping[str, Any]:
    try:
        return await fetch_card(source, credentials, owner, CARD_TIMEOUT)
    except CallError:
        # An override may name only the server, with the card at its usual path there.
        with suppress(CallError, ConfigError):
            if (moved := _moved(expand(configured, owner), source)) != source:
                return await fetch_card(moved, credentials, owner, CARD_TIMEOUT)
        raise


def _moved(url: str, home: str) -> str:
    """`url`, on the server of `home`."""
    server = urlsplit(home)
    try:
        parts = urlsplit(url)
    except ValueError:
        return home
    path = parts.path if parts.netloc else "/"
    return server._replace(path=path, query=parts.query).geturl()
