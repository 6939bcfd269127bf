"""What the engine needs from outside, and what each adapter may use of a turn in return."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from flowc_runtime.engine.state import State
from flowc_runtime.events import BotEvent, Event, UserEvent
from flowc_runtime.spec.agents import AgentSpec
from flowc_runtime.spec.commands import Command
from flowc_runtime.spec.config import McpServer
from flowc_runtime.spec.flow import Collect, Wait
from flowc_runtime.spec.program import Program
from flowc_runtime.spec.responses import Predicate, Response, Scope, Variation

T = TypeVar("T")
Json = Mapping[str, Any]
CallKind = Literal["tool", "action", "agent", "model"]


class FrameView(NamedTuple):
    id: int
    flow: str
    step_id: str | None
    called: bool
    context: Json
    waiting_for: Wait | None


class Dialogue(NamedTuple):
    """Where a conversation stands."""

    frames: list[FrameView]  # the top one last
    started: list[str]  # the user's flows in progress, the active one last
    asked: str | None  # the slot of the open question
    collect: Collect | None  # and the step that asks it
    agent: str | None  # the one that the top frame waits for
    finished_agents: list[str]  # of the active flow
    paused: bool
    unsent: list[BotEvent]
    overtook: bool  # the message was sent before the previous reply
    frames_made: int


class Caller(Protocol):
    """Enough of a turn to make a call in its name."""

    conversation_id: str
    slots: Any
    events: list[Event]

    async def outside(
        self, kind: CallKind, name: str, call: Callable[[], Awaitable[T]], *, repeatable: bool
    ) -> T: ...


class TurnView(Caller, Scope, Protocol):
    """The user's message and the conversation around it."""

    program: Program
    text: str
    metadata: Json
    intent: str | None
    entities: Json
    received: float
    stored: dict[str, Any]  # the slots that have been set; a change here leaves no event
    history: list[UserEvent | BotEvent]

    def dialogue(self) -> Dialogue: ...
    def can_start(self, flow: str) -> bool: ...


class AgentTurn(TurnView, Protocol):
    """An agent also speaks, calls tools and applies its hooks' events."""

    def say_text(self, text: str) -> None: ...
    def render(self, response: Response, variables: Json = ...) -> BotEvent: ...
    async def apply(self, events: Sequence[Json], responses: Sequence[Json] = ()) -> None: ...
    async def flush(self) -> None: ...
    async def checkpoint(self, call: str | None) -> None: ...
    async def send_to_tool(
        self,
        server: McpServer,
        tool: str,
        arguments: Json,
        *,
        repeatable: bool,
        timeout: float | None = None,
        idempotent: bool = False,
    ) -> dict[str, Any]: ...


class Understanding(Protocol):
    async def understand(self, turn: TurnView) -> list[Command]:
        """What `turn.text` asks for. The engine drops the commands that are not allowed."""


class Rephraser(Protocol):
    async def rephrase(self, turn: TurnView, drafts: Sequence[tuple[BotEvent, Variation]]) -> None:
        """Reword, in place, those of the messages that ask for it."""


class ActionResult(NamedTuple):
    """Events and responses, as an action server writes them."""

    events: Sequence[Json] = ()
    responses: Sequence[Json] = ()


class Actions(Protocol):
    async def run(self, name: str, turn: TurnView) -> ActionResult:
        """Run an action within its deadline. An exception fails the flow."""


class ToolClient(Protocol):
    """One server. Every failure is a `CallError`, or a `ConfigError`."""

    async def call(
        self,
        tool: str,
        arguments: Json,
        *,
        meta: Json | None = None,
        repeatable: bool = False,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """The result under MCP's own keys. One with `isError` is returned, not raised."""

    async def list_tools(self) -> list[dict[str, Any]]: ...

    async def close(self) -> None: ...


Cause = Literal[
    "start",
    "restart",  # it had completed, and the user asked for it again
    "message",  # `turn.text` is the user's answer to it
    "resume",  # after another flow or a crash: `turn.text` is not meant for it
    "update",  # it works in the background: see whether there is news
]


class AgentCall(NamedTuple):
    cause: Cause
    memory: dict[str, Any]  # the runner's own JSON, saved with the conversation
    flow_id: str
    exit_if: Predicate | None = None
    exit_slots: Sequence[str] = ()
    last_question: str | None = None


class AgentResult(NamedTuple):
    status: Literal["completed", "input_required", "working"]
    message: str | None = None
    buttons: Sequence[dict[str, Any]] = ()


class AgentRunner(Protocol):
    """One for each agent, shared by all conversations."""

    async def run(self, turn: AgentTurn, call: AgentCall) -> AgentResult:
        """Work until the agent is done or needs the user. An exception fails the flow."""

    async def cancel(self, memory: dict[str, Any]) -> None:
        """The conversation has left the agent for good."""


class Lease(Protocol):
    """The sole right to change one conversation. Writes raise `LeaseLost` once it is gone."""

    @property
    def state(self) -> State:
        """As last saved; a fresh `State` for a new conversation."""

    @property
    def waited(self) -> bool:
        """Whether another turn held the conversation when this lease was asked for."""

    async def checkpoint(self) -> None:
        """Save `state` and keep the lease."""

    async def save(self) -> None:
        """Save `state` and give the lease up."""

    async def release(self) -> None:
        """Give the lease up without saving. Harmless once it is gone."""


class Store(Protocol):
    async def lease(self, conversation_id: str) -> Lease:
        """Wait for the conversation to be free, and take it."""

    async def read(self, conversation_id: str) -> State | None:
        """The conversation as last saved, to look at and not to change."""

    async def delete(self, conversation_id: str) -> bool:
        """Forget the conversation, after any turn in progress. False if there was none."""

    async def working(self) -> list[str]:
        """The conversations for which an agent works in the background."""

    async def close(self) -> None: ...


class Tracer(Protocol):
    def span(self, kind: str, name: str) -> AbstractContextManager[object]:
        """Time a `turn`, `step`, `tool`, `action`, `agent` or `model`."""


class Adapters(Protocol):
    """The whole outside world of a turn, but for its store."""

    program: Program
    tracer: Tracer | None
    monitor: Any  # a `guarantees.Monitor`, if the project has guarantees

    @property
    def understanding(self) -> Understanding: ...
    @property
    def actions(self) -> Actions: ...
    @property
    def rephrases(self) -> bool: ...
    @property
    def rephraser(self) -> Rephraser: ...
    def tools(self, server: McpServer) -> ToolClient: ...
    def agent(self, spec: AgentSpec) -> AgentRunner: ...
    def overrides(self, action: str) -> bool:
        """Whether the project, or the caller of `open`, supplies this action."""

    def clock(self) -> float:
        """Seconds since the epoch."""

    def choose(self, options: Sequence[T]) -> T:
        """One at random."""
