"""Which slots a message quotes, where an action has written it and no placeholder tells."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from flowc_runtime.events import BotEvent

_NUMBER = r"\d+(?:[.,'\u00a0\u202f]\d+)*"


def quoted(message: BotEvent, slots: Mapping[str, Any]) -> list[str]:
    """In its text, buttons or custom data; in any letter case, and numbers however formatted."""
    parts = [value for key, value in message.items() if key not in ("event", "response")]
    text = "\n".join(map(str, _leaves(parts))).casefold()
    numbers = {reading for found in re.findall(_NUMBER, text) for reading in _readings(found)}

    def is_quoted(value: str | float) -> bool:
        if isinstance(value, str):
            word = value.strip().casefold()
            return word in text and bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))
        return any(round(abs(value), places) == number for number, places in numbers)

    return [name for name, value in slots.items() if any(map(is_quoted, _leaves(value)))]


def _leaves(value: Any) -> Iterator[str | float]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif type(value) in (int, float) or (isinstance(value, str) and value.strip()):
        yield value


def _readings(written: str) -> Iterator[tuple[float, int]]:
    """Each with its decimal places: "1,200" is 1200 or 1.2, as the locale is not known."""
    *groups, last = re.split(r"\D", written)
    if not groups or len(last) == 3:
        yield float("".join([*groups, last])), 0
    if groups:
        yield float(f"{''.join(groups)}.{last}"), len(last)
