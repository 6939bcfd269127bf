"""The built-in actions."""

from collections.abc import Callable

from flowc_runtime.engine import collecting, corrections, interruptions, sessions, stack
from flowc_runtime.engine.context import TurnContext

Action = Callable[[TurnContext], None]


def _cancel_flow(ctx: TurnContext) -> None:
    frames = ctx.state.stack
    if (ids := ctx.fields.get("canceled_frames")) is not None:
        # While the pattern asked, the flow may have gone on, and into others.
        stack.cancel(ctx, stack.with_servants(frames, [f for f in frames if f.id in ids]))
    elif ctx.frame is not None and ctx.frame.user:  # a flow that cancels itself
        for frame in stack.running(ctx):
            frame.phase = "cancelled"
    elif roots := stack.started_flows(frames):
        stack.cancel(ctx, stack.segment(frames, roots[-1]))


def _clarify_flows(ctx: TurnContext) -> None:
    if ctx.frame is not None and (names := ctx.frame.context.get("names")):
        most = ctx.slots["max_clarification_options"]
        shown = names[: int(most)] if isinstance(most, int | float) and most >= 1 else names
        ctx.frame.context["clarification_options"] = interruptions.alternatives(shown)


def _clean_stack(ctx: TurnContext) -> None:
    running = stack.running(ctx)
    stack.discard(ctx, [f for f in ctx.state.stack if f not in running], "the flows changed")


def _repeat_bot_messages(ctx: TurnContext) -> None:
    this_turn = set(map(id, ctx.events))
    last_reply = []
    for message in reversed(ctx.state.history):
        if id(message) in this_turn:
            continue
        if message["event"] == "bot":
            last_reply.append(message)
        elif last_reply:
            break
    for said in reversed(last_reply):
        ctx.post(said.copy())
        ctx.repeated = True


def _reset_routing(ctx: TurnContext) -> None:
    for name in list(ctx.state.slots):
        slot = ctx.program.slots.get(name)
        if slot is not None and not slot.shared and not slot.builtin:
            stack.reset_slot(ctx, name)


def _restart(ctx: TurnContext) -> None:
    _say("utter_restart")(ctx)
    sessions.restart(ctx)


def _say(name: str) -> Action:
    def say(ctx: TurnContext) -> None:
        if response := ctx.program.responses.get(name):
            ctx.say(response)

    return say


def _nothing(ctx: TurnContext) -> None:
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
    "action_hangup": lambda ctx: sessions.end(ctx, for_good=False),
    "action_listen": _nothing,  # as a step, it compiles to `@flow.listen`
    "action_repeat_bot_messages": _repeat_bot_messages,
    "action_reset_routing": _reset_routing,
    "action_restart": _restart,
    "action_run_slot_rejections": collecting.run_rejections,
    "action_session_start": sessions.begin,
    "action_trigger_chitchat": _say("utter_cannot_handle"),
    "action_trigger_search": _say("utter_no_knowledge_base"),
}
