"""A scripted language model, served on loopback as OpenAI's chat API.

    with ScriptedModel("start flow pay", call("look_up", id=7), "Done.") as model:
        async with assistant.open(addresses={"my_group": model.url}) as bot: ...
        assert "pay" in model.prompts[0]

A reply is a text, a `call(...)`, a list of those (one message with several parts), a
starlette `Response`, or a function of the request's body that returns any of them.
"""

import inspect
import json
from itertools import count

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tests.support.servers import Server


def call(tool, raw=None, /, **arguments):
    """A tool call. `raw` is its arguments as text, for those that are not JSON."""
    return {"name": tool, "arguments": json.dumps(arguments) if raw is None else raw}


def completion(content=None, *calls, finish_reason="stop", **fields):
    """A reply with more to it than text and calls."""
    message = {"role": "assistant", "content": content, **fields}
    if calls:
        message["tool_calls"] = list(calls)
    return JSONResponse({"choices": [{"message": message, "finish_reason": finish_reason}]})


def bad_request(message, **fields):
    return JSONResponse({"error": {"message": message, **fields}}, 400)


class ScriptedModel:
    """`otherwise` answers once the script has run out; without it, that is an HTTP 400."""

    def __init__(self, *replies, otherwise=None):
        self._ids = count(1)
        self.script(*replies, otherwise=otherwise)
        route = Route("/{path:path}", self._answer, methods=["POST"])
        self.server = Server(Starlette(routes=[route]))
        self.url = self.server.url + "/v1"

    def script(self, *replies, otherwise=None):
        """Start afresh, with these replies."""
        self.replies = list(replies)
        self.otherwise = otherwise
        self.requests = []  # the bodies
        self.http = []  # the starlette requests, for their URLs and headers

    @property
    def prompts(self):
        """The text of all the messages of each request."""
        return [
            "\n".join(message.get("content") or "" for message in body["messages"])
            for body in self.requests
        ]

    def tools(self, request=-1):
        """The tools that a request offered, by name."""
        offered = self.requests[request].get("tools", [])
        return {tool["function"]["name"]: tool["function"] for tool in offered}

    def results(self, request=-1):
        """The tool results that a request carried."""
        messages = self.requests[request]["messages"]
        return [message["content"] for message in messages if message["role"] == "tool"]

    async def _answer(self, request):
        body = await request.json()
        self.requests.append(body)
        self.http.append(request)
        reply = self.replies.pop(0) if self.replies else self.otherwise
        if inspect.isfunction(reply):
            reply = reply(body)
        if inspect.isawaitable(reply):
            reply = await reply
        if reply is None:
            return JSONResponse({"error": {"message": "the script has run out"}}, 400)
        if isinstance(reply, Response):
            return reply
        parts = reply if isinstance(reply, list) else [reply]
        text = "".join(part for part in parts if isinstance(part, str))
        message = {"role": "assistant", "content": text or None}
        if calls := [part for part in parts if isinstance(part, dict)]:
            message["tool_calls"] = [
                {"id": f"call_{next(self._ids)}", "type": "function", "function": part}
                for part in calls
            ]
        return JSONResponse(
            {
                "model": "scripted",
                "choices": [{"index": 0, "message": message}],
                "usage": {"prompt_tokens": 11, "completion_tokens": 3},
            }
        )

    def __enter__(self):
        self.server.__enter__()
        return self

    def __exit__(self, *exception):
        self.server.__exit__(*exception)
