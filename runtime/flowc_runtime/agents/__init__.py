"""The seam between a flow's `call` step and whatever runs the agent."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn
    from flowc_runtime.spec.responses import Predicate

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
    exit_if: "Predicate | None" = None
    exit_slots: Sequence[str] = ()
    last_question: str | None = None


class AgentResult(NamedTuple):
    status: Literal["completed", "input_required", "working"]
    message: str | None = None
    buttons: Sequence[dict[str, Any]] = ()


class AgentRunner(Protocol):
    """One for each agent, shared by all conversations."""

    async def run(self, turn: "Turn[Any]", call: AgentCall) -> AgentResult:
        """Work until the agent is done or needs the user. An exception fails the flow."""

    async def cancel(self, memory: dict[str, Any]) -> None:
        """The conversation has left the agent for good."""
