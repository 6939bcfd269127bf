"""`serve --a2a`: the assistant as an A2A agent, over JSON-RPC in versions 1.0 and 0.3."""

import json
import uuid
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, NoReturn, cast

from a2a import helpers, types
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import RequestHandler
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.server.routes import create_jsonrpc_routes
from a2a.utils import errors
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute

from flowc_runtime.agents.a2a.parts import data_of, text_of
from flowc_runtime.agents.card_fetching import WELL_KNOWN_PATHS
from flowc_runtime.errors import StoreError
from flowc_runtime.host import tasks
from flowc_runtime.server.gateway import Gateway, json_response
from flowc_runtime.spec.patterns import is_pattern
from flowc_runtime.spec.values import plain

PATH = "/a2a"


def routes(gateway: Gateway) -> list[BaseRoute]:
    gateway.host.background.observers.append(tasks.note_background_turn)
    [rpc] = create_jsonrpc_routes(_Handler(gateway), PATH, enable_v0_3_compat=True)
    dispatch: Callable[[Request], Awaitable[Response]] = rpc.endpoint

    async def call(request: Request) -> Response:
        body = json.dumps(await gateway.read_json(request)).encode()  # within limits

        async def replay() -> dict[str, Any]:
            return {"type": "http.request", "body": body}

        return await dispatch(Request(request.scope, replay))

    async def card(request: Request) -> Response:
        url = str(request.base_url).rstrip("/") + PATH
        return json_response(agent_card_to_dict(_card(gateway, url)))

    return [
        gateway.route("POST", PATH, call),
        *(
            gateway.route("GET", prefix + path, card, "public")
            for prefix in ("", PATH)
            for path in WELL_KNOWN_PATHS
        ),
    ]


def _card(gateway: Gateway, url: str) -> types.AgentCard:
    skills = [
        types.AgentSkill(
            id=id,
            name=entry.name or id.replace("_", " "),
            description=entry.description or id,
            tags=[id],
        )
        for id, entry in gateway.host.program.entries.items()
        if not is_pattern(id) and entry.guard is not False
    ]
    card = types.AgentCard(
        name=gateway.settings.name,
        description=f"An assistant for: {', '.join(skill.name for skill in skills)}.",
        version="1",
        capabilities=types.AgentCapabilities(streaming=False, push_notifications=False),
        default_input_modes=["text/plain", "application/json"],
        default_output_modes=["text/plain", "application/json"],
        skills=skills,
    )
    for version in ("1.0", "0.3"):
        card.supported_interfaces.add(url=url, protocol_binding="JSONRPC", protocol_version=version)
    if gateway.settings.token:
        card.security_schemes["token"].http_auth_security_scheme.scheme = "bearer"
        card.security_requirements.add().schemes["token"].SetInParent()
    return card


def _unsupported(*_: Any, **__: Any) -> NoReturn:
    raise errors.UnsupportedOperationError


class _Handler(RequestHandler):
    """The SDK's own handler keeps running tasks in the process, which a replica must not."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._host = gateway, gateway.host

    async def on_message_send(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> types.Task:
        message = params.message
        if not message.message_id or not message.parts:
            raise errors.InvalidParamsError("a message needs an id and a part")
        context_id = message.context_id or str(uuid.uuid4())
        if message.task_id:
            context_id = tasks.context_of(message.task_id)
        parts = [part for part in data_of(message.parts) if isinstance(part, dict)]
        data = {key: value for part in parts for key, value in part.items()}
        ids = context_id, message.task_id, message.message_id
        work = partial(tasks.answer, self._host, *ids, text_of(message.parts), data)
        return await _explained(self._run(context_id, work))

    async def on_get_task(
        self, params: types.GetTaskRequest, context: ServerCallContext
    ) -> types.Task:
        return await _explained(tasks.look_up(self._host, params.id))

    async def on_cancel_task(
        self, params: types.CancelTaskRequest, context: ServerCallContext
    ) -> types.Task:
        work = partial(tasks.cancel, self._host, params.id)
        return await _explained(self._run(tasks.context_of(params.id), work))

    on_list_tasks = on_get_extended_agent_card = _unsupported
    on_message_send_stream = on_subscribe_to_task = _unsupported
    on_create_task_push_notification_config = _unsupported
    on_get_task_push_notification_config = _unsupported
    on_list_task_push_notification_configs = _unsupported
    on_delete_task_push_notification_config = _unsupported

    async def _run(
        self, context_id: str, work: Callable[[], Awaitable[tasks.Record]]
    ) -> tasks.Record:
        async def turn() -> tasks.Record | tasks.Refusal:
            try:
                return await work()
            except tasks.Refusal as refusal:  # the caller's mistake, and no failure to log
                return refusal

        outcome = await self._gateway.run(tasks.conversation_of(context_id), turn)
        if isinstance(outcome, tasks.Refusal):
            raise outcome
        return outcome


async def _explained(work: Awaitable[tasks.Record]) -> types.Task:
    """Left alone, the SDK would show the caller the text of any exception."""
    try:
        return _as_task(await work)
    except tasks.Refusal as refusal:
        name, *explanation = refusal.args
        raise getattr(errors, f"{name}Error")(*explanation) from None
    except HTTPException as error:
        raise errors.InternalError(error.detail) from None
    except StoreError:
        raise errors.InternalError("the task was not saved; try again") from None


def _as_task(record: tasks.Record) -> types.Task:
    task = types.Task(id=record["id"], context_id=tasks.context_of(record["id"]))
    task.status.state = cast(types.TaskState, types.TaskState.Value(record["state"]))
    task.status.timestamp.FromMicroseconds(int(record["time"] * 1e6))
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
