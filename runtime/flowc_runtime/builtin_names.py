"""The actions that the runtime provides. A project that lists one supplies its own."""

ACTIONS = frozenset(
    {
        "action_agent_request_user_input",
        "action_cancel_flow",
        "action_cancel_interrupted_flows",
        "action_clarify_flows",
        "action_clean_stack",
        "action_continue_interrupted_flow",
        "action_correct_flow_slot",
        "action_deactivate_loop",
        "action_default_fallback",
        "action_extract_slots",
        "action_handoff_metric",
        "action_hangup",
        "action_listen",
        "action_repeat_bot_messages",
        "action_reset_routing",
        "action_restart",
        "action_run_slot_rejections",
        "action_session_start",
        "action_trigger_chitchat",
        "action_trigger_search",
    }
)

INTENTS = frozenset({"restart", "session_end", "session_start", "silence_timeout"})

# What `context` holds in each pattern, besides `flow_id` and `step_id`.
PATTERN_CONTEXT: dict[str, tuple[str, ...]] = {
    "pattern_cancel_flow": ("canceled_name", "canceled_frames"),
    "pattern_cannot_handle": ("reason",),
    "pattern_clarification": ("names", "clarification_options", "flow_ids"),
    "pattern_collect_information": ("collect", "utter", "collect_action", "rejections"),
    "pattern_completed": ("previous_flow_name",),
    "pattern_continue_interrupted": (
        "previous_flow_name",
        "interrupted_flow_names",
        "interrupted_flow_ids",
        "interrupted_flow_options",
        "multiple_flows_interrupted",
    ),
    "pattern_correction": (
        "corrected_slots",
        "new_slot_values",
        "is_reset_only",
        "reset_flow_id",
        "reset_step_id",
    ),
    "pattern_internal_error": ("error_type", "info"),
    "pattern_validate_slot": ("validate", "refill_utter", "refill_action", "rejections"),
}
