"""Reading a chat completion. One that is cut off or refused is a failure, with its cause."""

import json
from typing import Any, TypedDict

from flowc_runtime.errors import CallError
from flowc_runtime.models import Completion, ToolCall
from flowc_runtime.models.reasoning import without_reasoning

ECHO = "flowc_echo"  # the key under which a message of the history keeps its `Echo`
ECHOED = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks", "extra_content")

_TOO_LONG = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_STOPPED = (
    *("content_filter", "refusal", "safety", "recitation", "prohibited_content", "sensitive"),
    *("error", "abort", "insufficient_system_resource", "function_call_filter", "malformed"),
)


class Echo(TypedDict):
    """Which model made a reply, and the fields of it that this model wants to see again."""

    by: str
    fields: dict[str, Any]


class Reply(Completion):
    """A provider's own. `echo` is no field of the tuple, so it stays out of recordings."""

    echo: Echo


def read(body: Any, model: str, identity: str) -> Reply:
    choice, usage = body["choices"][0], body.get("usage") or {}
    reason = str(choice.get("finish_reason") or "")
    if reason.lower() in _TOO_LONG:
        raise CallError(
            f"its reply was cut off (finish_reason `{reason}`); raise the model's `max_tokens`"
        )
    if reason.lower().startswith(_STOPPED):
        raise CallError(f"its reply was cut off (finish_reason `{reason[:80]}`)")
    message = choice["message"] if "text" not in choice else choice.get("message", {})
    text = message.get("content") or choice.get("text") or ""
    parts = text if isinstance(text, list) else [{"type": "text", "text": text}]
    # Not quoted: it may repeat what the user wrote.
    if message.get("refusal") or any(part.get("type") == "refusal" for part in parts):
        raise CallError("its reply is a refusal")
    spoken = (part for part in parts if part.get("type") == "text" and not part.get("thought"))
    reply = Reply(
        answer_in("".join(part["text"] for part in spoken)),
        [_tool_call(call) for call in message.get("tool_calls") or ()],
        str(body.get("model") or model),
        int(usage.get("prompt_tokens") or 0),
        int(usage.get("completion_tokens") or 0),
    )
    fields = {key: message[key] for key in ECHOED if message.get(key) is not None}
    reply.echo = Echo(by=identity, fields=fields)
    return reply


def answer_in(text: str) -> str:
    answer, unfinished = without_reasoning(text)
    if unfinished:
        raise CallError("its reply was cut off in its reasoning (an unclosed `<think>`)")
    return answer.strip()


def _tool_call(call: Any) -> ToolCall:
    arguments = call["function"].get("arguments") or ""
    return ToolCall(
        str(call.get("id") or ""),
        str(call["function"].get("name") or ""),
        arguments if isinstance(arguments, str) else json.dumps(arguments),
        call.get("extra_content"),
    )
