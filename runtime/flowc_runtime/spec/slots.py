"""Slots: their definitions, and the base of the generated `Slots` class."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from flowc_runtime.events import Event

SlotType = Literal["text", "bool", "float", "categorical", "list", "any"]


class IntentMapping(NamedTuple):
    """How an `/intent{"entity": ...}` payload fills a slot."""

    type: Literal["from_entity", "from_intent", "from_text"]
    entity: str | None = None
    intents: Sequence[str] = ()
    not_intents: Sequence[str] = ()
    value: Any = None
    flows: Sequence[str] = ()


class Slot(NamedTuple):
    type: SlotType
    values: Sequence[Any] = ()
    initial: Any = None
    attribute: str | None = None  # where the name is no Python identifier
    model: bool | Sequence[str] = True  # may a model fill it, or in which flows
    mappings: Sequence[IntentMapping] = ()
    every_turn: Sequence[str] = ()  # actions to run after each message
    validated: bool = False
    shared: bool = False  # survives `action_reset_routing`
    builtin: bool = False
    boolean: bool = False  # conditions test it only as one, whatever its type


class BaseSlots:
    """Typed attributes over a sparse dict. `slots["name"]` goes by the name in YAML.

    It has no public methods, so that any name can be a slot's.
    """

    _values: dict[str, Any]
    _definitions: Mapping[str, Slot]
    _renamed: Mapping[str, str]
    _events: list[Event] | None

    def __init__(
        self,
        values: dict[str, Any],
        definitions: Mapping[str, Slot],
        renamed: Mapping[str, str],
        events: list[Event] | None = None,
    ) -> None:
        fields = self.__dict__  # past `__setattr__`, which is for slots
        fields["_values"] = values
        fields["_definitions"] = definitions
        fields["_renamed"] = renamed
        fields["_events"] = events

    def __getitem__(self, name: str) -> Any:
        if name in (values := self._values):
            return values[name]
        initial = self._definitions[name].initial
        if initial is not None and isinstance(initial, list | dict):
            # An action may change it in place, and other conversations must not see that.
            initial = values[name] = deepcopy(initial)
        return initial

    def __setitem__(self, name: str, value: Any) -> None:
        if (events := self._events) is None:
            raise TypeError("these slots are a snapshot; change them with `bot.set_slots`")
        self._values[name] = value
        events.append({"event": "slot", "name": name, "value": value})

    def __contains__(self, name: object) -> bool:
        return name in self._definitions

    def __iter__(self) -> Iterator[str]:
        return iter(self._definitions)

    def __repr__(self) -> str:
        filled = (f"{name}={self[name]!r}" for name in self._values if name in self)
        return f"Slots({', '.join(filled)})"

    if not TYPE_CHECKING:  # hidden from mypy, so that it rejects a misspelt slot

        def __getattr__(self, attribute):
            name = None if attribute[0] == "_" else self._renamed.get(attribute, attribute)
            if name is None or name not in self._definitions:
                raise AttributeError(f"no slot is named {attribute!r}")
            # A failed look-up is slow, so the next one finds a property.
            setattr(type(self), attribute, property(itemgetter(name)))
            return self[name]

        def __setattr__(self, attribute, value):
            self[self._renamed.get(attribute, attribute)] = value
