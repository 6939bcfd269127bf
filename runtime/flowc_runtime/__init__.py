"""What a package compiled by flowc imports, and what runs it."""

from flowc_runtime.agents.specs import ExternalAgent, ReActAgent, ToolSource
from flowc_runtime.assistant import Assistant
from flowc_runtime.bot import Bot
from flowc_runtime.commands import (
    CancelFlow,
    CannotHandle,
    ChitChat,
    Clarify,
    Command,
    ContinueAgent,
    HumanHandoff,
    RepeatLastBotMessages,
    RestartAgent,
    SearchAndReply,
    SetSlot,
    SkipQuestion,
    StartFlow,
)
from flowc_runtime.config import (
    ActionEndpoint,
    ApiKey,
    BearerToken,
    CommandGenerator,
    Endpoints,
    McpServer,
    ModelConfig,
    ModelGroup,
    OAuth,
    Rephraser,
    Settings,
    TrackerStore,
)
from flowc_runtime.errors import (
    CallError,
    ConfigError,
    FlowcError,
    LeaseLost,
    StoreError,
)
from flowc_runtime.events import Event
from flowc_runtime.flow import END, Flow, FlowEntry, Step, Validation, link
from flowc_runtime.reply import Button, Message, Reply
from flowc_runtime.responses import Response, Variation
from flowc_runtime.slots import BaseSlots, IntentMapping, Slot
from flowc_runtime.turn import Turn

__all__ = [
    "END",
    "ActionEndpoint",
    "ApiKey",
    "Assistant",
    "BaseSlots",
    "BearerToken",
    "Bot",
    "Button",
    "CallError",
    "CancelFlow",
    "CannotHandle",
    "ChitChat",
    "Clarify",
    "Command",
    "CommandGenerator",
    "ConfigError",
    "ContinueAgent",
    "Endpoints",
    "Event",
    "ExternalAgent",
    "Flow",
    "FlowEntry",
    "FlowcError",
    "HumanHandoff",
    "IntentMapping",
    "LeaseLost",
    "McpServer",
    "Message",
    "ModelConfig",
    "ModelGroup",
    "OAuth",
    "ReActAgent",
    "RepeatLastBotMessages",
    "Rephraser",
    "Reply",
    "Response",
    "RestartAgent",
    "SearchAndReply",
    "SetSlot",
    "Settings",
    "SkipQuestion",
    "Slot",
    "StartFlow",
    "Step",
    "StoreError",
    "ToolSource",
    "TrackerStore",
    "Turn",
    "Validation",
    "Variation",
    "link",
]
