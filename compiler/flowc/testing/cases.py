"""A test case, ready to play, and what came of playing it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from flowc.diagnostics import Span
from flowc.load.nodes import Text
from flowc.testing.exact import Exactly
from flowc.testing.expectations import Expectation
from flowc.testing.files import ActionStub, AgentStub, ToolStub
from flowc_runtime import Command, Event
from flowc_runtime.spec.config import DEFAULT_EMBEDDINGS, DEFAULT_GROUP, ModelGroup

Status = Literal["passed", "failed", "skipped"]


@dataclass
class Exchange:
    """A user's message, or what happens between two, and what is expected of its turn."""

    span: Span
    text: str | None  # None for the session's opening, and between messages
    commands: list[Command] | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    expected: list[Sequence[Expectation]] = field(default_factory=list)  # by assertion
    ordered: bool = False
    exactly: Exactly | None = None
    channel: str | None = None
    set_slots: Mapping[Text, Any] | None = None  # by the application
    meanwhile: str | None = None


class Stubs(NamedTuple):
    """None where the case uses the real thing."""

    actions: Mapping[str, Sequence[ActionStub]] | None
    tools: Mapping[str, Sequence[ToolStub]] | None  # by `tool` or `server.tool`
    agents: Mapping[str, Sequence[AgentStub]] | None


class JudgeModels(NamedTuple):
    llm: ModelGroup = DEFAULT_GROUP
    embeddings: ModelGroup = DEFAULT_EMBEDDINGS


class Case(NamedTuple):
    name: str
    span: Span
    key: str  # the name, numbered if its file repeats it
    slots: Mapping[str, Any]  # from its fixtures
    exchanges: Sequence[Exchange]
    stubs: Stubs
    guarantees: Sequence[str] | None = None  # the only ones to enforce; None is all
    judge: JudgeModels = JudgeModels()

    @property
    def file(self) -> str:
        return self.span.file


class Failure(NamedTuple):
    span: Span
    message: str
    got: Sequence[str] = ()


class Score(NamedTuple):
    """How a model's commands for one message compare with those written."""

    right: int
    missed: int
    extra: int


@dataclass
class Result:
    case: Case
    turns: list[list[Event]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    unjudged: list[Expectation] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    log: str = ""  # warnings and tracebacks
    seconds: float = 0.0
    replayed: bool = False
    matched_offline: bool = False

    @property
    def status(self) -> Status:
        return "failed" if self.failures else "skipped" if self.unjudged else "passed"

    @property
    def events(self) -> list[Event]:
        return [event for turn in self.turns for event in turn]
