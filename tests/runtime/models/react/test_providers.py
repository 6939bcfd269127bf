"""An agent's chat, as strict providers and fallbacks get it."""

import json
from contextlib import AsyncExitStack
from itertools import pairwise

import pytest
from mcp.server.mcpserver import MCPServer
from mcp_types import CallToolResult, TextContent
from starlette.responses import Response

from flowc_runtime import ModelConfig, ModelGroup
from flowc_runtime.models import client, messages
from tests.runtime.models.bank import said
from tests.support.scripted_model import call, completion
from tests.support.servers import mcp_server

pytestmark = pytest.mark.anyio

MAY_FOLLOW = {
    "system": {"user"},
    "user": {"assistant"},
    "assistant": {"user", "tool"},
    "tool": {"tool", "assistant"},
}
SIGNED = {
    "id": "call_of_the_first",
    "function": call("track", parcel=7),
    "extra_content": {"google": {"thought_signature": "signed"}},
}


def is_in_order(chat):
    roles = [message["role"] for message in chat]
    return roles[-1] != "assistant" and all(b in MAY_FOLLOW[a] for a, b in pairwise(roles))


async def test_the_order_of_messages(desk, model):
    clerk = await desk()
    await clerk.start("hours", "")  # so that the assistant is the first to speak
    model.script(call("shred", parcel=7), call("task_completed"), "It is gone.")
    assert "It is gone." in said(await clerk.start())
    assert all(is_in_order(request["messages"]) for request in model.requests)
    assert "Nine to five." in model.prompts[0]
    assert "The task is over" in model.prompts[-1]


def test_any_chat_is_put_in_order():
    roles = ["system", "assistant", "assistant", "tool", "user", "system", "user", "assistant"]
    ordered = messages.in_order([{"role": r, "content": f"<{n}>"} for n, r in enumerate(roles)])
    assert is_in_order(ordered)
    assert all(f"<{n}>" in str(ordered) for n in range(len(roles)))


@pytest.mark.parametrize(
    ("texts", "data", "read"),
    [
        (["2 parcels"], {"ids": ["P1", "P2"]}, '2 parcels\n{"ids": ["P1", "P2"]}'),
        (['{"a":1}'], {"a": 1}, '{"a":1}'),
        (["Leeds"], {"result": "Leeds"}, "Leeds"),
        (["1", "2"], {"result": [1, 2]}, "1\n2"),
    ],
)
async def test_the_model_reads_data_that_the_text_leaves_out(desk, model, texts, data, read):
    server = MCPServer("post")

    @server.tool()
    async def parcels() -> CallToolResult:
        content = [TextContent(type="text", text=text) for text in texts]
        return CallToolResult(content=content, structured_content=data)

    model.script(call("parcels"), "There.")
    with mcp_server(server) as running:
        await (await desk(addresses={"post": f"{running.url}/mcp"})).start()
    assert model.results() == [read]


async def test_last_words_that_were_just_said_are_not_repeated(desk, model):
    model.script(
        ["It is gone.", call("shred", parcel=7)], call("task_completed", message="It is gone.")
    )
    assert said(await (await desk()).start())[:2] == ["It is gone.", "after"]


async def test_no_error_follows_finished_work_for_want_of_a_summary(desk, model, post, caplog):
    model.script(call("shred", parcel=7), call("task_completed"))
    assert said(await (await desk()).start())[0] == "after"
    assert post.calls == [("shred", 7)]
    assert "ends without a word" in caplog.text


async def test_nothing_of_a_cut_reply_is_run_or_said(desk, model, post, caplog):
    shred = {"id": "c", "function": call("shred", parcel=1)}
    model.script(completion("I will sh", shred, finish_reason="length"))
    assert said(await (await desk()).start())[0] == "internal_error_rasa"
    assert not post.calls
    assert "finish_reason `length`" in caplog.text


@pytest.mark.parametrize("spare", ["mistral", "gemini"])
async def test_fields_go_back_only_to_their_model(desk, model, tmp_path, spare):
    group = ModelGroup(
        "g", [ModelConfig(p, p[0] + n, model.url) for p, n in (("openai", "1"), (spare, "2"))], 0
    )
    model.script(
        completion(None, SIGNED, reasoning_content="Look it up."),
        completion("In Leeds.", reasoning_content="Say so."),
        Response(status_code=503),
        "Welcome.",
    )
    async with AsyncExitStack() as closing:
        options = {
            "model": client.open_model(group, {}, closing),
            "store": f"sqlite:///{tmp_path}/s",
        }
        assert said(await (await desk(**options)).start()) == ["In Leeds."]
        assert said(await (await desk(**options)).say("Thanks")) == ["Welcome."]
    own, foreign = (request["messages"] for request in model.requests[2:])
    thoughts = [m["reasoning_content"] for m in own if m["role"] == "assistant"]
    assert thoughts == ["Look it up.", "Say so."]
    assert own[2]["tool_calls"][0]["extra_content"] == SIGNED["extra_content"]
    assert not any(word in json.dumps(foreign) for word in ("reasoning_content", '"signed"'))
    assert "flowc" not in json.dumps([own, foreign])
    [made] = foreign[2]["tool_calls"]
    assert made["id"] == foreign[3]["tool_call_id"]
    assert len(made["id"]) == 9
    assert ("extra_content" in made) == (spare == "gemini")
