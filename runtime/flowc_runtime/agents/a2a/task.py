"""A remote task as far as we know it: its events folded, and each thing told only once."""

import zlib
from typing import Any, TypedDict

from a2a import types
from a2a.types import TaskState

from flowc_runtime.agents.a2a.parts import data_of, text_of
from flowc_runtime.agents.custom.schemas import AgentOutput, AgentStatus
from flowc_runtime.errors import CallError

MAX_TEXT = 100_000  # characters of one message to the user
MAX_PROGRESS = 100  # messages in answer to one of ours; any more are dropped

_BUSY = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)
_OUTCOMES = {
    TaskState.TASK_STATE_COMPLETED: AgentStatus.COMPLETED,
    TaskState.TASK_STATE_INPUT_REQUIRED: AgentStatus.INPUT_REQUIRED,
}
_STILL_OPEN = (TaskState.TASK_STATE_INPUT_REQUIRED, TaskState.TASK_STATE_AUTH_REQUIRED)


class Memory(TypedDict, total=False):
    """What is saved with the conversation, for as long as it is with the agent."""

    context_id: str
    task_id: str
    sent: str  # the id of our message, until the agent has dealt with it
    asked: list[int]  # the time and the mark of its last question
    told: list[int]  # marks of the progress messages since `sent`
    shown: dict[str, list[int]]  # the length and the mark of each artifact's text
    token: str  # what its push updates must show
    channel: str | None  # the user's, for what is said in the background
    silent_since: float  # when asking for news began to fail


class RemoteTask:
    def __init__(self, agent: str, memory: Memory) -> None:
        self._agent = agent
        self.memory = memory
        self._status: types.TaskStatus | None = None
        self._artifacts: dict[str, types.Artifact] = {}
        self._earlier: list[types.Message] = []  # from the task's history

    @property
    def settled(self) -> bool:
        """Whether the agent has ended, or needs the user."""
        status = self._status
        return status is not None and status.state not in _BUSY and not self._is_stale()

    def take(self, event: types.StreamResponse) -> None:
        match event.WhichOneof("payload"):
            case "task":
                self.take_task(event.task)
            case "status_update":
                update = event.status_update
                self._note_ids(update.task_id, update.context_id)
                if update.status.state not in _BUSY:  # an event is news, whatever it repeats
                    self.memory.pop("asked", None)
                self._status = update.status
            case "artifact_update":
                chunk = event.artifact_update
                self._note_ids(chunk.task_id, chunk.context_id)
                self._fold(chunk.artifact, chunk.append)
            case "message":  # it may name a task that the agent never made
                self._note_ids("", event.message.context_id)
                self.memory.pop("asked", None)
                self._status = types.TaskStatus(
                    state=TaskState.TASK_STATE_INPUT_REQUIRED, message=event.message
                )

    def take_task(self, task: types.Task) -> None:
        if not task.id:
            raise CallError(f"the agent `{self._agent}` sent a task with no id")
        self._note_ids(task.id, task.context_id)
        self._status = task.status
        for index, artifact in enumerate(task.artifacts):
            self._artifacts[artifact.artifact_id or f"#{index}"] = artifact
        # Statuses that came and went between two looks are in the history.
        ids = [message.message_id for message in task.history]
        if (sent := self.memory.get("sent")) in ids:
            later = task.history[ids.index(sent) + 1 :]
            self._earlier = [m for m in later if m.role == types.Role.ROLE_AGENT]

    def progress(self) -> list[str]:
        """What it has said while at work, and the user has not been told."""
        messages, self._earlier = self._earlier, []
        if self._status is not None and self._status.state in _BUSY:
            messages.append(self._status.message)
        told, texts = self.memory.setdefault("told", []), []
        known = self.memory.get("asked", [])[1:]
        last_words = self._texts() if self.settled else []
        for message in messages:
            text, mark = text_of(message.parts).strip(), _mark(message)
            fresh = text and text not in last_words and mark not in told + known
            if fresh and len(told) < MAX_PROGRESS:
                told.append(mark)
                texts.append(self._bounded(text))
        return texts

    def conclude(self) -> AgentOutput:
        """The outcome of a settled task. The memory is left ready for what comes next."""
        status, memory = self._status, self.memory
        assert status is not None
        ids = {key: memory.get(key) for key in ("context_id", "task_id")}
        output = AgentOutput(
            id=self._agent,
            status=_OUTCOMES.get(status.state, AgentStatus.FATAL_ERROR),
            structured_results=self._results(status),
            metadata=ids,
        )
        text = self._bounded("\n\n".join(self._texts()))
        if output.status == AgentStatus.FATAL_ERROR:
            output.error_message = f"its task is {_name(status.state)}. {text}"
        else:
            output.response_message = text or None

        memory["asked"] = [status.timestamp.ToNanoseconds(), _mark(status.message)]
        shown = memory.setdefault("shown", {})
        for id, artifact in self._artifacts.items():
            if whole := text_of(artifact.parts, ""):
                shown[id] = [len(whole), _crc(whole)]
        memory.pop("sent", None)
        memory.pop("told", None)
        if status.state not in _STILL_OPEN:
            memory.pop("task_id", None)
        return output

    def _is_stale(self) -> bool:
        """Just after an answer, a task may still show the question that was answered."""
        status, asked = self._status, self.memory.get("asked", [0, 0])
        return (
            status is not None
            and status.state == TaskState.TASK_STATE_INPUT_REQUIRED
            and any(asked)
            and status.timestamp.ToNanoseconds() == asked[0]
            and _mark(status.message) in (0, asked[1])
        )

    def _note_ids(self, task_id: str, context_id: str) -> None:
        if task_id:
            self.memory["task_id"] = task_id
        if context_id:
            self.memory["context_id"] = context_id

    def _fold(self, chunk: types.Artifact, append: bool) -> None:
        if append and chunk.artifact_id in self._artifacts:
            self._artifacts[chunk.artifact_id].parts.extend(chunk.parts)
        else:
            self._artifacts[chunk.artifact_id] = chunk

    def _texts(self) -> list[str]:
        """What is new in the artifacts, then the status, which often repeats one."""
        texts = []
        for id, artifact in self._artifacts.items():
            text = text_of(artifact.parts, "")
            length, mark = self.memory.get("shown", {}).get(id, (0, 0))
            texts.append(text[length:] if _crc(text[:length]) == mark else text)
        if self._status is not None:
            texts.append(text_of(self._status.message.parts))
        return list(dict.fromkeys(filter(None, map(str.strip, texts))))

    def _results(self, status: types.TaskStatus) -> list[list[dict[str, Any]]] | None:
        holders = [*(it.parts for it in self._artifacts.values()), status.message.parts]
        found = [data for parts in holders for data in data_of(parts)]
        results = [
            {"name": f"{self._agent}_{number}", "result": data}
            for number, data in enumerate(found, 1)
        ]
        return [results] if results else None

    def _bounded(self, text: str) -> str:
        if len(text) > MAX_TEXT:
            raise CallError(
                f"the agent `{self._agent}` sent a text of over {MAX_TEXT:,} characters"
            )
        return text


def _name(state: TaskState) -> str:
    if state not in TaskState.values() or not state:
        return "in an unknown state"
    return TaskState.Name(state).removeprefix("TASK_STATE_").lower().replace("_", "-")


def _mark(message: types.Message) -> int:
    """Tells one message from another, and is 0 for none."""
    return _crc(message.message_id + text_of(message.parts))


def _crc(text: str) -> int:
    return zlib.crc32(text.encode())
