"""The shop's MCP server. After changing a tool, run `flowc lock`."""

import os
import sys

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from pydantic import BaseModel

server = MCPServer("shop", log_level="WARNING")
READ_ONLY = ToolAnnotations(read_only_hint=True)
DELIVERY_DAYS = {1001: "Tuesday", 1002: "Friday"}


class Order(BaseModel):
    delivery_day: str | None


@server.tool(annotations=READ_ONLY)
def find_order(number: int) -> Order:
    """Look an order up. One that does not exist has no delivery day."""
    return Order(delivery_day=DELIVERY_DAYS.get(number))


if __name__ == "__main__":
    if "--stdio" in sys.argv:  # as flowc starts it; see pyproject.toml
        server.run()
    else:
        port = int(os.environ.get("SHOP_PORT", "8765"))
        print(f"The shop is at http://127.0.0.1:{port}/mcp, with orders 1001 and 1002.")
        server.run("streamable-http", host="127.0.0.1", port=port)
