"""Output mappings that are more than a path: Jinja2, in its sandbox."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, Self

from jinja2 import ChainableUndefined, Undefined, UndefinedError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from flowc_runtime.errors import CallError

_DICT_METHODS = ("get", "items", "keys", "values")


class Content(str):
    """`result.content`: the text, except that an index or a loop gives the blocks."""

    _blocks: list[Any]

    def __new__(cls, text: str, blocks: list[Any]) -> Self:
        content = super().__new__(cls, text)
        content._blocks = blocks
        return content

    def __iter__(self) -> Iterator[Any]:
        yield from self._blocks

    def __reversed__(self) -> Iterator[Any]:
        yield from self._blocks[::-1]


class _SlotValues:
    """Slots by their YAML names, without the means to write one."""

    def __init__(self, slots: Any) -> None:
        self._slots = slots

    def __getitem__(self, name: str) -> Any:
        return self._slots[name]


class _Sandbox(ImmutableSandboxedEnvironment):
    """On a dict, `.items` is always the key; `.items()` is the method if no key is."""

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, dict):
            return self.getitem(obj, attribute)
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, dict):
            key = str(argument) if argument not in obj else argument
            return obj[key] if key in obj else self.undefined(obj=obj, name=key)
        if isinstance(obj, Content) and isinstance(argument, int):
            obj = obj._blocks
        return super().getitem(obj, argument)

    def call(self, context: Context, obj: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (
            isinstance(obj, Undefined)
            and isinstance(obj._undefined_obj, dict)
            and obj._undefined_name in _DICT_METHODS
        ):
            obj = getattr(obj._undefined_obj, obj._undefined_name)
        return super().call(context, obj, *args, **kwargs)


ENVIRONMENT = _Sandbox(undefined=ChainableUndefined)


def bare_expression(source: str) -> str | None:
    """The expression that `source` is, with or without braces; None for a template."""
    braced = re.fullmatch(r"\s*\{\{-?(.*?)-?\}\}\s*", source, re.DOTALL)
    inner = braced[1] if braced else source
    return None if "{{" in inner or "{%" in inner else inner


@lru_cache(maxsize=1024)
def _compile(source: str) -> Callable[..., Any]:
    expression = bare_expression(source)
    if expression is None:
        return ENVIRONMENT.from_string(source).render
    return ENVIRONMENT.compile_expression(expression, undefined_to_none=False)


def evaluate(
    source: str, result: dict[str, Any], slots: Any, note_absent: Callable[[str], None]
) -> Any:
    def plain(value: Any) -> Any:
        """`value` as JSON data, which is all that a saved conversation can hold."""
        if isinstance(value, Undefined):
            note_absent(f"value for `{source}`")
            return None
        if isinstance(value, str):
            return str.__str__(value)
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, dict):
            return {str(key): plain(item) for key, item in value.items()}
        return [plain(item) for item in value]

    try:
        return plain(_compile(source)(result=result, slots=_SlotValues(slots)))
    except UndefinedError:
        return plain(Undefined())
    except Exception as error:  # a filter or an operator can raise anything
        raise CallError(
            f"the mapping `{source}` failed with {type(error).__name__}: {error}"
        ) from error
