"""A turn's events, as the entries that the chat shows."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from flowc.testing.conversation import Call
from flowc_runtime.chat.transcript import describe
from flowc_runtime.events import BotEvent, Event, ModelEvent, ToolEvent
from flowc_runtime.spec import patterns
from flowc_runtime.spec.patterns import is_pattern
from flowc_runtime.spec.reply import Message
from flowc_runtime.spec.values import whole

Entry = dict[str, Any]

_LONGEST_VALUE = 20_000  # characters


def shown(value: Any, indent: int | None = None, most: int = _LONGEST_VALUE) -> str:
    text = json.dumps(whole(value), ensure_ascii=False, indent=indent, default=str)
    return _shortened(text, most)


def _shortened(text: str, most: int = _LONGEST_VALUE) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


class Trace:
    """Of one turn. A journal's events hold their calls' answers, and need no `calls`."""

    def __init__(
        self, calls: Sequence[Call] = (), origins: Mapping[int, str] | None = None
    ) -> None:
        self._unmatched = [call for call in calls if call.kind == "tool"]
        self._origins = origins or {}
        self._iterations = Counter[str]()

    def entries(self, event: Event) -> Iterator[Entry]:
        if event["event"] == "bot":
            yield _message(event)
        elif event["event"] == "tool":
            yield _tool(event, self._answer(event))
        elif event["event"] == "model":
            yield _model(event, self._iterations)
        elif event["event"] == "error":
            yield {"kind": "error", "text": event["message"], "where": self._origins.get(id(event))}
        elif entry := _other(event):
            yield entry

    def _answer(self, event: ToolEvent) -> Mapping[str, Any]:
        # An agent's calls may finish in any order, so each is found by what was asked.
        asked = event["server"], event["name"], event["arguments"]
        for call in self._unmatched:
            if (call.server, call.name, call.arguments) == asked:
                self._unmatched.remove(call)
                return vars(call)
        return event


def _message(event: BotEvent) -> Entry:
    message = Message.of(event)
    extras = {key: getattr(message, key) for key in ("image", "attachment", "custom")}
    return {
        "kind": "bot",
        "text": message.text,
        "response": message.response,
        "buttons": [{"title": b.title, "payload": b.payload} for b in message.buttons],
        "parts": {key: shown(value, 2) for key, value in extras.items() if value},
    }


def _tool(event: ToolEvent, answer: Mapping[str, Any]) -> Entry:
    parts = {"arguments": shown(event["arguments"], 2)}
    if answer.get("error") is not None:
        parts["error"] = answer["error"]
    elif answer.get("result") is not None:
        parts["result"] = _result(answer["result"])
    return {
        "kind": "tool",
        "text": ".".join(filter(None, (event["server"], event["name"]))),
        "note": "failed" if event["failed"] else _duration(event["seconds"]),
        "failed": event["failed"],
        "parts": parts,
    }


def _result(raw: dict[str, Any]) -> str:
    match raw.get("structuredContent") or raw.get("content"):
        case [{"type": "text", "text": str(text)}]:
            return _shortened(text)
        case data:
            return shown(data, 2)


def _model(event: ModelEvent, iterations: Counter[str]) -> Entry:
    tokens = f"{event['input_tokens']:,} + {event['output_tokens']:,} tokens"
    note = f"{tokens}, {_duration(event['seconds'])}"
    if agent := event.get("agent_id"):
        iterations[agent] += 1
        return {"kind": "agent", "text": f"iteration {iterations[agent]}", "note": note}
    text = f"{event['model']} for {event['purpose']}"
    return {"kind": "model", "text": text, "note": note}


def _other(event: Event) -> Entry | None:
    match event:
        case {"event": "command", "command": command, "dropped": reason}:
            note = reason and f"dropped: {reason}"
            return {"kind": "command", "text": command, "note": note, "failed": reason}
        case {"event": "slot", "name": name, "value": value}:
            return {"kind": "slot", "text": f"{name} = {shown(value)}"}
        case {"event": "action", "name": str(name)} if not name.startswith("utter_"):
            return {"kind": "action", "text": name}
        case {"event": "guarantee_broken", "name": name, "key": key}:
            return {"kind": "broken", "text": f"guarantee {name}", "note": key, "failed": True}
        case {"event": "search"}:
            return {"kind": "search", "text": describe(event).removeprefix("search ")}
        case {"event": "agent_answered"}:
            pass
        case {"event": str(kind), "agent_id": agent}:
            failed = event.get("status") == "fatal_error"
            note = "failed" if failed else kind.removeprefix("agent_")
            return {"kind": "agent", "text": agent, "note": note, "failed": failed}
        case {"flow_id": patterns.COLLECT_INFORMATION}:
            pass
        case {"event": "flow_completed", "flow_id": str(flow)} if is_pattern(flow):
            pass
        case {"event": str(kind), "flow_id": flow} if kind.startswith("flow_"):
            return {"kind": "flow", "text": flow, "note": kind.removeprefix("flow_")}
    return None


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"
