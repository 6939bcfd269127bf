"""Commands: what a message means. A model, a payload or the caller supplies them."""

from typing import Any


class Command:
    """Not a dataclass: those cost more to import and to print than a turn does to run."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class StartFlow(Command):
    __match_args__ = ("id",)

    def __init__(self, id: str) -> None:
        self.id = id

    def __repr__(self) -> str:
        return f"StartFlow({self.id!r})"


class SetSlot(Command):
    """Fill a slot, or correct it. `None` clears it."""

    __match_args__ = ("name", "value")

    def __init__(self, name: str, value: Any) -> None:
        self.name = name
        self.value = value

    def __repr__(self) -> str:
        return f"SetSlot({self.name!r}, {self.value!r})"


class Clarify(Command):
    """Ask which of these flows the user means."""

    __match_args__ = ("ids",)

    def __init__(self, *ids: str) -> None:
        self.ids = ids

    def __repr__(self) -> str:
        return f"Clarify({', '.join(map(repr, self.ids))})"


class RestartAgent(Command):
    __match_args__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name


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
