"""`{slot}` in a response: filled in one pass, so that a value is never read as a template."""

import re
from collections.abc import Callable
from functools import lru_cache

_NAME = r"""\{([^{}\s"':,]+)\}"""


@lru_cache(maxsize=8192)
def split(text: str) -> tuple[str, ...]:
    """Literal text and placeholder names by turns, beginning and ending with text."""
    if "{{" not in text:  # then `}}` closes nested JSON, and is no escape
        return tuple(re.split(_NAME, text))
    parts, position = [""], 0
    for found in re.finditer(r"\{\{|\}\}|" + _NAME, text):
        parts[-1] += text[position : found.start()]
        if found[1] is None:
            parts[-1] += found[0][0]
        else:
            parts += [found[1], ""]
        position = found.end()
    parts[-1] += text[position:]
    return tuple(parts)


def fill(text: str, look_up: Callable[[str], str | None]) -> str:
    """`text` with its placeholders replaced. An unknown name stays as written."""
    parts = list(split(text))
    for index in range(1, len(parts), 2):
        value = look_up(parts[index])
        parts[index] = f"{{{parts[index]}}}" if value is None else value
    return "".join(parts)
