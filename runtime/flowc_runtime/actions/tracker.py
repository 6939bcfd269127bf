"""A conversation and a domain, in the form that rasa-sdk actions read."""

from collections.abc import Iterator, Mapping
from typing import Any

from flowc_runtime.engine.ports import FrameView, TurnView
from flowc_runtime.spec.flow import Collect
from flowc_runtime.spec.patterns import COLLECT_INFORMATION, is_pattern
from flowc_runtime.spec.program import Program
from flowc_runtime.spec.responses import Variation
from flowc_runtime.spec.slots import Slot
from flowc_runtime.spec.values import plain

Json = dict[str, Any]

_ONLY_OURS = ("command", "step", "tool", "model", "search", "error")
_LISTEN = {"event": "action", "name": "action_listen"}


def tracker_of(turn: TurnView) -> Json:
    """A copy, which the action is free to change."""
    events = [{**event, "timestamp": turn.received} for event in _events(turn)]
    actions = [event["name"] for event in events if event["event"] == "action"]
    dialogue = turn.dialogue()
    tracker: Json = plain(
        {
            "sender_id": turn.conversation_id,
            "slots": {name: turn.slots[name] for name in turn.slots},
            "latest_message": _latest_message(turn),
            "latest_event_time": turn.received,
            "latest_input_channel": turn.channel,
            "latest_action_name": actions[-1] if actions else None,
            "events": events,
            "stack": list(_frames(dialogue.frames)),
            "paused": dialogue.paused,
            "followup_action": None,
            "active_loop": {},
        }
    )
    return tracker


def _latest_message(turn: TurnView) -> Json:
    intent = {"name": turn.intent, "confidence": 1.0 if turn.intent else 0.0}
    return {
        "text": turn.text,
        "intent": intent,
        "intent_ranking": [intent] if turn.intent else [],
        "entities": [{"entity": k, "value": v} for k, v in turn.entities.items()],
        "metadata": dict(turn.metadata),
    }


def _events(turn: TurnView) -> Iterator[Mapping[str, Any]]:
    """The messages of earlier turns, then all of this one up to the running action."""
    this_turn = set(map(id, turn.events))
    earlier = [event for event in turn.history if id(event) not in this_turn]
    for event in (*earlier, *turn.events[:-1]):
        if event["event"] == "user":
            parsed = {"text": event["text"], "intent": {}, "entities": []}
            parsed = _latest_message(turn) if id(event) in this_turn else parsed
            yield _LISTEN
            yield {
                **event,
                "parse_data": parsed,
                "input_channel": turn.channel,
                "metadata": parsed.get("metadata", {}),
            }
        elif event["event"] == "bot":
            extras = ("buttons", "image", "attachment", "custom")
            yield {
                "event": "bot",
                "text": event["text"],
                "data": {key: event.get(key) for key in extras},
                "metadata": {"utter_action": event["response"]},
            }
        elif event["event"] not in _ONLY_OURS:
            yield event


def _frames(frames: list[FrameView]) -> Iterator[Json]:
    explicit = COLLECT_INFORMATION
    for frame, above in zip(frames, [*frames[1:], None], strict=False):
        yield {
            **frame.context,
            "frame_id": str(frame.id),
            "flow_id": frame.flow,
            "step_id": frame.step_id or "START",
            "frame_type": "call" if frame.called else "regular",
            "type": frame.flow if is_pattern(frame.flow) else "flow",
        }
        # The engine collects without a frame, and actions look for one to see what is asked.
        wait = frame.waiting_for
        if isinstance(wait, Collect) and (above is None or above.flow != explicit):
            yield {
                "frame_id": f"{frame.id}-collect",
                "flow_id": explicit,
                "step_id": "START",
                "type": explicit,
                "collect": wait.slot,
                "utter": wait.ask.name if wait.ask else f"utter_ask_{wait.slot}",
                "collect_action": f"action_ask_{wait.slot}",
            }


def domain_of(program: Program) -> Json:
    settings = program.settings
    domain: Json = plain(
        {
            "version": "3.1",
            "intents": sorted(program.intents),
            "entities": [],
            "forms": {},
            "actions": sorted(program.actions),
            "slots": {name: _slot(slot) for name, slot in program.slots.items()},
            "responses": {
                name: [_variation(variation) for variation in response.variations]
                for name, response in program.responses.items()
            },
            "session_config": {
                "session_expiration_time": settings.session_minutes,
                "carry_over_slots_to_new_session": settings.carry_over_slots,
            },
        }
    )
    return domain


def _slot(slot: Slot) -> Json:
    mappings = [{"type": m.type, "entity": m.entity} for m in slot.mappings]
    if slot.model or not mappings:
        mappings.append({"type": "from_llm" if slot.model else "controlled"})
    described = {"type": slot.type, "initial_value": slot.initial, "mappings": mappings}
    return {**described, "values": slot.values} if slot.values else described


def _variation(variation: Variation) -> Json:
    keys = ("text", "buttons", "image", "attachment", "custom", "channel")
    return {key: value for key in keys if (value := getattr(variation, key))}
