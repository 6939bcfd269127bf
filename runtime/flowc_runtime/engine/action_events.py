"""Applying what an action or an agent's hook returns: responses and events in rasa-sdk's form."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from flowc_runtime.engine import sessions, stack
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.errors import CallError
from flowc_runtime.events import BotEvent
from flowc_runtime.spec.values import plain

log = logging.getLogger("flowc")

MAX_FOLLOWUPS = 20  # in one turn
_MESSAGE_KEYS = ("text", "buttons", "image", "attachment", "custom", "elements")


async def apply(
    ctx: TurnContext,
    events: Sequence[Mapping[str, Any]],
    responses: Sequence[Mapping[str, Any]] = (),
) -> None:
    """Responses go first, so they show the slots as the action found them."""
    for response in responses:
        _respond(ctx, plain(dict(response)))
    followup = None
    for event in events:
        if event.get("event") == "followup":
            followup = event.get("name")
        else:
            _apply_event(ctx, event)
    if isinstance(followup, str):
        ctx.followups += 1
        if ctx.followups > MAX_FOLLOWUPS:
            raise CallError(f"more than {MAX_FOLLOWUPS} follow-up actions in one turn")
        await ctx.turn.run_if_exists(followup)


def _apply_event(ctx: TurnContext, event: Mapping[str, Any]) -> None:
    match event.get("event"):
        case "slot" if event.get("name") in ctx.slots:
            ctx.slots[event["name"]] = plain(event.get("value"))
        case "slot":
            log.warning("the slot %r is not in the domain, so it was not set", event.get("name"))
        case "reset_slots":
            for name in [name for name in ctx.state.slots if name in ctx.slots]:
                stack.reset_slot(ctx, name)
        case "restart":
            sessions.restart(ctx)
        case "session_started":
            sessions.begin(ctx, carry_over=False)
        case "session_ended":
            sessions.end(ctx, for_good=True)
        case "pause":
            ctx.state.status = "paused"
        case "resume":
            ctx.state.status = "active"
        case "bot":
            _respond(ctx, plain({**(event.get("data") or {}), "text": event.get("text")}))
        case "action" | "user" | "active_loop":
            pass  # history entries and forms, which mean nothing to a flow
        case other:
            log.warning("flowc has no use for the event %r, and ignores it", other)


def _respond(ctx: TurnContext, fields: dict[str, Any]) -> None:
    message: BotEvent = {"event": "bot", "text": None, "response": None}
    if name := fields.get("response") or fields.get("template"):
        if response := ctx.program.responses.get(name):
            if ctx.monitor:
                ctx.monitor.before(ctx, name)
            variables = {k: v for k, v in fields.items() if v or k not in _MESSAGE_KEYS}
            message = ctx.render(response, variables)
        else:
            log.warning("an action asked for the response %r, which is not in the domain", name)
    if text := fields.get("text"):
        message["text"] = str(text)
    if buttons := [b for b in fields.get("buttons") or () if isinstance(b, dict)]:
        message["buttons"] = [*message.get("buttons", ()), *buttons]
    if image := fields.get("image"):
        message["image"] = image
    if attachment := fields.get("attachment"):
        message["attachment"] = attachment
    if custom := fields.get("custom"):
        message["custom"] = custom
    elif elements := fields.get("elements"):
        message["custom"] = {"elements": elements}
    if message["text"] or len(message) > 3:
        ctx.post(message)
        if ctx.monitor and message["response"]:
            ctx.monitor.after(ctx, message["response"])
