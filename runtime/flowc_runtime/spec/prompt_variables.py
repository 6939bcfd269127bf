"""The variables that each kind of prompt template is given."""

COMMANDS = frozenset(
    {
        "active_agent",
        "available_flows",
        "completed_agents",
        "current_conversation",
        "current_datetime",
        "current_flow",
        "current_slot",
        "current_slot_allowed_values",
        "current_slot_description",
        "current_slot_type",
        "flow_slots",
        "user_message",
    }
)

REPHRASE = frozenset({"current_input", "history", "language", "suggested_response"})

AGENT = frozenset(
    {
        "conversation_history",
        "current_datetime",
        "description",
        "enable_filler_messages",
        "restarted",
        "resumed_after_interruption",
        "resumed_last_request",
        "slot_names",
        "slots",
        "user_message",
    }
)

SEARCH = frozenset(
    {
        "check_relevancy",
        "citation_enabled",
        "current_conversation",
        "current_datetime",
        "docs",
        "slots",
    }
)
