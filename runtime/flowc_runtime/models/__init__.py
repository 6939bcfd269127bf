"""The seam to a language model."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str  # as the model wrote them, which may not be JSON
    extra_content: Any = None  # the provider wants it back: Gemini's thought signature


class Completion(NamedTuple):
    text: str = ""
    tool_calls: Sequence[ToolCall] = ()
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0


class Model(Protocol):
    async def complete(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]] = ()
    ) -> Completion:
        """Messages and tools are in OpenAI's chat format. A failure is a `CallError`."""
