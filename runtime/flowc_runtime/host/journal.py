"""The journal: one JSON entry for each turn in which something happened.

An entry's keys are in docs/journal.md. Those with nothing to say are left out.
"""

import json
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

from flowc_runtime.engine import sessions
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.errors import StoreError
from flowc_runtime.host.recording import Call, Recording
from flowc_runtime.spec.values import plain
from flowc_runtime.stores.journaling import JournalLease, JournalStore

if TYPE_CHECKING:
    from flowc_runtime.host.privacy import Secrets

VERSION = 1
MAX_ENTRY = 256 * 1024  # bytes
PAGE = 100  # entries

Entry = dict[str, Any]

# In ASCII, which keeps NUL and lone surrogates out of the database's sight.
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False, allow_nan=False).encode


async def read(
    store: JournalStore, conversation_id: str, after: int = 0, limit: int | None = None
) -> list[Entry]:
    """The entries whose `turn` is above `after`: the first `limit`, or all."""
    rows = page = await store.journal(conversation_id, after, limit or PAGE)
    while limit is None and len(page) == PAGE:
        page = await store.journal(conversation_id, page[-1][0], PAGE)
        rows = rows + page
    return [_parsed(turn, text) for turn, text in rows]


def _parsed(turn: int, text: str) -> Entry:
    try:
        entry = json.loads(text)
        if (version := entry["version"]) != VERSION:
            raise StoreError(
                f"the journal is in format {version}, and this flowc_runtime reads"
                f" format {VERSION}; upgrade it"
            )
        moment = datetime.fromtimestamp(entry["time"], UTC).isoformat(timespec="milliseconds")
    except (ValueError, LookupError, TypeError) as error:
        raise StoreError(
            f"turn {turn} of the journal is damaged ({type(error).__name__})"
        ) from None
    return {"turn": turn, **entry, "time": moment}


class Writer:
    """Watches one turn, and saves it with its entry."""

    __slots__ = ("_ctx", "_entry", "_recording")

    def __init__(self, ctx: TurnContext, build: str) -> None:
        self._ctx, self._recording = ctx, Recording().attach(ctx)
        self._entry: Entry = {"version": VERSION, "time": round(time.time(), 3), "build": build}
        if ctx.state.status != "new" and sessions.is_due(ctx):
            self._entry["expired"] = True
        if ctx.state.unfinished is not None:
            self._entry["cut_off"] = ctx.state.unfinished["call"] or "turn"

    async def save(self, secrets: "Secrets | None") -> None:
        ctx, entry, calls = self._ctx, self._entry, self._recording.calls
        lease = cast(JournalLease, ctx.lease)
        if not ctx.events:
            return await lease.save()
        if ctx.turn.channel:
            entry["channel"] = ctx.turn.channel
        if ctx.key is not None:
            entry["key"] = ctx.key
        if ctx.commands is not None:
            entry["commands"] = [{"command": type(c).__name__, **vars(c)} for c in ctx.commands]
        elif calls and any(call.kind == "understanding" for call in calls):
            entry["unread"] = True
        entry["events"] = _with_answers(ctx.events, calls) if calls else ctx.events
        await lease.save(_bounded(entry if secrets is None else secrets.mask_entry(plain(entry))))


def _with_answers(events: Sequence[Any], calls: Sequence[Call]) -> list[Any]:
    """`own` counts the events that a call made itself: after an action's, before an agent's."""
    events, agents = list(events), []
    for call in calls:
        answer: Entry = {"result": call.result} if call.error is None else {"error": call.error}
        if call.kind == "tool":
            _add(events, range(call.end, len(events)), call, answer)
        elif call.kind != "understanding":
            if call.result is not None:
                answer["result"] = call.result._asdict()
            if call.events:
                answer["own"] = len(call.events)
            if call.resumed:
                answer["resumed"] = True
            if call.kind == "agent":
                event = {"event": "agent_answered", "agent_id": call.name, **answer}
                agents.append((call.end, event))
            else:
                _add(events, range(call.end - len(call.events) - 1, -1, -1), call, answer)
    for end, event in reversed(agents):
        events.insert(end, event)
    return events


def _add(events: list[Any], places: range, call: Call, answer: Entry) -> None:
    for at in places:
        if events[at]["event"] == call.kind and events[at]["name"] == call.name:
            events[at] = events[at] | answer
            return


def _bounded(entry: Entry) -> str:
    try:
        text = _encode(entry)
    except (TypeError, ValueError):  # a function's result may hold any object
        text = _encode(entry := plain(entry))
    most = 8192
    while len(text) > MAX_ENTRY:
        events = [_cut(event, most) for event in entry["events"]]
        commands = {"commands": _cut(entry["commands"], most)} if "commands" in entry else {}
        if most < 64:  # it is their number that is too much, and no longer their size
            events, commands = events[: most * 8], {"commands": [], "payload": "", "channel": ""}
        text, most = _encode(entry | commands | {"events": events, "truncated": True}), most // 2
    return text


def _cut(value: Any, most: int) -> Any:
    """No text longer than `most`, nor any list or object."""
    if isinstance(value, dict):
        return {key: _cut(item, most) for key, item in islice(value.items(), max(most, 16))}
    if isinstance(value, list | tuple):
        return [_cut(item, most) for item in value[:most]]
    longest = max(most, 64)
    return f"{value[:longest]}…" if isinstance(value, str) and len(value) > longest else value
