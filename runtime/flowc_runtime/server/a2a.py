"""`serve --a2a`: the assistant as an A2A agent, over JSON-RPC in versions 1.0 and 0.3."""

import json
import uuid
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, NoReturn, TypeVar

from a2a import types
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import RequestHandler
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.server.routes import create_jsonrpc_routes
from a2a.utils import errors
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute

from flowc_runtime.agents.card_fetching import WELL_KNOWN_PATHS
from flowc_runtime.errors import StoreError
from flowc_runtime.server import a2a_tasks
from flowc_runtime.server.gateway import Gateway, json_response
from flowc_runtime.spec.patterns import is_pattern

PATH = "/a2a"

T = TypeVar("T")


def routes(gateway: Gateway) -> list[BaseRoute]:
    gateway.bot._background.observers.append(a2a_tasks.note_background_turn)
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
        for id, entry in gateway.bot._services.program.entries.items()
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
        self._gateway, self._bot = gateway, gateway.bot

    async def on_message_send(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> types.Task:
        message = params.message
        if not message.message_id or not message.parts:
            raise errors.InvalidParamsError("a message needs an id and a part")
        context_id = message.context_id or str(uuid.uuid4())
        if message.task_id:
            context_id = a2a_tasks.context_of(message.task_id)
        return await self._run(
            context_id, partial(a2a_tasks.answer, self._bot, context_id, message)
        )

    async def on_get_task(
        self, params: types.GetTaskRequest, context: ServerCallContext
    ) -> types.Task:
        return await _explained(a2a_tasks.look_up(self._bot, params.id))

    async def on_cancel_task(
        self, params: types.CancelTaskRequest, context: ServerCallContext
    ) -> types.Task:
        work = partial(a2a_tasks.cancel, self._bot, params.id)
        return await self._run(a2a_tasks.context_of(params.id), work)

    on_list_tasks = on_get_extended_agent_card = _unsupported
    on_message_send_stream = on_subscribe_to_task = _unsupported
    on_create_task_push_notification_config = _unsupported
    on_get_task_push_notification_config = _unsupported
    on_list_task_push_notification_configs = _unsupported
    on_delete_task_push_notification_config = _unsupported

    async def _run(
        self, context_id: str, work: Callable[[], Coroutine[Any, Any, types.Task]]
    ) -> types.Task:
        async def turn() -> types.Task | errors.A2AError:
            try:
                return await work()
            except errors.A2AError as refusal:  # the caller's mistake, and no failure to log
                return refusal

        outcome = await _explained(self._gateway.run(a2a_tasks.conversation_of(context_id), turn))
        if isinstance(outcome, errors.A2AError):
            raise outcome
        return outcome


async def _explained(work: Awaitable[T]) -> T:
    """Left alone, the SDK would show the caller the text of any exception."""
    try:
        return await work
    except HTTPException as error:
        raise errors.InternalError(error.detail) from None
    except StoreError:
        raise errors.InternalError("the task was not saved; try again") from None
