"""Commands: what a message means. A model, a payload or the caller supplies them."""

from dataclasses import dataclass
from typing import Any


@dataclass
class Command:
    pass


@dataclass
class StartFlow(Command):
    id: str


@dataclass
class SetSlot(Command):
    """Fill a slot, or correct it. `None` clears it."""

    name: str
    value: Any


@dataclass(init=False)
class Clarify(Command):
    """Ask which of these flows the user means."""

    ids: tuple[str, ...]

    def __init__(self, *ids: str) -> None:
        self.ids = ids


@dataclass
class RestartAgent(Command):
    name: str


class CancelFlow(Command):
    pass


class SkipQuestion(Command):
    pass


class ChitChat(Command):
    pass


class SearchAndReply(Command):
    pass


class HumanHandoff(Command):
    pass


class RepeatLastBotMessages(Command):
    pass


class CannotHandle(Command):
    pass


class ContinueAgent(Command):
    pass
