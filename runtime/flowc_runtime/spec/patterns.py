"""The names of the repair patterns: the flows that the engine starts by itself."""

CANCEL_FLOW = "pattern_cancel_flow"
CANNOT_HANDLE = "pattern_cannot_handle"
CHITCHAT = "pattern_chitchat"
CLARIFICATION = "pattern_clarification"
CODE_CHANGE = "pattern_code_change"
COLLECT_INFORMATION = "pattern_collect_information"
COMPLETED = "pattern_completed"
CONTINUE_INTERRUPTED = "pattern_continue_interrupted"
CORRECTION = "pattern_correction"
CUSTOMER_SATISFACTION = "pattern_customer_satisfaction"
EXTERNAL_AGENT_PROCESSING = "pattern_external_agent_processing"
HUMAN_HANDOFF = "pattern_human_handoff"
INTERNAL_ERROR = "pattern_internal_error"
REPEAT_BOT_MESSAGES = "pattern_repeat_bot_messages"
RESTART = "pattern_restart"
SEARCH = "pattern_search"
SESSION_START = "pattern_session_start"
SKIP_QUESTION = "pattern_skip_question"
USER_SILENCE = "pattern_user_silence"
VALIDATE_SLOT = "pattern_validate_slot"

# What `context` holds in each pattern, besides `flow_id` and `step_id`.
CONTEXT: dict[str, tuple[str, ...]] = {
    CANCEL_FLOW: ("canceled_name", "canceled_frames"),
    CANNOT_HANDLE: ("reason",),
    CLARIFICATION: ("names", "clarification_options", "flow_ids"),
    COLLECT_INFORMATION: ("collect", "utter", "collect_action", "rejections"),
    COMPLETED: ("previous_flow_name",),
    CONTINUE_INTERRUPTED: (
        "previous_flow_name",
        "interrupted_flow_names",
        "interrupted_flow_ids",
        "interrupted_flow_options",
        "multiple_flows_interrupted",
    ),
    CORRECTION: (
        "corrected_slots",
        "new_slot_values",
        "is_reset_only",
        "reset_flow_id",
        "reset_step_id",
    ),
    INTERNAL_ERROR: ("error_type", "info"),
    VALIDATE_SLOT: ("validate", "refill_utter", "refill_action", "rejections"),
}


def is_pattern(flow_id: str) -> bool:
    return flow_id.startswith("pattern_")
