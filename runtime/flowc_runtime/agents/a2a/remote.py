"""One external agent, through the official SDK. Whatever goes wrong is a `CallError`."""

import asyncio
import json
import uuid
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from typing import Any, NamedTuple, cast

import httpx2
from a2a import types
from a2a.client import A2AClientError, Client, ClientConfig, ClientFactory
from a2a.utils import errors

from flowc_runtime.agents import cards
from flowc_runtime.agents.a2a.discovery import discover
from flowc_runtime.agents.a2a.parts import with_integers
from flowc_runtime.errors import CallError
from flowc_runtime.net import http
from flowc_runtime.net.credentials import Credentials
from flowc_runtime.net.redaction import excerpt
from flowc_runtime.net.retries import pause_or_raise, retrying
from flowc_runtime.spec.agents import ExternalAgent
from flowc_runtime.spec.environment import number

REQUEST_TIMEOUT = 10.0  # to look a task up, or to cancel it
MAX_REPLY_BYTES = 8 << 20  # of one reply, or of a whole stream


class Unreachable(CallError):
    """The request was never delivered, so it is safe to make again."""


class TaskGone(CallError):
    pass


class Broken(CallError):
    """The reply broke off. The task may well go on."""


class Silent(CallError):
    pass


class _Http(http.Client):
    def build_request(self, *args: Any, **options: Any) -> httpx2.Request:
        """An agent that wants an integer is not sent `2.0`."""
        if options.get("json") is not None:
            options["json"] = with_integers(options["json"])
        return super().build_request(*args, **options)


class Connection(NamedTuple):
    client: Client
    streams: bool
    pushes: bool  # to us, so it is configured on both sides


class RemoteAgent:
    def __init__(self, spec: ExternalAgent, url: str | None, closing: AsyncExitStack) -> None:
        self.owner = f"the agent `{spec.name}`"
        self._spec = spec
        self._override = url
        self._credentials = Credentials(spec.auth, self.owner)
        self._attempts = max(1, int(number(spec.max_retries, self.owner) or 0))
        self._http = _Http(MAX_REPLY_BYTES, self._credentials, REQUEST_TIMEOUT / 2)
        self._connection: Connection | None = None
        closing.push_async_callback(self._http.aclose)

    def redact(self, text: str) -> str:
        """The agent's own words, fit for one line of a log."""
        return excerpt(self._credentials.redact(text))

    async def connect(self) -> Connection:
        """Read the card and see that the agent answers. It gets no message and no task."""
        if self._connection is None:
            self._connection = await retrying(self._open, self._attempts, on=CallError)
        return self._connection

    async def send(
        self, request: types.SendMessageRequest, patience: float
    ) -> AsyncGenerator[types.StreamResponse]:
        """The agent's events, each within `patience` seconds of the last."""
        client = (await self.connect()).client
        for attempt in range(1, self._attempts + 1):
            events = client.send_message(request)
            try:
                async with aclosing(cast(AsyncGenerator[types.StreamResponse], events)):
                    while True:
                        async with self._talking(patience):
                            event = await anext(events, None)
                        if event is None:
                            return
                        yield event
            except Unreachable as error:
                await pause_or_raise(error, attempt, self._attempts)

    async def get_task(self, id: str, seconds: float = REQUEST_TIMEOUT) -> types.Task:
        client = (await self.connect()).client
        async with self._talking(min(seconds, REQUEST_TIMEOUT)):
            return await client.get_task(types.GetTaskRequest(id=id))

    async def cancel_task(self, id: str) -> None:
        client = (await self.connect()).client
        async with self._talking(REQUEST_TIMEOUT):
            with suppress(
                errors.TaskNotCancelableError,
                errors.TaskNotFoundError,
                errors.UnsupportedOperationError,
            ):
                await client.cancel_task(types.CancelTaskRequest(id=id))

    async def _open(self) -> Connection:
        card, interface = await discover(self._spec, self._override, self._credentials)
        pushes = bool(self._spec.push_notification_url) and cards.offers(card, "pushNotifications")
        streams = cards.offers(card, "streaming") and not pushes
        # Cards are often wrong about the version, so the agent itself is asked.
        stated = self._client(interface, streams)
        other = self._client(interface._replace(legacy=not interface.legacy), streams)
        if not await self._understands(stated):
            with suppress(CallError):
                if await self._understands(other):
                    return Connection(other, streams, pushes)
        return Connection(stated, streams, pushes)

    def _client(self, interface: cards.Interface, streams: bool) -> Client:
        card = types.AgentCard(capabilities={"streaming": streams})
        card.supported_interfaces.add(
            url=interface.url,
            protocol_binding=interface.binding,
            protocol_version="0.3" if interface.legacy else "1.0",
            tenant=interface.tenant,
        )
        config = ClientConfig(
            httpx_client=self._http,
            polling=not streams,
            supported_protocol_bindings=[interface.binding],
        )
        return ClientFactory(config).create(card)

    async def _understands(self, client: Client) -> bool:
        """Whether it knows this version's way of asking for a task, which does not exist."""
        async with self._talking(REQUEST_TIMEOUT):
            try:
                await client.get_task(types.GetTaskRequest(id=str(uuid.uuid4())))
            except errors.TaskNotFoundError:
                pass
            except errors.A2AError as error:
                if isinstance(error, A2AClientError) and _is_outage(error.__cause__):
                    raise
                return False
        return True

    @asynccontextmanager
    async def _talking(self, seconds: float) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            raise Silent(f"{self.owner} did not answer within {round(seconds, 2):g} s") from None
        except errors.TaskNotFoundError:
            raise TaskGone(f"{self.owner} no longer knows the task") from None
        except Exception as error:  # the SDK raises anything at a malformed reply
            raise self._explain(error) from None

    def _explain(self, error: Exception) -> CallError:
        """Without the SDK's own text where that quotes the address, which may be secret."""
        match error.__cause__:
            case httpx2.ConnectError() | httpx2.ConnectTimeout() as cause:
                why = self.redact(str(cause)) or "timed out"
                return Unreachable(f"{self.owner} cannot be reached ({why})")
            case httpx2.HTTPStatusError(response=response) if (
                isinstance(error, A2AClientError) or response.status_code == 404
            ):
                return http.refusal(response, f"{self.owner} failed: HTTP {response.status_code}")
            case http.ReplyTooLarge() as cause:
                problem = str(cause)
            case httpx2.HTTPError() as cause:
                why = type(cause).__name__
                return Broken(f"{self.owner} failed: the connection broke ({why})")
            case cause if json.JSONDecodeError in (type(error), type(cause)):  # half an event
                return Broken(f"{self.owner} failed: its reply is not JSON")
            case _ if isinstance(error, CallError):
                problem = str(error)
            case _ if isinstance(error, errors.A2AError):
                problem = self.redact(f"{type(error).__name__}: {error}")
            case _:  # its text may quote the reply, cut so that no secret would be known
                problem = f"its reply is malformed ({type(error).__name__})"
        return CallError(f"{self.owner} failed: {problem}")


def _is_outage(cause: BaseException | None) -> bool:
    """400 and 501 come from a server that is up, and may speak the other version."""
    if isinstance(cause, httpx2.HTTPStatusError):
        return cause.response.status_code not in (400, 501)
    return cause is not None
