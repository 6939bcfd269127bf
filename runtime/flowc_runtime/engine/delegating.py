"""A flow's `call` of an agent: starting it, passing messages on, and waiting for it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from flowc_runtime.agents import AgentCall, Cause
from flowc_runtime.engine import corrections, stack
from flowc_runtime.engine.state import Frame, Passed
from flowc_runtime.errors import StoreError
from flowc_runtime.events import AgentEvent, BotEvent
from flowc_runtime.spec.flow import Delegate

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn


def current(turn: Turn[Any]) -> dict[str, Any] | None:
    """The record of the agent that the top frame waits for: `status`, `question`, `memory`."""
    wait = stack.waiting_for(turn)
    if not isinstance(wait, Delegate):
        return None
    return stack.chain(turn.state.stack, turn.state.stack[-1])[0].agents.get(wait.agent.name)


async def delegate(turn: Turn[Any], frame: Frame, step: Delegate, arriving: bool) -> bool:
    """Whether the agent has finished."""
    name, root = step.agent.name, stack.chain(turn.state.stack, frame)[0]
    for_agent, turn.for_agent = turn.for_agent and not arriving, False
    cause: Cause
    if (agent := root.agents.get(name)) is None:
        cause = "restart" if turn.restarting == name else "start"
        agent = _begin(turn, root, frame, step)
    elif agent["status"] == "working":
        if not for_agent:
            return False
        cause = "update"
    elif agent["status"] != "input_required" or arriving:
        cause = "resume"
        turn.events.append({"event": "agent_resumed", "agent_id": name, "flow_id": frame.flow})
    elif for_agent and not turn.stale:
        cause = "message"
    else:
        if agent["question"] and not turn.repeated:
            _ask(turn, agent["question"].copy())
        return False

    question = agent["question"] and agent["question"]["text"]
    call = AgentCall(cause, agent["memory"], frame.flow, step.exit_if, step.exit_slots, question)
    if cause != "update":
        agent["status"] = "running"
    try:
        result = await turn.services.agent(step.agent).run(turn, call)
    except StoreError:
        raise
    except Exception:
        turn.events.append(_completed(name, frame, "fatal_error"))
        turn.abandoned.append((name, root.agents.pop(name, agent)["memory"]))
        raise
    if frame not in turn.state.stack:  # a hook has restarted the conversation
        return False

    agent["status"] = result.status
    message: BotEvent = {"event": "bot", "text": result.message, "response": None}
    if result.buttons:
        message["buttons"] = [dict(button) for button in result.buttons]
    if result.status == "input_required":
        agent["question"] = message if result.message else None
        _ask(turn, message)
    elif result.message:
        turn.post(message)
    if result.status != "completed":
        return False
    del root.agents[name]
    turn.events.append(_completed(name, frame, "completed"))
    stack.record(turn, frame, Passed("agent", name))
    return True


async def cancel_abandoned(turn: Turn[Any]) -> None:
    """Tell each agent that the conversation has left. It is too late to fail over this."""
    for name, memory in turn.abandoned:
        try:
            if name in turn.program.agents:
                await turn.services.agent(turn.program.agent(name)).cancel(memory)
        except Exception as error:
            turn.report(error, f"cancelling the agent {name}")


def _begin(turn: Turn[Any], root: Frame, frame: Frame, step: Delegate) -> dict[str, Any]:
    name = step.agent.name
    if name in turn.state.agents_run:  # what it found last time would end it at once
        for slot in step.exit_slots:
            if turn.slots[slot] is not None and not corrections.has_passed(root, "collect", slot):
                turn.slots[slot] = None
    else:
        turn.state.agents_run.append(name)
    turn.events.append({"event": "agent_started", "agent_id": name, "flow_id": frame.flow})
    root.agents[name] = {"status": "running", "flow": frame.flow, "question": None, "memory": {}}
    return root.agents[name]


def _ask(turn: Turn[Any], question: BotEvent) -> None:
    turn.events.append({"event": "action", "name": "action_agent_request_user_input"})
    if question["text"]:
        turn.post(question)


def _completed(name: str, frame: Frame, status: str) -> AgentEvent:
    return {"event": "agent_completed", "agent_id": name, "flow_id": frame.flow, "status": status}
