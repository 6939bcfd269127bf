"""A remote task as far as we know it: its events folded, and each thing told only once."""

import zlib
from typing import Any, TypedDict

from a2a import types
from a2a.types import TaskState

from flowc_runtime.agents.a2a.parts import data_of, is_thought, text_of
from flowc_runtime.agents.a2a.progress import Draft, mark_of, squeezed, untold
from flowc_runtime.agents.custom.schemas import AgentOutput, AgentStatus
from flowc_runtime.errors import CallError
from flowc_runtime.models.reasoning import without_reasoning

MAX_TEXT = 100_000  # characters of one message to the user
MAX_PROGRESS = 100  # messages in answer to one of ours; any more are dropped

_Holder = types.Message | types.Artifact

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
    spoken: list[list[int]]  # and of their texts, as the user had them
    question: str  # its last, if the user had that as progress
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
        self._draft = Draft()
        self._seen = {*memory.get("told", ()), *memory.get("asked", ())[1:]}
        self._held: list[int] = []  # marks of the messages in the draft
        self._answer: str | None = None  # the last of them, where the task ends with no other
        self.spoken = memory.setdefault("spoken", [])
        self.changes = 0  # it grows whenever there is news

    @property
    def settled(self) -> bool:
        """Whether the agent has ended, or needs the user."""
        status = self._status
        return status is not None and status.state not in _BUSY and not self._is_stale()

    @property
    def is_busy(self) -> bool:
        return self._status is not None and self._status.state in _BUSY

    @property
    def has_answered(self) -> bool:
        return bool(self._texts() or self._draft or self._artifacts)

    def take(self, event: types.StreamResponse) -> None:
        self.changes += 1
        match event.WhichOneof("payload"):
            case "task":
                self.take_task(event.task)
            case "status_update":
                update = event.status_update
                self._note_ids(update.task_id, update.context_id)
                if update.status.state not in _BUSY:  # an event is news, whatever it repeats
                    self.memory.pop("asked", None)
                else:
                    self._hear(update.status.message, live=True)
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
        before = self._status, self._artifacts.copy()
        self._status = task.status
        for index, artifact in enumerate(task.artifacts):
            self._artifacts[artifact.artifact_id or f"#{index}"] = artifact
        self.changes += before != (self._status, self._artifacts)
        for message in self._replies_in(task):
            self._hear(message)
        if task.status.state in _BUSY:
            self._hear(task.status.message)

    def take_answer(self, task: types.Task) -> None:
        """From a look at a task that has settled. A store may lag behind its stream."""
        if self._status is not None and task.status.state == self._status.state:
            self.memory.pop("asked", None)
            self.take_task(task)

    def progress(self, quiet: bool) -> list[str]:
        """What it has said while at work, and the user has not been told."""
        if self.settled:
            texts = self._draft.close(answer := self._texts())
            if texts and not answer and self._status and self._status.state in _OUTCOMES:
                self._answer = texts.pop()
        else:
            texts = self._draft.release(quiet)
        if not self._draft:
            self.memory.setdefault("told", []).extend(self._held)
            self._held.clear()
        fresh = []
        for text in texts[: max(MAX_PROGRESS - len(self.spoken), 0)]:
            fresh.append(untold(self._bounded(text), self.spoken) or text)
            self.spoken.append(mark_of(fresh[-1]))
        return fresh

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
            if whole := _text(artifact):
                shown[id] = [len(whole), _crc(whole)]
        memory.pop("sent", None)
        memory.pop("told", None)
        memory.pop("spoken", None)
        if status.state not in _STILL_OPEN:
            memory.pop("task_id", None)
        return output

    def _replies_in(self, task: types.Task) -> list[types.Message]:
        """Statuses that came and went between two looks are in the history. So may the answer be."""
        history, sent = list(task.history), self.memory.get("sent")
        ours = [at for at, message in enumerate(history) if message.message_id == sent]
        if not ours:  # some agents give our message an id of their own, or leave it out
            if not self.settled or self._texts():
                return []
            ours = [at for at, m in enumerate(history) if m.role == types.Role.ROLE_USER]
        later = history[ours[-1] + 1 :] if ours else history[-1:]
        replies = [message for message in later if message.role == types.Role.ROLE_AGENT]
        last_words = _mark(task.status.message) if task.status.state not in _BUSY else None
        return [message for message in replies if _mark(message) != last_words]

    def _hear(self, message: types.Message, live: bool = False) -> None:
        text, mark = _text(message), _mark(message)
        # A stream of fragments may use one id for them all, and a word may come twice.
        if text and (mark not in self._seen or (live and self._draft.streamed)):
            self._seen.add(mark)
            self._held.append(mark)
            self._draft.add(text)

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
            text = _text(artifact)
            length, mark = self.memory.get("shown", {}).get(id, (0, 0))
            texts.append(text[length:] if _crc(text[:length]) == mark else text)
        if self._status is not None and self._status.state not in _BUSY:
            texts += [_text(self._status.message), self._answer or ""]
        texts = [text for each in texts if (text := without_reasoning(each)[0].strip())]
        if len(texts) > 2 and squeezed("".join(texts[:-1])) == squeezed(texts[-1]):
            return texts[-1:]  # the pieces, and then the whole
        distinct: dict[str, str] = {}
        for text in texts:
            distinct.setdefault(squeezed(text), text)
        return list(distinct.values())

    def _results(self, status: types.TaskStatus) -> list[list[dict[str, Any]]] | None:
        holders: list[_Holder] = [*self._artifacts.values(), status.message]
        found = [data for it in holders if not is_thought(it) for data in data_of(it.parts)]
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


def _text(holder: _Holder) -> str:
    """An artifact's parts are its chunks, so they are joined as they are."""
    joint = "" if isinstance(holder, types.Artifact) else "\n"
    return "" if is_thought(holder) else text_of(holder.parts, joint)


def _name(state: TaskState) -> str:
    if state not in TaskState.values() or not state:
        return "in an unknown state"
    return TaskState.Name(state).removeprefix("TASK_STATE_").lower().replace("_", "-")


def _mark(message: types.Message) -> int:
    """Tells one message from another, and is 0 for none."""
    return _crc(message.message_id + text_of(message.parts))


def _crc(text: str) -> int:
    return zlib.crc32(text.encode())
