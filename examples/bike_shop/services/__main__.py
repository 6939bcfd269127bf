"""Serve the shop at /mcp and the workshop at /workshop: `python -m services`."""

import argparse
import socket

import uvicorn

from . import shop, workshop

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--port", type=int, default=8731, help="0 picks a free one")
listener = socket.create_server(("127.0.0.1", parser.parse_args().port))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

app = shop.server.streamable_http_app()
app.routes.extend(workshop.routes)

print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
uvicorn.Server(config).run([listener])
