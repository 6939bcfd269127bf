"""The ASGI application: every route, and a JSON body for every refusal."""

import logging

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute

from flowc_runtime.errors import ConfigError, StoreError
from flowc_runtime.server import callback, operations, rest, updates
from flowc_runtime.server.gateway import Gateway, json_response, refusal
from flowc_runtime.spec.channels import SocketIo
from flowc_runtime.spec.environment import expand_all

log = logging.getLogger("flowc.server")


def create_app(gateway: Gateway) -> Starlette:
    routes = [
        *rest.routes(gateway),
        *callback.routes(gateway),
        *updates.routes(gateway),
        *_a2a_routes(gateway),
        *_socket_routes(gateway),
        *operations.routes(gateway),  # last: a conversation's id may hold a slash
    ]
    cors = Middleware(
        CORSMiddleware,
        allow_origins=gateway.settings.cors,
        allow_methods=("GET", "POST", "DELETE"),
        allow_headers=("*",),
        expose_headers=("Retry-After",),
    )
    return Starlette(
        routes=routes,
        middleware=[cors] if gateway.settings.cors else [],
        exception_handlers=dict.fromkeys((HTTPException, StoreError, Exception), _refuse),
    )


def _a2a_routes(gateway: Gateway) -> list[BaseRoute]:
    if not gateway.settings.a2a:
        return []
    try:
        from flowc_runtime.server import a2a

        return a2a.routes(gateway)
    except ImportError as error:
        raise ConfigError(f"--a2a needs the package `a2a-sdk[http-server]`: {error}") from None


def _socket_routes(gateway: Gateway) -> list[BaseRoute]:
    """Many projects name the channel and use only REST, so they are served without it."""
    if (config := gateway.host.program.endpoints.socketio) is None:
        return []
    try:
        from flowc_runtime.server import socket_io

        return socket_io.routes(gateway, SocketIo(*expand_all(config, "the channel")))
    except ImportError:
        log.warning("the socketio channel is off: pip install python-socketio")
    except ConfigError as error:
        log.warning("the socketio channel is off: %s", error)
    return []


async def _refuse(request: Request, error: Exception) -> Response:
    status, cause = refusal(error)
    headers = {"Retry-After": "1"} if status == 503 else None
    return json_response({"error": cause}, status, getattr(error, "headers", headers))
