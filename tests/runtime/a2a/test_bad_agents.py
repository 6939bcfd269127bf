"""Agents that break the protocol: the flow fails, the log says why, and the next one works."""

import gzip
import json

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from tests.runtime.a2a.support import COAT, ERROR, delegating, said
from tests.support.servers import Server

pytestmark = pytest.mark.anyio
SECRET = "s3cret-value"


def task(state, text="Fine."):
    message = {
        "kind": "message",
        "role": "agent",
        "messageId": "m",
        "parts": [{"kind": "text", "text": text}],
    }
    status = {"state": state, "message": message}
    return rpc(result={"kind": "task", "id": "t", "contextId": "c", "status": status})


def rpc(**fields):
    return {"jsonrpc": "2.0", "id": "1", **fields}


def stream(*steps):
    async def events():
        for step in steps:
            if isinstance(step, Exception):
                raise step
            yield f"data: {json.dumps(step)}\n\n" if isinstance(step, dict) else step

    return StreamingResponse(events(), media_type="text/event-stream")


FAULTS = {
    "server error": (lambda: Response("oops", 500), "HTTP 500"),
    "a web page": (lambda: Response("<html>"), "JSON"),
    "no object": (lambda: JSONResponse([1]), "`tailor` failed"),
    "no result": (lambda: JSONResponse(rpc(result={})), "`tailor`"),
    "a wrong shape": (lambda: JSONResponse(rpc(result={"kind": "task", "id": 1})), "malformed"),
    "deep nesting": (lambda: Response("[" * 100_000), "`tailor` failed"),
    "an unknown state": (lambda: JSONResponse(task("unknown")), "unknown state"),
    "oversized": (lambda: Response(b" " * (9 << 20)), "larger than 8 MiB"),
    "a huge text": (lambda: JSONResponse(task("completed", "x" * 100_001)), "100,000 characters"),
    "compressed": (
        lambda: Response(gzip.compress(b" " * (9 << 20)), headers={"Content-Encoding": "gzip"}),
        "larger than 8 MiB",
    ),
    "an echoed key": (
        lambda: JSONResponse(rpc(error={"code": -32603, "message": f"bad {SECRET}"})),
        "bad ***",
    ),
    "a key in a status": (lambda: JSONResponse(task("failed", f"bad {SECRET}")), "bad ***"),
}
STREAM_FAULTS = {
    "closed early": (lambda: stream(task("working", "")), "closed its stream"),
    "cut off": (lambda: stream(task("working", ""), OSError()), "connection broke"),
    "empty": (stream, "closed its stream"),
    "half an event": (lambda: stream('data: {"jsonrpc"\n\n'), "JSON"),
}


@pytest.mark.parametrize("streaming", [False, True])
async def test_every_fault(tmp_path, caplog, monkeypatch, streaming):
    monkeypatch.setenv("KEY", SECRET)
    replies = []

    async def answer(request):
        if (await request.json())["method"].startswith("tasks/"):
            return JSONResponse(rpc(error={"code": -32001, "message": "no such task"}))
        return replies.pop()

    with Server(Starlette(routes=[Route("/", answer, methods=["POST"])])) as server:
        card = {"name": "T", "url": server.url, "capabilities": {"streaming": streaming}}
        assistant = delegating(tmp_path, card, auth={"token": "${KEY}"})
        async with assistant.open() as bot:
            faults = FAULTS | STREAM_FAULTS if streaming else FAULTS
            for name, (response, cause) in faults.items():
                caplog.clear()
                replies += [JSONResponse(task("completed")), response()]
                assert said(await bot.send("ada", "x", commands=COAT)) == [ERROR], name
                [record] = [it for it in caplog.records if it.name == "flowc"]
                assert cause in record.message and not record.exc_info, name
                assert SECRET not in caplog.text
                reply = await bot.send("ada", "x", commands=COAT)
                assert said(reply) == ["Fine.", "Done."], name


@pytest.mark.parametrize("streaming", [False, True])
async def test_an_agent_that_never_answers(tmp_path, caplog, streaming):
    async def answer(request):
        if not (await request.json())["method"].startswith("tasks/"):
            await request.receive()  # until the client hangs up
        return JSONResponse(rpc(error={"code": -32001, "message": "no such task"}))

    with Server(Starlette(routes=[Route("/", answer, methods=["POST"])])) as server:
        card = {"name": "T", "url": server.url, "capabilities": {"streaming": streaming}}
        async with delegating(tmp_path, card, timeout=0.2).open() as bot:
            assert said(await bot.send("ada", "x", commands=COAT)) == [ERROR]
    assert "did not answer within 0.2 s" in caplog.text


async def test_a_streamed_question_counts_though_nothing_in_it_is_new(tmp_path):
    status = task("input-required", "Which size?")["result"]["status"]
    update = {"kind": "status-update", "taskId": "t", "contextId": "c", "final": True}

    async def answer(request):
        if (await request.json())["method"].startswith("tasks/"):
            return JSONResponse(rpc(error={"code": -32001, "message": "no such task"}))
        return stream(rpc(result=update | {"status": status}))

    with Server(Starlette(routes=[Route("/", answer, methods=["POST"])])) as server:
        card = {"name": "T", "url": server.url, "capabilities": {"streaming": True}}
        async with delegating(tmp_path, card).open() as bot:
            assert said(await bot.send("ada", "x", commands=COAT)) == ["Which size?"]
            assert said(await bot.send("ada", "blue", commands=[])) == ["Which size?"]
