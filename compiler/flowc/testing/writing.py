"""Conversations as a test file that needs no model, no server and none of the project's Python."""

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import yaml

from flowc import ir
from flowc.testing.conversation import Call, Conversation, Played
from flowc.testing.exact import PARTS, Item, is_outside, item_of, tidy
from flowc.testing.expectations import same
from flowc_runtime import Command, Event, SetSlot
from flowc_runtime.spec.command_syntax import format_command
from flowc_runtime.spec.patterns import is_pattern
from flowc_runtime.spec.values import plain

Data = dict[str, Any]

_TABLES = {"action": "stub_custom_actions", "tool": "stub_mcp_tools", "agent": "stub_agents"}
# What stands under these keys goes on one line, if it is short.
_INLINE = (
    "commands",
    "guarantees",
    "fixtures",
    "arguments",
    "set_slots",
    "slots",
    "structuredContent",
)
_INLINE_ITEMS = ("buttons", "events", "responses", "slot_was_set")


def write_tests(conversations: Sequence[Conversation], project: ir.Project) -> str:
    """A test file's text. The same conversations give the same bytes."""
    fixtures: Data = {}
    metadata: Data = {}
    cases = []
    for name, turns, guarantees in conversations:
        case: Data = {"test_case": name}
        if guarantees is not None:
            case["guarantees"] = list(guarantees)
        written = steps(turns, project, metadata)
        if len(turns) > 1 and (slots := turns[0].set_slots):
            case["fixtures"] = [_define(fixtures, "_".join(slots)[:60], tidy(slots))]
            del written[0]
        cases.append(case | stubs(turns) | {"steps": written})
    named = {"fixtures": fixtures, "metadata": metadata}
    head: Data = {
        key: [{name: [{k: v} for k, v in values.items()]} for name, values in table.items()]
        for key, table in named.items()
        if table
    }
    # An empty table counts too: it keeps a test from ever reaching a real one.
    defined = {"action": project.actions, "tool": project.servers, "agent": project.agents}
    for kind, key in _TABLES.items():
        if defined[kind] or any(key in case for case in cases):
            head[key] = _hoist(key, cases)
    text = "\n".join(_dump({"test_cases": [case]}).partition("\n")[2] for case in cases)
    return (f"{_dump(head)}\n" if head else "") + f"test_cases:\n{text}"


def steps(
    turns: Sequence[Played], project: ir.Project | None = None, metadata: Data | None = None
) -> list[Data]:
    """The turns as a case's `steps`. Given the project, they have assertions."""
    written = []
    for turn in turns:
        if turn.set_slots is not None:
            step: Data = {"set_slots": tidy(turn.set_slots)}
        elif turn.meanwhile is not None:
            step = {"meanwhile": turn.meanwhile}
        else:
            step = {"user": turn.user}
            if turn.commands is not None:
                step["commands"] = list(map(_command, turn.commands))
            if turn.channel:
                step["channel"] = turn.channel
            if turn.metadata and metadata is not None:
                step["metadata"] = _define(metadata, "metadata", tidy(turn.metadata))
        if project is not None and turn.events is not None:
            step |= _assertions(turn, turn.events, project, "user" in step)
        written.append(step)
    return written


def _command(command: Command) -> str:
    if isinstance(command, SetSlot) and isinstance(command.value, list | dict):
        command = SetSlot(command.name, json.dumps(command.value, ensure_ascii=False))
    return format_command(command)


def _define(table: Data, stem: str, values: Data) -> str:
    """The name under which `table` has these values."""
    names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if same(table.setdefault(name, values), values))


def _assertions(turn: Played, events: Sequence[Event], project: ir.Project, user: bool) -> Data:
    # Of what a stubbed call did by itself, its stub repeats only the messages and slots.
    own = {id(event) for call in turn.calls for event in call.events}
    reworded = any(e["event"] == "model" and e["purpose"] == "rephrase" for e in events)
    items: list[Item] = []
    for event in events:
        if event["event"] == "bot" and reworded and event["response"] and id(event) not in own:
            items.append({"utter": event["response"]})
        elif (event["event"] == "bot" or id(event) not in own) and (it := item_of(event, project)):
            items.append(it)
    found: Data = {"exactly": items} if items or user else {}
    assertions: list[Data] = [{"action_executed": it} for it in _built_in(events, project)]
    if slots := list(_set_by_steps(events, project)):
        assertions.append({"slot_was_set": slots})
    return found | {"assertions": assertions} if assertions else found


def _built_in(events: Sequence[Event], project: ir.Project) -> list[str]:
    """The engine's own actions that the project's steps ran, which `exactly` leaves out."""
    ran, found = "", []
    for event in events:
        if event["event"] == "action":
            ran = event["name"]
        elif event["event"] == "step":
            flow = project.flows.get(event["flow_id"])
            is_own = flow and not flow.is_default and ran and not is_outside(ran, project)
            if flow and is_own and any(ran in step.actions for step in flow.steps.values()):
                found.append(ran)
            ran = ""
    return list(dict.fromkeys(found))


def _set_by_steps(events: Sequence[Event], project: ir.Project) -> Iterator[Data]:
    """What `set_slots` steps and tools' mappings stored, which no message may show."""
    stored: Data = {}
    ran = False  # an action or an agent, whose slots are its stub's
    for event in events:
        if event["event"] == "slot":
            stored[event["name"]] = event["value"]
        elif event["event"] == "step":
            if not ran and not is_pattern(event["flow_id"]):
                yield from (
                    {"name": name, "value": tidy(value)}
                    for name, value in stored.items()
                    if _stores(project, event["flow_id"], name)
                )
            stored, ran = {}, False
        else:
            stored = {}
            ran = event["event"] == "action" or event["event"].startswith("agent_")


def _stores(project: ir.Project, flow: str, slot: str) -> bool:
    steps = project.flows[flow].steps.values() if flow in project.flows else ()
    return any(
        isinstance(step, ir.SetSlots | ir.CallTool) and any(it.text == slot for it in step.writes)
        for step in steps
    )


def stubs(turns: Sequence[Played]) -> Data:
    """The tables of stubs that answer as the turns' calls did."""
    tables = {key: defaultdict[str, list[Data]](list) for key in _TABLES.values()}
    make = {"action": _action_stub, "tool": _tool_stub, "agent": _agent_stub}
    for call in (call for turn in turns for call in turn.calls):
        if call.kind in make and not call.nested:
            name = f"{call.server}.{call.name}" if call.server else call.name
            tables[_TABLES[call.kind]][name].append(tidy(plain(_filled(make[call.kind](call)))))
    return {
        key: {name: _shortest(replies) for name, replies in table.items()}
        for key, table in tables.items()
        if table
    }


def _shortest(replies: list[Data]) -> Data | list[Data]:
    """A stub's last reply repeats."""
    while replies[1:] and same(replies[-1], replies[-2]):
        replies = replies[:-1]
    return replies if replies[1:] else replies[0]


def _hoist(key: str, cases: Sequence[Data]) -> Data:
    """Take the stubs that most cases share out of them, for the file to define once."""
    seen = defaultdict[str, Counter[str]](Counter)
    for case in cases:
        for name, stub in case.get(key, {}).items():
            seen[name][json.dumps(stub)] += 1
    shared = {
        name: json.loads(stub)
        for name, stubs in seen.items()
        for stub, times in stubs.most_common(1)
        if times > 1 or len(cases) == 1
    }
    for case in cases:
        table = case.get(key, {})
        for name in [name for name in table if name in shared and same(shared[name], table[name])]:
            del table[name]
        if not table:
            case.pop(key, None)
    return shared


def _action_stub(call: Call) -> Data:
    said = [_message(event) for event in call.events if event["event"] == "bot"]
    if call.error is not None:
        return {"responses": said, "error": call.error}
    slots = [event for event in call.events if event["event"] == "slot"]
    events = [
        {key: value for key, value in event.items() if key != "timestamp"}
        for event in (*slots, *call.result.events)
    ]
    return {"events": events, "responses": [*said, *map(_filled, call.result.responses)]}


def _message(event: Mapping[str, Any]) -> Data:
    return _filled({key: event.get(key) for key in ("text", *PARTS)})


def _tool_stub(call: Call) -> Data:
    if call.error is not None:
        return {"error": call.error}
    content, structured = call.result.get("content"), call.result.get("structuredContent")
    match content:
        case [{"type": "text", "text": text}]:
            content = None if structured is not None and text == json.dumps(structured) else text
        case [] | None:
            content = None if structured is None else _Kept([])
    return {
        "isError": call.result.get("isError") or None,
        "structuredContent": None if structured is None else _Kept(structured),
        "content": _Kept(content) if content == "" else content,
    }


def _agent_stub(call: Call) -> Data:
    said = [_message(event) for event in call.events if event["event"] == "bot"]
    slots = {e["name"]: e["value"] for e in call.events if e["event"] == "slot"}
    answer = {"status": "failed", "message": call.error} if call.error is not None else None
    return {
        "resumed": call.resumed or None,
        "responses": said,
        "events": call.script,
        **(answer or call.result._asdict()),
        "slots": slots,
    }


class _Kept:
    """A value that means something even when it is empty."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _filled(data: Mapping[str, Any]) -> Data:
    return {
        key: value.value if isinstance(value, _Kept) else value
        for key, value in data.items()
        if value not in (None, "", (), [], {})
    }


def _dump(data: Data) -> str:
    return yaml.dump(
        plain(data), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, str):
            # PyYAML knows YAML 1.1, and would leave bare what 1.2 reads as a number: 1e3, 089.
            odd = re.match(r"[-+.]*\d", data) or re.search("[\x85\u2028\u2029]", data)
            style = '"' if odd else "|" if "\n" in data else None
            return self.represent_scalar("tag:yaml.org,2002:str", data, style)
        node: yaml.Node = super().represent_data(data)
        if isinstance(data, dict):
            for (key, value), (_, child) in zip(data.items(), node.value, strict=True):
                if key in _INLINE:
                    _inline(value, child)
                elif key in _INLINE_ITEMS and isinstance(value, list):
                    for item, grandchild in zip(value, child.value, strict=True):
                        _inline(item, grandchild)
        return node


def _inline(value: Any, node: yaml.Node) -> None:
    if isinstance(node, yaml.CollectionNode) and len(json.dumps(value)) < 80:
        node.flow_style = True
