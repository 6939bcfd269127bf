"""Scriptable servers that speak MCP and OAuth by hand, faults included."""

import asyncio
import inspect
import uuid
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import JSONResponse, Response


def text(value, **more):
    return {"content": [{"type": "text", "text": value}], **more}


def structured(**data):
    return {"content": [], "structuredContent": data}


def tool(name, parameters=None, required=(), **more):
    """An entry of `tools/list`."""
    schema = {"type": "object", "properties": parameters or {}}
    if required:
        schema["required"] = list(required)
    return {"name": name, "inputSchema": schema, **more}


class MockMcp:
    """An ASGI app: an MCP server with sessions, as before protocol 2026-07-28.

    `answer` is the result of every call, or a function from the call's `params` to
    one. A `Response` in place of a result is sent as it is. `gate` sees each request
    first, and may return a `Response` to send instead.
    """

    def __init__(self, answer=None, tools=()):
        self.answer = answer or text("ok")
        self.pages = {None: {"tools": list(tools)}}  # by cursor
        self.gate = lambda request, message: None
        self.sessions = set()
        self.handshakes = 0
        self.calls = []  # the `params` of each call that ran
        self.headers = []  # of every request

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            response = await self._respond(Request(scope, receive))
            await response(scope, receive, send)

    async def _respond(self, request):
        self.headers.append(request.headers)
        if request.method != "POST":
            return Response(status_code=405)
        message = await request.json()
        if refusal := await _settled(self.gate(request, message)):
            return refusal
        method, params = message["method"], message.get("params", {})
        session = request.headers.get("mcp-session-id")
        if method == "initialize":
            self.handshakes += 1
            self.sessions.add(session := uuid.uuid4().hex)
            result = {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "mock", "version": "1"},
            }
        elif session not in self.sessions:
            return Response(status_code=404 if session else 400)
        elif method == "tools/list":
            result = self.pages[params.get("cursor")]
        elif method == "tools/call":
            self.calls.append(params)
            answer = self.answer
            result = await _settled(answer(params)) if callable(answer) else answer
        else:
            return Response(status_code=202)
        if isinstance(result, Response):
            return result
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": result}
        return JSONResponse(reply, headers={"mcp-session-id": session})


class MockOAuth:
    """An ASGI app that issues `token-0001`, `token-0002`, ..., or sends `refusal`."""

    def __init__(self, expires_in=3600):
        self.expires_in = expires_in
        self.refusal = None
        self.requests = []  # (Authorization header, form)

    @property
    def latest(self):
        return f"token-{len(self.requests):04}"

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            request = Request(scope, receive)
            form = dict(parse_qsl((await request.body()).decode()))
            self.requests.append((request.headers.get("authorization"), form))
            grant = {"access_token": self.latest, "expires_in": self.expires_in}
            await asyncio.sleep(0.01)  # long enough for callers to overlap
            await (self.refusal or JSONResponse(grant))(scope, receive, send)


async def _settled(value):
    return await value if inspect.isawaitable(value) else value
