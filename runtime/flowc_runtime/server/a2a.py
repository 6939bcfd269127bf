"""`serve --a2a`: the assistant as an A2A agent, over JSON-RPC in versions 1.0 and 0.3."""

import asyncio
import hmac
import ipaddress
import json
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from functools import partial
from typing import Any, NoReturn, TypeVar, cast

from a2a import helpers, types
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import RequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.utils import errors
from a2a.utils import task as paging
from a2a.utils.proto_utils import validate_proto_required_fields
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute

from flowc_runtime.agents.a2a.parts import data_of, text_of, with_integers
from flowc_runtime.errors import StoreError
from flowc_runtime.host import tasks
from flowc_runtime.server import a2a_card
from flowc_runtime.server.a2a_card import PATH
from flowc_runtime.server.gateway import Gateway, json_response, outcome
from flowc_runtime.spec.values import plain

T = TypeVar("T")

BRIEF_WAIT = 0.1  # seconds: with `returnImmediately`, a turn this quick still comes back whole
LONGEST_WAIT = 25.0  # for a sub-agent in the background; proxies drop a request at about 30
PAGE_SIZE = 50

_VERSION = "A2A-Version"
_PROXIED = ("forwarded", "x-forwarded-for", "x-forwarded-proto", "x-real-ip", "via")


def routes(gateway: Gateway) -> list[BaseRoute]:
    gateway.host.background.observers.append(tasks.note_background_turn)
    [rpc] = create_jsonrpc_routes(_Handler(gateway), PATH, enable_v0_3_compat=True)
    dispatch: Callable[[Request], Awaitable[Response]] = rpc.endpoint

    async def call(request: Request) -> Response:
        try:
            data = await gateway.read_json(request)  # within limits
        except HTTPException as error:
            if error.status_code != 400:
                raise
            return _error(None, -32700 if "not JSON" in error.detail else -32600, error.detail)
        if data.get("method") == "ListTasks" and not _may_list(gateway, request, data):
            cause = "give a `contextId`: a server with no token lists no other caller's tasks"
            return _error(data.get("id"), -32602, cause)
        scope = dict(request.scope)
        if _VERSION not in request.headers and (version := request.query_params.get(_VERSION)):
            scope["headers"] = [*scope["headers"], (_VERSION.lower().encode(), version.encode())]

        async def replay() -> dict[str, Any]:
            return {"type": "http.request", "body": json.dumps(data).encode()}

        response = await dispatch(Request(scope, replay))
        if response.media_type != "application/json":
            return response
        return json_response(with_integers(json.loads(bytes(response.body))))

    return [gateway.route("POST", PATH, call), *a2a_card.routes(gateway)]


def _error(id: object, code: int, message: str) -> Response:
    return json_response({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})


def _may_list(gateway: Gateway, request: Request, call: dict[str, Any]) -> bool:
    """With no token, a context's id is all that keeps callers on other machines apart."""
    params = call.get("params")
    if gateway.settings.token or (isinstance(params, dict) and params.get("contextId")):
        return True
    try:
        local = ipaddress.ip_address(request.client.host if request.client else "").is_loopback
    except ValueError:
        return False
    return local and not any(header in request.headers for header in _PROXIED)


def _unsupported(*_: Any, **__: Any) -> NoReturn:
    raise errors.UnsupportedOperationError


def _no_push(*_: Any, **__: Any) -> NoReturn:
    raise errors.PushNotificationNotSupportedError


class _Handler(RequestHandler):
    """The SDK's own handler keeps running tasks in the process, which a replica must not."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._host = gateway, gateway.host

    async def on_message_send(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> types.Task:
        _validate(params)
        message = self._incoming(params.message)
        send = self._accept if params.configuration.return_immediately else self._answer
        return _as_task(await _explained(send(message)))

    async def on_get_task(
        self, params: types.GetTaskRequest, context: ServerCallContext
    ) -> types.Task:
        validate_proto_required_fields(params)
        paging.validate_history_length(params)
        return _as_task(await _explained(tasks.look_up(self._host, params.id)))

    async def on_cancel_task(
        self, params: types.CancelTaskRequest, context: ServerCallContext
    ) -> types.Task:
        validate_proto_required_fields(params)
        work = partial(tasks.cancel, self._host, params.id)
        return _as_task(await _explained(self._run(tasks.context_of(params.id), work)))

    async def on_list_tasks(
        self, params: types.ListTasksRequest, context: ServerCallContext
    ) -> types.ListTasksResponse:
        paging.validate_history_length(params)
        paging.validate_page_size(
            size := params.page_size if params.HasField("page_size") else PAGE_SIZE
        )
        cursor = paging.decode_list_tasks_cursor(params.page_token)
        if params.page_token and cursor is None:
            raise errors.InvalidParamsError("`pageToken` is not one that this server gave")
        since = params.status_timestamp_after.ToNanoseconds()
        if params.status not in types.TaskState.values():
            raise errors.InvalidParamsError("`status` is no state of a task")
        state = types.TaskState.Name(params.status) if params.status else None
        records = await _explained(tasks.listed(self._host, params.context_id))
        found = [
            (paging.ListTasksCursor(_nanoseconds(each), each["id"]), each)
            for each in records
            if state in (None, each["state"]) and _nanoseconds(each) >= since
        ]
        found.sort(key=lambda pair: pair[0].sort_key(), reverse=True)
        rest = [pair for pair in found if not cursor or pair[0].sort_key() < cursor.sort_key()]
        page = [_as_task(record) for _, record in rest[:size]]
        if not params.include_artifacts:
            for task in page:
                task.ClearField("artifacts")
        token = paging.encode_list_tasks_cursor(rest[size - 1][0]) if len(rest) > size else ""
        return types.ListTasksResponse(
            tasks=page, next_page_token=token, page_size=size, total_size=len(found)
        )

    on_get_extended_agent_card = on_message_send_stream = on_subscribe_to_task = _unsupported
    on_create_task_push_notification_config = _no_push
    on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = _no_push
    on_delete_task_push_notification_config = _no_push

    def _incoming(self, message: types.Message) -> tasks.Incoming:
        parts = [part for part in data_of(message.parts) if isinstance(part, dict)]
        data = {key: value for part in parts for key, value in part.items()}
        id, text, context_id = message.message_id, text_of(message.parts), message.context_id
        if message.task_id:
            context_id = tasks.context_of(message.task_id)
        opens = not (message.task_id or context_id)
        if opens:  # the same on every replica, so that the message can be sent again
            key = (self._gateway.settings.token or "").encode()
            digest = hmac.digest(key, ascii((id, text, data)).encode(), "sha256")
            context_id = str(uuid.UUID(bytes=digest[:16], version=4))
        elif message.context_id not in ("", context_id):
            raise errors.InvalidParamsError("`contextId` is not that of the task")
        return tasks.Incoming(id, context_id, message.task_id, text, data, opens)

    async def _answer(self, message: tasks.Incoming) -> tasks.Record:
        record = await self._run(message.context_id, partial(tasks.answer, self._host, message))
        return await tasks.wait_for(self._host, record, LONGEST_WAIT, self._gateway.stopping)

    async def _accept(self, message: tasks.Incoming) -> tasks.Record:
        accepted: asyncio.Future[tasks.Record] = asyncio.Future()
        work = partial(tasks.answer, self._host, message, accepted.set_result)
        turn = self._start(message.context_id, work)
        either: list[asyncio.Future[Any]] = [turn, accepted]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([turn], timeout=BRIEF_WAIT)
        return _result(turn) if turn.done() else accepted.result()

    async def _run(
        self, context_id: str, work: Callable[[], Coroutine[Any, Any, tasks.Record]]
    ) -> tasks.Record:
        await asyncio.wait([turn := self._start(context_id, work)])
        return _result(turn)

    def _start(
        self, context_id: str, work: Callable[[], Coroutine[Any, Any, tasks.Record]]
    ) -> asyncio.Task[tasks.Record | tasks.Refusal]:
        async def turn() -> tasks.Record | tasks.Refusal:
            try:
                return await work()
            except tasks.Refusal as refusal:  # the caller's mistake, and no failure to log
                return refusal

        return self._gateway.start(tasks.conversation_of(context_id), turn)


def _result(turn: asyncio.Task[tasks.Record | tasks.Refusal]) -> tasks.Record:
    if isinstance(result := outcome(turn), tasks.Refusal):
        raise result
    return result


def _validate(params: types.SendMessageRequest) -> None:
    validate_proto_required_fields(params)
    configuration = params.configuration
    paging.validate_history_length(configuration)
    if configuration.HasField("task_push_notification_config"):
        _no_push()
    for part in params.message.parts:
        if (kind := part.WhichOneof("content")) is None:
            raise errors.InvalidParamsError("a part of the message has no content")
        readable = _is_readable(part.media_type) if part.media_type else kind in ("text", "data")
        if not readable or (kind == "raw" and not text_of([part])):
            raise errors.ContentTypeNotSupportedError(
                f"{part.media_type or 'a file'} is not supported; send text or JSON data"
            )
    modes = configuration.accepted_output_modes
    if modes and not any(map(_is_readable, modes)):
        raise errors.ContentTypeNotSupportedError("this agent answers in text and JSON data")


def _is_readable(media_type: str) -> bool:
    """Clients of 0.3 also write `text`, `data` and `json`."""
    kind = media_type.lower().partition(";")[0].strip()
    return (
        kind.startswith(("text", "*")) or kind.endswith(("json", "application/*")) or kind == "data"
    )


async def _explained(work: Awaitable[T]) -> T:
    """Left alone, the SDK would show the caller the text of any exception."""
    try:
        return await work
    except tasks.Refusal as refusal:
        name, *explanation = refusal.args
        raise getattr(errors, f"{name}Error")(*explanation) from None
    except HTTPException as error:
        raise errors.InternalError(error.detail) from None
    except StoreError:
        raise errors.InternalError("the task was not saved; try again") from None


def _nanoseconds(record: tasks.Record) -> int:
    return int(record["time"] * 1e6) * 1000


def _as_task(record: tasks.Record) -> types.Task:
    task = types.Task(id=record["id"], context_id=tasks.context_of(record["id"]))
    task.status.state = cast(types.TaskState, types.TaskState.Value(record["state"]))
    task.status.timestamp.FromNanoseconds(_nanoseconds(record))
    if parts := [part for message in record["said"] for part in _parts(message)]:
        message = helpers.new_message(parts, task.context_id, task.id)
        message.message_id = f"{task.id}.{record['time']}"  # the same at every look
        task.status.message.CopyFrom(message)
    if record["slots"]:
        data = helpers.new_data_part(record["slots"])
        task.artifacts.add(artifact_id="slots", name="slots", parts=[data])
    return task


def _parts(message: Mapping[str, Any]) -> list[types.Part]:
    parts = [helpers.new_text_part(message["text"])] if message["text"] else []
    extras = ("buttons", "image", "attachment", "custom")
    if data := {key: message[key] for key in extras if key in message}:
        parts.append(helpers.new_data_part(plain(data)))
    return parts
