"""The package that the first release generated, and real peers for it on loopback."""

from contextlib import contextmanager
from types import SimpleNamespace
from typing import TypedDict

import httpx
from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations

from flowc.build import import_package, importable
from tests.support import a2a_agent
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import Server, mcp_server
from tests.support.shared import ROOT

RELEASE = ROOT / "tests/fixtures/v1/release"


class Quote(TypedDict):
    fee: float


class Receipt(TypedDict):
    reference: str


def bank_server(paid):
    server = MCPServer("bank")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def quote(amount: float) -> Quote:
        """What a transfer costs."""
        return {"fee": 2}

    @server.tool()
    async def transfer(recipient: str, amount: float) -> Receipt:
        """Sends money."""
        paid.append((recipient, amount))
        return {"reference": f"T{len(paid)}"}

    return mcp_server(server)


@contextmanager
def running_bank():
    """Its `open` opens the frozen assistant, and `paid` lists the transfers."""
    paid = []
    with (
        bank_server(paid) as bank,
        Server(a2a_agent.create_app()) as tailor,
        ScriptedModel() as model,
        importable(RELEASE / "project"),
    ):
        lists = {key: [] for key in ("messages", "requests", "cancelled", "completed")}
        control = {**lists, "require": {}, "result": a2a_agent.ORDER}
        httpx.post(f"{tailor.url}/control", json=control)
        addresses = {"bank": f"{bank.url}/mcp", "tailor": tailor.url, "main": model.url}
        assistant = import_package(RELEASE / "bank").assistant
        yield SimpleNamespace(
            open=lambda **options: assistant.open(addresses=addresses, **options),
            addresses=addresses,
            paid=paid,
            model=model,
        )


def texts(reply):
    return [message.text for message in reply.messages]
