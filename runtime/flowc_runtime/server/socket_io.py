"""Rasa's Socket.IO channel, which its chat widgets speak."""

import asyncio
import logging
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import socketio
from socketio import packet
from starlette import types
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.routing import BaseRoute, Route, WebSocketRoute

from flowc_runtime.engine.context import TurnContext
from flowc_runtime.errors import StoreError
from flowc_runtime.events import BotEvent
from flowc_runtime.host.conversations import LOOK_AGAIN
from flowc_runtime.server.gateway import Gateway, bearer, parse_json, refusal, require_id
from flowc_runtime.server.users import User, UserTokens
from flowc_runtime.spec.channels import SocketIo
from flowc_runtime.spec.reply import Message
from flowc_runtime.spec.values import plain

log = logging.getLogger("flowc.server")
# The library logs whole messages, and calls each stale client an error.
_library_log = logging.getLogger("flowc.server.socketio")
_library_log.setLevel(logging.CRITICAL)

CHANNEL = "socketio"
IDLE_LOOK = 5.0  # seconds between looks at a conversation for which no agent is known to work
_UNREADABLE = "flowc:unreadable"  # the event that stands for a packet that was refused
_CLOSE_SECONDS = 1


def routes(gateway: Gateway, config: SocketIo) -> list[BaseRoute]:
    app = _LowerCaseHeaders(socketio.ASGIApp(_Channel(gateway, config).server, socketio_path=None))
    path = f"/{config.socketio_path.strip('/')}/"
    return [
        kind(form, app) for kind in (Route, WebSocketRoute) for form in (path, path[:-1] or path)
    ]


@dataclass
class _LowerCaseHeaders:
    """As ASGI wants them. Otherwise the CORS header is sent twice, which browsers refuse."""

    app: types.ASGIApp

    async def __call__(self, scope: types.Scope, receive: types.Receive, send: types.Send) -> None:
        async def lowered(message: types.Message) -> None:
            if headers := message.get("headers"):
                message["headers"] = [(name.lower(), value) for name, value in headers]
            await send(message)

        await self.app(scope, receive, lowered)


@dataclass
class _Socket:
    user: User | None  # None if it may speak in any conversation
    conversation_id: str | None = None


@dataclass
class _Room:
    """The sockets of one conversation, in this process."""

    sids: set[str] = field(default_factory=set)
    next_look: float = 0.0
    watcher: asyncio.Task[None] | None = None


class _Channel:
    def __init__(self, gateway: Gateway, config: SocketIo) -> None:
        self._gateway, self._host, self._config = gateway, gateway.host, config
        self._namespace = f"/{config.namespace.strip('/')}"
        self._users = gateway.users
        if config.jwt_key is not None:
            self._users = UserTokens(config.jwt_key, config.jwt_method)
        self._sockets: dict[str, _Socket] = {}
        self._rooms: dict[str, _Room] = {}
        self._handling: set[asyncio.Task[Any] | None] = set()
        settings = gateway.settings
        self.server = socketio.AsyncServer(
            async_mode="asgi",
            serializer=_packets(settings.max_body, self._namespace),
            namespaces=[self._namespace],
            cors_allowed_origins=self._allows,
            max_http_buffer_size=settings.max_frame,
            logger=_library_log,
            engineio_logger=_library_log,
        )
        for event, handler in {
            "connect": self._connect,
            "disconnect": self._disconnect,
            "session_request": partial(self._handle, self._open_session),
            config.user_message_evt: partial(self._handle, self._answer),
            _UNREADABLE: partial(self._handle, _refuse),
        }.items():
            self.server.on(event, handler, self._namespace)
        gateway.after_turns.append(self._close)

    def _allows(self, origin: str | None, environ: dict[str, Any]) -> bool:
        """A browser lets any page open a WebSocket, so the server has to look at who asks."""
        allowed = self._gateway.settings.cors
        own = (origin or "").partition("://")[2] == environ.get("HTTP_HOST")
        return own or origin in allowed or "*" in allowed

    async def _connect(self, sid: str, environ: dict[str, Any], auth: Any) -> None:
        request = HTTPConnection(environ["asgi.scope"])
        token = auth.get("token") if isinstance(auth, dict) else None
        try:
            given = token if isinstance(token, str) else bearer(request)
            user = self._gateway.identify(given, self._users, request.query_params.get("token"))
            if len(self._sockets) >= (limit := self._gateway.settings.max_turns):
                raise HTTPException(429, f"the server has {limit} open sockets")
            if user and user.conversation_id is None and not self._config.session_persistence:
                user = user._replace(conversation_id=sid)  # it can reach nobody else's
            if user:
                user.require(require_id(user.conversation_id) if user.conversation_id else "")
        except HTTPException as error:
            raise socketio.exceptions.ConnectionRefusedError(error.detail) from None
        self._sockets[sid] = _Socket(user)

    async def _disconnect(self, sid: str, *reason: object) -> None:
        self._leave(sid)
        self._sockets.pop(sid, None)

    async def _handle(
        self, handler: Callable[[str, dict[str, Any]], Awaitable[None]], sid: str, *data: Any
    ) -> dict[str, Any]:
        """Gives the acknowledgement, for a client that asks for one."""
        self._handling.add(asyncio.current_task())
        try:
            body = data[0] if data and data[0] is not None else {}
            if not isinstance(body, dict):
                raise HTTPException(400, "an event's data must be an object")
            if sid in self._sockets:
                await handler(sid, body)
        except Exception as error:
            status, cause = refusal(error)
            if status == 500:
                log.exception("a socket's message failed")
            answer = {"error": cause, "status": status}
            await self._emit("error", answer, [sid])
            return answer
        finally:
            self._handling.discard(asyncio.current_task())
        return {"status": 200}

    async def _open_session(self, sid: str, body: dict[str, Any]) -> None:
        user, given = self._sockets[sid].user, body.get("session_id")
        if given is None:
            given = user.conversation_id if user else uuid.uuid4().hex
        id = self._conversation(sid, given)
        await self._emit("session_confirm", given, [sid])
        self._join(sid, id)

    async def _answer(self, sid: str, body: dict[str, Any]) -> None:
        key = self._config.metadata_key
        text, metadata = body.get("message"), body.get(key) or {}
        if not isinstance(text, str):
            raise HTTPException(400, "`message` must be a string: what the user wrote")
        if isinstance(metadata, str):
            metadata = parse_json(metadata, f"`{key}`")
        if not isinstance(metadata, dict):
            raise HTTPException(400, f"`{key}` must be an object")
        id = self._conversation(sid, body.get("session_id"))
        self._join(sid, id)

        async def turn() -> None:
            reply = await self._gateway.bot.send(
                id,
                text,
                metadata=metadata,
                channel=CHANNEL,
                on_progress=lambda message: self._say(id, [message]),
            )
            await self._deliver(id, reply.messages)

        await self._gateway.run(id, turn)
        if room := self._rooms.get(id):
            room.next_look = 0.0  # an agent may have set to work

    def _conversation(self, sid: str, given: object) -> str:
        socket = self._sockets[sid]
        own = socket.user and socket.user.conversation_id
        if not self._config.session_persistence:
            given = own or sid
        elif given is None:
            given = own or socket.conversation_id
        if type(given) not in (str, int):
            raise HTTPException(400, "`session_id` must be a string: the conversation's id")
        if socket.user:
            socket.user.require(str(given))
        return require_id(str(given))

    def _join(self, sid: str, id: str) -> None:
        if (socket := self._sockets.get(sid)) and socket.conversation_id != id:
            self._leave(sid)
            socket.conversation_id = id
            room = self._rooms.setdefault(id, _Room())
            room.sids.add(sid)
            room.watcher = room.watcher or asyncio.create_task(self._watch(id, room))

    def _leave(self, sid: str) -> None:
        if (socket := self._sockets.get(sid)) and socket.conversation_id is not None:
            self._rooms[socket.conversation_id].sids.discard(sid)
            socket.conversation_id = None

    def _listeners(self, id: str) -> list[str]:
        sids = self._rooms[id].sids if id in self._rooms else set()
        return [sid for sid in sids if not ((user := self._sockets[sid].user) and user.expired)]

    async def _watch(self, id: str, room: _Room) -> None:
        """Pass on what is said in the background, whichever replica's turn it was said in."""
        host = self._host
        while room.sids:
            if time.monotonic() >= room.next_look and not self._gateway.stopping.is_set():
                room.next_look = time.monotonic() + IDLE_LOOK
                with suppress(StoreError):  # the messages are still there
                    state = await host.store.read(id)
                    if state and state.outbox and self._listeners(id):
                        reply = await host.take(id, lambda: not self._listeners(id))
                        await self._deliver(id, reply.messages)
                    if state and state.working:
                        room.next_look = 0.0
            await host.background.pause(id, LOOK_AGAIN)
        del self._rooms[id]

    async def _deliver(self, id: str, messages: list[Message]) -> None:
        """What no socket is left to take is kept for the next."""

        async def keep(ctx: TurnContext) -> list[BotEvent]:
            ctx.state.outbox[:0] = [plain({"event": "bot", **it._asdict()}) for it in messages]
            return []

        if self._listeners(id):
            await self._say(id, messages)
        elif messages:
            await self._host.turn(id, keep)

    async def _say(self, id: str, messages: list[Message]) -> None:
        for message in messages:
            for part in _parts(message):
                await self._emit(self._config.bot_message_evt, part, self._listeners(id))

    async def _emit(self, event: str, data: object, sids: Iterable[str]) -> None:
        for sid in sids:
            await self.server.emit(event, data, to=sid, namespace=self._namespace)

    async def _close(self) -> None:
        """End the transports and not the sessions, so that clients connect again by themselves."""
        if handling := [task for task in self._handling if task]:
            await asyncio.wait(handling, timeout=_CLOSE_SECONDS)
        watchers = [room.watcher for room in self._rooms.values() if room.watcher]
        if self.server.eio.sockets:
            with suppress(TimeoutError):  # it waits until each client has fetched its last packet
                await asyncio.wait_for(self.server.eio.disconnect(), _CLOSE_SECONDS)
        if watchers:
            await asyncio.wait(watchers, timeout=2 * LOOK_AGAIN)
        await self.server.shutdown()


async def _refuse(sid: str, body: dict[str, Any]) -> None:
    raise HTTPException(413 if body.get("status") == 413 else 400, str(body.get("error")))


def _packets(limit: int, namespace: str) -> Any:
    """A kind of packet that turns into `_UNREADABLE` where the library's would be dropped."""

    class Json:
        dumps = staticmethod(packet.Packet.json.dumps)

        @staticmethod
        def loads(text: str) -> Any:
            if len(text.encode(errors="replace")) > limit:
                raise HTTPException(413, f"the message is larger than {limit} bytes")
            return parse_json(text, "the message")

    class Packet(packet.Packet):  # type: ignore[misc]
        json = Json
        packet_type: int
        data: Any

        def decode(self, encoded: object) -> int:
            try:
                if not (isinstance(encoded, str) and encoded[0] in "0123"):
                    raise ValueError
                if super().decode(encoded):  # the number of binary parts to come
                    raise ValueError
                match self.packet_type, self.data:
                    case (packet.EVENT, [str(), *_]) | (0 | 1 | 3, _):
                        return 0
                raise ValueError
            except HTTPException as error:
                cause = {"status": error.status_code, "error": error.detail}
            except ValueError:
                cause = {"status": 400, "error": "the message is no Socket.IO event in JSON"}
            self.packet_type, self.namespace = packet.EVENT, namespace
            self.data = [_UNREADABLE, cause]
            return 0

    return Packet


def _parts(message: Message) -> Iterator[object]:
    """A message as the widgets take it."""
    paragraphs = [text for text in (message.text or "").strip().split("\n\n") if text]
    if message.buttons:
        *earlier, last = paragraphs or [""]
        yield from ({"text": text, "quick_replies": []} for text in earlier)
        replies = [
            {"content_type": "text", "title": button.title, "payload": button.payload}
            for button in message.buttons
        ]
        yield {"text": last, "quick_replies": replies}
    else:
        yield from ({"text": text} for text in paragraphs)
    if custom := message.custom:
        # Rasa sends only what stands under `data`, and nothing of a message without.
        yield custom.get("data", custom) if isinstance(custom, dict) else custom
    if message.image:
        yield {"attachment": {"type": "image", "payload": {"src": message.image}}}
    if message.attachment:
        yield {"attachment": message.attachment}
