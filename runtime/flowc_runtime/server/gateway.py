"""What every route shares: the bot, the token, the limits, and turns that run to their end.

A route refuses a request by raising `HTTPException(status, "the cause")`.
"""

import asyncio
import hmac
import json
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from typing import Any, Literal, NoReturn, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import Response
from starlette.routing import Route

from flowc_runtime.errors import StoreError
from flowc_runtime.host.bot import Bot
from flowc_runtime.server.settings import ServerSettings
from flowc_runtime.server.users import User, UserTokens, unauthorized
from flowc_runtime.spec.values import nests_deeper
from flowc_runtime.stores import check_id

log = logging.getLogger("flowc.server")

T = TypeVar("T")
Handler = Callable[[Request], Awaitable[Response]]
Access = Literal[
    "public",  # never asks for the token
    "user",  # takes a user's token in its place
    "client",  # asks for it, if the server has one or takes users' tokens
    "admin",  # asks for it, and is off if the server has none
]

MAX_NESTING = 64  # of a JSON body
_SEND_TOKEN = "send the server's token as `Authorization: Bearer TOKEN`"


def json_response(
    data: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    # In ASCII, because a user's text may hold a lone surrogate, which UTF-8 cannot.
    return Response(json.dumps(data), status, headers, "application/json")


class Gateway:
    def __init__(self, bot: Bot[Any], settings: ServerSettings) -> None:
        self.bot, self.host = bot, bot.host
        self.settings = settings
        self.stopping = asyncio.Event()  # endless responses must end when it is set
        self.after_turns: list[Callable[[], Awaitable[None]]] = []  # to do when it stops
        self.users = None
        if settings.jwt_key is not None:
            self.users = UserTokens(settings.jwt_key, settings.jwt_method)
        self._turns: set[asyncio.Task[Any]] = set()
        self._queued: Counter[str] = Counter()

    def route(self, method: str, path: str, handler: Handler, access: Access = "client") -> Route:
        async def guarded(request: Request) -> Response:
            self.authorize(request, access)
            return await handler(request)

        return Route(path, guarded, methods=[method])

    def authorize(self, request: Request, access: Access = "client") -> None:
        """Where `access` is `user`, it leaves the user or None in `request.state.user`."""
        token = self.settings.token
        if access == "admin" and token is None:
            raise HTTPException(
                403, "this route is off until the server has a token; set FLOWC_TOKEN"
            )
        if access == "user":
            in_url = request.query_params.get("token") if self.users else None
            request.state.user = self.identify(bearer(request), self.users, in_url)
        elif access != "public" and (token or self.users) and not self._is_own(bearer(request)):
            raise unauthorized(_SEND_TOKEN)

    def identify(
        self, given: str | None, users: UserTokens | None, in_url: str | None = None
    ) -> User | None:
        """Whose token this is. None for a client that may speak in any conversation.

        The server's own token never counts `in_url`, which proxies log.
        """
        if self._is_own(given) or (self.settings.token is None and users is None):
            return None
        if users is None:
            raise unauthorized(_SEND_TOKEN)
        if not (token := given or in_url):
            raise unauthorized("send a token")
        return users.verify(token)

    def _is_own(self, given: str | None) -> bool:
        if given is None or (token := self.settings.token) is None:
            return False
        return hmac.compare_digest(given.encode(errors="replace"), token.encode())

    async def read_json(self, request: Request) -> dict[str, Any]:
        """The request's body, which must be a JSON object within the limits."""
        limit, body = self.settings.max_body, bytearray()
        too_large = f"the body is larger than {limit} bytes"
        if int(request.headers.get("content-length", 0)) > limit:
            raise HTTPException(413, too_large)
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise HTTPException(413, too_large)
        except ClientDisconnect:
            raise HTTPException(400, "the body was cut off") from None
        if not isinstance(data := parse_json(body, "the body"), dict):
            raise HTTPException(400, "the body must be a JSON object")
        return data

    async def run(self, conversation_id: str, turn: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """`start` a turn and wait for it. It goes on if this wait is cancelled."""
        task = self.start(conversation_id, turn)
        await asyncio.wait([task])
        return outcome(task)

    def start(
        self, conversation_id: str, turn: Callable[[], Coroutine[Any, Any, T]]
    ) -> asyncio.Task[T]:
        """Run a turn apart from its request, so that no client can cut it short."""
        self._admit(conversation_id)
        started = time.perf_counter()

        def finished(task: asyncio.Task[T]) -> None:
            self._turns.remove(task)
            self._queued[conversation_id] -= 1
            if not self._queued[conversation_id]:
                del self._queued[conversation_id]
            _log_outcome(task, conversation_id, time.perf_counter() - started)

        task = asyncio.create_task(turn())
        task.add_done_callback(finished)
        self._turns.add(task)
        self._queued[conversation_id] += 1
        return task

    async def finish(self, timeout: float) -> None:
        """Take no more turns, and give the running ones `timeout` seconds to end."""
        self.stopping.set()
        if self._turns:
            await asyncio.wait(self._turns, timeout=timeout)
        for task in self._turns:
            task.cancel()
        if self._turns:
            await asyncio.wait(self._turns, timeout=5)
        for close in self.after_turns:
            await close()

    def _admit(self, conversation_id: str) -> None:
        settings, later = self.settings, {"Retry-After": "1"}
        require_id(conversation_id)
        if self.stopping.is_set():
            raise HTTPException(503, "the server is stopping", later)
        if self._queued[conversation_id] >= settings.max_queue:
            cause = f"this conversation has {settings.max_queue} unanswered messages"
            raise HTTPException(429, cause, later)
        if len(self._turns) >= settings.max_turns:
            cause = f"the server has {settings.max_turns} unanswered messages"
            raise HTTPException(429, cause, later)


def bearer(request: HTTPConnection) -> str | None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return None
    return given.strip().encode("latin-1").decode(errors="replace")


def parse_json(text: str | bytearray, what: str) -> Any:
    too_deep = f"{what} is nested more than {MAX_NESTING} deep"
    try:
        data = json.loads(text, parse_constant=_refuse_constant)
    except RecursionError:
        raise HTTPException(400, too_deep) from None
    except ValueError as error:
        raise HTTPException(400, f"{what} is not JSON: {error}") from None
    if nests_deeper(data, MAX_NESTING):
        raise HTTPException(400, too_deep)
    return data


def refusal(error: Exception) -> tuple[int, str]:
    """The status and the cause that a client is told."""
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, StoreError):
        return 503, "the conversation could not be loaded or saved; try again"
    return 500, "the server failed; its log has the cause"


def outcome(turn: asyncio.Task[T]) -> T:
    if turn.cancelled():
        raise HTTPException(503, "the server stopped before this turn was over")
    return turn.result()


def require_id(conversation_id: str) -> str:
    try:
        check_id(conversation_id)
    except ValueError as error:
        raise HTTPException(400, str(error)) from None
    return conversation_id


def _log_outcome(task: asyncio.Task[Any], conversation_id: str, seconds: float) -> None:
    extra = {"conversation_id": conversation_id, "seconds": round(seconds, 4)}
    if task.cancelled():
        log.error("a turn was cut off, because the server stopped", extra=extra)
    elif error := task.exception():
        log.error("a turn failed: %s: %s", type(error).__name__, error, extra=extra)
    else:
        log.info("turn", extra=extra)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is no JSON value")
