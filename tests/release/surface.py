"""Describes public names and flags as JSON, and finds what a description has lost.

To pin a new release, print its description, and keep that in `tests/fixtures/`:

    python -m tests.release.surface
"""

import argparse
import inspect
import json
import pkgutil
import typing
from enum import Enum

import flowc_runtime
from flowc import pytest_plugin
from flowc.cli import COMMANDS, build_parser
from flowc_runtime.compat import rasa_imports

# What the manual teaches or generated code imports, besides `flowc_runtime.__all__`.
NAMES = {
    "flowc_runtime.actions": "ActionResult",
    "flowc_runtime.agents": "AgentCall AgentResult AgentRunner",
    "flowc_runtime.cli": "main",
    "flowc_runtime.compare": """EMPTY UNDEFINED at_least at_most contains equal greater is_empty
        is_false is_true less lookup matches set_of text_at unequal""",
    "flowc_runtime.events": """ActionEvent AgentEvent BotEvent CommandEvent ErrorEvent Event
        FlowEvent ModelEvent SessionEvent SlotEvent StepEvent ToolEvent UserEvent""",
    "flowc_runtime.models": "Completion Model ToolCall",
    "flowc_runtime.models.recording": "Tape",
    "flowc_runtime.server.telemetry": "OpenTelemetry",
    "flowc_runtime.sourcemap": "BranchSource FlowSource StepSource flow_source locate",
    "flowc_runtime.stores": "Store",
    "flowc_runtime.tools": "ToolClient",
    "flowc_runtime.tools.arguments": "as_int as_number as_text required",
    "flowc_runtime.tools.result": "ToolResult",
    "flowc_runtime.understanding": "Understanding",
    "rasa.agents.constants": """A2A_AGENT_CONTEXT_ID_KEY A2A_AGENT_TASK_ID_KEY
        TOOL_ADDITIONAL_PROPERTIES_KEY TOOL_DESCRIPTION_KEY TOOL_EXECUTOR_KEY TOOL_NAME_KEY
        TOOL_PARAMETERS_KEY TOOL_PROPERTIES_KEY TOOL_REQUIRED_KEY TOOL_STRICT_KEY
        TOOL_TYPE_FUNCTION_KEY TOOL_TYPE_KEY""",
    "rasa.agents.protocol.a2a.a2a_agent": "A2AAgent",
    "rasa.agents.protocol.mcp.mcp_open_agent": "MCPOpenAgent",
    "rasa.agents.protocol.mcp.mcp_task_agent": "MCPTaskAgent",
    "rasa.agents.schemas": """AgentInput AgentInputSlot AgentOutput AgentStatus AgentToolContext
        AgentToolResult AgentToolSchema""",
    "rasa.core.channels.channel": "OutputChannel",
    "rasa.nlu.utils": "write_json_to_file",
    "rasa.sdk.events": "SlotSet",
    "rasa.shared.core.events": """AllSlotsReset BotUttered Event FollowupAction Restarted
        SessionEnded SlotSet UserUttered""",
    "rasa.shared.utils.io": "read_file read_json_file",
}
# Classes that only the runtime makes, or that show more than is public: just these members are.
MEMBERS = {
    "AgentCall": "",
    "AgentResult": "",
    "AgentRunner": "",
    "BaseSlots": "__getitem__ __setitem__ __contains__ __iter__",
    "Bot": "send wait set_slots delete",
    "Message": "",
    "OpenTelemetry": "__init__ span",
    "OutputChannel": """name send_response send_text_message send_text_with_buttons
        send_image_url send_custom_json""",
    "Response": "__init__",
    "Step": "",
    "Store": "",
    "Tape": "",
    "ToolClient": "",
    "ToolResult": "text data get pick at evaluate",
    "Turn": "context say say_text run run_if_exists call_tool",
    "Understanding": "",
}


def describe():
    names = {"flowc_runtime": " ".join(flowc_runtime.__all__), **NAMES}
    with rasa_imports():
        python = {
            f"{module}:{name}": _value(name, pkgutil.resolve_name(f"{module}:{name}"))
            for module, listed in names.items()
            for name in listed.split()
        }
    fixtures = ("assistant", "conversation", "flowc_project", "generated_code")
    return {
        "python": python,
        "commands": {name: _flags(parser) for name, parser in _commands().items()},
        "pytest": {name: {} for name in fixtures if hasattr(pytest_plugin, name)},
    }


def losses(old, new, path=""):
    """How `new` would break a program written against `old`. It may add what is optional."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key in new:
                yield from losses(old[key], new[key], f"{path}/{key}")
            else:
                yield f"{path}/{key} is gone"
        for key in new.keys() - old.keys():
            if isinstance(new[key], dict) and new[key].get("required"):
                yield f"{path}/{key} is new, and required"
    elif old != new and not (path.endswith("/required") and old):
        yield f"{path} was {old!r}, and is {new!r}"


def _value(name, value):
    if isinstance(value, str):
        return value
    if inspect.isfunction(value):
        return _function(value)
    if not inspect.isclass(value):
        return {}
    if name in MEMBERS:
        present = [member for member in MEMBERS[name].split() if hasattr(value, member)]
        return {member: _value("", getattr(value, member)) for member in present}
    if issubclass(value, Enum):
        return {member.name: member.value for member in value}
    if typing.is_typeddict(value):
        hints = typing.get_type_hints(value)
        return {key: _literals(hint) for key, hint in hints.items()}
    if issubclass(value, Exception):
        return {base.__name__: {} for base in value.__mro__}
    methods = {
        member: _function(function)
        for member, function in inspect.getmembers(value, inspect.isfunction)
        if not member.startswith("_") and function.__module__.startswith("flowc")
    }
    return methods if issubclass(value, dict) else {"()": _function(value), **methods}


def _literals(hint):
    literal = typing.get_origin(hint) is typing.Literal
    return {word: {} for word in typing.get_args(hint)} if literal else {}


def _function(function):
    described = {"async": inspect.iscoroutinefunction(function)}
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            described[each.kind.description] = {}
            continue
        facts = {"required": each.default is each.empty}
        if isinstance(each.default, str | int | float):
            facts["default"] = each.default
        if each.kind is not each.KEYWORD_ONLY:
            facts["place"] = place
        described[f"#{place}" if each.kind is each.POSITIONAL_ONLY else each.name] = facts
    return described


def _commands():
    actions = build_parser(*COMMANDS)._actions
    return next(a for a in actions if isinstance(a, argparse._SubParsersAction)).choices


def _flags(parser):
    described = {}
    positional = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        facts = {"required": action.required, "values": action.nargs}
        if isinstance(action.default, str | int | float):
            facts["default"] = action.default
        if action.choices:
            facts["choices"] = {choice: {} for choice in action.choices}
        for flag in action.option_strings or [f"#{positional.index(action)}"]:
            described[flag] = facts
    return described


if __name__ == "__main__":
    print(json.dumps(describe(), indent=1, sort_keys=True))
