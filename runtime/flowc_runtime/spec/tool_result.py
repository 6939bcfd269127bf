"""What a tool returned, and the ways in which an output mapping reads it."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from flowc_runtime.errors import CallError
from flowc_runtime.spec.schema import Schema, expected

T_co = TypeVar("T_co", covariant=True)
V = TypeVar("V")
_ABSENT = object()

log = logging.getLogger("flowc_runtime.tools.result")


class ToolResult(Generic[T_co]):
    """`T_co` is the shape of `structuredContent`.

    A field that is absent reads as None, and the log names the YAML line that asked.
    """

    def __init__(self, raw: Mapping[str, Any]) -> None:
        self.raw = raw  # under MCP's own keys

    @cached_property
    def text(self) -> str:
        """The text blocks and text resources, one a line; with none, the data as JSON."""
        blocks = self.raw.get("content") or ()
        parts = (block.get("resource", block) for block in blocks)
        texts = [part["text"] for part in parts if "text" in part]
        data = self.raw.get("structuredContent")
        if not texts and data is not None:
            return json.dumps(data, ensure_ascii=False)
        return "\n".join(texts)

    @cached_property
    def _structured(self) -> Any:
        """`structuredContent`, or else the text if it is a JSON object, or else None."""
        data = self.raw.get("structuredContent")
        if data is not None:
            return data
        try:
            data = json.loads(self.text)
        except (ValueError, RecursionError):
            return None
        return data if isinstance(data, dict) else None

    @property
    def data(self) -> T_co:
        if self._structured is None:
            raise CallError(
                "the mapping reads `structuredContent`, but the tool returned none, "
                "and its text is not a JSON object"
            )
        return cast(T_co, self._structured)

    def expect(self, path: Sequence[str | int], schema: Schema, *, needed: bool = False) -> None:
        """Fail the call if a value that a mapping reads contradicts the locked schema."""
        if self._failed or self._structured is None:
            return
        where, value = "result.structuredContent", self._structured
        for key in path:
            where += f"[{key}]" if isinstance(key, int) else f".{key}"
            value = _item(value, key)
        if value is _ABSENT or value is None:
            wanted = "a value" if needed else None
        else:
            wanted = expected(schema, value)
        if wanted:
            raise CallError(
                f"`{where}` contradicts flowc.lock, which expects {wanted}; "
                "if the tool has changed, run `flowc lock`"
            )

    @property
    def _failed(self) -> bool:
        """A step that handles the tool's error gets null for whatever the result lacks."""
        return bool(self.raw.get("isError"))

    def get(self, *path: str | int) -> Any:
        """The value at a path inside `structuredContent`."""
        if self._failed and self._structured is None:
            return None
        return _walk(self.data, path, "result.structuredContent")

    def pick(self, select: Callable[[T_co], V]) -> V | None:
        """Like `get`, in a form that a type checker can follow."""
        if self._failed and self._structured is None:
            return None
        data = self.data
        try:
            return select(data)
        except KeyError as absent:
            _note_absent(f"field {absent}")
        except (IndexError, TypeError):
            _note_absent("value at this path")
        return None

    def at(self, *path: str | int) -> Any:
        """The value at any path below `result`."""
        match path:
            case ("structuredContent", *rest):
                return self.get(*rest)
            case ("content",):
                return self.text
        return _walk(self._whole(), path, "result")

    def evaluate(self, expression: str, turn: Any) -> Any:
        """The value of a Jinja2 mapping, which sees `result` and `slots`."""
        from flowc_runtime.spec import mappings

        result = self._whole()
        result["content"] = mappings.Content(self.text, result["content"])
        if self._structured is not None:
            result["structuredContent"] = self._structured
        return mappings.evaluate(expression, result, turn.slots, _note_absent)

    def _whole(self) -> dict[str, Any]:
        present = {key: value for key, value in self.raw.items() if value is not None}
        return {"content": [], "isError": False, **present}


def _walk(value: Any, path: tuple[str | int, ...], walked: str) -> Any:
    for key in path:
        walked += f"[{key}]" if isinstance(key, int) else f".{key}"
        if (value := _item(value, key)) is _ABSENT:
            _note_absent(f"`{walked}`")
            return None
    return value


def _item(value: Any, key: str | int) -> Any:
    if isinstance(value, dict):
        return value.get(str(key), _ABSENT)
    is_there = isinstance(value, list) and isinstance(key, int) and -len(value) <= key < len(value)
    return value[key] if is_there else _ABSENT


def _note_absent(what: str) -> None:
    from flowc_runtime.sourcemap import caller_location

    place = caller_location() or "an output mapping"
    log.warning("%s: the tool's result has no %s, so the slot is null", place, what)
