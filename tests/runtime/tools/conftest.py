import pytest

from flowc_runtime.spec.config import McpServer
from flowc_runtime.tools.client import McpClient
from tests.support.mcp_mock import MockMcp
from tests.support.servers import Server


@pytest.fixture
def mock():
    app = MockMcp()
    with Server(app) as app.server:
        app.url = f"{app.server.url}/mcp"
        yield app


@pytest.fixture
async def connect():
    clients = []

    def connect(url, **settings):
        clients.append(McpClient(McpServer("bookings", url, **settings)))
        return clients[-1]

    yield connect
    for client in clients:
        await client.close()
