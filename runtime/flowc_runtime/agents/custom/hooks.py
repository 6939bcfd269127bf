"""Running an agent inside its class's hooks, and applying what they return."""

import inspect
import logging
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, TypeVar

from flowc_runtime.agents import AgentResult
from flowc_runtime.agents.custom.base import A2AAgent, BaseAgent, Work, current_work
from flowc_runtime.agents.custom.channel import OutputChannel
from flowc_runtime.agents.custom.events import BotUttered, HookEvent, UserUttered
from flowc_runtime.agents.custom.schemas import AgentInput, AgentInputSlot, AgentOutput, AgentStatus
from flowc_runtime.engine.ports import AgentTurn
from flowc_runtime.errors import CallError
from flowc_runtime.models.prompting import transcript
from flowc_runtime.net.retries import back_off
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.values import plain, whole

log = logging.getLogger("flowc")

RETRIES = 3  # after recoverable errors

T = TypeVar("T")


def build_input(turn: AgentTurn, name: str, metadata: Mapping[str, Any] = EMPTY) -> AgentInput:
    """All that an agent may know, before `process_input`. It shares nothing with the state."""
    said: list[UserUttered | BotUttered] = [
        UserUttered(event["text"]) if event["event"] == "user" else BotUttered(event["text"])
        for event in turn.history
        if event["text"]
    ]
    heard = [event.text or "" for event in said if isinstance(event, UserUttered)]
    return AgentInput(
        id=name,
        user_message=turn.text or (heard[-1] if heard else ""),
        slots=[
            AgentInputSlot(
                name=key,
                value=whole(plain(turn.slots[key])),
                type=slot.type,
                allowed_values=list(slot.values) or None,
            )
            for key, slot in turn.program.slots.items()
            if not slot.builtin
        ],
        conversation_history=transcript(turn.history),
        events=said,
        metadata=dict(metadata),
        timestamp=datetime.now(UTC).isoformat(timespec="seconds"),
        recipient_id=turn.conversation_id,
    )


async def run_agent(
    agent: BaseAgent, turn: AgentTurn, input: AgentInput, work: Work
) -> AgentResult:
    """`process_input`, then `run`, whose default is `work`, then `conclude`."""
    input = await _typed(AgentInput, agent.process_input, input)
    channel, token = OutputChannel(turn), current_work.set(work)
    try:
        output = await _typed(AgentOutput, agent.run, input, channel)
        for failures in range(1, RETRIES + 1):
            if output.status != AgentStatus.RECOVERABLE_ERROR:
                break
            await back_off(failures)
            output = await _typed(AgentOutput, agent.run, input, channel)
    finally:
        current_work.reset(token)
    return await conclude(agent, turn, output)


async def conclude(agent: BaseAgent, turn: AgentTurn, output: AgentOutput) -> AgentResult:
    """Pass an output through its hook and apply its events. An error status raises."""
    if output.status != AgentStatus.WORKING:
        is_a2a = isinstance(agent, A2AAgent)
        hook = getattr(agent, "process_agent_output" if is_a2a else "process_output")
        output = await _typed(AgentOutput, hook, output)
    await apply_events(turn, output.events)
    message = str(output.response_message) if output.response_message else None
    match output.status:
        case AgentStatus.COMPLETED:
            return AgentResult("completed", message)
        case AgentStatus.INPUT_REQUIRED:
            return AgentResult("input_required", message)
        case AgentStatus.WORKING if isinstance(agent, A2AAgent):
            return AgentResult("working", message)
    cause = output.error_message or f"its status is {output.status}"
    raise CallError(f"the agent `{agent._name}` failed: {cause}")


async def apply_events(turn: AgentTurn, events: Iterable[object] | None) -> None:
    """Apply a hook's events, objects and dicts alike. Anything else is dropped."""
    valid: list[Mapping[str, Any]] = []
    for event in events or ():
        if isinstance(event, HookEvent):
            valid.append(event.as_dict())
        elif isinstance(event, Mapping):
            valid.append(event)
        else:
            log.warning("a hook returned a %s as an event", type(event).__name__)
    await turn.apply(valid)


async def call_hook(hook: Callable[..., Any], *arguments: Any) -> Any:
    """Call `hook` with as many of `arguments` as it takes: newer Rasas pass more."""
    kinds = [p.kind for p in inspect.signature(hook).parameters.values()]
    if inspect.Parameter.VAR_POSITIONAL not in kinds:
        positional = inspect.Parameter.POSITIONAL_OR_KEYWORD
        arguments = arguments[: sum(kind <= positional for kind in kinds)]
    result = hook(*arguments)
    return await result if inspect.isawaitable(result) else result


async def _typed(expected: type[T], hook: Callable[..., Any], *arguments: Any) -> T:
    result = await call_hook(hook, *arguments)
    if not isinstance(result, expected):
        found = "nothing" if result is None else f"a {type(result).__name__}"
        raise CallError(
            f"{hook.__qualname__} returned {found}, and must return an {expected.__name__}"
        )
    return result
