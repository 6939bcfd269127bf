"""Recording a model's replies, and playing them back so that tests need no model."""

import difflib
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.models import Completion, Model, ToolCall

VERSION = 1

_AGAIN = "record it again with `flowc test --record`"
# A custom agent may read the clock for itself, and put the time in a slot.
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?")
_DIFF_LINES = 30

# The messages of a call as each earlier release would have written them, where that differs.
Formerly = Callable[[], Iterable[Sequence[Mapping[str, Any]]]]


class Exchange(NamedTuple):
    prompt: list[str]  # the messages and the tools, as lines that a person can diff
    reply: Completion | str  # a text is the error that the call ended in


class Tape:
    """The model calls of one test case. Pass it to `Assistant.open`."""

    def __init__(self, now: datetime, played: Sequence[Exchange] | None = None) -> None:
        self.now = now  # what prompts show, however late they are played back
        self.exchanges: list[Exchange] = []  # those recorded, or else those yet to play
        self.exchanges += played or ()
        self.recording = played is None
        self.failure: str | None = None  # the first call that could not be played back
        # A tape from before flowc could search or judge is played back without either.
        self.searches = True

    def over(self, live: Callable[[], Model], formerly: Formerly = tuple) -> Model:
        """A model that records `live()`, or one that never opens it."""
        return _Recorder(self, live()) if self.recording else _Player(self, formerly)


class Recording:
    """A file of tapes, by test case. It holds no address, header or key."""

    def __init__(self) -> None:
        self.tapes: dict[str, Tape] = {}

    def replayer(self, case: str) -> Tape:
        tape = self.tapes.get(case) or Tape(datetime.now(UTC))
        player = Tape(tape.now, tape.exchanges)
        player.searches = tape.searches
        return player

    @classmethod
    def read(cls, path: Path) -> Self:
        recording = cls()
        try:
            document = json.loads(path.read_bytes())
            if document["version"] != VERSION:
                raise ConfigError(
                    f"{path} is a recording in format {document['version']}, and this"
                    f" flowc reads format {VERSION}; upgrade flowc, or {_AGAIN}"
                )
            for case, tape in document["cases"].items():
                recording.tapes[case] = Tape(
                    datetime.fromisoformat(tape["now"]),
                    [_read_exchange(call) for call in tape["calls"]],
                )
                recording.tapes[case].searches = tape.get("searches", False)
        except OSError as error:
            raise ConfigError(f"{path} cannot be read: {error.strerror}") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ConfigError(f"{path} is damaged; delete it and {_AGAIN}") from None
        return recording

    def write(self, path: Path) -> None:
        cases = {
            case: {
                "now": tape.now.isoformat(),
                **({"searches": True} if tape.searches else {}),
                "calls": [_written_exchange(call) for call in tape.exchanges],
            }
            for case, tape in sorted(self.tapes.items())
            if tape.exchanges
        }
        text = json.dumps({"version": VERSION, "cases": cases}, indent=1, ensure_ascii=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.new")
        draft.write_bytes(f"{text}\n".encode(errors="backslashreplace"))
        draft.replace(path)


class _Recorder(NamedTuple):
    tape: Tape
    live: Model

    async def complete(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]] = ()
    ) -> Completion:
        prompt = _lines(messages, tools)
        try:
            reply = await self.live.complete(messages, tools)
        except CallError:
            # The cause may hold an address, so it stays in the log.
            self.tape.exchanges.append(Exchange(prompt, "the model failed"))
            raise
        self.tape.exchanges.append(Exchange(prompt, reply))
        return reply


class _Player(NamedTuple):
    tape: Tape
    formerly: Formerly

    async def complete(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]] = ()
    ) -> Completion:
        prompt, waiting = _lines(messages, tools), self.tape.exchanges
        # By prompt and not by position, since some calls are made side by side.
        found = next((call for call in waiting if call.prompt == prompt), None)
        if found is None:
            earlier = [_lines(each, tools) for each in self.formerly()]
            found = next((call for call in waiting if call.prompt in earlier), None)
        if found:
            waiting.remove(found)
            if isinstance(found.reply, str):
                raise CallError(f"{found.reply} when this call was recorded")
            return found.reply
        failure = f"this call of the model is not in the recording; {_AGAIN}"
        if waiting:
            failure = (
                f"the prompt has changed since it was recorded; if that is meant,"
                f" {_AGAIN}\n{_difference(waiting[0].prompt, prompt)}"
            )
        self.tape.failure = self.tape.failure or failure
        raise CallError(failure.partition("\n")[0])


def _lines(messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]]) -> list[str]:
    lines = []
    for message in messages:
        text = message.get("content") or ""
        if message["role"] == "system":
            text = _TIMESTAMP.sub("<time>", text)
        lines.append(f"[{message['role']}]")
        lines += text.splitlines()
        for call in message.get("tool_calls", ()):
            lines.append("[call] {name} {arguments}".format(**call["function"]))
    offered = (json.dumps(tool["function"], sort_keys=True) for tool in tools)
    return lines + sorted(f"[tool offered] {tool}" for tool in offered)


def _difference(recorded: list[str], current: list[str]) -> str:
    lines = difflib.unified_diff(recorded, current, "recorded", "now", lineterm="", n=1)
    return "\n".join(list(lines)[:_DIFF_LINES])


def _written_exchange(exchange: Exchange) -> dict[str, Any]:
    if isinstance(reply := exchange.reply, str):
        return {"prompt": exchange.prompt, "error": reply}
    calls = [call._asdict() for call in reply.tool_calls]
    return {"prompt": exchange.prompt, "reply": reply._asdict() | {"tool_calls": calls}}


def _read_exchange(written: dict[str, Any]) -> Exchange:
    prompt = [str(line) for line in written["prompt"]]
    if "error" in written:
        return Exchange(prompt, str(written["error"]))
    calls = [ToolCall(**call) for call in written["reply"]["tool_calls"]]
    return Exchange(prompt, Completion(**written["reply"] | {"tool_calls": calls}))
