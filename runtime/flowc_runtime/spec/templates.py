"""The sandboxed Jinja2 environment of responses and prompts. Import it late."""

import json
import re
import secrets
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from jinja2 import Template
from jinja2.sandbox import ImmutableSandboxedEnvironment

from flowc_runtime.spec.values import whole

environment = ImmutableSandboxedEnvironment(finalize=whole)
environment.filters["to_json_escaped_string"] = lambda value: json.dumps(
    value, ensure_ascii=False, default=str
)


@lru_cache(maxsize=2048)
def template(source: str) -> Template:
    return environment.from_string(source)


def render(source: str, variables: Mapping[str, Any]) -> str:
    """`source` must come from the project: never from a user, a tool or an agent."""
    return template(source).render(variables)


# Around each printed value, and in place of a null. No text holds them by chance.
_OPEN, _CLOSE, _NULL = (f"\ue000{secrets.randbits(64)}\ue001" for _ in range(3))
_marking = environment.overlay(
    finalize=lambda value: f"{_OPEN}{_NULL if value is None else whole(value)}{_CLOSE}"
)


@lru_cache(maxsize=512)
def _marking_template(source: str) -> Template:
    return _marking.from_string(source)


def render_parts(source: str, variables: Mapping[str, Any]) -> list[str | None]:
    """The author's text and the printed values by turns, beginning and ending with text."""
    parts, depth = [""], 0
    for piece in re.split(f"({_OPEN}|{_CLOSE})", _marking_template(source).render(variables)):
        step = {_OPEN: 1, _CLOSE: -1}.get(piece, 0)
        if not step:
            parts[-1] += piece
        elif 0 in (depth, depth := depth + step):
            parts.append("")
    for at in range(len(parts) - 2, 0, -2):  # `{{ "/yes" if x else "/no" }}` is the author's too
        if parts[at].startswith("/") and any(q + parts[at] + q in source for q in "\"'"):
            parts[at - 1 : at + 2] = ["".join(parts[at - 1 : at + 2])]
    return [None if part == _NULL else part.replace(_NULL, "None") for part in parts]
