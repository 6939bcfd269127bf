"""The actions that the runtime provides. A project that lists one supplies its own."""

SEARCH = "action_trigger_search"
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
        SEARCH,
    }
)

INTENTS = frozenset({"restart", "session_end", "session_start", "silence_timeout"})
