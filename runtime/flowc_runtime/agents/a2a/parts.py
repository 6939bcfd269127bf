"""Between A2A's parts and plain values. What an agent marks as its reasoning is left out."""

from collections.abc import Iterable
from typing import Any

from a2a import helpers, types

from flowc_runtime.spec.values import whole

_THOUGHT_KINDS = ("thought", "thinking", "reasoning")


def text_of(parts: Iterable[types.Part], joint: str = "\n") -> str:
    """What a reader gets: the texts, and the address of any file."""
    return joint.join(filter(None, (_text(part) for part in parts if not is_thought(part))))


def data_of(parts: Iterable[types.Part]) -> list[Any]:
    public = [part for part in parts if not is_thought(part)]
    return [with_integers(data) for data in helpers.get_data_parts(public)]


def is_thought(holder: types.Part | types.Message | types.Artifact) -> bool:
    """The protocol has no mark for it. ADK's is `adk_thought`, and others have their like."""
    return any(
        (value.bool_value and key.lower().endswith(_THOUGHT_KINDS))
        or (key.lower().endswith(("type", "kind")) and value.string_value in _THOUGHT_KINDS)
        for key, value in holder.metadata.fields.items()
    )


def with_integers(value: Any) -> Any:
    """The SDK makes a float of every number."""
    if isinstance(value, dict):
        return {key: with_integers(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [with_integers(item) for item in value]
    return whole(value)


def _text(part: types.Part) -> str:
    if part.raw and part.media_type.lower().startswith(("text/plain", "text/markdown")):
        return part.raw.decode(errors="replace")
    return f"\n{part.url}\n" if part.url else part.text
