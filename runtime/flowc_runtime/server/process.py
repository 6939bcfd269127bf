"""The server's life: checks, start, and a stop that lets running turns finish."""

import argparse
import asyncio
import ipaddress
import logging
import os
import socket
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from types import FrameType
from typing import Any

import uvicorn
from starlette.routing import WebSocketRoute

from flowc_runtime.engine.ports import Tracer
from flowc_runtime.errors import ConfigError, StoreError
from flowc_runtime.host.assistant import Assistant
from flowc_runtime.host.build_id import build_id
from flowc_runtime.host.services import Options, Services
from flowc_runtime.host.store_urls import sqlite_url
from flowc_runtime.server import logs, operations, telemetry, variables
from flowc_runtime.server.app import create_app
from flowc_runtime.server.gateway import Gateway
from flowc_runtime.server.settings import ServerSettings
from flowc_runtime.spec import environment
from flowc_runtime.stores.journaling import JournalForbidden

log = logging.getLogger("flowc.server")


def serve(assistant: Assistant[Any], settings: ServerSettings, args: argparse.Namespace) -> None:
    program = assistant.program
    store = args.store or environment.address("store")
    services = Services(program, Options(offline=args.offline))
    needed = variables.references(services, store=store is None)
    variables.require(services, needed)
    if store is None and program.endpoints.store is None:
        store = sqlite_url(f"{settings.name}.db")
    sockets = program.endpoints.socketio
    keys = [settings.jwt_key, os.path.expandvars(sockets.jwt_key or "") if sockets else None]
    logs.configure(
        args.log_level,
        secrets=[settings.token, *keys, *variables.secrets(needed)],
        mask_values=not args.log_values,
        build=build_id(program),
    )
    with ExitStack() as closing:
        listener = closing.enter_context(_bind(args.host, args.port))
        tracer = telemetry.start(settings.name, closing)
        asyncio.run(_serve(assistant, settings, args, store, tracer, listener))


async def _serve(
    assistant: Assistant[Any],
    settings: ServerSettings,
    args: argparse.Namespace,
    store: str | None,
    tracer: Tracer | None,
    listener: socket.socket,
) -> None:
    opening = partial(
        assistant.open,
        store=store,
        offline=args.offline,
        health_check=args.health_check,
        tracer=tracer,
    )
    async with AsyncExitStack() as stack:
        try:
            bot = await stack.enter_async_context(opening(journal=args.journal))
        except JournalForbidden as error:
            log.warning("no journal is kept: %s", error)
            bot = await stack.enter_async_context(opening())
        try:
            await operations.probe_store(bot.host.store)
        except StoreError as error:
            raise StoreError(f"the store cannot be written: {error}") from None
        bot.host.services.warm_up()
        await _Server(Gateway(bot, settings), args.stop_timeout).serve([listener])
    log.info("stopped")


class _Server(uvicorn.Server):
    def __init__(self, gateway: Gateway, stop_timeout: int) -> None:
        app = create_app(gateway)
        self._has_sockets = any(isinstance(route, WebSocketRoute) for route in app.routes)
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="wsproto" if self._has_sockets else "none",  # which python-socketio brings
            ws_max_size=gateway.settings.max_frame,
            # Longer than load balancers keep an idle connection, or they reuse closed ones.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=stop_timeout + 2,  # to answer those cut off
        )
        super().__init__(config)
        self._gateway, self._stop_timeout = gateway, stop_timeout

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        host, port, *_ = self.servers[0].sockets[0].getsockname()
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        log.info("listening on %s", url, extra={"url": url})
        guarded = self._gateway.settings.token or self._gateway.users
        if not (guarded or ipaddress.ip_address(host).is_loopback):
            log.warning("whoever reaches this port can write in any conversation; set FLOWC_TOKEN")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("stopping, once the running turns have finished")
        finishing = asyncio.create_task(self._gateway.finish(self._stop_timeout))
        if self._has_sockets:  # uvicorn would close them before they have their answers
            await finishing
        await asyncio.gather(finishing, super().shutdown(sockets))

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # uvicorn's own would raise the signal again, before the store is closed.
        if self.should_exit:
            os._exit(128 + sig)  # a second signal; to the store it is a crash
        self.should_exit = True


def _bind(host: str, port: int) -> socket.socket:
    listener = None
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(found, key=lambda info: info[0])
        listener = socket.socket(family, kind, protocol)
        if os.name == "posix":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        if listener is not None:
            listener.close()
        cause = getattr(error, "strerror", error)
        raise ConfigError(
            f"cannot listen on {host}:{port}: {cause}; choose another --host or --port"
        ) from None
    return listener
