"""What a turn gives back."""

from collections.abc import Mapping
from typing import Any, Generic, NamedTuple, Self, TypeVar

from flowc_runtime.events import BotEvent, Event
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.slots import BaseSlots

SlotsT = TypeVar("SlotsT", bound=BaseSlots)


class Button(dict[str, Any]):
    """A button. It is a dict, because channels and actions add keys of their own."""

    translations: Mapping[str, "Button"] = EMPTY

    def __init__(
        self,
        title: str,
        payload: str | None = None,
        *,
        translations: Mapping[str, "Button"] = EMPTY,
        extra: Mapping[str, Any] = EMPTY,
    ) -> None:
        super().__init__(extra, title=title)
        if payload is not None:
            self["payload"] = payload
        if translations:
            self.translations = translations

    @property
    def title(self) -> str:
        return str(self["title"])

    @property
    def payload(self) -> str:
        """What to send when it is pressed."""
        return str(self.get("payload") or self.title)


class Message(NamedTuple):
    text: str | None
    response: str | None  # its name, or None for free text
    buttons: list[Button]
    image: str | None = None
    attachment: Any = None
    custom: Any = None

    @classmethod
    def of(cls, event: BotEvent) -> Self:
        return cls(
            event["text"],
            event["response"],
            [Button(b.get("title", ""), extra=b) for b in event.get("buttons", ())],
            event.get("image"),
            event.get("attachment"),
            event.get("custom"),
        )


class Reply(NamedTuple, Generic[SlotsT]):
    messages: list[Message]
    slots: SlotsT
    events: list[Event]

    @staticmethod
    def of(said: list[BotEvent], slots: Any, events: list[Event]) -> "Reply[Any]":
        # Every turn pays for this, and a named tuple's own constructor is written in Python.
        messages = []
        for event in said:
            if len(event) == 3:
                fields: tuple[Any, ...] = event["text"], event["response"], [], None, None, None
                messages.append(tuple.__new__(Message, fields))
            else:
                messages.append(Message.of(event))
        return tuple.__new__(Reply, (messages, slots, events))
