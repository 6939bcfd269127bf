"""A conversation as an A2A task: input is required while it collects, until its flow ends.

A context is a conversation, and its latest task is saved in that conversation's state.
"""

import time
import uuid
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypedDict, cast

from a2a import helpers, types
from a2a.types import TaskState
from a2a.utils import errors

from flowc_runtime.agents.a2a.parts import data_of, text_of
from flowc_runtime.engine import collecting, stack, turns
from flowc_runtime.engine.state import State
from flowc_runtime.engine.turn import Turn
from flowc_runtime.events import BotEvent
from flowc_runtime.host.bot import Bot
from flowc_runtime.spec.commands import CancelFlow
from flowc_runtime.spec.patterns import is_pattern
from flowc_runtime.spec.values import plain
from flowc_runtime.stores import check_id

_WORKING, _ASKING = "TASK_STATE_WORKING", "TASK_STATE_INPUT_REQUIRED"
_COMPLETED, _CANCELED = "TASK_STATE_COMPLETED", "TASK_STATE_CANCELED"
_FAILED = "TASK_STATE_FAILED"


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
        raise errors.InvalidParamsError("the id is too long, or not printable") from None
    return conversation_id


def context_of(task_id: str) -> str:
    return task_id.rpartition(".")[0]


async def answer(bot: Bot[Any], context_id: str, message: types.Message) -> types.Task:
    async def work(turn: Turn[Any]) -> None:
        record = _record(turn.state, message.task_id)
        if record and record["answered"] == message.message_id:  # it was sent again
            return
        if record and record["state"] in (_ASKING, _WORKING):
            task_id = record["id"]
        elif message.task_id:
            raise errors.UnsupportedOperationError("the task is over; start a new one")
        else:
            task_id = f"{context_id}.{uuid.uuid4().hex}"
        data = [it for it in data_of(message.parts) if isinstance(it, dict)]
        turn.metadata = {key: value for part in data for key, value in part.items()}
        turn.text = text_of(message.parts)
        turn.rephrasing = turn.services.rephrases
        await turns.ensure_session(turn)
        turn.state.updated = time.time()
        for name in turn.program.settings.payload_slots.intersection(turn.metadata):
            collecting.give(turn, name, turn.metadata[name])
        await turns.answer(turn, None, message.message_id)
        await turns.wrap_up(turn)
        _settle(turn, task_id, message.message_id)

    return await _in_turn(bot, context_id, work)


async def look_up(bot: Bot[Any], task_id: str) -> types.Task:
    context_id = context_of(task_id)
    state = await bot._store.read(conversation_of(context_id))
    if state is None or not (record := _record(state, task_id)):
        raise errors.TaskNotFoundError
    if record["state"] != _WORKING or (state.working and not state.outbox):
        return _as_task(record)

    async def catch_up(turn: Turn[Any]) -> None:
        """Hand over what a sub-agent has said at work. If it is gone, it was cancelled."""
        if (record := _record(turn.state, task_id)) and record["state"] == _WORKING:
            await turns.recover(turn)
            await turns.wrap_up(turn)
            _settle(turn, task_id, record["answered"], ended=_CANCELED)

    return await _in_turn(bot, context_id, catch_up)


def note_background_turn(turn: Turn[Any]) -> None:
    """Only the turn in which a sub-agent stops working shows how the flow went on."""
    record = _record(turn.state, "")
    if record and record["state"] == _WORKING and not turn.state.working:
        _settle(turn, record["id"], record["answered"], ended=_CANCELED)


async def cancel(bot: Bot[Any], task_id: str) -> types.Task:
    async def work(turn: Turn[Any]) -> None:
        record = _record(turn.state, task_id)
        if record is None or record["state"] not in (_ASKING, _WORKING):
            raise errors.TaskNotCancelableError
        if stack.started_flows(turn.state.stack):
            await turns.answer(turn, [CancelFlow()], None)
        stack.discard(turn, turn.state.stack[:], "the task was cancelled")
        await turns.wrap_up(turn)
        _settle(turn, task_id, record["answered"], ended=_CANCELED)

    return await _in_turn(bot, context_of(task_id), work)


async def _in_turn(
    bot: Bot[Any], context_id: str, work: Callable[[Turn[Any]], Awaitable[None]]
) -> types.Task:
    records: list[Record] = []

    async def run(turn: Turn[Any]) -> list[BotEvent]:
        turn.channel = "a2a"
        await work(turn)
        records.append(cast(Record, turn.state.task))
        return []

    await bot._turn(conversation_of(context_id), run)
    return _as_task(records[0])


def _record(state: State, task_id: str) -> Record | None:
    """The latest task, which must be the one named, if one is."""
    record = cast(Record | None, state.task)
    if task_id and (record is None or record["id"] != task_id):
        raise errors.TaskNotFoundError
    return record


def _settle(turn: Turn[Any], task_id: str, answered: str, ended: str = _ASKING) -> None:
    """Note where the task stands. It is `ended` if no flow is left and none tells why."""
    state, slots = turn.state, {}
    said, state.outbox = state.outbox, []
    state.updated = time.time()
    for index, event in enumerate(turn.events):
        match event:
            case {"event": "flow_started", "flow_id": "pattern_completed"}:
                # What to do next is for the caller to ask its user.
                later = set(map(id, turn.events[index:]))
                said = [message for message in said if id(message) not in later]
            case {"flow_id": str(flow)} if is_pattern(flow):
                pass
            case {"event": "flow_completed", "flow_id": str(flow)}:
                ended, slots = _COMPLETED, _kept_slots(turn, flow)
            case {"event": "flow_cancelled"}:
                ended = _CANCELED
    if any(event["event"] == "error" for event in turn.events) or any(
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


def _kept_slots(turn: Turn[Any], flow: str) -> dict[str, Any]:
    entry = turn.program.entries[flow]
    return {
        name: plain(turn.slots[name])
        for name in entry.collects
        if name not in entry.resets and turn.slots[name] is not None
    }


def _as_task(record: Record) -> types.Task:
    task = types.Task(id=record["id"], context_id=context_of(record["id"]))
    task.status.state = cast(TaskState, TaskState.Value(record["state"]))
    task.status.timestamp.FromMicroseconds(int(record["time"] * 1e6))
    if parts := [part for message in record["said"] for part in _parts(message)]:
        message = helpers.new_message(parts, task.context_id, task.id)
        message.message_id = f"{task.id}.{record['time']}"  # the same at every look
        task.status.message.CopyFrom(message)
    if record["slots"]:
        data = helpers.new_data_part(record["slots"])
        task.artifacts.add(artifact_id="slots", name="slots", parts=[data])
    return task


def _parts(message: Mapping[str, Any]) -> list[types.Part]:
    parts = [helpers.new_text_part(message["text"])] if message["text"] else []
    extras = ("buttons", "image", "attachment", "custom")
    if data := {key: message[key] for key in extras if key in message}:
        parts.append(helpers.new_data_part(plain(data)))
    return parts
