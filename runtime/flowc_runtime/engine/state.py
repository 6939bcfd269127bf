"""A conversation's state, and its versioned JSON form."""

from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from operator import attrgetter, itemgetter
from typing import Any, Literal, NamedTuple, Self

from flowc_runtime.errors import StoreError
from flowc_runtime.events import BotEvent, UserEvent
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.flow import Exit, FlowStep, Path, Place, Step, Via
from flowc_runtime.spec.values import frozen

VERSION = 1  # raised only by a change that an earlier release could not read
FRAME_VERSION = 2  # a frame with none is of version 1, and `recovery` brings it up to date
MAX_HISTORY = 200
MAX_REPLIES = 20
# A frame's fields that are saved only where they hold something.
_OPTIONAL = ("question", "aside", "overdue", "consents", "linked", "hazards", "shape", "anchors")
_optional = attrgetter(*_OPTIONAL)
_NO_PATHS: frozenset[Path] = frozenset()

Phase = Literal[
    "queued",  # asked for, and yet to start
    "arrived",  # at a step that has not begun
    "waiting",  # for what the step's decorator declares
    "ended",
    "cancelled",
]


class Passed(NamedTuple):
    """An entry of a flow's trail: what a correction can go back to, or must not go back past."""

    kind: Literal[
        "collect",
        "set",  # a `set_slots` step
        "agent",
        "step",  # any other that tests, sends or sets slots
        # These happen within a step.
        "confirmation",
        "action",
        "tool",  # or any other call that must not be made again
    ]
    name: str = ""  # of the slot, agent, action or tool
    value: Any = None  # a collect's answer; what a confirmation showed; the slots that a step set
    type: str | None = None  # of a collect's slot, at the time; a confirmation's response


class Question(NamedTuple):
    """An open confirmation."""

    shown: dict[str, Any]  # slots, with their values
    status: Literal[
        "unsent",
        "sent",  # by the latest turn, whose save came a little after `time`
        "saved",
        "void",  # another flow has asked for the same slot since
    ]
    time: float = 0.0


class Consent(NamedTuple):
    """A question that a guarantee's `confirmed` names, and what has come of it."""

    values: dict[str, Any]  # of the guarantee's slots, when it was sent
    time: float
    given: bool = False
    spent: Sequence[str] = ()  # what has run on it


class Linked(NamedTuple):
    """A flow that has ended in a link, as far as a redeploy must know of it."""

    flow: str
    calls: Sequence[str]  # with effects, that it made
    confirmed: Sequence[str]  # the slots of the confirmations that it had answers to


class Aside(NamedTuple):
    """What a flow keeps while others may write to its slots."""

    own: dict[str, Any]  # the values that it had
    lasting: dict[str, Any]  # changes to these that it must take as corrections
    whole: bool  # false while `own` has only the slots that the application has set


class Frame:
    """A flow in progress. A called flow's frame lies directly on its caller's."""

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
        self.question: Question | None = None
        self.anchors: Mapping[str, str] = EMPTY  # of its steps, by which `relocation` finds them
        # The outermost frame keeps the rest, for the flows that it calls too.
        self.passed: dict[Path, Passed] = {}
        self.agents: dict[str, dict[str, Any]] = {}
        self.aside: Aside | None = None
        self.overdue: Mapping[str, Any] = EMPTY  # changes that came too late, and hold at its end
        self.outdated: frozenset[Path] = _NO_PATHS  # passed in an earlier round of a loop
        self.consents: Mapping[str, Consent] = EMPTY  # by slot
        self.linked: Sequence[Linked] = ()  # the flows that led to this one, the latest last
        # `trail.hazards` in the build that saved it. A new build must add none.
        self.hazards: Sequence[str] | None = ()  # None in a frame of version 1
        self.shape: int | None = None  # `Outlines.shape` in the build that saved it

    def go_to(self, target: Step) -> None:
        if isinstance(target, FlowStep):
            self.place, self.phase = target.place, "arrived"
        elif isinstance(target, Exit):
            self.link, self.phase = target.link, "ended"
        elif isinstance(target, Via):
            self.go_to(target.target)

    def fork(self) -> "Frame":
        twin = Frame.__new__(Frame)
        vars(twin).update(vars(self))
        twin.context, twin.passed = self.context.copy(), self.passed.copy()
        twin.agents = deepcopy(self.agents) if self.agents else {}
        if aside := self.aside:
            twin.aside = Aside(aside.own.copy(), aside.lasting.copy(), aside.whole)
        return twin

    def key(self, positions: dict[int, int]) -> Hashable:
        context, question = self.context, self.question
        if ids := context.get("canceled_frames"):
            context = context | {"canceled_frames": [positions.get(id) for id in ids]}
        return (
            *(self.flow, self.user, self.called, self.phase, self.place, self.link),
            *(self.interrupted, self.paused, frozen(context), frozen(self.agents)),
            *(frozen(self.aside), frozen(dict(self.overdue)), self.outdated),
            tuple((name, frozen(it._replace(time=0))) for name, it in self.consents.items()),
            question and (frozen(question.shown), question.status in ("sent", "saved")),
            tuple((path, frozen(passed)) for path, passed in self.passed.items()),
        )

    def to_json(self) -> dict[str, Any]:
        data = {
            "id": self.id,
            "flow": self.flow,
            "user": self.user,
            "called": self.called,
            "context": self.context,
            "phase": self.phase,
            "place": self.place,
            "link": self.link,
            "interrupted": self.interrupted,
            "paused": self.paused,
            "passed": list(self.passed.items()),
            "agents": self.agents,
        }
        data.update(filter(itemgetter(1), zip(_OPTIONAL, _optional(self), strict=True)))
        if self.outdated:
            data["outdated"] = [at for at, path in enumerate(self.passed) if path in self.outdated]
        if self.hazards is not None:
            data["version"] = FRAME_VERSION
        return data

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        frame = cls(data["id"], data["flow"], data["user"], data["called"], data["context"])
        for name in data.keys() & vars(frame).keys():
            setattr(frame, name, data[name])
        frame.place = data["place"] and Place(*data["place"])
        frame.passed = {
            tuple(Place(*place) for place in path): Passed(*passed)
            for path, passed in data["passed"]
        }
        if question := data.get("question"):
            frame.question = Question(*question)
        if consents := data.get("consents"):
            frame.consents = {name: Consent(*consent) for name, consent in consents.items()}
        if linked := data.get("linked"):
            frame.linked = [Linked(*each) for each in linked]
        if aside := data.get("aside"):
            frame.aside = Aside(*aside)
        if outdated := data.get("outdated"):
            paths = list(frame.passed)
            frame.outdated = frozenset(paths[at] for at in outdated)
        if "version" not in data:
            frame.hazards = None
        return frame


def chain(stack: list[Frame], frame: Frame) -> list[Frame]:
    """From the root of `frame` up to `frame`."""
    if not frame.called:
        return [frame]
    end = start = stack.index(frame)
    while stack[start].called:
        start -= 1
    return stack[start : end + 1]


class State:
    # Saved as they are. The stack is saved too, through `Frame.to_json`.
    _PLAIN = (
        "slots",
        "history",
        "outbox",
        "replies",
        "misfits",
        "agents_run",
        "contexts",
        "status",
        "updated",
        "frames",
        "unfinished",
        "task",
        "literals",
        "finished",
    )
    _plain = attrgetter(*_PLAIN)
    __slots__ = (*_PLAIN, "stack", "checked_by", "_unknown")

    def __init__(self) -> None:
        self.slots: dict[str, Any] = {}
        self.stack: list[Frame] = []
        self.history: list[UserEvent | BotEvent] = []
        self.outbox: list[BotEvent] = []  # said, and not yet delivered
        self.replies: dict[str, list[BotEvent]] = {}  # by idempotency key
        self.misfits: dict[str, Any] = {}  # refused values, to explain when their slot is asked
        self.agents_run: list[str] = []
        self.contexts: dict[str, str] = {}  # the A2A context of each agent, for its next task
        self.status: Literal["new", "active", "paused", "ended"] = "new"
        self.updated = 0.0  # seconds since the epoch
        self.frames = 0  # how many there have been, for their ids
        # In a checkpoint: the message being answered, and the call that must not be repeated.
        self.unfinished: dict[str, str | None] | None = None
        self.task: dict[str, Any] | None = None  # the latest, when served as an A2A agent
        self.literals: list[str] = []  # texts of buttons that only look like payloads
        self.finished: list[str] = []  # in this session, of what a guarantee's `after` names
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
            *(frozen(self.outbox), frozen(self.unfinished), tuple(self.literals)),
            frozenset(self.finished),
            tuple(frame.key(positions) for frame in self.stack),
        )

    def close_turn(self) -> None:
        self.unfinished = None
        del self.history[:-MAX_HISTORY]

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
        data = {"version": VERSION, **self._unknown}
        data.update(zip(self._PLAIN, self._plain(self), strict=True))
        data["stack"] = list(map(Frame.to_json, self.stack))
        return data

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
