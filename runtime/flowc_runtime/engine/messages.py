"""Processing a message that needs no model: a payload, given commands, or bad input."""

from collections.abc import Sequence
from typing import Any

from flowc_runtime.engine import confirmations, processing, sessions, stack
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.spec import patterns, payloads
from flowc_runtime.spec.commands import Command, SetSlot, StartFlow
from flowc_runtime.spec.payloads import Intent, Payload
from flowc_runtime.spec.slots import IntentMapping

_SILENCES = "consecutive_silence_timeouts"
_PATTERN_OF_INTENT = {
    "restart": patterns.RESTART,
    "session_start": patterns.SESSION_START,
    "silence_timeout": patterns.USER_SILENCE,
}


def process(
    ctx: TurnContext, payload: Payload | None, commands: Sequence[Command] | None, quietly: bool
) -> bool:
    """Apply what the message asks for. False if it is text that has yet to be understood."""
    limit = ctx.program.settings.max_characters
    if ctx.state.slots.get(_SILENCES) and ctx.turn.intent != "silence_timeout":
        stack.reset_slot(ctx, _SILENCES)

    if payload is not None:
        _process_payload(ctx, payload, quietly)
    elif 0 <= limit < len(ctx.turn.text):
        _refuse(ctx, "rasa_internal_error_user_input_too_long", max_characters=limit)
    elif commands is not None:
        processing.process(ctx, commands, quietly=quietly)
    elif not ctx.turn.text.strip():
        _refuse(ctx, "rasa_internal_error_user_input_empty")
    else:
        return False
    return True


def _process_payload(ctx: TurnContext, payload: Payload, quietly: bool) -> None:
    if isinstance(payload, Intent):
        _process_intent(ctx, payload, quietly)
    elif isinstance(payload, StartFlow):
        processing.process(ctx, [payload], quietly=quietly)
    else:
        processing.process(ctx, _permitted(ctx, payload), vetted=True, quietly=quietly)


def _refuse(ctx: TurnContext, error_type: str, **info: Any) -> None:
    stack.push(ctx, patterns.INTERNAL_ERROR, error_type=error_type, info=info)


def _permitted(ctx: TurnContext, pairs: list[SetSlot]) -> list[SetSlot]:
    """Anyone can type a payload, so it sets only what the conversation has offered."""
    entries, asked = ctx.program.entries, stack.asked_slot(ctx)

    def is_open(name: str) -> bool:
        return (
            name == asked
            or name in ctx.program.settings.payload_slots
            or any(name in entries[frame.flow].collects for frame in ctx.state.stack)
        )

    closed = [pair for pair in pairs if not is_open(pair.name)]
    reason = "no flow collects it, and no button offered it"
    if closed and _was_offered(ctx, pairs):
        closed = [it for it in closed if confirmations.is_confirmed_slot(ctx.program, it.name)]
        reason = "it answers a question that no longer stands"
    for pair in closed:
        ctx.events.append({"event": "command", "command": repr(pair), "dropped": reason})
    return [pair for pair in pairs if pair not in closed]


def _was_offered(ctx: TurnContext, pairs: list[SetSlot]) -> bool:
    return any(
        payloads.parse(payload := str(button.get("payload"))) == pairs
        and payload.strip() not in ctx.state.literals
        for message in ctx.state.history
        if message["event"] == "bot"
        for button in message.get("buttons", ())
    )


def _process_intent(ctx: TurnContext, intent: Intent, quietly: bool) -> None:
    if intent.name == "session_end":
        sessions.end(ctx, for_good=True)
        return
    flows = [id for id, entry in ctx.program.entries.items() if intent.name in entry.triggers]
    if pattern := _PATTERN_OF_INTENT.get(intent.name):
        # A project's own flow for the intent wins over the default pattern.
        stack.push(ctx, next((flow for flow in flows if flow != pattern), pattern))
        return
    active = [frame.flow for frame in ctx.state.stack] + flows[:1]
    commands: list[Command] = [StartFlow(flow) for flow in flows[:1]]
    open_slots = [stack.asked_slot(ctx), *(ctx.program.entries[flows[0]].collects if flows else ())]
    for name, slot in ctx.program.slots.items():
        values = (_mapped(ctx, name, mapping, intent, active) for mapping in slot.mappings)
        if (value := next((v for v in values if v is not None), None)) is None:
            continue
        # One intent, such as `/affirm`, may serve many confirmations. It answers the open one.
        if name in open_slots or not confirmations.is_confirmed_slot(ctx.program, name):
            commands.append(SetSlot(name, value))
    processing.process(ctx, commands, vetted=True, quietly=quietly)


def _mapped(
    ctx: TurnContext, slot: str, mapping: IntentMapping, intent: Intent, active: list[str]
) -> Any:
    if (
        (mapping.intents and intent.name not in mapping.intents)
        or intent.name in mapping.not_intents
        or (mapping.flows and not any(flow in active for flow in mapping.flows))
    ):
        return None
    if mapping.type == "from_entity":
        return intent.entities.get(mapping.entity or slot)
    if mapping.type == "from_intent":
        return mapping.value
    return ctx.turn.text if mapping.intents or slot == stack.asked_slot(ctx) else None
