"""The inspector's routes. They are for its own page, and may change with any release."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from flowc.inspector.flow_view import flow_view
from flowc.inspector.guard import Guard
from flowc.inspector.overview import overview
from flowc.inspector.saving import save_test
from flowc.inspector.workspace import Exchange, Refusal, Workspace
from flowc_runtime.server.gateway import json_response
from flowc_runtime.spec.command_syntax import parse_command
from flowc_runtime.spec.commands import Command

_PAGE = Path(__file__).with_name("page")
# Not left to `mimetypes`: on Windows it may call a script plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_LARGEST_BODY = 64 * 1024


class _Message(BaseModel):
    text: str = Field(pattern=r"\S")
    as_commands: bool = False
    title: str | None = None


class Server(uvicorn.Server):
    def __init__(self, workspace: Workspace) -> None:
        app = create_app(workspace)
        super().__init__(uvicorn.Config(app, log_level="warning", lifespan="on", ws="none"))
        self._workspace = workspace

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._workspace.abandon_turns()  # uvicorn would wait for a tool that hangs
        await super().shutdown(sockets)


def create_app(workspace: Workspace) -> Starlette:
    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        await workspace.refresh()
        watcher = asyncio.create_task(workspace.watch())
        try:
            yield
        finally:
            watcher.cancel()
            await workspace.close()

    async def state(request: Request) -> Response:
        if request.query_params.get("after") == workspace.version:
            return Response(status_code=204)
        return json_response(await overview(workspace))

    async def flow(request: Request) -> Response:
        id = request.query_params.get("id", "")
        return json_response(flow_view(workspace.require_build(), id))

    async def send(request: Request) -> Response:
        message = await _message(request)
        commands = _commands(message.text) if message.as_commands else None
        await workspace.send(Exchange(message.text, commands, message.title))
        return Response(status_code=204)

    async def restart(request: Request) -> Response:
        await workspace.restart()
        return Response(status_code=204)

    async def save(request: Request) -> Response:
        async with workspace.busy:
            return json_response((await save_test(workspace))._asdict())

    return Starlette(
        routes=[
            Route("/api/state", state),
            Route("/api/flow", flow),
            Route("/api/send", send, methods=["POST"]),
            Route("/api/restart", restart, methods=["POST"]),
            Route("/api/save", save, methods=["POST"]),
            _file("/", _PAGE / "index.html"),
            *(_file(f"/{file.name}", file) for file in _PAGE.iterdir()),
        ],
        middleware=[Middleware(Guard)],
        exception_handlers={Refusal: lambda _, error: json_response({"error": str(error)}, 400)},
        lifespan=lifespan,
    )


def _file(path: str, file: Path) -> Route:
    async def serve(request: Request) -> Response:
        return Response(file.read_bytes(), media_type=_MEDIA_TYPES.get(file.suffix))

    return Route(path, serve)


async def _message(request: Request) -> _Message:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LARGEST_BODY:
            raise Refusal(f"A message may take at most {_LARGEST_BODY // 1024} KB.")
    try:
        return _Message.model_validate_json(body)
    except ValidationError:
        raise Refusal("The message is empty, or is not text.") from None


def _commands(text: str) -> list[Command]:
    commands = []
    for part in filter(None, map(str.strip, text.split(";"))):
        if (command := parse_command(part)) is None:
            raise Refusal(
                f"“{part}” is not a command. Try: start flow ID; set slot NAME VALUE; cancel flow"
            )
        commands.append(command)
    return commands
