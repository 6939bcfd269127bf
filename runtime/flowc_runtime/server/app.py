"""The ASGI application: every route, and a JSON body for every refusal."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute

from flowc_runtime.errors import ConfigError, StoreError
from flowc_runtime.server import callback, operations, rest, updates
from flowc_runtime.server.gateway import Gateway, json_response


def create_app(gateway: Gateway) -> Starlette:
    routes = [
        *rest.routes(gateway),
        *callback.routes(gateway),
        *updates.routes(gateway),
        *_a2a_routes(gateway),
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


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return json_response({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, StoreError):
        cause = "the conversation could not be loaded or saved; try again"
        return json_response({"error": cause}, 503, {"Retry-After": "1"})
    return json_response({"error": "the server failed; its log has the cause"}, 500)
