"""Button payloads: `/SetSlots(a=1)`, `/StartFlow(id)` and `/intent{"entity": "value"}`."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from flowc_runtime.spec.commands import SetSlot, StartFlow

MAX_CHARACTERS = 10_000
MAX_PAIRS = 10

# What would end a value early, and how a filled-in placeholder spells it.
_ESCAPES = {",": "%2C", "(": "%28", ")": "%29", '"': "%22"}
_PAIR = r"""\s*([^=,()\s][^=,()]*)=(?:\s*"([^"]*)"\s*|([^,()]*))(?:,|\Z)"""


class Intent(NamedTuple):
    name: str
    entities: dict[str, Any]


Payload = list[SetSlot] | StartFlow | Intent


def parse(text: str) -> Payload | None:
    """What `text` asks for, or None if it is ordinary text."""
    text = text.strip()
    if not text.startswith("/") or len(text) > MAX_CHARACTERS:
        return None
    keyword, _, rest = text.partition("(")
    if keyword == "/SetSlots" and rest.endswith(")"):
        return _pairs(rest[:-1])
    if keyword == "/StartFlow" and rest.endswith(")"):
        return StartFlow(rest[:-1].strip().strip("\"'"))
    if found := re.fullmatch(r"/([\w.+-]+)(?:@[\d.]+)?\s*(\{.*\})?", text, re.DOTALL):
        try:
            return Intent(found[1], json.loads(found[2] or "{}"))
        except (ValueError, RecursionError):
            return Intent(found[1], {})
    return None


def escaper(template: str) -> Callable[[str], str]:
    """How to write a value into `template`, so that in a payload it stays one value."""
    if template.startswith(("/SetSlots(", "/StartFlow(")):
        return lambda value: "".join(_ESCAPES.get(letter, letter) for letter in value)
    if re.match(r'/[\w.+-]+\s*\{+\s*"', template):
        return lambda value: json.dumps(value, ensure_ascii=False)[1:-1]
    return str


def _pairs(text: str) -> list[SetSlot] | None:
    pairs: list[SetSlot] = []
    position, pair = 0, re.compile(_PAIR)
    while position < len(text):
        found = pair.match(text, position)
        if found is None or len(pairs) == MAX_PAIRS:
            return None
        value = found[2] if found[2] is not None else _bare(found[3].strip())
        if value and "%" in value:
            for letter, escape in _ESCAPES.items():
                value = value.replace(escape, letter)
        pairs.append(SetSlot(found[1].strip(), value))
        position = found.end()
    return pairs or None


def _bare(value: str) -> str | None:
    if len(value) > 1 and value[0] == value[-1] == "'":
        return value[1:-1]
    return None if value in ("null", "None", "") else value
