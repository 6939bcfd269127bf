"""Routes for those who run the assistant: its health, and its conversations."""

import asyncio
import logging
from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute

from flowc_runtime.errors import StoreError
from flowc_runtime.host import journal
from flowc_runtime.server.gateway import Gateway, json_response, require_id
from flowc_runtime.stores import Store
from flowc_runtime.stores.database import DatabaseStore
from flowc_runtime.stores.journaling import JournalStore

log = logging.getLogger("flowc.server")

_PROBE_SECONDS = 2
_CONVERSATION = "/conversations/{id:path}"
_UNKNOWN = "there is no such conversation"


async def health(request: Request) -> Response:
    return json_response({"status": "ok"})


async def probe_store(store: Store) -> None:
    """Raises `StoreError`. A store of the user's own is only read."""
    await (store.probe() if isinstance(store, DatabaseStore) else store.read("flowc probe"))


def routes(gateway: Gateway) -> list[BaseRoute]:
    bot, host = gateway.bot, gateway.host
    probe: asyncio.Task[bool] | None = None

    async def health_and_build(request: Request) -> Response:
        return json_response({"status": "ok", "build": host.build})

    async def store_works() -> bool:
        try:
            await probe_store(host.store)
        except StoreError as error:
            log.error("the store cannot be written: %s", error)
            return False
        return True

    async def ready(request: Request) -> Response:
        nonlocal probe
        if gateway.stopping.is_set():
            raise HTTPException(503, "the server is stopping")
        # A slow probe is left to finish, and shared: cancelling a query takes seconds too.
        if probe is None or probe.done():
            probe = asyncio.create_task(store_works())
        done, _ = await asyncio.wait([probe], timeout=_PROBE_SECONDS)
        if not (done and done.pop().result()):
            raise HTTPException(503, "the store does not answer, or cannot be written")
        return json_response({"status": "ok"})

    async def read(request: Request) -> Response:
        id = require_id(request.path_params["id"])
        if (state := await host.store.read(id)) is None:
            raise HTTPException(404, _UNKNOWN)
        slots = host.program.view(state.slots)
        return json_response(
            {
                "id": id,
                "status": state.status,
                "updated": state.updated,
                "slots": {name: slots[name] for name in slots} | state.slots,
                "stack": [
                    {"flow": frame.flow, "step": frame.place and frame.place.step}
                    for frame in state.stack
                ],
                "messages": state.history,
            }
        )

    async def read_journal(request: Request) -> Response:
        id = require_id(request.path_params["id"])
        after = _number(request, "after", 0, range(2**31))
        limit = _number(request, "limit", journal.PAGE, range(1, journal.PAGE + 1))
        if request.scope["raw_path"].endswith(b"/journal") and isinstance(host.store, JournalStore):
            entries = await journal.read(host.store, id, after, limit + 1)
            if entries or await host.store.read(id):
                last = entries[limit - 1]["turn"] if entries[limit:] else None
                return json_response({"id": id, "entries": entries[:limit], "next": last})
        request.path_params["id"] += "/journal"  # which is a conversation's id too
        return await read(request)

    async def delete(request: Request) -> Response:
        id = request.path_params["id"]
        if not await gateway.run(id, lambda: bot.delete(id)):
            raise HTTPException(404, _UNKNOWN)
        return Response(status_code=204)

    return [
        *(gateway.route("GET", path, health, "public") for path in ("/", "/webhooks/rest/")),
        gateway.route("GET", "/health", health_and_build, "public"),
        gateway.route("GET", "/ready", ready, "public"),
        gateway.route("GET", f"{_CONVERSATION}/journal", read_journal, "admin"),
        gateway.route("GET", _CONVERSATION, read, "admin"),
        gateway.route("DELETE", _CONVERSATION, delete, "admin"),
    ]


def _number(request: Request, name: str, default: int, allowed: range) -> int:
    with suppress(ValueError):
        if (value := int(request.query_params.get(name, default))) in allowed:
            return value
    raise HTTPException(400, f"`{name}` is a whole number from {allowed[0]} to {allowed[-1]}")
