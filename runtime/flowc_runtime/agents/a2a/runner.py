"""A flow's call of an external agent: sending the user's message, and awaiting the outcome."""

import asyncio
import logging
import math
import time
import uuid
from contextlib import AsyncExitStack, aclosing, suppress
from typing import Any, cast

from a2a import helpers, types

from flowc_runtime.agents import AgentCall, AgentResult, push_tokens
from flowc_runtime.agents.a2a.progress import untold
from flowc_runtime.agents.a2a.remote import Broken, RemoteAgent, Silent, TaskGone
from flowc_runtime.agents.a2a.task import Memory, RemoteTask
from flowc_runtime.agents.a2a.withholding import less_private_slots, with_texts_masked
from flowc_runtime.agents.custom import hooks
from flowc_runtime.agents.custom.base import A2AAgent
from flowc_runtime.agents.custom.loading import load_agent
from flowc_runtime.agents.custom.schemas import AgentInput, AgentOutput, AgentStatus
from flowc_runtime.engine.ports import AgentTurn
from flowc_runtime.errors import CallError
from flowc_runtime.net.credentials import http_url
from flowc_runtime.net.retries import LONGEST_BACKOFF, Transient
from flowc_runtime.spec.agents import ExternalAgent
from flowc_runtime.spec.environment import expand, number
from flowc_runtime.spec.values import plain

log = logging.getLogger("flowc")

DEFAULT_TIMEOUT = 600.0  # for one answer, however lively its stream
QUIET = 0.5  # seconds without an event, after which a word is taken for a whole message
_IDS = ("context_id", "task_id")


class A2ARunner:
    def __init__(
        self, spec: ExternalAgent, url: str | None, push_url: str | None, closing: AsyncExitStack
    ) -> None:
        """`url` and `push_url` replace the addresses in `spec`."""
        self._name = spec.name
        self._hooks = load_agent(spec, A2AAgent, closing)
        self.remote = remote = RemoteAgent(spec, url, closing)
        timeout = number(spec.timeout, remote.owner)
        polling_time = number(spec.max_polling_time, remote.owner) or 0
        self._stream_time = timeout or DEFAULT_TIMEOUT
        self._silence = timeout or polling_time
        self._polling_time = min(self._silence, polling_time)
        self._first_pause = number(spec.polling_initial_delay, remote.owner) or 0.5
        self._push_url = ""
        if configured := spec.push_notification_url:
            base = push_url or expand(configured, remote.owner)
            base = http_url(base, f"the push updates of {remote.owner}").rstrip("/")
            self._push_url = base.removesuffix(push_tokens.PATH) + push_tokens.PATH

    async def run(self, turn: AgentTurn, call: AgentCall) -> AgentResult:
        memory = cast(Memory, call.memory)
        in_hand = "sent" in memory and "task_id" in memory
        if call.cause == "resume" and not in_hand and "asked" in memory:
            return AgentResult("input_required", call.last_question or memory.get("question"))
        spoken = memory.setdefault("spoken", [])
        if call.cause == "update" or (call.cause == "resume" and in_hand):
            output = await self._catch_up(turn, RemoteTask(self._name, memory))
            result = await hooks.conclude(self._hooks, turn, output)
        else:
            ids = {key: call.memory[key] for key in _IDS if key in memory}
            given = with_texts_masked(hooks.build_input(turn, self._name, ids))
            slots = [slot.name for slot in given.slots], turn.program.settings.private_slots
            result = await hooks.run_agent(
                self._hooks,
                turn,
                given,
                lambda input: self._send(turn, memory, less_private_slots(input, *slots)),
            )
        # Only now, so that a hook sees the whole answer though the user has had some of it.
        memory.pop("question", None)
        if result.message and not (rest := untold(result.message, spoken)):
            memory["question"] = result.message
        return result._replace(message=rest or None) if result.message else result

    async def cancel(self, memory: dict[str, Any]) -> None:
        if task_id := memory.get("task_id"):
            await self.remote.cancel_task(task_id)

    async def _send(self, turn: AgentTurn, memory: Memory, input: AgentInput) -> AgentOutput:
        connection = await self.remote.connect()
        task = RemoteTask(self._name, memory)
        request = types.SendMessageRequest(message=_message(input, memory))
        memory["sent"] = request.message.message_id
        if connection.pushes:
            memory["channel"] = turn.channel
            if "token" not in memory or "task_id" not in memory:
                memory["token"] = push_tokens.issue(turn.conversation_id)
            config = request.configuration.task_push_notification_config
            config.url, config.token = self._push_url, memory["token"]
            config.authentication.scheme = "Bearer"
            config.authentication.credentials = memory["token"]

        async def exchange() -> None:
            if connection.streams:
                await self._stream(turn, task, request)
                return
            deadline = time.monotonic() + self._polling_time
            async for event in self.remote.send(request, self._polling_time):
                task.take(event)
            if not connection.pushes:
                await self._poll(turn, task, deadline)

        # This saves the memory first, and with it the token that early updates will show.
        await turn.outside("agent", self._name, exchange, repeatable=False)
        return self._outcome(turn, task)

    async def _stream(
        self, turn: AgentTurn, task: RemoteTask, request: types.SendMessageRequest
    ) -> None:
        """The task goes on though its stream does not, so then it is polled."""
        deadline = time.monotonic() + self._stream_time
        try:
            await self._follow(turn, task, request, deadline)
        except (Broken, Silent) as error:
            if "task_id" not in task.memory:
                raise
            log.info("%s; asking for its task", error)
            try:
                if isinstance(error, Broken) and task.changes:
                    await self._poll(turn, task, deadline, self._silence)
                else:  # it has had its time, or may never have had the message
                    task.take_task(await self.remote.get_task(task.memory["task_id"]))
                    if task.is_busy and isinstance(error, Broken):
                        await self._poll(turn, task, deadline, self._silence)
            except CallError as failure:
                raise CallError(f"{error}; then {failure}") from None
            if not task.settled:
                raise
        else:
            if not task.has_answered and "task_id" in task.memory:
                with suppress(CallError):  # the answer may be in the task, and in no event
                    found = await self.remote.get_task(task.memory["task_id"])
                    task.take_answer(found)

    async def _follow(
        self, turn: AgentTurn, task: RemoteTask, request: types.SendMessageRequest, deadline: float
    ) -> None:
        """The stream is read apart, so that a pause in it can be seen."""
        news = asyncio.Event()

        async def read() -> None:
            async with aclosing(self.remote.send(request, self._silence)) as events:
                async for event in events:
                    task.take(event)
                    if task.settled:
                        return
                    if time.monotonic() > deadline:
                        raise self._too_slow(self._stream_time)
                    news.set()
            raise Broken(f"{self.remote.owner} closed its stream with the task undone")

        reading = asyncio.create_task(read())
        reading.add_done_callback(lambda _: news.set())
        try:
            await news.wait()
            while not reading.done():
                quiet = not news.is_set()
                news.clear()
                await self._relay(turn, task, quiet)
                with suppress(TimeoutError):
                    await asyncio.wait_for(news.wait(), None if quiet else QUIET)
            reading.result()
        finally:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)

    async def _poll(
        self, turn: AgentTurn, task: RemoteTask, deadline: float, patience: float = math.inf
    ) -> None:
        """Until `deadline`, or until there has been no news for `patience` seconds."""
        pause, failure = self._first_pause, cast(CallError | None, None)
        started = changed = time.monotonic()
        while not task.settled:
            await self._relay(turn, task, quiet=True)
            if (left := min(deadline, changed + patience) - time.monotonic()) <= 0:
                waited = round(time.monotonic() - started)
                raise failure or self._too_slow(
                    waited if patience < math.inf else self._polling_time
                )
            asked = failure.retry_after if isinstance(failure, Transient) else 0
            if failure and asked > left:
                raise failure
            await asyncio.sleep(min(max(pause, asked), left))
            pause = min(pause * 2, LONGEST_BACKOFF)
            seconds, changes = max(deadline - time.monotonic(), 1), task.changes
            try:
                task.take_task(await self.remote.get_task(task.memory["task_id"], seconds))
            except CallError as error:
                if failure or isinstance(error, TaskGone):
                    raise
                failure = error  # one look may fail, but not two in a row
            else:
                failure = None
            if task.changes != changes:
                changed = time.monotonic()

    async def _catch_up(self, turn: AgentTurn, task: RemoteTask) -> AgentOutput:
        """Ask after a task in the background, or one that a crash cut us off from."""
        memory = task.memory
        turn.channel = turn.channel or memory.get("channel")

        async def ask() -> None:
            if "token" not in memory:
                await self._poll(turn, task, time.monotonic() + self._polling_time)
                return
            try:
                task.take_task(await self.remote.get_task(memory["task_id"]))
            except CallError as error:
                silence = time.time() - memory.setdefault("silent_since", time.time())
                if isinstance(error, TaskGone) or silence > self._polling_time:
                    raise
                log.warning("%s; it will be asked again", error)
            else:
                memory.pop("silent_since", None)

        await turn.outside("agent", self._name, ask, repeatable=True)
        return self._outcome(turn, task)

    async def _relay(self, turn: AgentTurn, task: RemoteTask, quiet: bool) -> None:
        for text in task.progress(quiet):
            turn.say_text(text)
        await turn.checkpoint(None)  # the agent has the message, so a crash need not lose the task
        await turn.flush()

    def _outcome(self, turn: AgentTurn, task: RemoteTask) -> AgentOutput:
        for text in task.progress(quiet=True):
            turn.say_text(text)
        for event in turn.events:
            is_ours = event["event"] == "agent_started" and event["agent_id"] == self._name
            if is_ours and (context_id := task.memory.get("context_id")):
                cast(dict[str, Any], event).setdefault("context_id", context_id)
        if not task.settled:
            return AgentOutput(id=self._name, status=AgentStatus.WORKING)
        output = task.conclude()
        if output.error_message:
            output.error_message = self.remote.redact(output.error_message)
        return output

    def _too_slow(self, seconds: float) -> CallError:
        return CallError(f"{self.remote.owner} did not finish within {seconds:g} s")


def _message(input: AgentInput, memory: Memory) -> types.Message:
    """Made from what `process_input` returned, and from nothing else but the ids."""
    slots = {slot.name: slot.value for slot in input.slots if slot.value is not None}
    context_id, task_id = (input.metadata.get(key, memory.get(key)) for key in _IDS)
    return types.Message(
        message_id=str(uuid.uuid4()),
        role=types.Role.ROLE_USER,
        context_id=context_id,
        task_id=task_id,
        parts=[helpers.new_text_part(input.user_message), helpers.new_data_part(plain(slots))],
        metadata=plain(input.metadata) or None,
    )
