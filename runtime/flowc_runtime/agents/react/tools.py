"""The tools that an agent may be offered: a server's, its class's, and slot setters."""

import asyncio
import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from operator import itemgetter
from typing import Any

from jsonschema import Draft202012Validator, ValidationError
from jsonschema.validators import extend, validator_for
from referencing import Registry

from flowc_runtime import regex
from flowc_runtime.agents.custom.hooks import call_hook
from flowc_runtime.agents.custom.schemas import AgentToolContext, AgentToolResult
from flowc_runtime.engine.ports import AgentTurn
from flowc_runtime.errors import CallError, ConfigError, StoreError
from flowc_runtime.spec.agents import ToolSource
from flowc_runtime.spec.slots import Slot
from flowc_runtime.spec.values import Misfit, coerce, plain, whole

log = logging.getLogger("flowc")

DEFAULT_TIMEOUT = 60.0
_MAX_COMPLAINTS = 5


class Summary(str):
    """A tool's text, where its `structuredContent` says more. Hooks get the text alone."""

    data: str


class Tool:
    """`run` raises `CallError` with words that the model can act on."""

    server: str | None = None
    read_only = False  # it may run beside others
    built_in = False

    def __init__(self, function: Mapping[str, Any]) -> None:
        self.name: str = function["name"]
        schema = {"type": "object", "properties": {}} | (function.get("parameters") or {})
        self.function = {**function, "parameters": schema}

    def is_among(self, names: frozenset[str]) -> bool:
        return self.name in names or f"{self.server}.{self.name}" in names

    def complaints(self, arguments: dict[str, Any]) -> list[str]:
        """How `arguments` break the schema. One that cannot be used is left to the tool."""
        try:
            return [
                f"{error.json_path}: {error.message[:300]}"
                for error in self._validator.iter_errors(arguments)
            ][:_MAX_COMPLAINTS]
        except Exception as error:
            log.warning("the schema of the tool %s is unusable: %s", self.name, error)
            return []

    @cached_property
    def _validator(self) -> Any:
        schema = self.function["parameters"]
        bounded = extend(validator_for(schema, Draft202012Validator), {"pattern": _pattern})  # type: ignore[no-untyped-call]
        # A `$schema` would bring the stock validator back, and with a registry of its own
        # it fetches no `$ref`.
        return bounded({k: v for k, v in schema.items() if k != "$schema"}, registry=Registry())

    async def run(
        self, turn: AgentTurn, arguments: dict[str, Any], context: AgentToolContext
    ) -> str:
        raise NotImplementedError


class ServerTool(Tool):
    def __init__(
        self,
        listed: Mapping[str, Any],
        source: ToolSource,
        timeout: float | None,
        confirm: frozenset[str],
    ) -> None:
        super().__init__(
            {
                "name": listed["name"],
                "description": listed.get("description") or "",
                "parameters": listed.get("inputSchema"),
            }
        )
        self.server = source.server.name
        self._source, self._timeout = source, timeout
        hints = listed.get("annotations") or {}
        self.read_only = bool(hints.get("readOnlyHint"))
        # One yes is for one run, whatever the server says of its tool.
        free = not self.is_among(confirm)
        self._repeatable = free and (self.read_only or self.name in source.repeatable)
        self._idempotent = free and bool(hints.get("idempotentHint"))

    async def run(
        self, turn: AgentTurn, arguments: dict[str, Any], context: AgentToolContext
    ) -> str:
        raw = await turn.send_to_tool(
            self._source.server,
            self.name,
            arguments,
            repeatable=self._repeatable,
            timeout=self._timeout,
            idempotent=self._idempotent,
        )
        text = "\n".join(map(_block_text, raw.get("content") or ()))
        if not text and "structuredContent" in raw:
            text = json.dumps(raw["structuredContent"], ensure_ascii=False)
        if raw.get("isError"):
            raise CallError(text or "the tool failed, and did not say why")
        if _says_it_all(raw, text):
            return text
        summary = Summary(text)
        summary.data = json.dumps(raw["structuredContent"], ensure_ascii=False)
        return summary


def _says_it_all(raw: Mapping[str, Any], text: str) -> bool:
    """Most servers repeat their data as text, and the SDKs wrap any but an object in `result`."""
    if (data := raw.get("structuredContent")) in (None, {}):
        return True
    blocks = [_block_text(block) for block in raw.get("content") or ()]
    shown = [text, _parsed(text), blocks, [_parsed(block) for block in blocks]]
    return any(data in (each, {"result": each}) for each in shown) or data in shown[-1]


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _block_text(block: Mapping[str, Any]) -> str:
    content = block.get("resource") or block
    if "text" in content:
        return str(content["text"])
    return f"[{block.get('type')} {content.get('uri') or 'left out'}]"


class CustomTool(Tool):
    """One of `get_custom_tool_definitions`."""

    def __init__(self, definition: Any, owner: str, timeout: float | None) -> None:
        try:
            super().__init__(definition["function"])
            self._executor: Callable[..., Any] = definition["tool_executor"]
        except (KeyError, TypeError, AttributeError):
            raise ConfigError(
                f"each custom tool of {owner} needs a `function` with a `name`,"
                " and a `tool_executor`"
            ) from None
        self._timeout = timeout or DEFAULT_TIMEOUT

    async def run(
        self, turn: AgentTurn, arguments: dict[str, Any], context: AgentToolContext
    ) -> str:
        result = await turn.outside(
            "tool", self.name, lambda: self._execute(plain(arguments), context), repeatable=False
        )
        if not isinstance(result, AgentToolResult):
            raise CallError("the tool's executor returned no AgentToolResult")
        if result.is_error:
            raise CallError(result.error_message or result.result or "the tool failed")
        return result.result or ""

    async def _execute(self, *arguments: Any) -> object:
        try:
            async with asyncio.timeout(self._timeout):
                return await call_hook(self._executor, *arguments)
        except TimeoutError:
            raise CallError(
                f"no answer within {self._timeout:g} s; the tool may have run"
            ) from None
        except StoreError:
            raise
        except Exception as error:
            log.exception("the tool %s raised an exception", self.name)
            raise CallError(f"{type(error).__name__}: {error}") from None


_SCHEMAS: dict[str, tuple[dict[str, Any], str]] = {
    "text": ({"type": "string"}, "text"),
    "any": ({"type": "string"}, "any value"),
    "float": ({"type": "number"}, "a number"),
    "bool": ({"type": "boolean"}, "true or false"),
    "list": ({"type": "array", "items": {"type": "string"}}, "a list"),
}


class SlotSetter(Tool):
    built_in = True

    def __init__(self, name: str, slot: Slot) -> None:
        self._slot_name, self._slot = name, slot
        choices = [v if isinstance(v, str) else json.dumps(v) for v in slot.values]
        schema, self._takes = _SCHEMAS.get(slot.type) or (
            {"type": "string", "enum": choices},
            f"one of: {', '.join(choices)}",
        )
        super().__init__(
            {
                "name": f"set_slot_{name}",
                "description": f"Save the value of the {slot.type} slot `{name}`,"
                f" once it is settled. It takes {self._takes}.",
                "parameters": {"properties": {"slot_value": schema}, "required": ["slot_value"]},
            }
        )

    def complaints(self, arguments: dict[str, Any]) -> list[str]:
        """The value itself is coerced, so that "4" will do for a number."""
        return [] if "slot_value" in arguments else ["`slot_value` is required"]

    async def run(
        self, turn: AgentTurn, arguments: dict[str, Any], context: AgentToolContext
    ) -> str:
        name, given = self._slot_name, arguments["slot_value"]
        try:
            value = coerce(self._slot, given)
        except Misfit:
            raise CallError(
                f"{json.dumps(given)} does not fit `{name}`, which takes {self._takes}"
            ) from None
        if value is not None and (reason := self._rejection(turn, value)):
            raise CallError(f"the value was refused: {reason}")
        turn.slots[name] = value
        return f"`{name}` is saved."

    def _rejection(self, turn: AgentTurn, value: Any) -> str | None:
        """What the slot's own `validation` says against `value`."""
        name, values = self._slot_name, turn.stored
        reject = self._slot.validated and turn.program.validations[name].reject
        if not reject:
            return None
        before = {name: values[name]} if name in values else {}
        values[name] = value  # on trial, so no event records it
        try:
            response = reject(turn)
            variation = response and response.choose(turn, itemgetter(0))
        finally:
            del values[name]
            values.update(before)
        if response is None:
            return None
        # Unfilled but for this value: other slots may be hidden from the model.
        text = (variation and variation.text) or response.name
        return text.replace(f"{{{name}}}", str(whole(value)))


class Completer(Tool):
    """`task_completed`. The loop acts on it once the reply's other calls are over."""

    built_in = True

    def complaints(self, arguments: dict[str, Any]) -> list[str]:
        return []  # text beside the call serves for a missing `message`

    async def run(
        self, turn: AgentTurn, arguments: dict[str, Any], context: AgentToolContext
    ) -> str:
        return "Done."


def legal_name(name: str) -> str:
    """As providers want a function's name."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "_"


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    """jsonschema's own keyword, in bounded time: a model passes on what its user wrote."""
    if isinstance(value, str) and not regex.search(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")
