"""Between A2A's parts and plain values."""

from collections.abc import Iterable
from typing import Any

from a2a import helpers, types

from flowc_runtime.spec.values import whole


def text_of(parts: Iterable[types.Part], joint: str = "\n") -> str:
    """What a reader gets: the texts, and the address of any file."""
    return joint.join(part.text or f"\n{part.url}\n" for part in parts if part.text or part.url)


def data_of(parts: Iterable[types.Part]) -> list[Any]:
    return [_with_integers(data) for data in helpers.get_data_parts(list(parts))]


def _with_integers(value: Any) -> Any:
    """The protocol carries every number as a float."""
    if isinstance(value, dict):
        return {key: _with_integers(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_with_integers(item) for item in value]
    return whole(value)
