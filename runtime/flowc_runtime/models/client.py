"""A model group over HTTP: deadlines, backoff, and falling over to the next model."""

import asyncio
import json
import logging
import random
import time
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.models import Completion, Model, ToolCall
from flowc_runtime.models.access import Access, reach
from flowc_runtime.spec.config import ModelGroup

log = logging.getLogger("flowc")

RETRIES = 2
FIRST_PAUSE = 0.25
LONGEST_PAUSE = 20.0  # somebody is waiting: rather than this, the next model is tried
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
    http = httpx.AsyncClient(
        timeout=None,  # each request has one deadline, for all of its parts
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
    )
    closing.push_async_callback(http.aclose)
    return _Group(http, models, retries)


class _Transient(CallError):
    """A failure that may pass, after `pause` seconds if the server has said so."""

    def __init__(self, message: str, pause: float = 0.0) -> None:
        super().__init__(message)
        self.pause = pause


class _Group:
    def __init__(self, http: httpx.AsyncClient, models: Sequence[Access], retries: int) -> None:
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
                return await self._persist(access, json.dumps(body))
            except CallError as error:
                failures.append(f"the model `{access.model}` failed: {error}")
        raise CallError("; ".join(failures))

    async def _persist(self, access: Access, body: str) -> Completion:
        for attempt in range(self._retries):
            try:
                return await self._request(access, body)
            except _Transient as error:
                if error.pause > LONGEST_PAUSE:
                    raise
                backoff = FIRST_PAUSE * 2**attempt * random.uniform(1, 1.5)
                await asyncio.sleep(max(error.pause, min(backoff, LONGEST_PAUSE)))
        return await self._request(access, body)

    async def _request(self, access: Access, body: str) -> Completion:
        headers = {"Content-Type": "application/json", **access.headers}
        received = bytearray()
        try:
            async with (
                asyncio.timeout(access.timeout),
                self._http.stream("POST", access.url, content=body, headers=headers) as response,
            ):
                async for chunk in response.aiter_bytes():
                    received += chunk
                    if len(received) > MAX_REPLY_BYTES:
                        raise CallError(f"its reply is over {MAX_REPLY_BYTES >> 20} MB")
        except TimeoutError:
            raise CallError(f"no answer within {access.timeout:g} s") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = _excerpt(str(error), access) or type(error).__name__
            raise _Transient(f"it cannot be reached ({cause})") from None

        text, status = received.decode(errors="replace"), response.status_code
        if not response.is_success:
            message = f"HTTP {status} {_excerpt(text, access)}".strip()
            if status in (408, 429) or status >= 500:
                raise _Transient(message, _retry_after(response.headers))
            raise CallError(message)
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
    for secret in (access.key, *access.headers.values()):
        if secret:
            text = text.replace(secret, "***")
    return " ".join(text[:1000].split())[:300]


def _retry_after(headers: httpx.Headers) -> float:
    value = headers.get("Retry-After", "0")
    try:
        return max(0.0, float(value))
    except ValueError:
        try:
            return parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return 0.0
