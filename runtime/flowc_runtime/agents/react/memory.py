"""What an agent remembers: its chat with the model, and the reply that it is acting on.

It is the conversation's own JSON, changed in place, so that any checkpoint saves a state
from which the agent can go on. No call enters the chat without its result.
"""

import json
from typing import Any, NotRequired, TypedDict

from flowc_runtime.models import Completion
from flowc_runtime.models.replies import ECHO, Echo, Reply

MAX_RESULT = 20_000  # characters of one result, as the model reads it
MAX_CHAT = 120_000  # characters of the chat, as JSON
MAX_CALLS = 16  # in one reply

_DATA = "flowc_data"  # beside a tool's text: what it returned as `structuredContent` only
_EXTRAS = (ECHO, _DATA)

Chat = list[dict[str, Any]]


class Call(TypedDict):
    id: str
    name: str
    arguments: str
    extra_content: Any
    result: NotRequired[str]
    data: NotRequired[str]
    failed: NotRequired[bool]


class Round(TypedDict):
    """A reply that asks for tools, until all of them have results."""

    text: str
    calls: list[Call]
    echo: NotRequired[Echo]


class Question(TypedDict):
    """What the user has been asked about the first call that has no result."""

    id: str
    text: str


class Memory:
    def __init__(self, saved: dict[str, Any]) -> None:
        self._saved = saved
        self.chat: Chat = saved.setdefault("chat", [])

    @property
    def round(self) -> Round | None:
        return self._saved.get("round")

    @property
    def question(self) -> Question | None:
        return self._saved.get("question")

    @question.setter
    def question(self, question: Question | None) -> None:
        self._saved["question"] = question

    def next_number(self) -> int:
        number: int = self._saved.get("count", 0) + 1
        self._saved["count"] = number
        return number

    def messages(self, with_data: bool = True) -> Chat:
        """The chat, for the model."""
        messages = [message.copy() for message in self.chat]
        for message in messages:
            if (data := message.pop(_DATA, None)) and with_data:
                message["content"] += f"\n{data}"
        return messages

    def add_reply(self, reply: Completion) -> None:
        self.add("assistant", reply.text)
        if isinstance(reply, Reply) and reply.echo["fields"]:
            self.chat[-1][ECHO] = reply.echo

    def add(self, role: str, text: str) -> None:
        """Messages in a row from one side are joined, as some models insist on turns."""
        last = self.chat[-1] if self.chat else None
        if last and last["role"] == role:
            last["content"] = cut(f"{last['content']}\n{text}")
        else:
            self.chat.append({"role": role, "content": cut(text)})
        self._forget()

    def open_round(self, reply: Completion) -> Round:
        """Calls past the limit are dropped: the model sees that it has not made them."""
        calls: dict[str, Call] = {}
        for id, name, arguments, extra in reply.tool_calls[:MAX_CALLS]:
            if not id or id in calls:
                id = f"call{self.next_number():05}"
            calls[id] = Call(id=id, name=name, arguments=arguments, extra_content=extra)
        self._saved["round"] = round = Round(text=reply.text, calls=[*calls.values()])
        if isinstance(reply, Reply):
            round["echo"] = reply.echo
        return round

    def close_round(self) -> None:
        round: Round = self._saved.pop("round")
        self.chat.append(
            {
                "role": "assistant",
                "content": cut(round["text"]) or None,
                "tool_calls": [_as_requested(call) for call in round["calls"]],
                **({ECHO: round["echo"]} if "echo" in round else {}),
            }
        )
        self.chat += [
            {"role": "tool", "tool_call_id": call["id"], "content": call["result"]}
            | ({_DATA: call["data"]} if "data" in call else {})
            for call in round["calls"]
        ]
        self._forget()

    def _forget(self) -> None:
        """Drop the oldest exchanges, each whole, but for the last and the user's last words."""
        exchanges: list[Chat] = []
        for message in self.chat:
            if message["role"] == "tool":
                exchanges[-1].append(message)
            else:
                exchanges.append([message])
        users = [at for at, each in enumerate(exchanges) if each[0]["role"] == "user"]
        sizes = [_size([_bare(message) for message in each]) for each in exchanges]
        excess = sum(sizes) - MAX_CHAT
        for at, exchange in enumerate(exchanges[:-1]):
            if excess > 0 and at not in users[-1:]:
                excess -= sizes[at]
                exchange.clear()
        self.chat[:] = [message for exchange in exchanges for message in exchange]
        # Each on a budget of its own, so that a replay, which has none, forgets alike.
        for key in _EXTRAS:
            room = MAX_CHAT
            for message in reversed(self.chat):
                if key in message and (room := room - _size(message[key])) < 0:
                    _shed(message, key)


def _bare(message: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in message.items() if key not in _EXTRAS}


def _size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False))


def _shed(message: dict[str, Any], key: str) -> None:
    if key == ECHO:
        message[key] = Echo(by=message[key]["by"], fields={})
    else:
        del message[key]


def cut(text: str) -> str:
    if len(text) <= MAX_RESULT:
        return text
    return f"{text[:MAX_RESULT]}\n[cut: the first {MAX_RESULT} of {len(text)} characters]"


def parse_arguments(text: str) -> dict[str, Any]:
    """Raises `ValueError`, in words for the model."""
    if len(text) > MAX_RESULT:
        raise ValueError(f"the arguments are longer than {MAX_RESULT} characters")
    try:
        arguments = json.loads(text.strip() or "{}")
        json.dumps(arguments, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the arguments are not valid JSON: {error}") from None
    if not isinstance(arguments, dict):
        raise ValueError("the arguments must be a JSON object")  # noqa: TRY004
    return arguments


def _as_requested(call: Call) -> dict[str, Any]:
    try:
        arguments = json.dumps(parse_arguments(call["arguments"]), ensure_ascii=False)
    except ValueError:  # servers refuse a history that holds broken JSON
        arguments = "{}"
    function = {"name": call["name"] or "unnamed", "arguments": arguments}
    extra = {"extra_content": call["extra_content"]} if call["extra_content"] else {}
    return {"id": call["id"], "type": "function", "function": function, **extra}
