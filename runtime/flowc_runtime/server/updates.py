"""Background tasks: agents' push updates come in, and what follows goes out as events."""

import asyncio
import json
import time
from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute
from starlette.types import Receive, Scope, Send

from flowc_runtime.agents import push_tokens
from flowc_runtime.errors import StoreError
from flowc_runtime.host.conversations import LOOK_AGAIN
from flowc_runtime.server import rest
from flowc_runtime.server.gateway import Gateway, json_response, require_id
from flowc_runtime.server.users import User
from flowc_runtime.spec.commands import CancelFlow

KEEP_ALIVE = 15.0  # seconds of silence, after which proxies may drop a stream


def routes(gateway: Gateway) -> list[BaseRoute]:
    bot, host, streams = gateway.bot, gateway.host, set[Response]()

    async def update(request: Request) -> Response:
        """Its body may be early, late or a repeat, so it only prompts us to ask the agent."""
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        tokens = request.headers.get(push_tokens.HEADER), scheme.lower() == "bearer" and bearer
        for token in tokens:  # an agent may send a credential of its own beside ours
            if token and (id := await push_tokens.redeem(token.strip(), host.store)):
                break
        else:
            cause = f"no open task has this bearer token or {push_tokens.HEADER}"
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
        # Not awaited: the agent may be waiting on this before it answers the turn itself.
        host.background.nudge(id)
        return json_response({"status": "ok"})

    async def events(request: Request) -> Response:
        if not (sender := request.query_params.get("sender")):
            raise HTTPException(400, "add `?sender=` and the conversation's id")
        if user := request.state.user:
            user.require(sender)
        if len(streams) >= (limit := gateway.settings.max_turns):
            cause = f"the server has {limit} open streams"
            raise HTTPException(429, cause, {"Retry-After": "1"})
        return _EventStream(gateway, require_id(sender), user, streams)

    async def cancel(request: Request) -> Response:
        id = require_id(request.path_params["id"])
        if (state := await host.store.read(id)) is None or not state.working:
            return json_response([])
        reply = await gateway.run(id, partial(bot.send, id, commands=[CancelFlow()]))
        return json_response(rest.items(id, reply.messages))

    return [
        gateway.route("POST", push_tokens.PATH, update, "public"),
        gateway.route("GET", "/webhooks/rest/events", events, "user"),
        gateway.route("POST", "/cancel_background_tasks/{id:path}", cancel),
    ]


class _EventStream(Response):
    """Not a `StreamingResponse`, which a disconnect cancels at any point, in a save too."""

    def __init__(
        self, gateway: Gateway, sender: str, user: User | None, streams: set[Response]
    ) -> None:
        self._gateway, self._sender, self._user, self._streams = gateway, sender, user, streams
        self.init_headers(
            {
                "Content-Type": "text/event-stream",
                "Cache-Control": "no-store",
                "X-Accel-Buffering": "no",
            }
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(text: str, more: bool = True) -> None:
            body = text.encode()
            await send({"type": "http.response.body", "body": body, "more_body": more})

        host, sender = self._gateway.host, self._sender
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        gone = asyncio.create_task(_disconnection(receive))
        self._streams.add(self)
        try:
            written = -KEEP_ALIVE
            while not gone.done() and not self._gateway.stopping.is_set():
                if self._user and self._user.expired:
                    break
                state = await host.store.read(sender)
                reply = await host.take(sender, gone.done) if state and state.outbox else None
                messages = reply.messages if reply else []
                if messages or time.monotonic() - written >= KEEP_ALIVE:
                    items = rest.items(sender, messages)
                    events = "".join(f"data: {json.dumps(it)}\n\n" for it in items)
                    await write(events or ": open\n\n")
                    written = time.monotonic()
                await host.background.pause(sender, LOOK_AGAIN)
        except StoreError:
            pass  # the client connects again, and the messages are still there
        finally:
            self._streams.remove(self)
            gone.cancel()
        await write("", more=False)


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
