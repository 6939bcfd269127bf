"""Fetching an A2A agent's card over HTTP, as plain data."""

import asyncio
import json
from typing import Any

import httpx

from flowc_runtime.errors import CallError
from flowc_runtime.net.credentials import Credentials, same_origin
from flowc_runtime.net.http import open_client

WELL_KNOWN_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")
MAX_CARD_BYTES = 1 << 20
MAX_REDIRECTS = 5


async def fetch_card(
    url: str, credentials: Credentials, owner: str, seconds: float = 30
) -> dict[str, Any]:
    """`url` is the card's own address, or the agent's. `owner` names it in errors."""
    try:
        async with asyncio.timeout(seconds), open_client(MAX_CARD_BYTES) as http:
            cause = ""
            for place in _places(httpx.URL(url)):
                status, body = await _get(http, place, credentials)
                if status == 200 and (card := _card(body)):
                    return card
                problem = "it is not a card" if status == 200 else f"HTTP {status}"
                cause = problem if cause in ("", "HTTP 404") else cause
    except TimeoutError:
        cause = f"no answer within {seconds:g} s"
    except httpx.ConnectError as error:
        cause = f"cannot connect ({error})"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = type(error).__name__  # its text may quote the address
    except CallError as error:
        cause = str(error)
    raise CallError(f"fetching the card of {owner} failed: {cause}")


def _places(url: httpx.URL) -> list[httpx.URL]:
    if url.path.endswith(".json"):
        return [url]
    base = url.path.rstrip("/")
    return [*(url.copy_with(path=base + path) for path in WELL_KNOWN_PATHS), url]


async def _get(
    http: httpx.AsyncClient, url: httpx.URL, credentials: Credentials
) -> tuple[int, bytes]:
    """Redirects are followed by hand: httpx would take a custom key header along."""
    home = str(url)
    for _ in range(MAX_REDIRECTS + 1):
        headers = await credentials.headers() if same_origin(home, str(url)) else {}
        response = await http.get(url, headers=headers)
        if not response.next_request:
            return response.status_code, response.content
        url = response.next_request.url
    raise CallError(f"more than {MAX_REDIRECTS} redirects")


def _card(body: bytes) -> dict[str, Any] | None:
    try:
        card = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return card if isinstance(card, dict) and "name" in card else None
