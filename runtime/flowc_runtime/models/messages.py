"""A chat as the strictest providers take it, with each model's own fields for it alone."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from flowc_runtime.models.providers import Provider
from flowc_runtime.models.replies import ECHO

Message = Mapping[str, Any]


def in_order(messages: Sequence[Message]) -> list[Message]:
    """One system message, then the user and the assistant by turns, and not the assistant last.

    Mistral's validator and many chat templates refuse anything else.
    """
    system = [m["content"] for m in messages if m["role"] == "system"]
    ordered: list[Message] = [{"role": "system", "content": "\n\n".join(system)}] if system else []
    for message in messages:
        role, last = message["role"], ordered[-1]["role"] if ordered else "system"
        if role == "system":
            continue
        if role == last != "tool":
            texts = filter(None, (ordered.pop()["content"], message["content"]))
            message = {**message, "content": "\n".join(texts)}
        elif (last, role) == ("system", "assistant"):
            ordered.append({"role": "user", "content": "(The conversation so far follows.)"})
        elif (last, role) == ("tool", "user"):
            ordered.append({"role": "assistant", "content": "(I have the results.)"})
        ordered.append(message)
    if ordered and ordered[-1]["role"] in ("system", "assistant"):
        ordered.append({"role": "user", "content": "(Go on.)"})
    return ordered


def addressed(
    messages: Sequence[Message], identity: str, provider: Provider, refused: set[str]
) -> Iterator[Message]:
    """For the model `identity`, which has `refused` some of the fields that it wrote itself."""
    renamed: dict[str, str] = {}
    for at, given in enumerate(messages):
        message = dict(given)
        if message["role"] == "tool":
            message["tool_call_id"] = renamed.get(given["tool_call_id"], given["tool_call_id"])
        elif message["role"] == "assistant":
            # What was saved with no maker's name can only hold Gemini's fields.
            echo = message.pop(ECHO, None) or {"by": None, "fields": {}}
            own = echo["by"] == identity or (echo["by"] is None and bool(provider.call_fields))
            message |= {**provider.message_fields, **(echo["fields"] if own else {})}
            calls = message.get("tool_calls", ())
            renamed = {} if own or not echo["by"] else {c["id"]: _id(at, c) for c in calls}
            if calls and not own:
                message["tool_calls"] = [
                    {
                        "id": renamed.get(call["id"], call["id"]),
                        "type": "function",
                        "function": call["function"],
                        **provider.call_fields,
                    }
                    for call in calls
                ]
        yield {key: value for key, value in message.items() if key not in refused}


def _id(at: int, call: Message) -> str:
    """Nine letters and digits: Mistral takes no other id, and every other provider takes that."""
    return hashlib.sha256(ascii((at, call["id"])).encode()).hexdigest()[:9]
