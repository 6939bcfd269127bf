"""A conversation as an A2A task: input is required while it collects, until its flow ends.

A context is a conversation, and its latest task is saved in that conversation's state.
"""

import uuid
from collections.abc import Awaitable, Callable
from typing import Any, TypedDict, cast

from flowc_runtime.engine import collecting, stack, turns
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import State
from flowc_runtime.events import BotEvent
from flowc_runtime.host.conversations import Host
from flowc_runtime.spec import patterns
from flowc_runtime.spec.commands import CancelFlow
from flowc_runtime.spec.patterns import is_pattern
from flowc_runtime.spec.values import plain
from flowc_runtime.stores import check_id

_WORKING, _ASKING = "TASK_STATE_WORKING", "TASK_STATE_INPUT_REQUIRED"
_COMPLETED, _CANCELED = "TASK_STATE_COMPLETED", "TASK_STATE_CANCELED"
_FAILED = "TASK_STATE_FAILED"


class Refusal(Exception):
    """A caller's mistake: the protocol's name for it, then any explanation."""


class Record(TypedDict):
    id: str
    state: str
    answered: str  # the id of the caller's latest message
    time: float
    said: list[BotEvent]
    slots: dict[str, Any]  # those that its flow collected and kept


def conversation_of(context_id: str) -> str:
    try:
        check_id(conversation_id := f"a2a:{context_id}")
    except ValueError:
        raise Refusal("InvalidParams", "the id is too long, or not printable") from None
    return conversation_id


def context_of(task_id: str) -> str:
    return task_id.rpartition(".")[0]


async def answer(
    host: Host, context_id: str, task_id: str, message_id: str, text: str, data: dict[str, Any]
) -> Record:
    async def work(ctx: TurnContext) -> None:
        record = _record(ctx.state, task_id)
        if record and record["answered"] == message_id:  # it was sent again
            return
        if record and record["state"] in (_ASKING, _WORKING):
            id = record["id"]
        elif task_id:
            raise Refusal("UnsupportedOperation", "the task is over; start a new one")
        else:
            id = f"{context_id}.{uuid.uuid4().hex}"
        ctx.turn.text, ctx.turn.metadata = text, data
        ctx.rephrasing = ctx.adapters.rephrases
        await turns.ensure_session(ctx)
        ctx.state.updated = ctx.adapters.clock()
        for name in ctx.program.settings.payload_slots.intersection(data):
            collecting.give(ctx, name, data[name])
        await turns.answer(ctx, None, message_id)
        await turns.wrap_up(ctx)
        _settle(ctx, id, message_id)

    return await _in_turn(host, context_id, work)


async def look_up(host: Host, task_id: str) -> Record:
    context_id = context_of(task_id)
    state = await host.store.read(conversation_of(context_id))
    if state is None or not (record := _record(state, task_id)):
        raise Refusal("TaskNotFound")
    if record["state"] != _WORKING or (state.working and not state.outbox):
        return record

    async def catch_up(ctx: TurnContext) -> None:
        """Hand over what a sub-agent has said at work. If it is gone, it was cancelled."""
        if (record := _record(ctx.state, task_id)) and record["state"] == _WORKING:
            await turns.recover(ctx)
            await turns.wrap_up(ctx)
            _settle(ctx, task_id, record["answered"], ended=_CANCELED)

    return await _in_turn(host, context_id, catch_up)


def note_background_turn(ctx: TurnContext) -> None:
    """Only the turn in which a sub-agent stops working shows how the flow went on."""
    record = _record(ctx.state, "")
    if record and record["state"] == _WORKING and not ctx.state.working:
        _settle(ctx, record["id"], record["answered"], ended=_CANCELED)


async def cancel(host: Host, task_id: str) -> Record:
    async def work(ctx: TurnContext) -> None:
        record = _record(ctx.state, task_id)
        if record is None or record["state"] not in (_ASKING, _WORKING):
            raise Refusal("TaskNotCancelable")
        if stack.started_flows(ctx.state.stack):
            await turns.answer(ctx, [CancelFlow()], None)
        stack.discard(ctx, ctx.state.stack[:], "the task was cancelled")
        await turns.wrap_up(ctx)
        _settle(ctx, task_id, record["answered"], ended=_CANCELED)

    return await _in_turn(host, context_of(task_id), work)


async def _in_turn(
    host: Host, context_id: str, work: Callable[[TurnContext], Awaitable[None]]
) -> Record:
    records: list[Record] = []

    async def run(ctx: TurnContext) -> list[BotEvent]:
        ctx.turn.channel = "a2a"
        await work(ctx)
        records.append(cast(Record, ctx.state.task))
        return []

    await host.turn(conversation_of(context_id), run)
    return records[0]


def _record(state: State, task_id: str) -> Record | None:
    """The latest task, which must be the one named, if one is."""
    record = cast(Record | None, state.task)
    if task_id and (record is None or record["id"] != task_id):
        raise Refusal("TaskNotFound")
    return record


def _settle(ctx: TurnContext, task_id: str, answered: str, ended: str = _ASKING) -> None:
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
    kept = slots if ended == _COMPLETED else {}
    record = Record(
        id=task_id, state=ended, answered=answered, time=state.updated, said=said, slots=kept
    )
    state.task = dict(record)


def _kept_slots(ctx: TurnContext, flow: str) -> dict[str, Any]:
    entry = ctx.program.entries[flow]
    return {
        name: plain(ctx.slots[name])
        for name in entry.collects
        if name not in entry.resets and ctx.slots[name] is not None
    }
