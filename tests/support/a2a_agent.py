"""A tailor's shop on the installed a2a-sdk, be that 0.3 or 1.x. Run, it prints its address.

It listens at /rpc (JSON-RPC) and /rest (HTTP+JSON). The last word of a message says what to
do; see `Tailor`. Tests steer it, and see what it was sent, through /control.
"""

import asyncio
import json
import logging
import socket
import sys
import threading
from importlib.metadata import version

import httpx
import uvicorn
from a2a import types
from a2a.server import tasks
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Mount

LEGACY = version("a2a-sdk").startswith("0.")
if LEGACY:
    from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
    from a2a.utils import get_data_parts, new_task
else:
    from a2a import helpers
    from a2a.helpers import get_data_parts
    from a2a.helpers import new_task_from_user_message as new_task
    from a2a.server.routes import create_jsonrpc_routes, create_rest_routes

ORDER = {"size": "large", "price": 120, "cloth": {"metres": [2, 1.5]}}


def text(value):
    if LEGACY:
        return types.Part(root=types.TextPart(text=value))
    return helpers.new_text_part(value)


def data(value):
    if LEGACY:
        return types.Part(root=types.DataPart(data=value))
    return helpers.new_data_part(value)


class Tailor(AgentExecutor):
    def __init__(self, control):
        self.control = control

    async def execute(self, context, event_queue):
        message, said = context.message, context.get_user_input()
        task = tasks.TaskUpdater(event_queue, context.task_id, context.context_id)
        self.control["messages"].append(
            {
                "text": said,
                "data": get_data_parts(message.parts),
                "task": context.task_id,
                "context": context.context_id,
            }
        )

        def say(words, *more):
            return task.new_agent_message([text(words), *more])

        word = (said.split() or [""])[-1]
        if word == "chat":
            return await event_queue.enqueue_event(say("Just chatting."))
        if not context.current_task:
            await event_queue.enqueue_event(new_task(message))
        if word == "ask":
            return await task.requires_input(say("Which size?", data({"left": 3})))
        if word == "sketch":
            await task.add_artifact([text("A sketch.")], "sketch")
            return await task.requires_input(say("Like it?"))
        if word == "twice":
            await task.add_artifact([text("What date?")])
            return await task.complete(say("What date?"))
        if word in ("failed", "reject", "cancel", "requires_auth"):
            return await getattr(task, word)(say("No cloth."))
        if word == "raise":
            raise RuntimeError("the needle broke")

        await task.start_work(say("Measuring."))
        while word.startswith("hold") and not self.control["released"]:
            await asyncio.sleep(0.01)
        if context.task_id in self.control["cancelled"]:
            return
        if word == "hold-then-ask":
            return await task.requires_input(say("Which colour?"))
        await task.start_work(say("Sewing."))
        for chunk in "abc":
            await task.add_artifact(
                [text(chunk)], "note", append=chunk != "a", last_chunk=chunk == "c"
            )
        await task.add_artifact([data(self.control["result"])], "order")
        await task.complete(say("Ready."))
        self.control["completed"].append(context.task_id)

    async def cancel(self, context, event_queue):
        self.control["cancelled"].append(context.task_id)
        await tasks.TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def _protocol_app(control):
    configs = tasks.InMemoryPushNotificationConfigStore()
    pushing = {
        "push_config_store": configs,
        "push_sender": tasks.BasePushNotificationSender(httpx.AsyncClient(), configs),
    }
    card = types.AgentCard(
        name="Tailor",
        description="Makes coats.",
        version="1",
        capabilities=types.AgentCapabilities(streaming=True, push_notifications=True),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[],
        **({"url": "/rpc"} if LEGACY else {}),
    )
    store = tasks.InMemoryTaskStore()
    if LEGACY:
        handler = DefaultRequestHandler(Tailor(control), store, **pushing)
        rpc = A2AStarletteApplication(card, handler).routes(rpc_url="/rpc")
        rest = Mount("/rest", A2ARESTFastAPIApplication(card, handler).build())
    else:
        handler = DefaultRequestHandler(Tailor(control), store, card, **pushing)
        rpc = create_jsonrpc_routes(handler, "/rpc")
        rest = Mount("/rest", routes=create_rest_routes(handler))
    return Starlette(routes=[*rpc, rest])


def create_app():
    control = {}
    protocol = _protocol_app(control)

    async def app(scope, receive, send):
        if scope["type"] != "http":
            return await protocol(scope, receive, send)
        request = Request(scope, receive)
        if scope["path"] == "/control":
            control.update(json.loads(await request.body() or "{}"))
            return await JSONResponse(control)(scope, receive, send)
        control["requests"].append(scope["path"])
        if any(request.headers.get(k) != v for k, v in control["require"].items()):
            return await JSONResponse({}, 401)(scope, receive, send)
        if scope["path"].endswith(".json"):
            found = scope["path"] == control["card_path"]
            response = JSONResponse(control["card"], 200 if found else 404)
            return await response(scope, receive, send)
        await protocol(scope, receive, send)

    return app


if __name__ == "__main__":
    logging.disable()
    listener = socket.socket(proto=socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    server = uvicorn.Server(uvicorn.Config(create_app(), log_config=None))
    threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    sys.stdin.read()  # it ends with the process that started it
