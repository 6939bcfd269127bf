"""The patterns that the runtime starts, and the fields of `context` in each."""

from flowc_runtime.spec import patterns

_WITHOUT_FIELDS = (
    "pattern_chitchat",
    "pattern_code_change",
    "pattern_customer_satisfaction",
    "pattern_external_agent_processing",
    "pattern_human_handoff",
    "pattern_repeat_bot_messages",
    "pattern_restart",
    "pattern_search",
    "pattern_session_start",
    "pattern_skip_question",
    "pattern_user_silence",
)
PATTERN_CONTEXT = dict.fromkeys(_WITHOUT_FIELDS, ()) | patterns.CONTEXT
FRAME_FIELDS = frozenset({"flow_id", "step_id"})
ALL_FIELDS = FRAME_FIELDS.union(*PATTERN_CONTEXT.values())
