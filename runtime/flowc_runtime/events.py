"""What happened in a turn. Events are plain JSON objects, told apart by `event`."""

from typing import Any, Literal, NotRequired, TypedDict


class UserEvent(TypedDict):
    event: Literal["user"]
    text: str


class BotEvent(TypedDict):
    event: Literal["bot"]
    text: str | None
    response: str | None
    buttons: NotRequired[list[dict[str, Any]]]
    image: NotRequired[str]
    attachment: NotRequired[Any]
    custom: NotRequired[Any]


class CommandEvent(TypedDict):
    event: Literal["command"]
    command: str
    dropped: str | None  # why it was not applied


class SlotEvent(TypedDict):
    event: Literal["slot"]
    name: str
    value: Any


class ActionEvent(TypedDict):
    event: Literal["action"]
    name: str


class StepEvent(TypedDict):
    """A step is over. Steps go by the names of their functions."""

    event: Literal["step"]
    flow_id: str
    step: str
    next: str
    edge: NotRequired[int]  # which of the step's branches, from 0, where `next` does not tell


class FlowEvent(TypedDict):
    event: Literal[
        "flow_started", "flow_completed", "flow_cancelled", "flow_interrupted", "flow_resumed"
    ]
    flow_id: str
    step_id: NotRequired[str | None]
    context: NotRequired[dict[str, Any]]  # of a pattern that starts


class AgentEvent(TypedDict):
    event: Literal[
        "agent_started", "agent_completed", "agent_interrupted", "agent_resumed", "agent_cancelled"
    ]
    agent_id: str
    flow_id: str
    status: NotRequired[str]
    reason: NotRequired[str]
    context_id: NotRequired[str]


class ToolEvent(TypedDict):
    event: Literal["tool"]
    server: str | None  # None for an agent's own tool
    name: str
    arguments: Any
    failed: bool
    seconds: float
    agent_id: NotRequired[str]


class ModelEvent(TypedDict):
    event: Literal["model"]
    purpose: Literal["commands", "rephrase", "agent", "search"]
    model: str
    input_tokens: int
    output_tokens: int
    seconds: float
    agent_id: NotRequired[str]


class SearchEvent(TypedDict):
    event: Literal["search"]
    query: str
    passages: list[dict[str, Any]]  # the best first, each with its `text` and its `source`


class SessionEvent(TypedDict):
    event: Literal["session_started", "session_ended", "restart"]


class GuaranteeEvent(TypedDict):
    """Something was about to run that would have broken a guarantee."""

    event: Literal["guarantee_broken"]
    name: str
    key: str  # the first that did not hold: `requires`, `after` or `confirmed`


class ErrorEvent(TypedDict):
    event: Literal["error"]
    message: str


Event = (
    UserEvent
    | BotEvent
    | CommandEvent
    | SlotEvent
    | ActionEvent
    | StepEvent
    | FlowEvent
    | AgentEvent
    | ToolEvent
    | ModelEvent
    | SearchEvent
    | SessionEvent
    | GuaranteeEvent
    | ErrorEvent
)
