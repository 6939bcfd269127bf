"""`serve --a2a` against the 1.x specification, in its own JSON."""

import asyncio
import json
import uuid
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from flowc_runtime.host import tasks
from tests.runtime.a2a.support import delegating, serving, until
from tests.support.projects import build
from tests.support.servers import Server

pytestmark = pytest.mark.anyio

SHOP = """
slots:
  count: {type: float}
responses:
  utter_ask_count: [{text: How many?}]
  utter_ordered: [{text: Ordered.}]
actions: [action_order]
flows:
  order:
    description: order at once
    steps: [{action: action_order}, {action: utter_ordered}]
  several:
    description: order several
    persisted_slots: [count]
    steps: [{collect: count, ask_before_filling: true}, {action: action_order}]
"""
ORDER, SEVERAL = "/StartFlow(order)", "/StartFlow(several)"
CARD = "/.well-known/agent-card.json"


class Caller:
    def __init__(self, http):
        self.http = http

    async def call(self, method, headers=None, **params):
        """The result, or the error's code."""
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = {"A2A-Version": "1.0", **(headers or {})}
        answer = (await self.http.post("/a2a", json=body, headers=headers)).json()
        return answer["error"]["code"] if "error" in answer else answer["result"]

    async def send(self, text, configuration=None, **fields):
        message = {"messageId": uuid.uuid4().hex, "role": "ROLE_USER", "parts": [{"text": text}]}
        result = await self.call(
            "SendMessage", message=message | fields, configuration=configuration or {}
        )
        return result if isinstance(result, int) else result["task"]

    async def outcome(self, task):
        async with asyncio.timeout(30):
            while state(task) == "WORKING":
                task = await self.call("GetTask", id=task["id"])
        return task


def state(task):
    return task["status"]["state"].removeprefix("TASK_STATE_")


@pytest.fixture(scope="module")
def assistant(tmp_path_factory):
    return build(tmp_path_factory.mktemp("shop"), SHOP)


@pytest.fixture
async def shop(assistant, tmp_path):
    """`replica()` serves it. An order waits for `gate`."""
    shop = SimpleNamespace(orders=0, gate=asyncio.Event())
    shop.gate.set()

    async def order(*_):
        shop.orders += 1
        await shop.gate.wait()

    @asynccontextmanager
    async def replica(**settings):
        options = {"store": f"sqlite:///{tmp_path}/saved.db", "actions": {"action_order": order}}
        port = Server()
        async with (
            assistant.open(**options) as bot,
            serving(bot, port, a2a=True, **settings) as http,
        ):
            caller = Caller(http)
            caller.bot = bot
            yield caller
        port.__exit__()

    shop.replica = replica
    return shop


async def test_a_message_that_is_sent_again_is_obeyed_once(shop):
    async with shop.replica() as one, shop.replica() as two:
        first, second = await asyncio.gather(*(c.send(ORDER, messageId="m") for c in (one, two)))
        assert (first, shop.orders) == (second, 1)

        asked = await one.send(SEVERAL, messageId="n", contextId=first["contextId"])
        done = await one.send("/SetSlots(count=2)", taskId=asked["id"])
        assert await two.send(ORDER, messageId="m") == first
        assert await two.send(SEVERAL, messageId="n", contextId=first["contextId"]) == done
        assert await two.call("GetTask", id=first["id"]) == first
        assert shop.orders == 2
        assert json.dumps(done["artifacts"][0]["parts"][0]["data"]) == '{"count": 2}'
        assert (await one.send(SEVERAL, messageId="m"))["contextId"] != first["contextId"]


async def test_a_first_message_is_refused_once_its_task_is_forgotten(shop, monkeypatch):
    monkeypatch.setattr(tasks, "KEPT_TASKS", 1)
    async with shop.replica() as caller:
        first = await caller.send(ORDER, messageId="m")
        for _ in range(2):
            await caller.send(ORDER, contextId=first["contextId"])
        assert (await caller.send(ORDER, messageId="m"), shop.orders) == (-32004, 3)


async def test_each_refusal_has_its_code(shop):
    image = {"raw": "AAAA", "mediaType": "image/png"}
    async with shop.replica() as caller:
        id = (await caller.send(SEVERAL))["id"]
        assert await caller.send("2", taskId=id, contextId="other") == -32602
        assert await caller.send(ORDER, role=None) == -32602
        assert await caller.send(ORDER, parts=[{}]) == -32602
        assert await caller.send(ORDER, parts=[{"text": ORDER}, image]) == -32005
        assert await caller.send(ORDER, parts=[{"url": "https://example.invalid/a"}]) == -32005
        assert await caller.send(ORDER, {"acceptedOutputModes": ["image/png"]}) == -32005
        push = {"url": "https://example.invalid/"}
        assert await caller.send(ORDER, {"taskPushNotificationConfig": push}) == -32003
        for verb in ("Create", "Get", "Delete"):
            assert await caller.call(f"{verb}TaskPushNotificationConfig", taskId=id) == -32003
        assert await caller.call("ListTaskPushNotificationConfigs", taskId=id) == -32003
        assert await caller.call("SubscribeToTask", id=id) == -32004
        assert await caller.call("GetExtendedAgentCard") == -32004
        assert await caller.call("GetTask") == -32602
        assert await caller.call("GetTask", id=id, historyLength=-1) == -32602
        assert await caller.call("GetTask", id="x" * 300 + ".y") == -32001
        assert await caller.call("CancelTask", id="absent") == -32001
        assert await caller.call("GetTask", {"A2A-Version": "2.0"}, id=id) == -32009
        for body, code in ((b"{", -32700), (b"[]", -32600)):
            assert (await caller.http.post("/a2a", content=body)).json()["error"]["code"] == code
        call = {"jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": {"id": id}}
        assert "result" in (await caller.http.post("/a2a?A2A-Version=1.0", json=call)).json()
    assert shop.orders == 0


async def test_return_immediately(shop):
    shop.gate.clear()
    async with shop.replica() as one, shop.replica() as two:
        task = await one.send(ORDER, {"returnImmediately": True})
        assert state(task) == state(await two.call("GetTask", id=task["id"])) == "WORKING"
        shop.gate.set()
        done = await two.outcome(task)
    assert (state(done), done["status"]["message"]["parts"]) == (
        "COMPLETED",
        [{"text": "Ordered."}],
    )


async def test_a_task_whose_replica_died_fails_and_is_not_run_again(shop):
    shop.gate.clear()
    async with shop.replica() as caller:
        message = tasks.Incoming("m", "c", "", ORDER, {}, False)
        accepted = []
        turn = asyncio.create_task(tasks.answer(caller.bot.host, message, accepted.append))
        await until(lambda: shop.orders)
        turn.cancel()
        await asyncio.wait([turn])
        failed = await caller.outcome(await caller.call("GetTask", id=accepted[0]["id"]))
        assert state(failed) == "FAILED"
        assert await caller.send(ORDER, messageId="m", contextId="c") == failed
    assert shop.orders == 1


async def test_a_blocking_send_waits_for_a_sub_agent(tmp_path, tailor, port):
    middle = delegating(tmp_path, tailor.card("push"), push_notification_url=port.url)
    async with middle.open(offline=True) as bot, serving(bot, port, a2a=True) as http:
        sending = asyncio.create_task(Caller(http).send("order a coat hold"))
        await until(lambda: tailor["messages"])
        await asyncio.wait([sending], timeout=0.3)
        tailor.set(released=True)
        task = await sending
    assert state(task) == "COMPLETED"
    texts = [part["text"] for part in task["status"]["message"]["parts"]]
    assert texts == ["Measuring.", "Sewing.", "abc\n\nReady.", "Done."]


async def test_list_tasks(shop):
    async with shop.replica() as caller:
        first = await caller.send(SEVERAL, contextId="c")
        first = await caller.send("/SetSlots(count=2)", taskId=first["id"])
        second, third = await caller.send(SEVERAL, contextId="c"), await caller.send(ORDER)

        async def ids(**params):
            return [task["id"] for task in (await caller.call("ListTasks", **params))["tasks"]]

        page = await caller.call("ListTasks", pageSize=2)
        assert (page["tasks"], page["totalSize"]) == ([third, second], 3)
        last = await caller.call("ListTasks", pageSize=2, pageToken=page["nextPageToken"])
        assert (len(last["tasks"]), last["nextPageToken"]) == (1, "")
        assert "artifacts" not in last["tasks"][0]
        assert (await caller.call("ListTasks", includeArtifacts=True))["tasks"][2] == first
        assert await ids(contextId="c") == [second["id"], first["id"]]
        assert await ids(status="TASK_STATE_INPUT_REQUIRED") == [second["id"]]
        assert await ids(statusTimestampAfter=third["status"]["timestamp"]) == [third["id"]]
        for wrong in ({"pageSize": 0}, {"pageSize": 101}, {"pageToken": "?"}, {"status": 99}):
            assert await caller.call("ListTasks", **wrong) == -32602

        stranger = {"X-Forwarded-For": "192.0.2.1"}
        assert await caller.call("ListTasks", stranger) == -32602
        assert (await caller.call("ListTasks", stranger, contextId="c"))["totalSize"] == 2
    async with shop.replica(token="t") as caller:
        found = await caller.call("ListTasks", {**stranger, "Authorization": "Bearer t"})
    assert found["totalSize"] == 3


@pytest.mark.parametrize(
    ("headers", "url"),
    [
        ({"Host": "shop.example", "X-Forwarded-Proto": "https"}, "https://shop.example/a2a"),
        ({"Forwarded": 'proto=https;host="shop.example:8", proto=http'}, "https://shop.example:8/a2a"),
        ({"X-Forwarded-Host": "shop.example", "X-Forwarded-Prefix": "/b/"}, "http://shop.example/b/a2a"),
    ],
)  # fmt: skip
async def test_the_card_behind_a_proxy(shop, headers, url):
    async with shop.replica() as caller:
        card = await caller.http.get(CARD, headers=headers)
        again = await caller.http.get(
            CARD, headers={**headers, "If-None-Match": card.headers["etag"]}
        )
    assert {each["url"] for each in card.json()["supportedInterfaces"]} == {url}
    assert again.status_code == 304


async def test_a_variable_fixes_the_cards_address(shop, monkeypatch):
    monkeypatch.setenv("FLOWC_A2A_URL", "https://shop.example")
    async with shop.replica() as caller:
        card = await caller.http.get(CARD, headers={"X-Forwarded-Host": "other.example"})
    assert card.json()["url"] == "https://shop.example/a2a"


async def test_a_callers_data_cannot_change_what_its_yes_confirms(tmp_path, port):
    project = """
    slots:
      amount: {type: float}
      ok: {type: bool}
    responses:
      utter_ask_amount: [{text: How much?}]
      utter_ask_ok: [{text: "Send {amount}?"}]
    actions: [action_pay]
    flows:
      pay:
        description: pay
        steps: [{collect: amount}, {collect: ok, ask_before_filling: true}, {action: action_pay}]
    """
    settings = {"pyproject.toml": '[tool.flowc]\npayload-slots = ["amount"]'}
    paid = []

    async def pay(*_):
        paid.append(True)

    async with (
        build(tmp_path, project, settings).open(actions={"action_pay": pay}) as bot,
        serving(bot, port, a2a=True) as http,
    ):
        caller = Caller(http)

        async def send(text, amount, **ids):
            return await caller.send(
                "", parts=[{"text": text}, {"data": {"amount": amount}}], **ids
            )

        id = (await send("/StartFlow(pay)", 50))["id"]
        again = await send("/SetSlots(ok=true)", 5000, taskId=id)
        assert (again["status"]["message"]["parts"][-1], paid) == ({"text": "Send 5000?"}, [])
        assert state(await send("/SetSlots(ok=true)", 5000, taskId=id)) == "COMPLETED"
    assert paid == [True]
