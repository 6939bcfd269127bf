"""Asking the live servers and agents for what goes in a lock."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from flowc import ir
from flowc.diagnostics.wording import count
from flowc.ir.lock import Lock, Tool
from flowc.lock.scrub import Scrubber, private_values, without_addresses
from flowc_runtime.agents.card_fetching import fetch_card
from flowc_runtime.errors import FlowcError
from flowc_runtime.net.credentials import Credentials, http_url
from flowc_runtime.spec.config import McpServer
from flowc_runtime.spec.environment import address, expand
from flowc_runtime.spec.values import nests_deeper
from flowc_runtime.tools.client import McpClient

_KEPT = ("annotations", "description", "inputSchema", "outputSchema")
MAX_DEPTH = 128


async def fetch(
    servers: Sequence[McpServer],
    agents: Sequence[ir.ExternalAgent],
    folder: str,
    progress: Callable[[str], None],
) -> Lock | None:
    """Asks all of them at once. None if any failed, which `progress` has been told."""
    tools: dict[str, dict[str, Tool]] = {}
    cards: dict[str, dict[str, Any]] = {}

    async def ask_server(server: McpServer) -> str:
        found = tools[server.name] = await _tools(server, folder)
        return count(len(found), "tool")

    async def ask_agent(agent: ir.ExternalAgent) -> str:
        cards[agent.name.text] = await _card(agent)
        return "its card"

    async def succeeds(name: str, question: Awaitable[str]) -> bool:
        try:
            progress(f"  {name}: {await question}")
            return True
        except FlowcError as error:
            progress(f"error: {error}")
        except RecursionError:
            progress(f"error: the answer of `{name}` is nested too deeply")
        except (ImportError, OSError, ValueError) as error:  # from making an HTTP client
            progress(
                f"error: cannot ask `{name}` ({type(error).__name__}): "
                "check the environment's proxy and certificate variables"
            )
        return False

    outcomes = await asyncio.gather(
        *(succeeds(server.name, ask_server(server)) for server in servers),
        *(succeeds(agent.name.text, ask_agent(agent)) for agent in agents),
    )
    return Lock(tools, cards) if all(outcomes) else None


async def _tools(server: McpServer, folder: str) -> dict[str, Tool]:
    client = McpClient(server, folder=folder)
    try:
        listing = await client.list_tools()
    finally:
        await client.close()
    _refuse_deep_nesting(listing)
    private = private_values(server, server.url, client.url)
    scrub = Scrubber([*private, *client.credentials.secrets])
    tools = (
        Tool(
            scrub.name(tool["name"]),
            _in_order(scrub.data({key: tool[key] for key in _kept(tool)})),
        )
        for tool in listing
    )
    return {tool.name: tool for tool in tools}


def _kept(tool: dict[str, Any]) -> list[str]:
    """`execution` only where it matters: many servers state its default for every tool."""
    return [key for key in _KEPT if key in tool] + ["execution"] * Tool("", tool).needs_task


async def _card(agent: ir.ExternalAgent) -> dict[str, Any]:
    assert agent.card_source is not None
    owner, written = f"the agent `{agent.name.text}`", agent.card_source.text
    url = http_url(address("agent", agent.name.text) or expand(written, owner), owner)
    credentials = Credentials(agent.auth, owner)
    card = await fetch_card(url, credentials, owner)
    _refuse_deep_nesting(card)
    card.pop("signatures", None)  # they cover the addresses
    scrub = Scrubber([*private_values(agent.auth, written, url), *credentials.secrets])
    recorded: dict[str, Any] = scrub.data(without_addresses(card))
    return recorded


def _refuse_deep_nesting(answer: object) -> None:
    """A limit of our own, since where Python's is met differs between its versions."""
    if nests_deeper(answer, MAX_DEPTH):
        raise RecursionError


def _in_order(value: Any, key: str = "") -> Any:
    """`required` is a set, which servers list in any order."""
    if isinstance(value, dict):
        return {k: _in_order(item, k) for k, item in value.items()}
    if isinstance(value, list):
        items = [_in_order(item) for item in value]
        return sorted(items, key=str) if key == "required" else items
    return value
