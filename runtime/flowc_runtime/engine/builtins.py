"""The built-in actions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from flowc_runtime.engine import collecting, corrections, interruptions, sessions, stack

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn

Action = Callable[["Turn[Any]"], None]


def _cancel_flow(turn: Turn[Any]) -> None:
    frames = turn.state.stack
    if (ids := turn.context.get("canceled_frames")) is not None:
        stack.cancel(turn, [frame for frame in frames if frame.id in ids])
    elif turn.frame is not None and turn.frame.user:  # a flow that cancels itself
        for frame in stack.running(turn):
            frame.phase = "cancelled"
    elif roots := stack.started_flows(frames):
        stack.cancel(turn, stack.segment(frames, roots[-1]))


def _clarify_flows(turn: Turn[Any]) -> None:
    if turn.frame is not None and (names := turn.frame.context.get("names")):
        most = turn.slots["max_clarification_options"]
        shown = names[: int(most)] if isinstance(most, int | float) and most >= 1 else names
        turn.frame.context["clarification_options"] = interruptions.alternatives(shown)


def _clean_stack(turn: Turn[Any]) -> None:
    running = stack.running(turn)
    stack.discard(turn, [f for f in turn.state.stack if f not in running], "the flows changed")


def _repeat_bot_messages(turn: Turn[Any]) -> None:
    this_turn = set(map(id, turn.events))
    last_reply = []
    for message in reversed(turn.state.history):
        if id(message) in this_turn:
            continue
        if message["event"] == "bot":
            last_reply.append(message)
        elif last_reply:
            break
    for said in reversed(last_reply):
        turn.post(said.copy())
        turn.repeated = True


def _reset_routing(turn: Turn[Any]) -> None:
    for name in list(turn.state.slots):
        slot = turn.program.slots.get(name)
        if slot is not None and not slot.shared and not slot.builtin:
            stack.reset_slot(turn, name)


def _restart(turn: Turn[Any]) -> None:
    _say("utter_restart")(turn)
    sessions.restart(turn)


def _say(name: str) -> Action:
    def say(turn: Turn[Any]) -> None:
        if response := turn.program.responses.get(name):
            turn.say(response)

    return say


def _nothing(turn: Turn[Any]) -> None:
    pass


ACTIONS: dict[str, Action] = {
    "action_agent_request_user_input": _nothing,
    "action_cancel_flow": _cancel_flow,
    "action_cancel_interrupted_flows": interruptions.cancel_all,
    "action_clarify_flows": _clarify_flows,
    "action_clean_stack": _clean_stack,
    "action_continue_interrupted_flow": interruptions.continue_chosen,
    "action_correct_flow_slot": corrections.apply,
    "action_deactivate_loop": _nothing,
    "action_default_fallback": _say("utter_default"),
    "action_extract_slots": _nothing,
    "action_handoff_metric": _nothing,
    "action_hangup": lambda turn: sessions.end(turn, for_good=False),
    "action_listen": _nothing,  # as a step, it compiles to `@flow.listen`
    "action_repeat_bot_messages": _repeat_bot_messages,
    "action_reset_routing": _reset_routing,
    "action_restart": _restart,
    "action_run_slot_rejections": collecting.run_rejections,
    "action_session_start": sessions.begin,
    "action_trigger_chitchat": _say("utter_cannot_handle"),
    "action_trigger_search": _say("utter_no_knowledge_base"),
}
