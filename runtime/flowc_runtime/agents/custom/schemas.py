"""What goes into an agent and what comes out. Hooks may change them in place."""

from enum import StrEnum
from typing import Any

from pydantic import BaseModel, Field


class AgentStatus(StrEnum):
    COMPLETED = "completed"
    INPUT_REQUIRED = "input_required"
    WORKING = "working"  # in the background; no hook for outputs sees it
    RECOVERABLE_ERROR = "recoverable_error"  # from a class's own `run`: try again
    FATAL_ERROR = "fatal_error"


class AgentInputSlot(BaseModel):
    name: str
    value: Any = None
    type: str = "any"
    allowed_values: list[Any] | None = None


class AgentInput(BaseModel):
    id: str  # the agent's name
    user_message: str
    slots: list[AgentInputSlot]
    conversation_history: str = ""
    events: list[Any] = Field(default_factory=list)  # UserUttered and BotUttered
    metadata: dict[str, Any] = Field(default_factory=dict)
    timestamp: str | None = None
    recipient_id: str | None = None  # the conversation's id


class AgentOutput(BaseModel):
    id: str
    status: AgentStatus
    response_message: str | None = None
    events: list[Any] | None = None  # HookEvent, or a dict as an action returns it
    # One list an iteration, of {"name": ..., "result": ...}.
    structured_results: list[list[dict[str, Any]]] | None = None
    metadata: dict[str, Any] | None = None
    timestamp: str | None = None
    error_message: str | None = None


class AgentToolResult(BaseModel):
    tool_name: str
    result: str | None = None
    is_error: bool = False
    error_message: str | None = None


class AgentToolContext(BaseModel):
    metadata: dict[str, Any] = Field(default_factory=dict)


class AgentToolSchema(BaseModel):
    name: str
    parameters: dict[str, Any]
    description: str | None = None
    strict: bool = False
    type: str = "function"
