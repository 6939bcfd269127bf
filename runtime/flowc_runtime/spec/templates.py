"""The sandboxed Jinja2 environment of responses and prompts. Import it late."""

import json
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
