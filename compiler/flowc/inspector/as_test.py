"""A conversation as an end-to-end test that needs no model and no server."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from flowc import ir
from flowc.inspector.recording import Call, Recording
from flowc.inspector.workspace import Exchange
from flowc_runtime.events import Event
from flowc_runtime.spec.command_syntax import format_command
from flowc_runtime.spec.values import whole

Data = dict[str, Any]

_AGENT_ASKS = "action_agent_request_user_input"


def as_test(name: str, exchanges: Sequence[Exchange], project: ir.Project) -> Data:
    """The content of a test file. A message that the model failed to read is left out."""
    kept = [e for e in exchanges if not any(c.error for c in _readings(e.recording))]
    steps = [_step(exchange, project) for exchange in kept]
    calls = [call for e in kept for call in e.recording.calls if not call.nested]
    return {"test_cases": [{"test_case": name, "steps": steps}], **_stubs(calls, project)}


def _readings(recording: Recording) -> list[Call]:
    return [call for call in recording.calls if call.kind == "understanding"]


def _step(exchange: Exchange, project: ir.Project) -> Data:
    step: Data = {"user": exchange.text}
    readings = _readings(exchange.recording)
    commands = readings[0].result if readings else exchange.commands
    if commands is not None:
        step["commands"] = [format_command(command) for command in commands]
    if assertions := list(_assertions(exchange.recording, project)):
        step["assertions"] = assertions
    return step


def _assertions(recording: Recording, project: ir.Project) -> Iterator[Data]:
    """What the flows did. What an agent or a function did is its stub's to repeat."""
    stubbed = {id(event) for call in recording.calls for event in call.events}
    for event in recording.events:
        if id(event) not in stubbed and (assertion := _assertion(event, project)):
            yield assertion


def _assertion(event: Event, project: ir.Project) -> Data | None:
    match event:
        case {"flow_id": "pattern_collect_information"}:
            pass
        case {"event": "flow_started", "flow_id": flow}:
            return {"flow_started": flow}
        case {"event": "flow_completed" | "flow_cancelled" as how, "flow_id": str(flow)}:
            if not flow.startswith("pattern_"):
                return {str(how): {"flow_id": flow}}
        case {"event": "slot", "name": str(name), "value": value}:
            slot = project.slots.get(name)
            # Not a reset: whether one is recorded depends on who has read the slot.
            if slot and not slot.name.is_default and value not in (None, slot.initial):
                return {"slot_was_set": [{"name": name, "value": whole(value)}]}
        case {"event": "action", "name": name}:
            if name in project.actions or name == _AGENT_ASKS:
                return {"action_executed": name}
        case {"event": "tool", "name": name, "arguments": arguments}:
            return {"tool_called": {"name": name, "arguments": whole(arguments)}}
        case {"event": "bot", "response": str(response)}:
            return {"bot_uttered": {"utter_name": response}}
    return None


def _stubs(calls: Sequence[Call], project: ir.Project) -> Data:
    actions, tools, agents = (defaultdict[str, list[Data]](list) for _ in range(3))
    for call in calls:
        if call.kind == "action":
            actions[call.name].append(_action_stub(call))
        elif call.kind == "tool":
            tools[f"{call.server}.{call.name}"].append(_tool_stub(call))
        elif call.kind == "agent":
            when = {"resumed": True} if call.resumed else {}
            agents[call.name].append(when | _agent_stub(call))
    # An empty table counts too: it keeps the test from ever reaching a real one.
    return {
        key: {name: _shortest(replies) for name, replies in stubs.items()}
        for key, stubs, defined in (
            ("stub_custom_actions", actions, project.actions),
            ("stub_mcp_tools", tools, project.servers),
            ("stub_agents", agents, project.agents),
        )
        if defined
    }


def _shortest(replies: list[Data]) -> Data | list[Data]:
    """A stub's last reply repeats."""
    return replies[0] if all(reply == replies[0] for reply in replies) else replies


def _action_stub(call: Call) -> Data:
    if call.error is not None:
        return {"error": call.error}
    slots = [dict(event) for event in call.events if event["event"] == "slot"]
    said = [
        {"response": event["response"]} if event["response"] else {**event, "event": None}
        for event in call.events
        if event["event"] == "bot"
    ]
    events = [
        {key: value for key, value in event.items() if key != "timestamp"}
        for event in (*slots, *call.result.events)
    ]
    responses = [_filled(dict(each)) for each in (*said, *call.result.responses)]
    return _filled({"events": events, "responses": responses})


def _tool_stub(call: Call) -> Data:
    if call.error is not None:
        return {"isError": True, "content": call.error}
    content = call.result.get("content")
    match content:
        case [{"type": "text", "text": text}]:
            content = text
    stub = {"structuredContent": call.result.get("structuredContent"), "content": content}
    stub["isError"] = call.result.get("isError") or None
    return {key: value for key, value in stub.items() if value is not None}


def _agent_stub(call: Call) -> Data:
    if call.error is not None:
        return {"status": "failed", "message": call.error}
    slots = {e["name"]: e["value"] for e in call.events if e["event"] == "slot"}
    return _filled({**call.result._asdict(), "slots": slots})


def _filled(data: Data) -> Data:
    return {k: v for k, v in data.items() if v not in (None, "", (), [], {})}
