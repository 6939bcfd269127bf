"""An agent's answer is found wherever it is, is said once, and has no reasoning in it."""

import asyncio
import json
from itertools import count
from types import SimpleNamespace

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from flowc_runtime import StartFlow
from flowc_runtime.agents.a2a import runner
from tests.runtime.a2a.support import COAT, ERROR, delegating, said
from tests.runtime.a2a.test_bad_agents import rpc
from tests.support.servers import Server

pytestmark = pytest.mark.anyio

READY = "Your coat is ready."
IDS = {"taskId": "t", "contextId": "c"}
_numbers = count()


def parts(*items):
    return [{"kind": "text", "text": it} if isinstance(it, str) else it for it in items]


def message(*items, role="agent", **more):
    id = str(next(_numbers))
    return {"kind": "message", "role": role, "messageId": id, "parts": parts(*items), **more}


def status(state, *items, **more):
    return {"state": state, **({"message": message(*items, **more)} if items else {})}


def task(state, *items, **more):
    return {"kind": "task", "id": "t", "contextId": "c", "status": status(state, *items), **more}


def update(state, *items, **more):
    found = status(state, *items, **more)
    return {"kind": "status-update", **IDS, "final": state != "working", "status": found}


def working(*pieces, **more):
    return [update("working", piece, **more) for piece in pieces]


def artifact(*items, id="a", **more):
    return {"artifactId": id, "parts": parts(*items), **more}


def chunk(*items, **more):
    return {"kind": "artifact-update", **IDS, "artifact": artifact(*items, **more)}


THOUGHT = {"kind": "text", "text": "Be brief.", "metadata": {"adk_thought": True}}
WORDS = ("Your", " coat", " is", " rea", "dy", ".")
DONE = update("completed")
PAUSE = 0.2


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    """It streams `events`, in which a number is a pause, and answers each look from `tasks`."""
    script = SimpleNamespace(events=[], tasks=[], bodies=[])

    async def events():
        for event in script.events:
            if isinstance(event, float):
                await asyncio.sleep(event)
            elif isinstance(event, Exception):
                raise event
            else:
                yield (
                    event
                    if isinstance(event, str)
                    else f"data: {json.dumps(rpc(result=event))}\n\n"
                )

    async def answer(request):
        body = await request.json()
        if body["method"] == "message/stream":
            script.bodies.append(body)
            return StreamingResponse(events(), media_type="text/event-stream")
        if body["method"] == "tasks/get" and body["params"]["id"] == "t" and script.tasks:
            found = script.tasks.pop(0) if script.tasks[1:] else script.tasks[0]
            return found if isinstance(found, Response) else JSONResponse(rpc(result=found))
        return JSONResponse(rpc(error={"code": -32001, "message": "no such task"}))

    with Server(Starlette(routes=[Route("/", answer, methods=["POST"])])) as server:
        card = {"name": "T", "url": server.url, "capabilities": {"streaming": True}}
        script.assistant = delegating(tmp_path_factory.mktemp("a"), card, max_polling_time=2)
        yield script


@pytest.fixture
async def bot(agent, monkeypatch):
    monkeypatch.setattr(runner, "QUIET", PAUSE / 4)
    async with agent.assistant.open() as bot:
        yield bot


async def told(bot, agent, events, tasks=()):
    agent.events, agent.tasks, agent.bodies = events, list(tasks), []
    return said(await bot.send("ada", "x", commands=COAT))


ANSWERS = {
    "in the history": [task("completed", history=[message("x", role="user"), message(READY)])],
    "in a history without our message": [task("completed", history=[message(READY)])],
    "beside a thought": [chunk(THOUGHT, READY), DONE],
    "after thoughts at work": [update("working", THOUGHT), update("completed", THOUGHT, READY)],
    "after an artifact of thoughts": [chunk("Hm.", id="b", metadata={"thought": True}), chunk(READY), DONE],
    "after a tag": [update("completed", f"<think>Be brief.</think>{READY}")],
    "in words, then whole": [*working(*WORDS), chunk(READY), DONE],
    "in words only": [*working(*WORDS), DONE],
    "in words that think": [*working("<think>", "Hm.", " So.", "</think>", *WORDS), DONE],
    "growing": [*working("Your", "Your coat", READY), PAUSE, update("completed", READY)],
    "at work, then whole": [*working(READY), PAUSE, chunk(READY), update("completed", READY)],
    "as pieces, then whole": [chunk("Your coat"), chunk(" is ready.", id="b"), update("completed", READY)],
    "as a text file": [chunk({"kind": "file", "file": {"bytes": "WW91ciBjb2F0IGlzIHJlYWR5Lg==", "mimeType": "text/plain"}}), DONE],
}  # fmt: skip


@pytest.mark.parametrize("shape", ANSWERS)
async def test_the_answer_is_said_once(bot, agent, shape):
    assert await told(bot, agent, ANSWERS[shape]) == [READY, "Done."]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (working("step one", "step two"), ["step one", "step two", READY]),
        ([*working("Cutting."), *working(*WORDS)], ["Cutting.", READY]),
        ([*working("Your"), PAUSE, *working("Sewing")], ["Your", "Sewing", READY]),
    ],
)
async def test_progress_is_still_told(bot, agent, events, expected):
    assert await told(bot, agent, [*events, chunk(READY), DONE]) == [*expected, "Done."]


async def test_sentences_that_were_told_are_not_told_again(bot, agent):
    events = [*working(READY), PAUSE, *working(" Come", " by."), chunk(f"{READY} Come by."), DONE]
    assert await told(bot, agent, events) == [READY, "Come by.", "Done."]


async def test_fragments_that_share_an_id_or_have_no_spaces(bot, agent):
    events = [*working("It is", " very", " very", " warm.", messageId="m"), DONE]
    assert await told(bot, agent, events) == ["It is very very warm.", "Done."]
    events = [*working("外套", "做", "好了"), DONE]
    assert await told(bot, agent, events) == ["外套做好了", "Done."]


async def test_a_question_that_came_as_progress_is_repeated_after_an_interruption(bot, agent):
    events = [*working("Which size?"), PAUSE, update("input-required", "Which size?")]
    assert await told(bot, agent, events) == ["Which size?"]
    await bot.send("ada", commands=[StartFlow("hours")])
    assert (
        said(await bot.send("ada", "/SetSlots(continue_interrupted_flow_confirmation=true)"))[-1]
        == "Which size?"
    )


async def test_an_answer_that_no_event_holds(bot, agent):
    saved = task("completed", artifacts=[artifact(READY)])
    assert await told(bot, agent, [task("working"), DONE], [saved]) == [READY, "Done."]


@pytest.mark.parametrize("end", [[], [OSError()], ['data: {"jsonrpc"\n\n']])
async def test_a_broken_stream_is_polled(bot, agent, end):
    events = [*working("Cutting."), chunk("Your co"), PAUSE / 4, *end]
    tasks = [
        Response(status_code=503),
        task("working"),
        task("completed", artifacts=[artifact(READY)]),
    ]
    assert await told(bot, agent, events, tasks) == ["Cutting.", READY, "Done."]
    assert len(agent.bodies) == 1, "the message is not sent again"


async def test_a_task_that_stands_still_after_its_stream_broke(bot, agent, caplog):
    assert await told(bot, agent, [task("working")], [task("working")]) == [ERROR]
    assert "closed its stream" in caplog.text
    assert "did not finish" in caplog.text


async def test_whole_numbers_are_sent_as_integers(bot, agent):
    await told(bot, agent, [task("completed", READY)])
    data = agent.bodies[0]["params"]["message"]["parts"][1]["data"]
    assert json.dumps(data["guests"]) == "2"
