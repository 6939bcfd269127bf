"""A model group over HTTP: deadlines, backoff, and falling over to the next model."""

import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.models import Completion, Model, replies
from flowc_runtime.models.access import Access, reach
from flowc_runtime.models.dialect import Dialect
from flowc_runtime.models.providers import ASK_AGAIN
from flowc_runtime.net.http import Client, deadline, refusal
from flowc_runtime.net.redaction import excerpt, redact
from flowc_runtime.net.retries import retrying
from flowc_runtime.spec.config import ModelGroup

log = logging.getLogger("flowc")

RETRIES = 2
MAX_REPLY_BYTES = 2 << 20
MAX_BAD_CALLS = 3  # tool calls that the provider itself turns down, for one completion
MAX_LESSONS = 12  # changes to one request, each after a refusal that says what to change

Json = Mapping[str, Any]


def open_model(
    group: ModelGroup | None, addresses: Mapping[str, str], closing: AsyncExitStack
) -> Model:
    models, problems = reach(group, addresses)
    if not models:
        raise ConfigError(problems[0])
    for problem in problems:
        log.warning("a model is left out: %s", problem)
    retries = RETRIES if group is None or group.retries is None else group.retries
    return _Group([_Member(access, retries, closing) for access in models])


class _Group:
    def __init__(self, members: Sequence["_Member"]) -> None:
        self._members = members

    async def complete(self, messages: Sequence[Json], tools: Sequence[Json] = ()) -> Completion:
        failures: list[str] = []
        for member in self._members:
            if failures:
                log.warning("%s; trying `%s`", failures[-1], member.name)
            try:
                return await member.complete(messages, tools)
            except CallError as error:
                failures.append(f"the model `{member.name}` failed: {error}")
        raise CallError("; ".join(failures))


class _Objection(CallError):
    """The server has found fault with the request, or with what the model made of it."""

    def __init__(self, message: str, complaint: str) -> None:
        super().__init__(message)
        self.complaint = complaint


class _Member:
    def __init__(self, access: Access, retries: int, closing: AsyncExitStack) -> None:
        self.name, self._access, self._attempts = access.model, access, retries + 1
        self._dialect = Dialect(access)
        self._http = Client(MAX_REPLY_BYTES, access.oauth, patience=0)  # it counts its own retries
        closing.push_async_callback(self._http.aclose)
        for setting in access.withheld:
            log.warning(
                "`%s` looks like a secret, and is not sent to the model `%s`;"
                " use `api_key`, `oauth` or `extra_headers`",
                *(setting, self.name),
            )

    async def complete(self, messages: Sequence[Json], tools: Sequence[Json]) -> Completion:
        notes: list[Json] = []
        lessons = 0
        while True:
            body = self._dialect.body([*messages, *notes], tools)
            try:
                return await retrying(partial(self._request, json.dumps(body)), self._attempts)
            except _Objection as error:
                if ASK_AGAIN.search(error.complaint):
                    if len(notes) == MAX_BAD_CALLS:
                        raise
                    notes.append(_note_of_bad_call(error.complaint))
                elif (lessons := lessons + 1) > MAX_LESSONS or not self._dialect.learn(
                    error.complaint, body
                ):
                    raise

    async def _request(self, body: str) -> Completion:
        access = self._access
        headers = {"Content-Type": "application/json", **access.headers}
        async with deadline(access.timeout):
            response = await self._http.post(access.url, content=body, headers=headers)
        text = response.content.decode(errors="replace")
        if not response.is_success:
            message = f"HTTP {response.status_code} {excerpt(self._redact(text))}".strip()
            if response.status_code in (400, 422):
                raise _Objection(message, _complaint(self._redact(text)))
            raise refusal(response, message)
        try:
            return replies.read(json.loads(text), self.name, self._dialect.identity)
        except CallError as error:
            if ASK_AGAIN.search(str(error)):
                raise _Objection(str(error), str(error)) from None
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            cause = excerpt(self._redact(text))
            raise CallError(f"its reply is not a chat completion: {cause}") from None

    def _redact(self, text: str) -> str:
        """Some servers quote the key that they refuse."""
        access = self._access
        tokens = access.oauth.secrets if access.oauth else ()
        return redact(text, [access.key, *access.headers.values(), *tokens])


def _complaint(text: str) -> str:
    """What an error says of itself, without any copy of the request that comes with it."""
    try:
        error = json.loads(text)["error"]
        said = [error.get(key) for key in ("param", "code", "message")]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        said = [text]
    return " ".join(str(each) for each in said if each)[:600]


def _note_of_bad_call(complaint: str) -> Json:
    return {
        "role": "system",
        "content": f"Your last tool call was not valid, and was not made ({complaint[:300]})."
        " Call only the tools on offer, with arguments that fit their schemas.",
    }
