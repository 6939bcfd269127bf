"""What a message asks for, where no model is needed to tell."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from flowc_runtime.engine import processing, sessions, stack
from flowc_runtime.spec import payloads
from flowc_runtime.spec.commands import Command, SetSlot, StartFlow
from flowc_runtime.spec.payloads import Intent, Payload
from flowc_runtime.spec.slots import IntentMapping

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn

_SILENCES = "consecutive_silence_timeouts"
_PATTERN_OF_INTENT = {
    "restart": "pattern_restart",
    "session_start": "pattern_session_start",
    "silence_timeout": "pattern_user_silence",
}


def read(
    turn: Turn[Any], payload: Payload | None, commands: Sequence[Command] | None, quietly: bool
) -> bool:
    """Apply what the message asks for. False if it is text that has yet to be understood."""
    limit = turn.program.settings.max_characters
    if turn.state.slots.get(_SILENCES) and turn.intent != "silence_timeout":
        stack.reset_slot(turn, _SILENCES)

    if isinstance(payload, Intent):
        _obey_intent(turn, payload, quietly)
    elif isinstance(payload, StartFlow):
        processing.obey(turn, [payload], quietly=quietly)
    elif payload is not None:
        processing.obey(turn, _permitted(turn, payload), vetted=True, quietly=quietly)
    elif 0 <= limit < len(turn.text):
        _refuse(turn, "rasa_internal_error_user_input_too_long", max_characters=limit)
    elif commands is not None:
        processing.obey(turn, commands, quietly=quietly)
    elif not turn.text.strip():
        _refuse(turn, "rasa_internal_error_user_input_empty")
    else:
        return False
    return True


def _refuse(turn: Turn[Any], error_type: str, **info: Any) -> None:
    stack.push(turn, "pattern_internal_error", error_type=error_type, info=info)


def _permitted(turn: Turn[Any], pairs: list[SetSlot]) -> list[SetSlot]:
    """Anyone can type a payload, so it sets only what the conversation has offered."""
    entries, asked = turn.program.entries, stack.asked_slot(turn)

    def is_open(name: str) -> bool:
        return (
            name == asked
            or name in turn.program.settings.payload_slots
            or any(name in entries[frame.flow].collects for frame in turn.state.stack)
        )

    closed = [pair for pair in pairs if not is_open(pair.name)]
    if not closed or _was_offered(turn, pairs):
        return pairs
    for pair in closed:
        reason = "no flow collects it, and no button offered it"
        turn.events.append({"event": "command", "command": repr(pair), "dropped": reason})
    return [pair for pair in pairs if pair not in closed]


def _was_offered(turn: Turn[Any], pairs: list[SetSlot]) -> bool:
    return any(
        payloads.parse(str(button.get("payload"))) == pairs
        for message in turn.state.history
        if message["event"] == "bot"
        for button in message.get("buttons", ())
    )


def _obey_intent(turn: Turn[Any], intent: Intent, quietly: bool) -> None:
    if intent.name == "session_end":
        sessions.end(turn, for_good=True)
        return
    flows = [id for id, entry in turn.program.entries.items() if intent.name in entry.triggers]
    if pattern := _PATTERN_OF_INTENT.get(intent.name):
        # A project's own flow for the intent wins over the default pattern.
        stack.push(turn, next((flow for flow in flows if flow != pattern), pattern))
        return
    active = [frame.flow for frame in turn.state.stack] + flows[:1]
    commands: list[Command] = [StartFlow(flow) for flow in flows[:1]]
    for name, slot in turn.program.slots.items():
        values = (_mapped(turn, name, mapping, intent, active) for mapping in slot.mappings)
        if (value := next((v for v in values if v is not None), None)) is not None:
            commands.append(SetSlot(name, value))
    processing.obey(turn, commands, vetted=True, quietly=quietly)


def _mapped(
    turn: Turn[Any], slot: str, mapping: IntentMapping, intent: Intent, active: list[str]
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
    return turn.text if mapping.intents or slot == stack.asked_slot(turn) else None
