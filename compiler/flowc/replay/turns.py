"""A journal's entries as the turns that a test is written from."""

from collections.abc import Iterator, Sequence
from typing import Any

from flowc.testing.conversation import Call, Played
from flowc_runtime.engine.ports import ActionResult, AgentResult
from flowc_runtime.host.journal import Entry
from flowc_runtime.host.privacy import WITHHELD
from flowc_runtime.spec import commands
from flowc_runtime.spec.commands import Command

_METADATA = "session_started_metadata"


def playable(entries: Sequence[Entry]) -> tuple[list[Entry], list[str]]:
    """The entries that a test can play, and a sentence for each reason to leave some out."""
    kept, notes = list[Entry](), list[str]()
    for entry in entries:
        turn = entry["turn"]
        if "cut_off" in entry or entry.get("truncated"):
            cause = "follows a crash" if "cut_off" in entry else "was too large to be kept whole"
            notes.append(f"turn {turn} {cause}, so the test ends before it")
            break
        said = [event["text"] for event in entry["events"] if event["event"] == "user"]
        lost = said == [WITHHELD] and not ("commands" in entry or "payload" in entry)
        if entry.get("unread") or lost:
            notes.append(f"turn {turn} is left out: its message was not understood")
        else:
            kept.append(entry)
    return kept, notes


def turns_of(entry: Entry) -> Iterator[Played]:
    """The last is the entry's own turn, and has its events."""
    events = [event for event in entry["events"] if event["event"] != "agent_answered"]
    kinds = [event["event"] for event in events]
    calls = _calls(entry["events"])
    if entry.get("expired"):
        yield Played(meanwhile="session_expires")
    if "user" in kinds:
        before = events[: (at := kinds.index("user"))]
        if slots := _last_set(before):  # as a calling agent's data
            yield Played(set_slots=slots)
        given = entry.get("commands")
        metadata = [e["value"] for e in events if e["event"] == "slot" and e["name"] == _METADATA]
        yield Played(
            entry.get("payload", events[at]["text"]),
            None if given is None else list(map(_command, given)),
            metadata=metadata[0] or {} if metadata else {},
            channel=entry.get("channel"),
            calls=calls,
            events=events[at:],
        )
    elif "step" not in kinds and not any(c.kind == "agent" for c in calls) and kinds[-1] == "slot":
        yield Played(set_slots=_last_set(events), calls=calls, events=events)
    else:
        yield Played(meanwhile="agent_reports", calls=calls, events=events)


def _last_set(events: Sequence[Any]) -> dict[str, Any]:
    """What the slot events at the end have set."""
    start = max((at + 1 for at, event in enumerate(events) if event["event"] != "slot"), default=0)
    return {event["name"]: event["value"] for event in events[start:]}


def _command(fields: dict[str, Any]) -> Command:
    kind, *values = fields.values()
    command: Command = getattr(commands, kind)(*values[0] if kind == "Clarify" else values)
    return command


def _calls(events: Sequence[Any]) -> list[Call]:
    calls, inside = dict[int, Call](), set[int]()
    for at, event in enumerate(events):
        if "result" not in event and "error" not in event:
            continue
        result, own = event.get("result"), range(0)
        if event["event"] == "tool":
            call = Call("tool", event["name"], event["server"], event["arguments"], result=result)
        elif event["event"] == "action":
            call = Call("action", event["name"], result=result and ActionResult(**result))
            own = range(at + 1, at + 1 + event.get("own", 0))
        else:
            call = Call("agent", event["agent_id"], result=result and AgentResult(**result))
            own = range(at - event.get("own", 0), at)
        call.error, call.resumed = event.get("error"), event.get("resumed", False)
        call.events = [events[index] for index in own]
        calls[at] = call
        inside.update(own)
    for at, call in calls.items():
        call.nested = at in inside
    return list(calls.values())
