"""A conversation as an A2A task: input is required while it collects, until its flow ends.

A context is a conversation, and its latest tasks are saved in that conversation's state.
"""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, NotRequired, TypedDict, cast

from flowc_runtime.engine import collecting, ownership, stack, turns
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import State
from flowc_runtime.events import BotEvent
from flowc_runtime.host.conversations import LOOK_AGAIN, Host
from flowc_runtime.spec import patterns
from flowc_runtime.spec.commands import CancelFlow
from flowc_runtime.spec.patterns import is_pattern
from flowc_runtime.spec.values import plain
from flowc_runtime.stores import check_id

_WORKING, _ASKING = "TASK_STATE_WORKING", "TASK_STATE_INPUT_REQUIRED"
_COMPLETED, _CANCELED = "TASK_STATE_COMPLETED", "TASK_STATE_CANCELED"
_FAILED = "TASK_STATE_FAILED"

KEPT_TASKS = 20  # of one context, besides its latest
KEPT_MESSAGE_IDS = 200  # of one task
LISTED_CONTEXTS = 1000
_LOCK_WAIT = 0.2  # seconds, after which a conversation is taken to be in a turn


class Refusal(Exception):
    """A caller's mistake: the protocol's name for it, then any explanation."""


class Record(TypedDict):
    id: str
    state: str
    answered: str  # the id of the caller's latest message
    time: float
    said: list[BotEvent]
    slots: dict[str, Any]  # those that its flow collected and kept
    messages: NotRequired[list[str]]  # the ids of those before `answered`
    accepted: NotRequired[str]  # the id of a message whose turn has begun, and is not waited for
    earlier: NotRequired[list["Record"]]  # the context's other tasks, the oldest first


class Incoming(NamedTuple):
    id: str
    context_id: str
    task_id: str
    text: str
    data: dict[str, Any]
    opens_context: bool  # it named none, so the context's id was made from this message


def conversation_of(context_id: str) -> str:
    try:
        check_id(conversation_id := f"a2a:{context_id}")
    except ValueError:
        raise Refusal("InvalidParams", "the id is too long, or not printable") from None
    return conversation_id


def context_of(task_id: str) -> str:
    return task_id.rpartition(".")[0]


async def answer(
    host: Host, message: Incoming, on_accepted: Callable[[Record], object] | None = None
) -> Record:
    """`on_accepted` is given the task as soon as any replica can find it."""

    async def work(ctx: TurnContext) -> Record:
        named = _record(ctx.state, message.task_id)
        for record in (records := _records(ctx.state)):
            if message.id in (record["answered"], *record.get("messages", ())):  # sent again
                return record
        if message.opens_context and records and records[0]["answered"]:
            raise Refusal("UnsupportedOperation", "this message was answered long ago")
        if named and named["state"] in (_ASKING, _WORKING):
            id = named["id"]
        elif message.task_id:
            raise Refusal("UnsupportedOperation", "the task is over; start a new one")
        else:
            id = f"{message.context_id}.{uuid.uuid4().hex}"
        if on_accepted:
            accepted = _note(ctx, id, "", _WORKING, [], {})
            accepted["accepted"] = message.id
            await ctx.lease.checkpoint()
            on_accepted(accepted)
        ctx.turn.text, ctx.turn.metadata = message.text, message.data
        ctx.rephrasing = ctx.adapters.rephrases
        await turns.ensure_session(ctx)
        ctx.state.updated = ctx.adapters.clock()
        for name in ctx.program.settings.payload_slots.intersection(message.data):
            old = ctx.slots[name]
            collecting.give(ctx, name, message.data[name])
            ownership.note_assigned(ctx, name, old)
        await turns.answer(ctx, None, message.id)
        await turns.wrap_up(ctx)
        return _settle(ctx, id, message.id)

    return await _in_turn(host, message.context_id, work)


async def look_up(host: Host, task_id: str) -> Record:
    context_id = context_of(task_id)
    state = await host.store.read(f"a2a:{context_id}")
    if state is None or not (record := _record(state, task_id)):
        raise Refusal("TaskNotFound")
    accepted = record.get("accepted")
    if record["state"] != _WORKING or (state.working and not state.outbox and not accepted):
        return record
    entered = asyncio.Event()

    async def catch_up(ctx: TurnContext) -> Record:
        """Hand over what a sub-agent has said at work, or pick up a turn that was cut off."""
        entered.set()
        record = cast(Record, _record(ctx.state, task_id))
        if record["state"] != _WORKING:
            return record
        accepted = record.get("accepted", "")
        obeyed = accepted if ctx.state.unfinished else ""  # or else it may be sent again
        await turns.recover(ctx)
        await turns.wrap_up(ctx)
        return _settle(ctx, task_id, obeyed, ended=_FAILED if accepted else _CANCELED)

    turn = asyncio.create_task(_in_turn(host, context_id, catch_up))
    await asyncio.wait([turn], timeout=_LOCK_WAIT)
    if entered.is_set() or turn.done():
        return await turn
    turn.cancel()
    return record


async def wait_for(host: Host, record: Record, seconds: float, give_up: asyncio.Event) -> Record:
    """The task once no sub-agent works for it any more, with all that was said meanwhile."""
    conversation_id = conversation_of(context_of(record["id"]))
    deadline = time.monotonic() + seconds
    while record["state"] == _WORKING and time.monotonic() < deadline and not give_up.is_set():
        await host.background.pause(conversation_id, LOOK_AGAIN)
        if (later := await look_up(host, record["id"]))["time"] != record["time"]:
            record = cast(Record, {**later, "said": [*record["said"], *later["said"]]})
    return record


async def listed(host: Host, context_id: str) -> list[Record]:
    """The tasks of one context, or else of those last active."""
    ids = [conversation_of(context_id)] if context_id else []
    if not ids and (recent := getattr(host.store, "recent", None)):
        ids = await recent("a2a:", LISTED_CONTEXTS)
    elif not ids:
        raise Refusal("InvalidParams", "give a `contextId`: this store cannot list its contexts")
    records = []
    for id in ids:
        if state := await host.store.read(id):
            records += _records(state)
        await asyncio.sleep(0)  # SQLite reads without yielding
    return records


def note_background_turn(ctx: TurnContext) -> None:
    """Only the turn in which a sub-agent stops working shows how the flow went on."""
    record = _record(ctx.state, "")
    if record and record["state"] == _WORKING and not ctx.state.working:
        _settle(ctx, record["id"], "", ended=_CANCELED)


async def cancel(host: Host, task_id: str) -> Record:
    async def work(ctx: TurnContext) -> Record:
        record = _record(ctx.state, task_id)
        if record is None or record["state"] not in (_ASKING, _WORKING):
            raise Refusal("TaskNotCancelable")
        if stack.started_flows(ctx.state.stack):
            await turns.answer(ctx, [CancelFlow()], None)
        stack.discard(ctx, ctx.state.stack[:], "the task was cancelled")
        await turns.wrap_up(ctx)
        return _settle(ctx, task_id, "", ended=_CANCELED)

    return await _in_turn(host, context_of(task_id), work)


async def _in_turn(
    host: Host, context_id: str, work: Callable[[TurnContext], Awaitable[Record]]
) -> Record:
    records: list[Record] = []

    async def run(ctx: TurnContext) -> list[BotEvent]:
        ctx.turn.channel = "a2a"
        records.append(await work(ctx))
        return []

    await host.turn(conversation_of(context_id), run)
    return records[0]


def _records(state: State) -> list[Record]:
    """The oldest first."""
    latest = cast(Record | None, state.task)
    return [*latest.get("earlier", ()), latest] if latest else []


def _record(state: State, task_id: str) -> Record | None:
    """The task that is named, or else the latest."""
    found = [each for each in _records(state) if task_id in ("", each["id"])]
    if task_id and not found:
        raise Refusal("TaskNotFound")
    return found[-1] if found else None


def _note(
    ctx: TurnContext,
    task_id: str,
    answered: str,
    state: str,
    said: list[BotEvent],
    slots: dict[str, Any],
) -> Record:
    """Make this the latest task. `answered` is the id of the message just answered, if any."""
    earlier, ids = _records(ctx.state), [answered]
    if earlier and earlier[-1]["id"] == task_id:
        before = earlier.pop()
        ids = [*before.get("messages", ()), before["answered"], answered]
    elif earlier:
        earlier[-1] = earlier[-1].copy()
        earlier[-1].pop("earlier", None)
    *messages, last = [id for id in ids if id][-KEPT_MESSAGE_IDS:] or [""]
    record = Record(
        id=task_id,
        state=state,
        answered=last,
        time=ctx.adapters.clock(),
        said=said,
        slots=slots,
        messages=messages,
        earlier=earlier[-KEPT_TASKS:],
    )
    ctx.state.task = cast(dict[str, Any], record)
    return record


def _settle(ctx: TurnContext, task_id: str, answered: str, ended: str = _ASKING) -> Record:
    """Note where the task stands. It is `ended` if no flow is left and none tells why."""
    state, slots = ctx.state, {}
    said, state.outbox = state.outbox, []
    state.updated = ctx.adapters.clock()
    for index, event in enumerate(ctx.events):
        match event:
            case {"event": "flow_started", "flow_id": patterns.COMPLETED}:
                # What to do next is for the caller to ask its user.
                later = set(map(id, ctx.events[index:]))
                said = [message for message in said if id(message) not in later]
            case {"flow_id": str(flow)} if is_pattern(flow):
                pass
            case {"event": "flow_completed", "flow_id": str(flow)}:
                ended, slots = _COMPLETED, _kept_slots(ctx, flow)
            case {"event": "flow_cancelled"}:
                ended = _CANCELED
    if any(event["event"] == "error" for event in ctx.events) or any(
        message["response"] == "utter_internal_error_rasa" for message in said
    ):
        ended = _FAILED
    if any(frame.user for frame in state.stack):
        ended = _WORKING if state.working else _ASKING
    return _note(ctx, task_id, answered, ended, said, slots if ended == _COMPLETED else {})


def _kept_slots(ctx: TurnContext, flow: str) -> dict[str, Any]:
    entry, private = ctx.program.entries[flow], ctx.program.settings.private_slots
    return {
        name: plain(ctx.slots[name])
        for name in entry.collects
        if name not in entry.resets and name not in private and ctx.slots[name] is not None
    }
