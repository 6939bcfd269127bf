"""A conversation's state, and its versioned JSON form."""

from collections.abc import Hashable
from copy import deepcopy
from typing import Any, Literal, NamedTuple, Self

from flowc_runtime.errors import StoreError
from flowc_runtime.events import BotEvent, UserEvent
from flowc_runtime.spec.flow import Place
from flowc_runtime.spec.values import frozen

VERSION = 1
MAX_HISTORY = 200
MAX_REPLIES = 20

Phase = Literal[
    "queued",  # asked for, and yet to start
    "arrived",  # at a step that has not begun
    "waiting",  # for what the step's decorator declares
    "ended",
    "cancelled",
]
Path = tuple[Place, ...]  # the `call` steps that lead to a step, then the step


class Passed(NamedTuple):
    """A step that a correction can go back to, or must not go back past."""

    kind: Literal["collect", "agent", "tool", "repeatable_tool"]
    name: str  # of the slot, agent or tool
    value: Any = None  # a slot's, at the time
    type: str | None = None  # likewise


class Frame:
    """A flow in progress. A called flow's frame lies directly on its caller's."""

    __slots__ = (
        "agents",
        "called",
        "context",
        "flow",
        "id",
        "interrupted",
        "link",
        "passed",
        "paused",
        "phase",
        "place",
        "user",
    )

    def __init__(
        self, id: int, flow: str, user: bool, called: bool, context: dict[str, Any]
    ) -> None:
        self.id = id
        self.flow = flow
        self.user = user  # part of a user's flow, not of a pattern
        self.called = called
        self.context = context
        self.phase: Phase = "queued"
        self.place: Place | None = None
        self.link: str | None = None  # the flow that follows, once it has ended
        self.interrupted = False
        self.paused = False  # the user is yet to be asked whether to go on
        # These two are kept by the outermost frame, for the flows that it calls as well.
        self.passed: dict[Path, Passed] = {}
        self.agents: dict[str, dict[str, Any]] = {}

    def fork(self) -> "Frame":
        twin = Frame(self.id, self.flow, self.user, self.called, self.context.copy())
        twin.phase, twin.place, twin.link = self.phase, self.place, self.link
        twin.interrupted, twin.paused = self.interrupted, self.paused
        twin.passed = self.passed.copy()
        twin.agents = deepcopy(self.agents) if self.agents else {}
        return twin

    def key(self, positions: dict[int, int]) -> Hashable:
        context = self.context
        if ids := context.get("canceled_frames"):
            context = context | {"canceled_frames": [positions.get(id) for id in ids]}
        return (
            *(self.flow, self.user, self.called, self.phase, self.place, self.link),
            *(self.interrupted, self.paused, frozen(context), frozen(self.agents)),
            tuple((path, frozen(passed)) for path, passed in self.passed.items()),
        )

    def to_json(self) -> dict[str, Any]:
        data = {name: getattr(self, name) for name in self.__slots__}
        data["passed"] = list(self.passed.items())
        return data

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        frame = cls(data["id"], data["flow"], data["user"], data["called"], {})
        for name in data.keys() & cls.__slots__:
            setattr(frame, name, data[name])
        frame.place = data["place"] and Place(*data["place"])
        frame.passed = {
            tuple(Place(*place) for place in path): Passed(*passed)
            for path, passed in data["passed"]
        }
        return frame


class State:
    # Saved as they are. The stack is saved too, through `Frame.to_json`.
    _PLAIN = (
        "slots",
        "history",
        "outbox",
        "replies",
        "misfits",
        "agents_run",
        "status",
        "updated",
        "frames",
        "unfinished",
        "task",
    )
    __slots__ = (*_PLAIN, "stack", "checked_by", "_unknown")

    def __init__(self) -> None:
        self.slots: dict[str, Any] = {}
        self.stack: list[Frame] = []
        self.history: list[UserEvent | BotEvent] = []
        self.outbox: list[BotEvent] = []  # said, and not yet delivered
        self.replies: dict[str, list[BotEvent]] = {}  # by idempotency key
        self.misfits: dict[str, Any] = {}  # refused values, to explain when their slot is asked
        self.agents_run: list[str] = []
        self.status: Literal["new", "active", "paused", "ended"] = "new"
        self.updated = 0.0  # seconds since the epoch
        self.frames = 0  # how many there have been, for their ids
        # In a checkpoint: the message being answered, and the call that must not be repeated.
        self.unfinished: dict[str, str | None] | None = None
        self.task: dict[str, Any] | None = None  # the latest, when served as an A2A agent
        self.checked_by: object = None  # the program that the stack is known to fit
        self._unknown: dict[str, Any] = {}  # a later release's, kept through a rollback

    def fork(self) -> "State":
        """A state that goes its own way from here. Values are shared, as none changes in place."""
        twin = State.__new__(State)
        for name in self.__slots__:
            value = getattr(self, name)
            setattr(twin, name, value.copy() if isinstance(value, list | dict) else value)
        twin.stack = [frame.fork() for frame in self.stack]
        return twin

    def key(self) -> Hashable:
        """Equal for states that differ only in frame ids, history and times."""
        positions = {frame.id: at for at, frame in enumerate(self.stack)}
        return (
            *(self.status, frozen(self.slots), frozen(self.misfits), frozenset(self.agents_run)),
            *(frozen(self.outbox), frozen(self.unfinished)),
            tuple(frame.key(positions) for frame in self.stack),
        )

    def keep_reply(self, key: str, messages: list[BotEvent]) -> None:
        self.replies[key] = messages
        if len(self.replies) > MAX_REPLIES:
            del self.replies[next(iter(self.replies))]

    @property
    def working(self) -> bool:
        """Whether an agent is at work for this conversation in the background."""
        for frame in self.stack:
            for agent in frame.agents.values():
                if agent["status"] == "working":
                    return True
        return False

    def to_json(self) -> dict[str, Any]:
        """For `json.dumps`. It shares its lists and dicts with the state."""
        return {
            "version": VERSION,
            **self._unknown,
            **{name: getattr(self, name) for name in self._PLAIN},
            "stack": [frame.to_json() for frame in self.stack],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        if (version := data.get("version")) != VERSION:
            raise StoreError(
                f"the conversation is in format {version}, and this flowc_runtime reads"
                f" format {VERSION}; upgrade it"
            )
        state = cls()
        for name, value in data.items():
            if name in cls._PLAIN:
                setattr(state, name, value)
            elif name not in ("version", "stack"):
                state._unknown[name] = value
        state.stack = [Frame.from_json(frame) for frame in data["stack"]]
        return state
