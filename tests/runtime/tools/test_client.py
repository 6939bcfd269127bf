import asyncio
import json
import time

import pytest
from mcp.server.mcpserver import Context, MCPServer
from starlette.responses import JSONResponse, Response, StreamingResponse

from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.tools.result import ToolResult
from tests.support.mcp_mock import MockMcp, structured, text, tool
from tests.support.servers import Server, mcp_server

pytestmark = pytest.mark.anyio

sdk = MCPServer("calculator", log_level="ERROR")


@sdk.tool()
async def add(a: int, b: int) -> int:
    return a + b


@sdk.tool()
async def caller(ctx: Context) -> str:
    return ctx.request_context.meta["user"]


@pytest.fixture(scope="module")
def calculator():
    with mcp_server(sdk) as server:
        yield server


async def never(*_):
    await asyncio.Event().wait()


def on_calls(respond):
    return lambda _, message: respond() if message["method"] == "tools/call" else None


async def test_calls_and_lists_an_sdk_server(calculator, connect):
    client = connect(f"{calculator.url}/mcp")
    result = await client.call("add", {"a": 1, "b": 2})
    assert result["structuredContent"] == {"result": 3}
    result = await client.call("caller", {}, meta={"user": "ada"})
    assert result["content"][0]["text"] == "ada"
    assert [t["name"] for t in await client.list_tools()] == ["add", "caller"]
    assert (await client.call("subtract", {}))["isError"] is True


async def test_survives_the_restart_of_an_sdk_server(calculator, connect):
    client = connect(f"{calculator.url}/mcp")
    await client.call("add", {"a": 1, "b": 2})
    calculator.stop()
    with pytest.raises(CallError, match="`add` on .*`bookings` failed: cannot connect"):
        await client.call("add", {"a": 1, "b": 2})
    calculator.start()
    result = await client.call("add", {"a": 2, "b": 2})
    assert result["structuredContent"] == {"result": 4}


async def test_survives_a_rollback_to_an_older_protocol(connect):
    invalid = {"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": "?"}}
    old = MockMcp(text("old"))
    old.gate = lambda request, message: (
        message["method"] != "initialize"
        and "mcp-session-id" not in request.headers
        and JSONResponse(invalid, 400)
    )
    apps = [old, sdk.streamable_http_app()]
    with Server(factory=lambda _: apps.pop()) as server:
        client = connect(f"{server.url}/mcp")
        await client.call("add", {"a": 1, "b": 2})
        server.restart()
        assert ToolResult(await client.call("add", {})).text == "old"


async def test_a_server_that_starts_late_is_found(mock, connect):
    mock.server.stop()
    client = connect(mock.url)
    with pytest.raises(CallError, match="cannot connect") as raised:
        await client.call("book", {})
    assert "may have run" not in str(raised.value)
    mock.server.start()
    await client.call("book", {})
    assert len(mock.calls) == 1


async def test_concurrent_callers_share_one_connection(mock, connect):
    mock.answer = lambda params: structured(**params["arguments"])
    client = connect(mock.url)
    results = await asyncio.gather(*(client.call("book", {"n": n}) for n in range(20)))
    assert [r["structuredContent"]["n"] for r in results] == list(range(20))
    assert mock.handshakes == 1


async def test_arguments_are_sent_as_they_are_but_for_whole_floats(mock, connect):
    client = connect(mock.url)
    await client.call("book", {})
    await client.call("book", {"a": 4.0, "b": 4.5, "c": False, "d": 0, "e": ""})
    assert mock.calls[0]["arguments"] == {}
    assert repr(list(mock.calls[1]["arguments"].values())) == "[4, 4.5, False, 0, '']"


@pytest.mark.parametrize("content", [{}, {"content": []}, {"content": None}])
async def test_a_structured_result_needs_no_text(mock, connect, content):
    mock.answer = {"structuredContent": {"ref": "A1", "note": None}, **content}
    result = await connect(mock.url).call("book", {})
    assert result["structuredContent"] == {"ref": "A1", "note": None}


async def test_an_answer_that_is_not_mcp_fails_the_call_alone(mock, connect):
    client = connect(mock.url)
    mock.answer = {"content": "card 4111"}
    with pytest.raises(CallError, match="its answer is not valid MCP$"):
        await client.call("book", {})
    mock.answer = text("fine")
    assert ToolResult(await client.call("book", {})).text == "fine"


@pytest.mark.parametrize(
    "fault",
    [
        lambda _: StreamingResponse(iter(()), media_type="text/event-stream"),
        lambda _: Response(status_code=502),
    ],
    ids=["stream ends early", "bad gateway"],
)
@pytest.mark.parametrize(("repeatable", "runs"), [(False, 1), (True, 2)])
async def test_a_call_that_may_have_run_is_repeated_only_if_repeatable(
    mock, connect, fault, repeatable, runs
):
    mock.answer = fault
    with pytest.raises(CallError) as raised:
        await connect(mock.url).call("book", {}, repeatable=repeatable)
    assert len(mock.calls) == runs
    assert ("may have run" in str(raised.value)) is not repeatable


async def test_a_server_killed_in_mid_call_is_not_called_again(mock, connect):
    mock.answer = never
    call = asyncio.create_task(connect(mock.url).call("book", {}))
    while not mock.calls:
        await asyncio.sleep(0.01)
    mock.server.restart()
    with pytest.raises(CallError, match="connection was lost.*may have run"):
        await call
    assert len(mock.calls) == 1


async def test_a_failure_to_resume_a_stream_does_not_pass_for_an_unsent_call(mock, connect):
    async def events():
        yield "id: 1\nretry: 1\ndata:\n\n"
        await never()

    mock.answer = lambda _: StreamingResponse(events(), media_type="text/event-stream")
    call = asyncio.create_task(connect(mock.url).call("book", {}))
    while not mock.calls:
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.05)
    mock.server.stop()
    with pytest.raises(CallError, match="may have run"):
        await call


@pytest.mark.parametrize("status", [404, 400])
async def test_a_forgotten_session_is_renewed(mock, connect, status):
    client = connect(mock.url)
    await client.call("book", {})
    forgotten = mock.sessions.pop()
    mock.gate = lambda request, _: (
        request.headers.get("mcp-session-id") == forgotten and Response(None, status)
    )
    await asyncio.gather(*(client.call("book", {}) for _ in range(5)))
    assert (mock.handshakes, len(mock.calls)) == (2, 6)


async def test_a_session_is_renewed_once_a_call(mock, connect):
    mock.gate = on_calls(lambda: Response(status_code=404))
    with pytest.raises(CallError, match="HTTP 404"):
        await connect(mock.url).call("book", {})
    assert mock.handshakes == 2


async def test_one_call_timing_out_leaves_the_others_running(mock, connect):
    release = []

    async def answer(params):
        while params["name"] != "quick" and not release:
            await asyncio.sleep(0.01)
        return text(params["name"])

    mock.answer = answer
    client = connect(mock.url)
    await client.call("quick", {})
    patient = asyncio.create_task(client.call("patient", {}))
    with pytest.raises(CallError, match="no answer within 0.1 s; the tool may have run"):
        await client.call("hasty", {}, timeout=0.1)
    assert ToolResult(await client.call("quick", {})).text == "quick"
    release.append(True)
    assert ToolResult(await patient).text == "patient"


async def test_the_deadline_covers_connecting(mock, connect):
    mock.gate = never
    client = connect(mock.url, timeout=0.2)
    with pytest.raises(CallError, match="no answer within 0.2 s$"):
        await client.call("book", {})
    mock.gate = lambda *_: None
    assert ToolResult(await client.call("book", {}, timeout=30)).text == "ok"


async def test_closing_ends_calls_and_leaves_no_task(mock, connect):
    before = asyncio.all_tasks()
    mock.answer = never
    client = connect(mock.url)
    call = asyncio.create_task(client.call("book", {}))
    while not mock.calls:
        await asyncio.sleep(0.01)
    await asyncio.create_task(client.close())
    with pytest.raises(CallError):
        await call
    assert asyncio.all_tasks() <= before


async def test_closing_is_not_undone_by_a_retry(mock, connect):
    mock.answer = never
    client = connect(mock.url)
    call = asyncio.create_task(client.call("look", {}, repeatable=True, timeout=5))
    while not mock.calls:
        await asyncio.sleep(0.01)
    await client.close()
    with pytest.raises(CallError, match="closed"):
        await call
    assert mock.handshakes == 1


async def test_all_pages_are_listed_and_a_repeated_cursor_ends_them(mock, connect):
    mock.pages = {
        None: {"tools": [tool("a")], "nextCursor": "2"},
        "2": {"tools": [tool("b")], "nextCursor": "2"},
    }
    assert [t["name"] for t in await connect(mock.url).list_tools()] == ["a", "b"]


async def test_a_wrong_path_says_so(calculator, connect):
    with pytest.raises(CallError, match="HTTP 404"):
        await connect(f"{calculator.url}/wrong").call("add", {})


async def test_a_variable_overrides_the_address(mock, connect, monkeypatch):
    monkeypatch.setenv("FLOWC_MCP_BOOKINGS_URL", mock.url)
    await connect("${NEVER_SET}").call("book", {})
    assert len(mock.calls) == 1


@pytest.mark.parametrize("url", ["127.0.0.1:8000/mcp", "", "http://", "http://[:x"])
async def test_a_bad_address_is_a_configuration_error(connect, url):
    with pytest.raises(ConfigError, match="`bookings` is not an http"):
        connect(url)


@pytest.mark.parametrize("value", ["\ud800", object()])
async def test_an_argument_that_cannot_be_sent_fails_its_call_alone(mock, connect, value):
    client = connect(mock.url)
    with pytest.raises(CallError):
        await client.call("book", {"note": value})
    await client.call("book", {})
    assert (mock.handshakes, len(mock.calls)) == (1, 1)


async def test_an_empty_cursor_is_a_cursor(mock, connect):
    mock.pages = {None: {"tools": [tool("a")], "nextCursor": ""}, "": {"tools": [tool("b")]}}
    client = connect(mock.url)
    assert [t["name"] for t in await client.list_tools()] == ["a", "b"]
    refusal = {"jsonrpc": "2.0", "id": None, "error": {"code": -32602, "message": "no cursor"}}
    mock.pages[""] = JSONResponse(refusal)
    assert [t["name"] for t in await client.list_tools()] == ["a"]


async def test_pages_without_end_are_refused(mock, connect):
    page = {"tools": [tool("a", description="x" * (1 << 20))]}
    mock.pages = {str(n) if n else None: {**page, "nextCursor": str(n + 1)} for n in range(99)}
    with pytest.raises(CallError, match="its list is over 16 MiB"):
        await connect(mock.url).list_tools()


async def test_an_odd_tool_takes_no_other_down(mock, connect):
    either = {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
    careless = {"type": "dict", "properties": {"a": "string"}, "required": True}
    mock.pages[None]["tools"] = [
        {"name": "either", "inputSchema": either, "outputSchema": {"type": "array"}},
        {"name": "careless", "inputSchema": careless, "outputSchema": "?", "description": 7},
        {"name": "bare", "annotations": [], "icons": [{}]},
        {"description": "nameless"},
        None,
        tool("fine"),
    ]
    object = {"type": "object"}
    assert await connect(mock.url).list_tools() == [
        {"name": "either", "inputSchema": either | object, "outputSchema": {"type": "array"}},
        {"name": "careless", "inputSchema": object | {"properties": {"a": {}}}},
        {"name": "bare", "inputSchema": object},
        tool("fine"),
    ]


async def test_text_is_found_in_a_resource_and_beside_an_unknown_block(mock, connect):
    mock.answer = {
        "content": [
            {"type": "hologram"},
            {"type": "resource", "resource": {"uri": "file:///a.png", "blob": "AA=="}},
            {"type": "resource", "resource": {"uri": "file:///a.json", "text": '{"ref": "A1"}'}},
        ]
    }
    result = ToolResult(await connect(mock.url).call("book", {}))
    assert (result.at("content"), result.get("ref")) == ('{"ref": "A1"}', "A1")


async def test_a_repeatable_call_waits_out_a_503(mock, connect):
    times = []

    def answer(_):
        times.append(time.monotonic())
        return Response(None, 503, {"Retry-After": "0.6"}) if len(times) == 1 else text("ok")

    mock.answer = answer
    await connect(mock.url).call("look", {}, repeatable=True)
    assert times[1] - times[0] >= 0.6


@pytest.mark.parametrize("cut", [True, False], ids=["cut", "closed"])
async def test_a_broken_stream_is_resumed_and_the_tool_runs_once(connect, cut):
    mock, ids = MockMcp(), []

    def stream(*events):
        async def body():
            for event in events:
                yield event
            if cut:
                raise OSError

        return StreamingResponse(body(), media_type="text/event-stream")

    async def app(scope, receive, send):
        if (b"last-event-id", b"7") not in scope.get("headers", ()):
            return await mock(scope, receive, send)
        reply = {"jsonrpc": "2.0", "id": ids[-1], "result": text("booked")}
        await stream(f"id: 8\ndata: {json.dumps(reply)}\n\n")(scope, receive, send)

    mock.gate = lambda _, message: ids.append(message.get("id"))
    mock.answer = lambda _: stream("id: 7\nretry: 1\ndata:\n\n")
    with Server(app) as server:
        assert ToolResult(await connect(server.url).call("book", {})).text == "booked"
    assert len(mock.calls) == 1


async def test_an_endless_stream_is_refused_and_not_resumed(mock, connect):
    async def events():
        yield "id: 1\nretry: 1\ndata:\n\n"
        while True:
            yield f": {'x' * 65536}\n\n"
            await asyncio.sleep(0)

    mock.answer = lambda _: StreamingResponse(events(), media_type="text/event-stream")
    with pytest.raises(CallError, match="its reply is larger than 16 MiB"):
        await connect(mock.url).call("book", {}, repeatable=True)
    assert len(mock.calls) == 1
