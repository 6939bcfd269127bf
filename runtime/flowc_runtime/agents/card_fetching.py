"""Fetching an A2A agent's card over HTTP, as plain data."""

import json
from typing import Any

import httpx2

from flowc_runtime.errors import CallError
from flowc_runtime.net.credentials import Credentials, same_origin
from flowc_runtime.net.http import MAX_REDIRECTS, Client, deadline, refusal

WELL_KNOWN_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")
MAX_CARD_BYTES = 1 << 20


async def fetch_card(
    url: str, credentials: Credentials, owner: str, seconds: float = 30
) -> dict[str, Any]:
    """`url` is the card's own address, or the agent's. `owner` names it in errors."""
    try:
        async with deadline(seconds), Client(MAX_CARD_BYTES, patience=seconds / 2) as http:
            cause = ""
            for place in _places(httpx2.URL(url)):
                response = await _get(http, place, credentials)
                status = response.status_code
                if status == 200 and (card := _card(response.content)):
                    return card
                if "Retry-After" in response.headers:
                    raise refusal(response, f"HTTP {status}")
                if response.next_request:
                    raise CallError(f"more than {MAX_REDIRECTS} redirects")
                problem = "it is not a card" if status == 200 else f"HTTP {status}"
                cause = problem if cause in ("", "HTTP 404") else cause
        raise CallError(cause)
    except CallError as error:
        error.args = (f"fetching the card of {owner} failed: {error}",)
        raise


def _places(url: httpx2.URL) -> list[httpx2.URL]:
    if url.path.endswith(".json"):
        return [url]
    base = url.path.rstrip("/")
    return [*(url.copy_with(path=base + path) for path in WELL_KNOWN_PATHS), url]


async def _get(http: Client, url: httpx2.URL, credentials: Credentials) -> httpx2.Response:
    """A card may be kept on another server, which gets no credentials."""
    home = str(url)
    for _ in range(MAX_REDIRECTS + 1):
        headers = await credentials.headers() if same_origin(home, str(url)) else {}
        response = await http.get(url, headers=headers)
        if not response.next_request or same_origin(str(url), str(response.next_request.url)):
            return response
        url = response.next_request.url
    raise CallError(f"more than {MAX_REDIRECTS} redirects")


def _card(body: bytes) -> dict[str, Any] | None:
    try:
        card = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return card if isinstance(card, dict) and "name" in card else None
