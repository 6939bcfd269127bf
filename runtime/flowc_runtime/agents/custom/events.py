"""The events that hooks read and return, with the fields that Rasa gives them."""

from dataclasses import dataclass
from typing import Any, ClassVar


class HookEvent:
    type_name: ClassVar[str] = "event"

    def as_dict(self) -> dict[str, Any]:
        """In the form that a custom action returns."""
        return {"event": self.type_name, **vars(self)}


@dataclass
class SlotSet(HookEvent):
    type_name = "slot"

    key: str
    value: Any = None
    timestamp: float | None = None
    metadata: dict[str, Any] | None = None

    def as_dict(self) -> dict[str, Any]:
        return {"event": self.type_name, "name": self.key, "value": self.value}


@dataclass
class BotUttered(HookEvent):
    """`data` may hold `buttons`, `image`, `attachment` and `custom`."""

    type_name = "bot"

    text: str | None = None
    data: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    timestamp: float | None = None


@dataclass
class UserUttered(HookEvent):
    type_name = "user"

    text: str | None = None


@dataclass
class FollowupAction(HookEvent):
    type_name = "followup"

    name: str


class AllSlotsReset(HookEvent):
    type_name = "reset_slots"


class Restarted(HookEvent):
    type_name = "restart"


class SessionEnded(HookEvent):
    type_name = "session_ended"
