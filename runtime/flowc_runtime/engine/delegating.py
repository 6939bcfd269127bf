"""A flow's `call` of an agent: starting it, passing messages on, and waiting for it."""

from typing import Any

from flowc_runtime.engine import stack, trail
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.ports import AgentCall, Cause
from flowc_runtime.engine.state import Frame, chain
from flowc_runtime.errors import StoreError
from flowc_runtime.events import AgentEvent, BotEvent
from flowc_runtime.spec.flow import Delegate


def current(ctx: TurnContext) -> dict[str, Any] | None:
    """The record of the agent that the top frame waits for: `status`, `question`, `memory`."""
    wait = stack.waiting_for(ctx)
    if not isinstance(wait, Delegate):
        return None
    return chain(ctx.state.stack, ctx.state.stack[-1])[0].agents.get(wait.agent.name)


async def delegate(ctx: TurnContext, frame: Frame, step: Delegate, arriving: bool) -> bool:
    """Whether the agent has finished."""
    name, root = step.agent.name, chain(ctx.state.stack, frame)[0]
    for_agent, ctx.for_agent = ctx.for_agent and not arriving, False
    cause: Cause
    if (agent := root.agents.get(name)) is None:
        cause = "restart" if ctx.restarting == name else "start"
        if ctx.monitor:
            ctx.monitor.before(ctx, name)
        agent = _begin(ctx, root, frame, step)
    elif agent["status"] == "working":
        if not for_agent:
            return False
        cause = "update"
    elif agent["status"] != "input_required" or arriving:
        cause = "resume"
        ctx.events.append({"event": "agent_resumed", "agent_id": name, "flow_id": frame.flow})
    elif for_agent and not ctx.stale:
        cause = "message"
    else:
        if agent["question"] and not ctx.repeated:
            _ask(ctx, agent["question"].copy())
        return False

    question = agent["question"] and agent["question"]["text"]
    call = AgentCall(cause, agent["memory"], frame.flow, step.exit_if, step.exit_slots, question)
    if cause != "update":
        agent["status"] = "running"
    try:
        result = await ctx.adapters.agent(step.agent).run(ctx.turn, call)
    except StoreError:
        raise
    except Exception:
        ctx.events.append(_completed(name, frame, "fatal_error"))
        ctx.abandoned.append((name, root.agents.pop(name, agent)["memory"]))
        raise
    if frame not in ctx.state.stack:  # a hook has restarted the conversation
        return False

    agent["status"] = result.status
    message: BotEvent = {"event": "bot", "text": result.message, "response": None}
    if result.buttons:
        message["buttons"] = [dict(button) for button in result.buttons]
    if result.status == "input_required":
        agent["question"] = message if result.message else None
        _ask(ctx, message)
    elif result.message:
        ctx.post(message)
    if result.status != "completed":
        return False
    if context_id := root.agents.pop(name)["memory"].get("context_id"):
        ctx.state.contexts[name] = context_id
    ctx.events.append(_completed(name, frame, "completed"))
    if ctx.monitor:
        ctx.monitor.after(ctx, name)
    return True


async def cancel_abandoned(ctx: TurnContext) -> None:
    """Tell each agent that the conversation has left. It is too late to fail over this."""
    for name, memory in ctx.abandoned:
        try:
            if name in ctx.program.agents:
                await ctx.adapters.agent(ctx.program.agent(name)).cancel(memory)
        except Exception as error:
            ctx.report(error, f"cancelling the agent {name}")


def _begin(ctx: TurnContext, root: Frame, frame: Frame, step: Delegate) -> dict[str, Any]:
    name = step.agent.name
    if name in ctx.state.agents_run:  # what it found last time would end it at once
        for slot in step.exit_slots:
            if ctx.slots[slot] is not None and not trail.has(root, "collect", slot):
                ctx.slots[slot] = None
    else:
        ctx.state.agents_run.append(name)
    ctx.events.append({"event": "agent_started", "agent_id": name, "flow_id": frame.flow})
    # Taken, not read: after a failure, which the context may have caused, the next starts afresh.
    context_id = ctx.state.contexts.pop(name, None)
    root.agents[name] = {
        "status": "running",
        "flow": frame.flow,
        "question": None,
        "memory": {"context_id": context_id} if context_id else {},
    }
    return root.agents[name]


def _ask(ctx: TurnContext, question: BotEvent) -> None:
    ctx.events.append({"event": "action", "name": "action_agent_request_user_input"})
    if question["text"]:
        ctx.post(question)


def _completed(name: str, frame: Frame, status: str) -> AgentEvent:
    return {"event": "agent_completed", "agent_id": name, "flow_id": frame.flow, "status": status}
