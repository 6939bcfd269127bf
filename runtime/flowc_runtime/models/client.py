"""A model group over HTTP: deadlines, backoff, and falling over to the next model."""

import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.models import Completion, Model, ToolCall
from flowc_runtime.models.access import Access, reach
from flowc_runtime.net.http import Client, deadline, refusal
from flowc_runtime.net.redaction import excerpt, redact
from flowc_runtime.net.retries import retrying
from flowc_runtime.spec.config import ModelGroup

log = logging.getLogger("flowc")

RETRIES = 2
MAX_REPLY_BYTES = 2 << 20


def open_model(
    group: ModelGroup | None, addresses: Mapping[str, str], closing: AsyncExitStack
) -> Model:
    models, problems = reach(group, addresses)
    if not models:
        raise ConfigError(problems[0])
    for problem in problems:
        log.warning("a model is left out: %s", problem)
    retries = RETRIES if group is None or group.retries is None else group.retries
    http = Client(MAX_REPLY_BYTES, patience=0)  # the group counts its own retries
    closing.push_async_callback(http.aclose)
    return _Group(http, models, retries)


class _Group:
    def __init__(self, http: Client, models: Sequence[Access], retries: int) -> None:
        self._http = http
        self._models = models
        self._retries = retries

    async def complete(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]] = ()
    ) -> Completion:
        failures: list[str] = []
        for access in self._models:
            if failures:
                log.warning("%s; trying `%s`", failures[-1], access.model)
            body = {**access.parameters, "model": access.model, "messages": messages}
            if tools:
                body["tools"] = tools
            else:  # providers refuse these where there are no tools
                body.pop("tool_choice", None)
                body.pop("parallel_tool_calls", None)
            try:
                return await retrying(
                    partial(self._request, access, json.dumps(body)), self._retries + 1
                )
            except CallError as error:
                failures.append(f"the model `{access.model}` failed: {error}")
        raise CallError("; ".join(failures))

    async def _request(self, access: Access, body: str) -> Completion:
        headers = {"Content-Type": "application/json", **access.headers}
        async with deadline(access.timeout):
            response = await self._http.post(access.url, content=body, headers=headers)
        text = response.content.decode(errors="replace")
        if not response.is_success:
            raise refusal(response, f"HTTP {response.status_code} {_excerpt(text, access)}".strip())
        try:
            return _completion(json.loads(text), access.model)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise CallError(
                f"its reply is not a chat completion: {_excerpt(text, access)}"
            ) from None


def _completion(reply: Any, model: str) -> Completion:
    message, usage = reply["choices"][0]["message"], reply.get("usage") or {}
    text = message.get("content") or message.get("refusal") or ""
    if isinstance(text, list):  # parts, of which some may be reasoning
        text = "".join(part["text"] for part in text if part.get("type") == "text")
    return Completion(
        text.rpartition("</think>")[2].strip(),
        [_tool_call(call) for call in message.get("tool_calls") or ()],
        str(reply.get("model") or model),
        int(usage.get("prompt_tokens") or 0),
        int(usage.get("completion_tokens") or 0),
    )


def _tool_call(call: Any) -> ToolCall:
    arguments = call["function"].get("arguments") or ""
    return ToolCall(
        str(call.get("id") or ""),
        str(call["function"].get("name") or ""),
        arguments if isinstance(arguments, str) else json.dumps(arguments),
        call.get("extra_content"),
    )


def _excerpt(text: str, access: Access) -> str:
    """For the log. Some servers quote the key that they refuse."""
    return excerpt(redact(text, [access.key, *access.headers.values()]))
