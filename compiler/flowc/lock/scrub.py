"""Keeping the environment out of a lock, even where a server echoes it."""

import os
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from flowc_runtime.net.redaction import redact
from flowc_runtime.spec.environment import REFERENCE

OMITTED = "(not recorded)"

# Keys whose values are names that flows rely on, not prose.
_NAMING = {"$ref", "const", "enum", "required", "type"}


def private_values(configuration: object, written_url: str, url: str) -> set[str]:
    """The value of each `${VAR}` that a service names, and the parts of its address."""
    names = re.findall(REFERENCE, repr(configuration) + written_url)
    values = {os.environ.get(name, "").strip() for name in names}
    if url != written_url:
        parts = urlsplit(url)
        values |= {url, parts.netloc, parts.password or ""}
        values |= {value for _, value in parse_qsl(parts.query)}
    return values


class Scrubber:
    """Replaces private values in JSON data.

    A value that could be an ordinary word (`${TENANT}` may be "orders") is replaced in
    prose only: a tool or a field of that name did not get it from the variable.
    """

    def __init__(self, private: Iterable[str]) -> None:
        values = {value for value in private if len(value) > 3}
        self._in_prose = sorted(values, key=lambda value: (-len(value), value))
        self._in_names = [
            value for value in self._in_prose if not re.fullmatch(r"[A-Za-z_]{,15}|.{,7}", value)
        ]

    def name(self, text: str) -> str:
        return _without(self._in_names, text)

    def data(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {self.name(k): self.data(item, k) for k, item in value.items()}
        if isinstance(value, list):
            return [self.data(item, key) for item in value]
        if isinstance(value, str):
            return _without(self._in_names if key in _NAMING else self._in_prose, value)
        return value


def without_addresses(value: Any, key: str = "") -> Any:
    """A card's addresses differ from one environment to the next."""
    if isinstance(value, dict):
        return {k: without_addresses(item, k) for k, item in value.items()}
    if isinstance(value, list):
        return [without_addresses(item) for item in value]
    return OMITTED if isinstance(value, str) and key.lower().endswith("url") else value


def _without(private: list[str], text: str) -> str:
    return redact(text, private, OMITTED, spare_words=True)
