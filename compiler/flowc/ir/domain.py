"""Slots and responses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from flowc.diagnostics import Span
from flowc.ir.flows import Rejection
from flowc.ir.text import Condition, Name, Text
from flowc_grammar import conditions as tree
from flowc_runtime import SetSlot
from flowc_runtime.spec import payloads
from flowc_runtime.spec.slots import SlotType


class TypeInfo(NamedTuple):
    """What a type of slot holds. All is empty where the type alone does not say."""

    noun: str | None = None  # as messages put it
    kinds: frozenset[str] = frozenset()  # in JSON Schema
    classes: tuple[type, ...] = ()  # in Python; the first is its annotation


SLOT_TYPES: dict[SlotType, TypeInfo] = {
    "text": TypeInfo("text", frozenset({"string"}), (str,)),
    "bool": TypeInfo("a boolean", frozenset({"boolean"}), (bool,)),
    "float": TypeInfo("a number", frozenset({"number", "integer"}), (float, int)),
    "categorical": TypeInfo(),
    "any": TypeInfo(),
    "list": TypeInfo("a list", frozenset({"array"}), (list,)),
}


def slot_type_for(kinds: frozenset[str]) -> SlotType:
    """The type of slot that suits values of these JSON types."""
    return next((name for name, info in SLOT_TYPES.items() if info.kinds & kinds), "any")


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

    @property
    def holds(self) -> TypeInfo:
        return SLOT_TYPES[self.type]


class Button(NamedTuple):
    title: Text
    payload: Text | None
    translations: Mapping[str, "Button"]
    extra: Mapping[str, Any]  # keys that only a channel knows


class Variation(NamedTuple):
    span: Span
    translations: Mapping[str, Text]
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
    jinja: bool = False
    rephrase: bool | None = None
    rephrase_prompt: Text | None = None

    @property
    def test(self) -> tree.Expression | None:
        """Its condition in either form, as one tree. A `Constant` in it may hold any data."""
        if not (self.equals or self.condition):
            return None
        tests: list[tree.Expression] = [
            tree.Comparison(0, 0, "==", tree.Name(0, 0, ("slots", s.text)), tree.Constant(0, 0, v))
            for s, v, _ in self.equals
        ]
        if self.condition and self.condition.tree:
            tests.append(self.condition.tree)
        return tree.Logical(0, 0, "and", tuple(tests)) if tests else None

    @property
    def all_buttons(self) -> list[Button]:
        """Translations included."""
        return [each for b in self.buttons for each in (b, *b.translations.values())]

    @property
    def texts(self) -> list[Text]:
        """Everything in it that is filled in."""
        texts = [self.text, self.image, *self.translations.values(), *self.embedded]
        for button in self.all_buttons if self.buttons else ():
            texts += button.title, button.payload
        return [*filter(None, texts)]


class SlotEquals(NamedTuple):
    slot: Name
    value: Any
    span: Span  # of the value


class Response(NamedTuple):
    name: Name
    variations: tuple[Variation, ...]

    @property
    def is_default(self) -> bool:
        return self.name.is_default

    @property
    def set_by_buttons(self) -> list[SetSlot]:
        return [
            pair
            for variation in self.variations
            for button in variation.buttons
            if button.payload and isinstance(pairs := payloads.parse(button.payload.text), list)
            for pair in pairs
        ]
