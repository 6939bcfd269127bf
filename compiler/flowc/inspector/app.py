"""The inspector's routes. They are for its own page, and may change with any release."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

import uvicorn
from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from flowc.inspector.chat import Exchange
from flowc.inspector.flow_view import flow_view
from flowc.inspector.guard import Guard
from flowc.inspector.library import Wanted, catalogue, source_of
from flowc.inspector.overview import overview
from flowc.inspector.refusal import Refusal
from flowc.inspector.saving import save_test
from flowc.inspector.workspace import Workspace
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

Body = TypeVar("Body", bound=BaseModel)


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
        at = request.query_params.get("at", "")
        return json_response(overview(workspace, int(at[:9]) if at.isdecimal() else None))

    async def flow(request: Request) -> Response:
        id = request.query_params.get("id", "")
        return json_response(flow_view(workspace.require_build(), id))

    async def send(request: Request) -> Response:
        message = await _body(request, _Message, "The message is empty, or is not text.")
        commands = _commands(message.text) if message.as_commands else None
        workspace.send(Exchange(message.text, commands, message.title))
        return Response(status_code=204)

    async def restart(request: Request) -> Response:
        workspace.restart()
        return Response(status_code=204)

    async def save(request: Request) -> Response:
        return json_response((await save_test(workspace))._asdict())

    async def library(request: Request) -> Response:
        return json_response(await asyncio.to_thread(catalogue, workspace))

    async def open_conversation(request: Request) -> Response:
        wanted = await _body(request, Wanted, "Name a test file, a conversation or a guarantee.")
        await workspace.open(await source_of(workspace, wanted))
        return Response(status_code=204)

    async def close_conversation(request: Request) -> Response:
        workspace.close_opened()
        return Response(status_code=204)

    return Starlette(
        routes=[
            Route("/api/state", state),
            Route("/api/flow", flow),
            Route("/api/send", send, methods=["POST"]),
            Route("/api/restart", restart, methods=["POST"]),
            Route("/api/save", save, methods=["POST"]),
            Route("/api/library", library),
            Route("/api/open", open_conversation, methods=["POST"]),
            Route("/api/close", close_conversation, methods=["POST"]),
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


async def _body(request: Request, model: type[Body], if_invalid: str) -> Body:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LARGEST_BODY:
            raise Refusal(f"A message may take at most {_LARGEST_BODY // 1024} KB.")
    try:
        return model.model_validate_json(body)
    except ValidationError:
        raise Refusal(if_invalid) from None


def _commands(text: str) -> list[Command]:
    commands = []
    for part in filter(None, map(str.strip, text.split(";"))):
        if (command := parse_command(part)) is None:
            raise Refusal(
                f"“{part}” is not a command. Try: start flow ID; set slot NAME VALUE; cancel flow"
            )
        commands.append(command)
    return commands
