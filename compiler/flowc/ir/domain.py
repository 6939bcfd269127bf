"""Slots and responses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from flowc.diagnostics import Span
from flowc.ir.flows import Rejection
from flowc.ir.text import Condition, Name, Text

SlotType = Literal["text", "bool", "float", "categorical", "any", "list"]


class IntentMapping(NamedTuple):
    """Fills a slot from a `/intent{"entity": ...}` message."""

    type: str  # "from_entity", "from_intent" or "from_text"
    entity: str | None
    intents: tuple[str, ...]
    not_intents: tuple[str, ...]
    value: Any
    flows: tuple[str, ...]  # only while one of these is active; none means always


class Validation(NamedTuple):
    rejections: tuple[Rejection, ...]
    ask: str | None  # the response that asks again, if it exists
    ask_action: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Slot:
    name: Name
    type: SlotType
    values: tuple[Any, ...] = ()  # of a categorical, as YAML typed them
    value_spans: tuple[Span, ...] = ()
    initial: Any = None
    initial_span: Span | None = None
    model: bool | tuple[str, ...] = True  # may a model fill it: always, or in these flows
    mappings: tuple[IntentMapping, ...] = ()
    every_turn: tuple[str, ...] = ()  # actions that run at each turn to fill it
    validation: Validation | None = None
    shared: bool = False  # `shared_for_coexistence`
    builtin: bool = False  # flowc defines a slot of this name, redeclared or not

    @property
    def is_default(self) -> bool:
        return self.name.is_default


class Button(NamedTuple):
    title: Text
    payload: Text | None
    translations: Mapping[str, "Button"]
    extra: Mapping[str, Any]  # keys that only a channel knows


@dataclass(frozen=True, slots=True, kw_only=True)
class Variation:
    span: Span
    text: Text | None = None
    condition: Condition | None = None
    # The older form of a condition: every one of these slots equals its value.
    equals: tuple["SlotEquals", ...] = ()
    channel: str | None = None
    buttons: tuple[Button, ...] = ()
    image: Text | None = None
    attachment: Any = None  # plain data
    custom: Any = None
    embedded: tuple[Text, ...] = ()  # every string value inside those two
    translations: Mapping[str, Text]
    jinja: bool = False
    rephrase: bool | None = None
    rephrase_prompt: Text | None = None


class SlotEquals(NamedTuple):
    slot: Name
    value: Any
    span: Span  # of the value


@dataclass(frozen=True, slots=True)
class Response:
    name: Name
    variations: tuple[Variation, ...]

    @property
    def is_default(self) -> bool:
        return self.name.is_default
