"""What a package compiled by flowc imports, and what runs it."""

from importlib import import_module
from typing import TYPE_CHECKING

from flowc_runtime.errors import CallError, ConfigError, FlowcError, LeaseLost, StoreError
from flowc_runtime.events import Event
from flowc_runtime.spec.agents import ExternalAgent, ReActAgent, ToolSource
from flowc_runtime.spec.channels import SocketIo
from flowc_runtime.spec.commands import (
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
from flowc_runtime.spec.config import (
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
    Search,
    Settings,
    TrackerStore,
)
from flowc_runtime.spec.flow import END, Fits, Flow, FlowEntry, Step, Validation, link
from flowc_runtime.spec.reply import Button, Message, Reply
from flowc_runtime.spec.responses import Response, Variation
from flowc_runtime.spec.slot_lists import SlotList
from flowc_runtime.spec.slots import BaseSlots, IntentMapping, Slot

if TYPE_CHECKING:
    from flowc_runtime.agents.custom.base import A2AAgent
    from flowc_runtime.agents.custom.channel import OutputChannel
    from flowc_runtime.agents.custom.events import BotUttered, HookEvent, SlotSet
    from flowc_runtime.agents.custom.mcp import MCPOpenAgent, MCPTaskAgent
    from flowc_runtime.agents.custom.schemas import (
        AgentInput,
        AgentInputSlot,
        AgentOutput,
        AgentStatus,
        AgentToolContext,
        AgentToolResult,
        AgentToolSchema,
    )
    from flowc_runtime.engine.turn import Turn
    from flowc_runtime.host.assistant import Assistant
    from flowc_runtime.host.bot import Bot
    from flowc_runtime.spec.guarantees import Arguments, Confirmed, Guarantee
else:

    def __getattr__(name):
        """These load on first use: the compiler needs no engine, and the engine no pydantic."""
        custom = (f"agents.custom.{m}" for m in ("schemas", "events", "channel", "base", "mcp"))
        parts = ("host.assistant", "host.bot", "engine.turn", "spec.guarantees", *custom)
        for part in parts if name in __all__ else ():
            if value := getattr(import_module(f"{__name__}.{part}"), name, None):
                return globals().setdefault(name, value)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "END",
    "A2AAgent",
    "ActionEndpoint",
    "AgentInput",
    "AgentInputSlot",
    "AgentOutput",
    "AgentStatus",
    "AgentToolContext",
    "AgentToolResult",
    "AgentToolSchema",
    "ApiKey",
    "Arguments",
    "Assistant",
    "BaseSlots",
    "BearerToken",
    "Bot",
    "BotUttered",
    "Button",
    "CallError",
    "CancelFlow",
    "CannotHandle",
    "ChitChat",
    "Clarify",
    "Command",
    "CommandGenerator",
    "ConfigError",
    "Confirmed",
    "ContinueAgent",
    "Endpoints",
    "Event",
    "ExternalAgent",
    "Fits",
    "Flow",
    "FlowEntry",
    "FlowcError",
    "Guarantee",
    "HookEvent",
    "HumanHandoff",
    "IntentMapping",
    "LeaseLost",
    "MCPOpenAgent",
    "MCPTaskAgent",
    "McpServer",
    "Message",
    "ModelConfig",
    "ModelGroup",
    "OAuth",
    "OutputChannel",
    "ReActAgent",
    "RepeatLastBotMessages",
    "Rephraser",
    "Reply",
    "Response",
    "RestartAgent",
    "Search",
    "SearchAndReply",
    "SetSlot",
    "Settings",
    "SkipQuestion",
    "Slot",
    "SlotList",
    "SlotSet",
    "SocketIo",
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
