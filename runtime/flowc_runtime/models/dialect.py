"""Requests as one model takes them: by the table of providers, and by what it has refused."""

import logging
import re
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from flowc_runtime.errors import CallError
from flowc_runtime.models import messages as chat
from flowc_runtime.models import tool_schemas
from flowc_runtime.models.access import Access
from flowc_runtime.models.providers import REASONS, TOOLS_WITHOUT_REASONING
from flowc_runtime.models.replies import ECHOED

log = logging.getLogger("flowc")

Json = Mapping[str, Any]

TEXT_MAX_TOKENS = 1024  # at `/completions`, whose own default is 16

# Parameters that only tune an answer, so that a model which refuses one can do without it.
_TUNING = (
    *("temperature", "top_p", "top_k", "presence_penalty", "frequency_penalty", "seed", "stop"),
    *("logit_bias", "logprobs", "reasoning_effort", "verbosity", "parallel_tool_calls"),
)
_LIMITS = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unrecognized|unknown|not permitted|not allowed|extra_forbidden"
    r"|deprecated|cannot both",
    re.IGNORECASE,
)
_NEEDS_NO_EFFORT = re.compile(r"tools with reasoning_effort|reasoning_effort to \W*none")
_TOOL_INDEX = re.compile(r"(?:tools\[0\]\.function_declarations|tools)[\[.](\d{1,5})")
_TOOL_NAME = re.compile(r"schema for (?:function|tool) \W{0,2}([\w-]+)", re.IGNORECASE)


class Dialect:
    def __init__(self, access: Access) -> None:
        self._access = access
        self.identity = f"{zlib.crc32(ascii((access.url, access.model)).encode()):08x}"
        self._renamed = dict(access.provider.renamed)
        if REASONS.search(access.family):
            self._renamed = {"max_tokens": "max_completion_tokens"}
        self._no_effort = bool(TOOLS_WITHOUT_REASONING.search(access.family)) and (
            "reasoning_effort" not in access.parameters
        )
        self._refused: set[str] = set()  # parameters, and fields of messages
        self._refused_tools: Counter[str] = Counter()  # once: loosened; twice: left out
        self._warned: set[str] = set()

    def body(self, messages: Sequence[Json], tools: Sequence[Json]) -> dict[str, Any]:
        access = self._access
        body = {self._renamed.get(key, key): value for key, value in access.parameters.items()}
        if functions := self._functions(tools):
            body["tools"] = [{"type": "function", "function": each} for each in functions]
            if self._no_effort:
                body["reasoning_effort"] = "none"
        else:  # providers refuse these where there are no tools
            body.pop("tool_choice", None)
            body.pop("parallel_tool_calls", None)
        body = {key: value for key, value in body.items() if key not in self._refused}
        body["model"] = access.model
        if access.chats:
            ordered = chat.in_order(messages)
            sent = chat.addressed(ordered, self.identity, access.provider, self._refused)
            return body | {"messages": list(sent)}
        if tools:
            raise CallError("it can call no tools with `use_chat_completions_endpoint: false`")
        prompt = "\n\n".join(message["content"] or "" for message in messages)
        return {"max_tokens": TEXT_MAX_TOKENS, **body, "prompt": prompt}

    def learn(self, complaint: str, body: Json) -> bool:
        """Note what a refusal of `body` objects to. True if the next body will be different."""
        if "tools" in body and _NEEDS_NO_EFFORT.search(complaint):
            self._no_effort = True
            self._warn("takes tools only with `reasoning_effort: none`, so it is sent that")
            return body.get("reasoning_effort") != "none" and (
                "reasoning_effort" not in self._refused
            )
        if function := _blamed_tool(complaint, body):
            name, loose = function["name"], "\nIts arguments: " in function.get("description", "")
            self._refused_tools[name] = 2 if loose else max(self._refused_tools[name], 1)
            remedy = "it is left out" if loose else "it is offered with its schema as text"
            self._warn(f"refuses the tool `{name}`, so {remedy}")
            return True
        if not _UNSUPPORTED.search(complaint):
            return False
        sent = {*body, *(key for message in body.get("messages", ()) for key in message)}
        named = (word for word in re.findall(r"\w+", complaint) if word in sent)
        for word in named:
            if word in _LIMITS:
                self._renamed.pop(_LIMITS[word], None)
                self._renamed[word] = _LIMITS[word]
                return True
            if word in _TUNING or word in ECHOED:
                self._refused.add(word)
                self._warn(f"refuses `{word}`, so it is not sent")
                return True
        return False

    def _functions(self, tools: Sequence[Json]) -> list[Json]:
        provider, functions = self._access.provider, []
        for function in (tool["function"] for tool in tools):
            refusals = self._refused_tools[function["name"]]
            if refusals == 1:
                function = tool_schemas.loosened(function)
            elif "parameters" in function:
                schema = tool_schemas.repaired(function["parameters"], provider.plain_schemas)
                function = {**function, "parameters": schema}
            if refusals < 2:
                functions.append(function)
        # The limit is the provider's own: a server that only speaks its API may have none.
        hosted = provider.base is None or self._access.url.startswith(provider.base)
        if hosted and (limit := provider.max_tools) and len(functions) > limit:
            self._warn(f"takes {limit} tools, so the rest are left out; use `include_tools`")
            del functions[limit:]
        return functions

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("the model `%s` %s", self._access.model, message)


def _blamed_tool(complaint: str, body: Json) -> Json | None:
    functions: list[Json] = [tool["function"] for tool in body.get("tools", ())]
    if name := _TOOL_NAME.search(complaint):
        return next((each for each in functions if each["name"] == name[1]), None)
    at = _TOOL_INDEX.search(complaint)
    return functions[int(at[1])] if at and int(at[1]) < len(functions) else None
