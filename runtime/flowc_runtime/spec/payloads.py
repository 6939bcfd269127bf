"""Button payloads: `/SetSlots(a=1)`, `/StartFlow(id)` and `/intent{"entity": "value"}`."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from flowc_runtime.spec.commands import SetSlot, StartFlow

MAX_CHARACTERS = 10_000
MAX_PAIRS = 10

# What would end a value early is percent-encoded, and so is a `%` that looks like that.
_CODES = "2C|28|29|22"
_BEFORE_CODE = f"(?=(?:25){{0,99}}(?:{_CODES}))"
_HOLE = "\ufffc"  # stands for a value in its author's text
_PAIR = r"""\s*([^=,()\s][^=,()]*)=(?:\s*"([^"]*)"\s*|([^,()]*))(?:,|\Z)"""
_JSON_WORDS = {"True": "true", "False": "false", "None": "null"}
_JSON_STRING = r'("(?:[^"\\]|\\.)*")'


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


def assemble(parts: Sequence[str | None]) -> str | None:
    """A payload from its author's text and from values, by turns, beginning with text.

    Each value arrives as it is, and as one value. None if a value would decide what the
    payload does, so that it must be taken for ordinary text.
    """
    skeleton = _HOLE.join(map(str, parts[::2])).strip()
    values = iter(parts[1::2])

    def fill(text: str, escape: Callable[[str], str] = str) -> str:
        return re.sub(_HOLE, lambda _: escape(str(next(values))), text)

    if skeleton.startswith("/SetSlots(") and skeleton.endswith(")"):
        pieces, position, inside = [], 0, skeleton.removeprefix("/SetSlots(")[:-1]
        while position < len(inside):
            found = re.compile(_PAIR).match(inside, position)
            if found is None or _HOLE in found[1]:
                return None
            position, value = found.end(), _value(found)
            if value is None or _HOLE not in value:
                pieces.append(found[0])
                continue
            bare = found[2] is None and found[3].strip() == _HOLE
            given = next(values) if bare else fill(value)
            start, end = (
                found.span(3) if found[2] is None else (found.start(2) - 1, found.end(2) + 1)
            )
            written = _written(given, quoted=found[2] is not None)
            pieces.append(inside[found.start() : start] + written + inside[end:position])
        return f"/SetSlots({''.join(pieces)})"
    if skeleton.startswith("/StartFlow("):
        return fill(skeleton, escaped)
    name, brace, entities = skeleton.partition("{")
    if len(name) < 2 or name[1] == _HOLE or re.search(rf'{_HOLE}[^"]*"\s*:', entities):
        return None
    text = fill(name) + brace
    for at, piece in enumerate(re.split(_JSON_STRING, entities)):
        text += fill(piece, _in_json_string if at % 2 else _as_json)
    match parse(text), parse(skeleton.replace(_HOLE, "0")):
        case Intent(_, given_entities), Intent(_, meant) if given_entities.keys() <= meant.keys():
            return text
    return None


def _in_json_string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)[1:-1]


def _as_json(value: str) -> str:
    """For a value outside quotes. A number, or what `tojson` has written, is JSON already."""
    try:
        json.loads(value)
    except (ValueError, RecursionError):
        return _JSON_WORDS.get(value) or f'"{_in_json_string(value)}"'
    return value


def _written(value: str | None, *, quoted: bool) -> str:
    if value is None:
        return "None"
    text = escaped(value)
    return f'"{text}"' if quoted or _bare(text.strip()) != text else text


def escaped(value: str) -> str:
    return re.sub(rf'[,()"]|%{_BEFORE_CODE}', lambda found: f"%{ord(found[0]):X}", value)


def _value(pair: re.Match[str]) -> str | None:
    value = pair[2] if pair[2] is not None else _bare(pair[3].strip())
    if value and "%" in value:
        return re.sub(f"%({_CODES}|25{_BEFORE_CODE})", lambda it: chr(int(it[1], 16)), value)
    return value


def _pairs(text: str) -> list[SetSlot] | None:
    pairs: list[SetSlot] = []
    position, pair = 0, re.compile(_PAIR)
    while position < len(text):
        found = pair.match(text, position)
        if found is None or len(pairs) == MAX_PAIRS:
            return None
        pairs.append(SetSlot(found[1].strip(), _value(found)))
        position = found.end()
    return pairs or None


def _bare(value: str) -> str | None:
    if len(value) > 1 and value[0] == value[-1] == "'":
        return value[1:-1]
    return None if value in ("null", "None", "") else value
