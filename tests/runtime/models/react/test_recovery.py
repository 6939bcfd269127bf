import pytest
from starlette.responses import Response

from tests.runtime.models.bank import events, said
from tests.support.mcp_mock import MockMcp, tool
from tests.support.scripted_model import call
from tests.support.servers import Server

pytestmark = pytest.mark.anyio

DONE = call("task_completed", message="All done.")


@pytest.mark.parametrize(
    ("mistake", "explanation"),
    [
        (call("teleport"), "`teleport` is not available; your tools are: task_completed, track"),
        (call("track", '{"parcel": '), "not valid JSON"),
        (call("track", '{"parcel": NaN}'), "not valid JSON"),
        (call("track", "[" * 5000), "not valid JSON"),
        (call("track", "[1]"), "must be a JSON object"),
        (call("track", parcel="x" * 30_000), "longer than 20000"),
        (call("track", parcel="seven"), "$.parcel: 'seven' is not of type 'integer'"),
        (call("track"), "'parcel' is a required property"),
        (call("jam"), "the sorter is jammed"),
    ],
)
async def test_a_mistake_goes_back_to_the_model(desk, model, post, mistake, explanation):
    model.script(mistake, call("track", parcel=7), DONE)
    reply = await (await desk()).start()
    assert said(reply)[0] == "All done."
    assert model.results()[0].startswith("Error: ")
    assert explanation in model.results()[0]
    assert [event["failed"] for event in events(reply, "tool")] == [True, False]
    assert post.calls == [("track", 7)]


async def test_a_tool_that_takes_too_long(desk, model):
    model.script(call("dawdle"), DONE)
    assert said(await (await desk("tool_timeout: 0.2")).start())[0] == "All done."
    assert "no answer within 0.2 s; the tool may have run" in model.results()[0]


async def test_a_huge_result_is_cut(desk, model):
    model.script(call("echo", text="x", times=500_000), DONE)
    await (await desk()).start()
    assert model.results() == ["x" * 20_000 + "\n[cut: the first 20000 of 500000 characters]"]


@pytest.mark.parametrize(
    ("options", "answer", "requests", "cause"),
    [
        ({}, call("track", parcel=1), 10, "limit of 10 iterations"),
        ({"settings": "max-iterations = 2"}, "", 2, "limit of 2 iterations"),
        ({}, Response(status_code=503), 3, "HTTP 503"),
    ],
)
async def test_what_ends_in_an_internal_error(
    desk, model, caplog, options, answer, requests, cause
):
    model.script(otherwise=answer)
    chat = await desk(**options)
    reply = await chat.start()
    assert said(reply)[0] == "internal_error_rasa"
    assert "after" not in said(reply)
    assert events(reply, "agent_completed")[0]["status"] == "fatal_error"
    assert len(model.requests) == requests
    assert cause in caplog.text
    model.script(DONE)
    assert said(await chat.start())[0] == "All done."


async def test_the_agents_own_timeout(desk, model, caplog):
    model.script(otherwise=call("dawdle"))
    assert said(await (await desk("timeout: 0.3")).start())[0] == "internal_error_rasa"
    assert "has not finished within 0.3 s" in caplog.text


@pytest.mark.parametrize(("retries", "first"), [(3, "All done."), (2, "internal_error_rasa")])
async def test_max_retries(desk, model, retries, first):
    mock, refusals = MockMcp(tools=[tool("track")]), [Response(status_code=403)] * 2
    mock.gate = lambda _, message: message["method"] == "tools/list" and refusals and refusals.pop()
    model.script(DONE)
    with Server(mock) as server:
        chat = await desk(f"max_retries: {retries}", addresses={"post": server.url})
        assert said(await chat.start())[0] == first


async def test_a_schemas_references_are_never_fetched(desk, model):
    mock = MockMcp()
    model.script(call("odd", a=1), DONE)
    with Server(mock) as server:
        mock.pages[None]["tools"] = [tool("odd", {"a": {"$ref": f"{server.url}/s"}})]
        await (await desk(addresses={"post": server.url})).start()
    assert model.results() == ["ok"]
    assert not any("urllib" in headers.get("user-agent", "") for headers in mock.headers)
