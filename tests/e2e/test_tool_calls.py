"""`call` steps, from YAML to a real server and back into slots."""

import asyncio
import json

import pytest
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel
from starlette.responses import StreamingResponse

from flowc.cli import main
from flowc_runtime import SetSlot, StartFlow
from tests.support.mcp_mock import MockMcp, MockOAuth, structured, text
from tests.support.projects import build, load, write_project
from tests.support.servers import Server, mcp_server

pytestmark = pytest.mark.anyio

BOOKING = """
slots:
  day: {type: text}
  note: {type: text}
  ref: {type: any}
  other: {type: any}
responses:
  utter_ask_day: [{text: Which day?}]
  utter_booked: [{text: Booked.}]
flows:
  book:
    description: books a court
    run_pattern_completed: false
    steps:
      - collect: day
      - call: book
        mcp_server: courts
        mapping:
          input: [{param: day, slot: day}, {param: note, slot: note}]
          output:
            - {slot: other, value: "OTHER"}
            - {slot: ref, value: "REF"}
      - action: utter_booked
mcp_servers:
  - name: courts
    url: ${COURTS_URL}
    type: http
    SETTINGS
"""
BOOK = [StartFlow("book"), SetSlot("day", "Monday")]


def booking(
    tmp_path, ref="result.structuredContent.ref", other="result.isError", settings="", files=None
):
    yaml = BOOKING.replace("REF", ref).replace("OTHER", other).replace("SETTINGS", settings)
    return build(tmp_path, yaml, files)


async def book(assistant):
    async with assistant.open() as bot:
        return await bot.send("ada", commands=BOOK)


def said(reply):
    return [message.response for message in reply.messages]


@pytest.fixture(scope="module")
def server():
    app = MockMcp()
    with Server(app) as server:
        yield app, server.url


@pytest.fixture
def courts(server, monkeypatch):
    app, url = server
    app.__init__(structured(ref="A1"))
    monkeypatch.setenv("COURTS_URL", url)
    return app


@pytest.mark.parametrize(
    ("answer", "value", "expected"),
    [
        (structured(ref="A1"), "result.structuredContent.ref", "A1"),
        ({"structuredContent": {"ref": "A1"}}, "result.structuredContent.ref", "A1"),
        (text('{"ref": "A1"}'), "result.structuredContent.ref", "A1"),
        (structured(items=[{"a b": 1}]), "result.structuredContent.items[0]['a b']", 1),
        (text("Court 3"), "result.content", "Court 3"),
        (text("Court 3"), "result.content[0].text", "Court 3"),
        (text("Court 3"), "result.structuredContent.ref or result.content", "Court 3"),
        (structured(items=[1, 2]), "{{ result.structuredContent.items | sum }}", 3),
        (structured(ref="A1"), "slots.day ~ result.structuredContent.ref", "MondayA1"),
        (structured(), "slots.other is none", True),  # nothing is written yet
    ],
)
async def test_mappings(tmp_path, courts, answer, value, expected):
    courts.answer = answer
    reply = await book(booking(tmp_path, value))
    assert said(reply) == ["utter_booked"]
    assert reply.slots.ref == expected  # though the flow has ended
    assert courts.calls[0]["arguments"] == {"day": "Monday"}


@pytest.mark.parametrize("suffix", ["", " | default(result.nothing)"])
async def test_an_absent_field_is_null_and_the_log_names_its_line(tmp_path, courts, caplog, suffix):
    courts.answer = structured(reference="A1")
    reply = await book(booking(tmp_path, f"result.structuredContent.ref{suffix}"))
    assert (said(reply), reply.slots.ref) == (["utter_booked"], None)
    assert "data/flows.yml:13: the tool's result has no" in caplog.text


async def never(params):
    await asyncio.Event().wait()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (text("full", isError=True, structuredContent={"ref": "A1"}), "full"),
        (text("Court 3"), "not a JSON object"),
        (lambda _: StreamingResponse(iter(()), media_type="text/event-stream"), "may have run"),
        (never, "no answer within 2 s"),
    ],
    ids=["isError", "no structure", "stream ends", "timeout"],
)
async def test_a_failure_writes_nothing_and_the_next_message_works(
    tmp_path, courts, caplog, answer, cause
):
    settings = "[tool.flowc.servers.courts]\ntool-timeout = 2\n" * (answer is never)
    assistant = booking(tmp_path, other="result.content", files={"pyproject.toml": settings})
    courts.answer = answer
    async with assistant.open() as bot:
        reply = await bot.send("ada", commands=BOOK)
        assert "utter_internal_error_rasa" in said(reply)
        assert "utter_booked" not in said(reply)
        assert (reply.slots.ref, reply.slots.other, len(courts.calls)) == (None, None, 1)
        assert cause in caplog.text and "data/flows.yml:" in caplog.text
        courts.answer = structured(ref="A2")
        assert (await bot.send("ada", commands=BOOK)).slots.ref == "A2"


async def test_a_server_that_is_down_does_not_stop_start_up(tmp_path):
    app = MockMcp(structured(ref="A1"))
    with Server(app) as server:
        server.stop()
        async with booking(tmp_path, other="result.content").open(
            addresses={"courts": server.url}
        ) as bot:
            assert "utter_internal_error_rasa" in said(await bot.send("ada", commands=BOOK))
            server.start()
            replies = await asyncio.gather(*(bot.send(who, commands=BOOK) for who in "abc"))
            assert [reply.slots.ref for reply in replies] == ["A1"] * 3
            app.sessions.clear()
            assert (await bot.send("ada", commands=BOOK)).slots.ref == "A1"
    assert app.handshakes == 2


@pytest.mark.parametrize(
    ("settings", "header", "value"),
    [
        ("api_key: ${KEY}", "authorization", "Bearer open-sesame"),
        ("api_key: ${KEY}\n    header_name: X-Key\n    header_format: '{key}'", "x-key", "open-sesame"),
        ("token: ${KEY}", "authorization", "Bearer open-sesame"),
        ("oauth: {client_id: me, client_secret: '${KEY}', token_url: '${ISSUER}'}", "authorization", "Bearer token-0001"),
    ],
)  # fmt: skip
async def test_credentials(tmp_path, courts, monkeypatch, settings, header, value):
    assistant = booking(tmp_path, settings=settings)
    with Server(MockOAuth()) as issuer:
        monkeypatch.setenv("KEY", "open-sesame")
        monkeypatch.setenv("ISSUER", issuer.url)
        assert said(await book(assistant)) == ["utter_booked"]
    assert {headers[header] for headers in courts.headers} == {value}


async def test_an_unset_variable_is_named_in_the_log(tmp_path, courts, caplog):
    reply = await book(booking(tmp_path, settings="token: ${NEVER_SET}"))
    assert "utter_internal_error_rasa" in said(reply)
    assert "NEVER_SET is not set" in caplog.text


class Seat(BaseModel):
    row: int
    received: str


class Tickets(BaseModel):
    seats: list[Seat]


theatre = MCPServer("theatre", log_level="ERROR")


@theatre.tool()
async def buy(count: int, aisle: bool, ctx: Context, code: int = 0) -> Tickets:
    meta = ctx.request_context.meta
    received = json.dumps([count, aisle, code, meta["channel"], meta["member"]])
    return Tickets(seats=[Seat(row=7, received=received)])


THEATRE = """
slots:
  count: {type: float}
  aisle: {type: bool}
  code: {type: text}
  member_id: {type: text}
  row: {type: float}
  received: {type: text}
flows:
  buy:
    description: buys tickets
    steps:
      - call: buy
        mcp_server: theatre
        mapping:
          input:
            - {param: count, slot: count}
            - {param: aisle, slot: aisle}
            - {param: code, slot: code}
          output:
            - {slot: row, value: "result.structuredContent.seats[0].row"}
            - {slot: received, value: "result.structuredContent.seats[0].received"}
mcp_servers:
  - name: theatre
    url: ${THEATRE_URL}/mcp
    type: http
    meta_map:
      static: {channel: chat}
      from_slots: [{slot: member_id, param: member}]
"""


async def test_a_locked_project_against_an_sdk_server(tmp_path, monkeypatch, caplog):
    root = write_project(tmp_path / "project", THEATRE)
    with mcp_server(theatre) as server:
        monkeypatch.setenv("THEATRE_URL", server.url)
        assert await asyncio.to_thread(main, ["lock", str(root)]) == 0
        async with load(root, tmp_path / "compiled").open() as bot:
            await bot.set_slots("ada", {"aisle": False, "code": "42", "member_id": "m1"})
            reply = await bot.send("ada", commands=[StartFlow("buy")])
            assert "utter_internal_error_rasa" in said(reply)
            assert "required parameter `count` is not set" in caplog.text

            await bot.set_slots("ada", {"count": 2.0})
            reply = await bot.send("ada", commands=[StartFlow("buy")])
    assert (reply.slots.row, reply.slots.received) == (7, '[2, false, 42, "chat", "m1"]')
