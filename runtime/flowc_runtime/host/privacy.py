"""Private slots: keeping their values out of the journal, the logs and the stored history.

A value is replaced by a label: `[private:pin]` for what the slot held when the turn began,
`[private:pin:new]` for what the turn brought, and `[private:pin:old]` for an earlier value.
Further values of a kind are numbered: `[private:pin:2]`, `[private:pin:new2]`.
"""

import json
import logging
import re
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from flowc_runtime.engine import stack
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.net.redaction import MASK, current_secrets
from flowc_runtime.spec import payloads
from flowc_runtime.spec.commands import CancelFlow, SetSlot, StartFlow
from flowc_runtime.spec.values import plain, whole

WITHHELD = "[withheld]"
LABEL = re.compile(r"\[private:([^\]:]+)(?::(new|old|)(\d*))?\]")
SHORT = 4  # a value with fewer characters is looked for only as a whole word
MAX_CONVERSATIONS, MAX_VALUES = 10_000, 100  # whose earlier values a process remembers
_LONGEST = 10_000  # characters of a message in the history

# The keys of an event that hold the project's own names, or measures.
_NAMES = frozenset(
    [
        "event",
        "name",
        "response",
        "flow_id",
        "step_id",
        "step",
        "next",
        "edge",
        "agent_id",
        "server",
        "purpose",
        "model",
        "status",
        "seconds",
        "input_tokens",
        "output_tokens",
        "failed",
        "own",
        "resumed",
    ]
)


class Privacy:
    """Earlier values are remembered only in memory: even a hash of a PIN gives the PIN away."""

    def __init__(self) -> None:
        self._earlier: OrderedDict[str, dict[str, str]] = OrderedDict()
        logging.getLogger("flowc").addFilter(_mask_record)

    def begin(self, ctx: TurnContext) -> "Secrets":
        earlier = self._earlier.pop(ctx.turn.conversation_id, {})
        self._earlier[ctx.turn.conversation_id] = earlier
        if len(self._earlier) > MAX_CONVERSATIONS:
            self._earlier.popitem(last=False)
        return Secrets(ctx, earlier)

    def forget(self, conversation_id: str) -> None:
        self._earlier.pop(conversation_id, None)


class Secrets:
    """The private values of one turn, as far as it has come."""

    def __init__(self, ctx: TurnContext, earlier: dict[str, str]) -> None:
        self._ctx, self._earlier = ctx, earlier  # the slot of each value
        self.slots = ctx.program.settings.private_slots
        self._labels: dict[str, str] = {}  # by the value as text
        self._counts = Counter[tuple[str, str]]()
        self._spared: frozenset[str | None] = frozenset()  # labels that are not to be used now
        self._asked = _may_ask_for(ctx, self.slots)
        for slot in sorted(self.slots):
            self._note(slot, ctx.state.slots.get(slot), "")
        for slot in sorted(self.slots):
            self._note(slot, ctx.state.misfits.get(slot), "old")
        self._known = dict(self._labels)
        self._given: set[str] = set()  # by the user's message
        self._set: set[str] = set()  # by anything in this turn
        self._spellings: dict[str, str] = {}
        if self._known and ctx.state.unfinished is not None:
            _withhold_last_message(ctx.state.history)  # a crash came before it was scrubbed
        self._outer = current_secrets.set(self)

    def close(self) -> None:
        current_secrets.reset(self._outer)

    def in_log(self, text: str) -> str:
        self._look()
        said = self._ctx.turn.text
        if said.strip() and (self._set or self._asked):
            text = re.sub(_pattern(said), MASK, text)
        return self._replace(text, lambda label: MASK)

    def for_agent(self, text: str) -> str:
        """A short value is more likely to be chance than the secret, and the agent needs it."""
        self._look()
        if text == self._ctx.turn.text and (self._given or self._asked):
            return self._heard(self._given)
        return self._replace(text, shortest=SHORT)

    def scrub(self) -> None:
        """Take the values out of what the state keeps of the conversation, as the turn ends."""
        self._look()
        if not (self._labels or self._asked):
            return
        ctx, state = self._ctx, self._ctx.state
        fresh = {id(event) for event in ctx.events}
        # A flow in progress may have to say its messages again, and a client may ask again.
        flows = [ctx.program.entries[f.flow] for f in state.stack if f.flow in ctx.program.entries]
        collected = self._held(
            slot for slot in self.slots if any(slot in f.collects for f in flows)
        )
        in_use = self._held(self.slots if stack.started_flows(state.stack) else ())

        def scrubbed(message: Any) -> Any:
            is_fresh = id(message) in fresh
            if message["event"] == "bot":
                self._spared = in_use if is_fresh else collected
            if message["event"] == "user" and is_fresh and (self._set or self._asked):
                masked = message | {"text": self._heard(self._set)[:_LONGEST]}
            else:
                masked = self._event(message)
            self._spared = frozenset()
            return message if masked == message else masked

        history = list(map(scrubbed, state.history))
        if any(
            a is not b and id(a) not in fresh for a, b in zip(state.history, history, strict=True)
        ):
            history = [message.copy() for message in history]  # or a store would keep its pages
        state.history[:] = history
        if state.literals:  # each is kept for as long as its button is
            said = json.dumps(history)
            state.literals = [text for text in state.literals if json.dumps(text)[1:-1] in said]
        for key, reply in state.replies.items():
            state.replies[key] = list(map(scrubbed, reply))

        def task(record: Any) -> Any:
            said, earlier = map(scrubbed, record["said"]), map(task, record.get("earlier", ()))
            return record | {"said": list(said), "earlier": list(earlier)}

        state.task = state.task and task(state.task)

        for value, label in self._labels.items():
            if found := LABEL.fullmatch(label):
                self._earlier.pop(value, None)
                self._earlier[value] = found[1]
        for value in list(self._earlier)[:-MAX_VALUES]:
            del self._earlier[value]

    def mask_entry(self, entry: dict[str, Any]) -> dict[str, Any]:
        """A journal's entry, as plain data."""
        self._look()
        entry["events"] = events = list(map(self._event, entry["events"]))
        for command in entry.get("commands", ()):
            if "value" in command:
                command["value"] = self._of_slot(command["name"], command["value"])
        if self._set or (self._asked and self._heard(self._set) == WITHHELD):
            said = self._replace(self._ctx.turn.text).strip()
            for event in events:
                if event["event"] == "user":
                    event["text"] = WITHHELD
                    if payload := self._payload():
                        entry["payload"] = payload
                elif len(LABEL.sub("", said)) >= SHORT:
                    _withhold_quotes(event, said)
        return entry

    def _look(self) -> None:
        """Find the values that the turn has brought by now."""
        ctx = self._ctx
        self._labels, self._counts = dict(self._known), Counter(_kinds(self._known))
        payload = payloads.parse(ctx.turn.text) if ctx.commands is None else None
        for command in payload if isinstance(payload, list) else ctx.commands or ():
            if isinstance(command, SetSlot) and command.name in self.slots:
                self._given |= self._note(command.name, plain(command.value), "new", given=True)
        self._set |= self._given
        for event in ctx.events:
            if event["event"] == "slot" and event["name"] in self.slots:
                values = self._note(event["name"], event["value"], "new")
                self._set |= set() if id(event) in ctx.restored else values
        for slot in sorted(self.slots):  # these may change without an event
            self._note(slot, ctx.state.slots.get(slot), "new")
            self._set |= self._note(slot, ctx.state.misfits.get(slot), "new") - {*self._known}
        for value, slot in self._earlier.items():
            self._note(slot, value, "old", given=True)
        self._spellings = {
            spelling.lower(): label
            for value, label in reversed(self._labels.items())
            if value[0] != "\0"
            for spelling in _spellings(value)
        }
        ordered = sorted(self._spellings, key=len, reverse=True)
        self._search = re.compile("|".join([LABEL.pattern, *map(_pattern, ordered)]), re.IGNORECASE)

    def _note(self, slot: str, value: Any, kind: str, *, given: bool = False) -> set[str]:
        if not given and value == self._ctx.program.slots[slot].initial:  # a reset
            return set()
        texts = [_key(slot, leaf) for leaf in leaves(value)]
        for text in texts:
            if text not in self._labels:
                self._counts[slot, kind] += 1
                self._labels[text] = label(slot, kind, self._counts[slot, kind])
        return set(texts)

    def _heard(self, values: set[str]) -> str:
        """The user's message, if the `values` that it gave can be told from the rest of it."""
        ctx, text = self._ctx, self._ctx.turn.text
        if payload := self._payload():
            return payload
        goes_elsewhere = any(isinstance(it, StartFlow | CancelFlow) for it in ctx.commands or ())
        if values:
            found = all(re.search(_pattern(value), text, re.IGNORECASE) for value in values)
            return self._replace(text) if found else WITHHELD
        return WITHHELD if self._asked and not goes_elsewhere else self._replace(text)

    def _payload(self) -> str | None:
        match payloads.parse(self._ctx.turn.text) if self._ctx.commands is None else None:
            case list() as pairs:
                written = f"/SetSlots({'=, '.join(pair.name for pair in pairs)}=)".split("=")
                parts = [written[0]]
                for pair, text in zip(pairs, written[1:], strict=True):
                    parts[-1] += "="
                    parts += [self._of_slot(pair.name, pair.value), text]
                return payloads.assemble(parts)
            case payloads.Intent(name, entities):
                masked = {k: self._of_slot(k, v) for k, v in entities.items()}
                return self._replace(f"/{name}") + (json.dumps(masked) if entities else "")
            case StartFlow():
                return self._replace(self._ctx.turn.text)
        return None

    def _held(self, slots: Iterable[str]) -> frozenset[str | None]:
        """The labels of these slots' values."""
        values = self._ctx.state.slots
        keys = (_key(slot, leaf) for slot in slots for leaf in leaves(values.get(slot)))
        return frozenset(map(self._labels.get, keys))

    def _event(self, event: Any) -> Any:
        masked = {
            key: value if key in _NAMES else self._data(value, key in ("arguments", "context"))
            for key, value in event.items()
        }
        match event:
            case {"event": "slot", "name": name, "value": value} if isinstance(name, str):
                masked["value"] = self._of_slot(name, value)
            case {"event": "command", "command": str(command)}:
                for slot in self.slots:
                    if command.startswith(start := repr(SetSlot(slot, None)).removesuffix("None)")):
                        masked["command"] = f"{start}{WITHHELD})"
            case {"event": "action", "result": {"events": events, "responses": responses}}:
                masked["result"] = {
                    "events": [self._event(it) for it in events if isinstance(it, dict)],
                    "responses": self._data(responses),
                }
            case {"event": "agent_answered", "result": dict(result)}:
                masked["result"] = self._event(result)
            case {"event": "tool", "result": dict(result)}:
                masked["result"] = {key: self._data(value) for key, value in result.items()}
        return masked

    def _of_slot(self, slot: str, value: Any) -> Any:
        if slot not in self.slots:
            return self._data(value)

        def replace(leaf: Any) -> Any:
            if _is_leaf(leaf) and value != self._ctx.program.slots[slot].initial:
                self._note(slot, leaf, "new", given=True)
                return self._labels[_key(slot, leaf)]
            return leaf

        return rebuilt(value, replace, self._key_of)

    def _data(self, value: Any, booleans: bool = False) -> Any:
        def replace(leaf: Any) -> Any:
            if isinstance(leaf, bool):
                labels = (self._labels.get(_key(slot, leaf)) for slot in sorted(self.slots))
                return next(filter(None, labels), leaf) if booleans else leaf
            if isinstance(leaf, int | float):
                text = str(whole(leaf))
                return leaf if (masked := self._replace(text)) == text else masked
            return self._replace(leaf) if isinstance(leaf, str) else leaf

        return rebuilt(value, replace, self._key_of) if self._labels else value

    def _key_of(self, key: str) -> str:
        """Nearly all keys are a schema's own words."""
        return key if key.replace("_", "").isalpha() else self._replace(key)

    def _replace(self, text: str, shown: Callable[[str], str] = str, shortest: int = 0) -> str:
        def replacement(found: re.Match[str]) -> str:
            label = self._spellings.get(found[0].lower(), WITHHELD)
            spared = found[1] or len(found[0]) < shortest or label in self._spared
            return found[0] if spared else shown(label)

        return self._search.sub(replacement, text) if self._spellings else text


def label(slot: str, kind: str, number: int) -> str:
    suffix = kind + (str(number) if number > 1 else "")
    return f"[private:{slot}:{suffix}]" if suffix else f"[private:{slot}]"


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif _is_leaf(value):
        yield value


def rebuilt(value: Any, leaf: Callable[[Any], Any], key: Callable[[str], str]) -> Any:
    """JSON data, with each text, number and key put through a function."""
    if isinstance(value, dict):
        return {key(str(name)): rebuilt(item, leaf, key) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [rebuilt(item, leaf, key) for item in value]
    return leaf(value)


def _is_leaf(value: Any) -> bool:
    return value is not None and bool(str(value).strip())


def _key(slot: str, leaf: Any) -> str:
    """True and false are everywhere, so they are not searched for, and belong to their slot."""
    text = str(whole(leaf)).strip()
    return f"\0{slot} {text.lower()}" if text.lower() in ("true", "false") else text


def _kinds(labels: dict[str, str]) -> Iterator[tuple[str, str]]:
    for found in filter(None, map(LABEL.fullmatch, labels.values())):
        yield found[1], found[2] or ""


def _spellings(value: str) -> set[str]:
    """As it may stand in JSON, Python, a URL or a payload, or as a float."""
    safe = value.encode(errors="replace")
    escaped = (json.dumps(value), json.dumps(value, ensure_ascii=False), repr(value))
    forms = {
        value,
        payloads.escaped(value),
        quote(safe),
        quote_plus(safe),
        *(e[1:-1] for e in escaped),
    }
    return forms | {f"{value}.0"} if value.isdigit() else forms


def _pattern(value: str) -> str:
    escaped = re.escape(value)
    return escaped if len(value.removesuffix(".0")) >= SHORT else rf"(?<!\w){escaped}(?!\w)"


def _withhold_quotes(event: dict[str, Any], said: str) -> None:
    """A search, a call or its answer may quote the user's message. A response is the author's."""

    def replace(leaf: Any) -> Any:
        return leaf.replace(said, WITHHELD) if isinstance(leaf, str) else leaf

    if not event.get("response"):
        for key in event.keys() & {"query", "arguments", "result", "error", "message", "text"}:
            event[key] = rebuilt(event[key], replace, str)


def _withhold_last_message(history: list[Any]) -> None:
    for at in reversed(range(len(history))):
        if history[at]["event"] == "user":
            history[at] = history[at] | {"text": WITHHELD}
            return


def _may_ask_for(ctx: TurnContext, slots: frozenset[str]) -> bool:
    """A step that only another build has may have asked for anything."""
    top = ctx.state.stack[-1].place if ctx.state.stack else None
    return top is not None and (not ctx.program.has(top) or stack.asked_slot(ctx) in slots)


def _mask_record(record: logging.LogRecord) -> bool:
    """Whatever handler an application has given the runtime's logger."""
    if (secrets := current_secrets.get(None)) is not None:
        record.msg, record.args = secrets.in_log(record.getMessage()), None
        if record.exc_info:
            record.exc_text = secrets.in_log(logging.Formatter().formatException(record.exc_info))
            record.exc_info = None
    return True
