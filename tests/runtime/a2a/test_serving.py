"""The assistant as an A2A agent."""

import asyncio
import subprocess

import httpx
import pytest
from a2a import helpers, types
from a2a.client import ClientConfig, create_client
from a2a.types import TaskState
from a2a.utils import errors

from tests.runtime.a2a.support import COAT, PROJECT, delegating, said, serving, until
from tests.support.projects import build
from tests.support.servers import Server

pytestmark = pytest.mark.anyio

BAKERY = """
slots:
  flavour: {type: categorical, values: [lemon, plum]}
  guests: {type: float}
  pin: {type: text}
responses:
  utter_ask_flavour:
    - text: Which flavour?
      buttons: [{title: Plum, payload: /SetSlots(flavour=plum)}]
  utter_baked: [{text: "A {flavour} cake for {guests}."}]
actions: [action_absent]
flows:
  cake:
    name: order a cake
    description: order a birthday cake
    persisted_slots: [flavour]
    steps:
      - collect: flavour
      - action: utter_baked
  broken:
    description: fails
    steps:
      - action: action_absent
  private:
    description: only for other flows
    if: false
    steps:
      - action: utter_baked
"""


@pytest.fixture
def bakery(tmp_path):
    files = {"pyproject.toml": '[tool.flowc]\npayload-slots = ["guests"]'}
    return build(tmp_path / "bakery", BAKERY, files)


async def client_of(http):
    return await create_client(str(http.base_url), ClientConfig(httpx_client=http))


async def send(client, text, wait=True, **ids):
    message = helpers.new_text_message(text, role=types.Role.ROLE_USER, **ids)
    request = types.SendMessageRequest(
        message=message, configuration={"return_immediately": not wait}
    )
    [event] = [event async for event in client.send_message(request)]
    return event.task


async def test_one_assistant_delegates_to_another(tmp_path, bakery, port, monkeypatch):
    monkeypatch.setenv("TOKEN", "open-sesame")
    caller = delegating(tmp_path / "caller", port.url, auth={"token": "${TOKEN}"})
    async with (
        bakery.open(offline=True) as baker,
        serving(baker, port, a2a=True, token="open-sesame"),
        caller.open() as bot,
    ):
        reply = await bot.send("ada", "order a birthday cake", commands=COAT)
        assert said(reply) == ["Which flavour?"]
        reply = await bot.send("ada", "lemon", commands=[])
        assert said(reply) == ["A lemon cake for 2.", "Done."]
        [(state, *_)] = baker.host.store._saved.values()
        assert "pin" not in state.slots, "a caller sets only the payload slots"


async def test_the_card_is_made_from_the_flows(bakery, port):
    async with bakery.open() as bot, serving(bot, port, a2a=True, name="bakery", token="t") as http:
        card = (await http.get("/.well-known/agent-card.json")).json()
        assert (await http.post("/a2a", json={})).status_code == 401
    assert (card["name"], card["url"]) == ("bakery", f"{port.url}/a2a")
    assert {s["id"]: s["name"] for s in card["skills"]} == {
        "cake": "order a cake",
        "broken": "broken",
    }
    assert card["security"] == [{"token": []}]


async def test_replicas_share_a_task(tmp_path, bakery, port):
    store, other = f"sqlite:///{tmp_path}/saved.db", Server()
    async with (
        bakery.open(store=store) as first,
        bakery.open(store=store) as second,
        serving(first, port, a2a=True) as first_http,
        serving(second, other, a2a=True) as second_http,
    ):
        one, two = await client_of(first_http), await client_of(second_http)
        task = await send(one, "/StartFlow(cake)")
        assert task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
        [data] = helpers.get_data_parts(task.status.message.parts)
        assert await two.get_task(types.GetTaskRequest(id=task.id)) == task

        done = await send(two, data["buttons"][0]["payload"], task_id=task.id)
        assert (done.id, done.status.state) == (task.id, TaskState.TASK_STATE_COMPLETED)
        assert helpers.get_data_parts(done.artifacts[0].parts) == [{"flavour": "plum"}]
        with pytest.raises(errors.UnsupportedOperationError):
            await send(one, "more", task_id=task.id)
        again = await send(one, "/StartFlow(cake)", context_id=task.context_id)
        assert again.id != task.id
        assert "plum cake" in helpers.get_message_text(again.status.message)
    other.__exit__()


async def test_tasks_that_end_badly(bakery, port, caplog):
    async with bakery.open() as bot, serving(bot, port, a2a=True) as http:
        client = await client_of(http)
        failed = await send(client, "/StartFlow(broken)")
        assert failed.status.state == TaskState.TASK_STATE_FAILED

        request = types.CancelTaskRequest(id=(await send(client, "/StartFlow(cake)")).id)
        cancelled = await client.cancel_task(request)
        assert cancelled.status.state == TaskState.TASK_STATE_CANCELED
        with pytest.raises(errors.TaskNotCancelableError):
            await client.cancel_task(request)
        with pytest.raises(errors.TaskNotFoundError):
            await send(client, "hello", task_id="no.such")
        with pytest.raises(errors.InvalidParamsError):
            await send(client, "hello", context_id="x" * 300)
    assert "a turn failed" not in caplog.text, "a caller's mistake is no error of the server's"


async def test_version_0_3_and_a_message_sent_twice(bakery, port):
    message = {
        "role": "user",
        "messageId": "m1",
        "contextId": "c1",
        "parts": [{"kind": "text", "text": "/StartFlow(cake)"}],
    }
    call = {"jsonrpc": "2.0", "id": 1, "method": "message/send"}
    call["params"] = {"message": message}
    async with bakery.open() as bot, serving(bot, port, a2a=True, max_body=999) as http:
        first, second = [(await http.post("/a2a", json=call)).json() for _ in range(2)]
        assert (await http.post("/a2a", content=b" " * 1000)).status_code == 413
    assert first["result"]["status"]["state"] == "input-required"
    assert first == second


async def test_a_served_flow_may_wait_for_an_agent(tmp_path, tailor, port):
    card = tailor.card("push")
    middle = delegating(tmp_path / "middle", card, push_notification_url=port.url)
    caller = delegating(tmp_path / "caller", port.url)
    async with middle.open() as served, serving(served, port, a2a=True), caller.open() as bot:
        texts = said(await bot.send("ada", "/StartFlow(coat)", commands=COAT))
    assert " ".join(texts).split() == [
        *("Measuring.", "Sewing.", "abc", "Ready.", "Done.", "Done.")
    ]


@pytest.mark.parametrize(
    ("word", "state", "last"),
    [("hold", "COMPLETED", "Done."), ("hold-then-ask", "INPUT_REQUIRED", "Which colour?")],
)
async def test_a_task_ends_alike_in_the_background(tmp_path, tailor, port, word, state, last):
    project = PROJECT.replace("run_pattern_completed: false", "persisted_slots: [guests]")
    project = project.replace("- call: tailor", "- collect: guests\n      - call: tailor")
    card = tailor.card("push")
    middle = delegating(tmp_path, card, project=project, push_notification_url=port.url)
    async with middle.open(offline=True) as bot, serving(bot, port, a2a=True) as http:
        client = await client_of(http)
        task = await send(client, f"order a coat {word}", wait=False)
        assert task.status.state == TaskState.TASK_STATE_WORKING
        await until(lambda: tailor["messages"])
        tailor.set(released=True)
        async with asyncio.timeout(30):
            while task.status.state == TaskState.TASK_STATE_WORKING:
                task = await client.get_task(types.GetTaskRequest(id=task.id))
    assert TaskState.Name(task.status.state) == f"TASK_STATE_{state}"
    assert task.status.message.parts[-1].text == last
    kept = [helpers.get_data_parts(artifact.parts) for artifact in task.artifacts]
    assert kept == ([[{"guests": 2}]] if state == "COMPLETED" else [])


OLD_CLIENT = """
import asyncio, sys, uuid, httpx
from a2a import client, types

async def talk():
    async with httpx.AsyncClient(timeout=60) as http:
        card = await client.A2ACardResolver(http, sys.argv[1]).get_agent_card()
        agent, ids = client.ClientFactory(client.ClientConfig(httpx_client=http)).create(card), {}
        for text in sys.argv[2:]:
            parts = [types.TextPart(text=text)]
            message = types.Message(message_id=str(uuid.uuid4()), role="user", parts=parts, **ids)
            async for task, _ in agent.send_message(message):
                ids = {"task_id": task.id, "context_id": task.context_id}
                print(task.status.state.value, task.status.message.parts[0].root.text)

asyncio.run(talk())
"""


async def test_the_official_client_of_0_3(bakery, port, legacy_python):
    command = [legacy_python, "-I", "-c", OLD_CLIENT, port.url, "order a birthday cake", "plum"]
    async with bakery.open(offline=True) as bot, serving(bot, port, a2a=True):
        shown = await asyncio.to_thread(subprocess.check_output, command, text=True)
    asked, ended = shown.splitlines()
    assert asked == "input-required Which flavour?"
    assert ended.startswith("completed A plum cake")


async def test_it_is_off_unless_asked_for(bakery, port):
    async with bakery.open() as bot, serving(bot, port) as http:
        response = await http.get("/.well-known/agent-card.json")
    assert response.status_code == httpx.codes.NOT_FOUND
