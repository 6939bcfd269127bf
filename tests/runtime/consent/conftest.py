"""A bank on loopback, with its lock."""

from contextlib import AsyncExitStack
from types import SimpleNamespace
from typing import TypedDict

import pytest
from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations

from flowc.cli import main
from tests.runtime.consent.paying import Chat
from tests.support.projects import write_project
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import mcp_server


class Price(TypedDict):
    price: float


class Screening(TypedDict):
    clear: bool
    score: int


@pytest.fixture(scope="package")
def _bank(tmp_path_factory):
    server, bank = MCPServer("bank"), SimpleNamespace(paid=[], prices=[])

    @server.tool()
    async def send_money(payee: str, amount: float) -> str:
        bank.paid.append((payee, amount))
        return "sent"

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def quote() -> Price:
        return {"price": bank.prices.pop(0) if len(bank.prices) > 1 else bank.prices[0]}

    @server.tool(annotations=ToolAnnotations(idempotent_hint=True, destructive_hint=True))
    async def cancel_order(order: float) -> str:
        bank.paid.append(("cancelled", order))
        return "cancelled"

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def screen() -> Screening:
        return {"clear": True, "score": 1}

    with mcp_server(server) as running, ScriptedModel() as bank.model:
        bank.url = f"{running.url}/mcp"
        root = write_project(
            tmp_path_factory.mktemp("lock"),
            f"slots: {{}}\nflows: {{}}\nmcp_servers: [{{name: bank, url: '{bank.url}'}}]",
        )
        assert main(["lock", str(root)]) == 0
        bank.lock = (root / "flowc.lock").read_text()
        yield bank


@pytest.fixture
def bank(_bank):
    _bank.paid.clear()
    _bank.prices[:] = [10]
    _bank.model.script()
    return _bank


@pytest.fixture
def setting():
    return "defaults"


@pytest.fixture
async def chat(bank, tmp_path, setting):
    async with AsyncExitStack() as closing:
        yield Chat(bank, tmp_path, setting, closing)
