"""Events as lines for a person to read: in the chat, in test failures and in snapshots."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from flowc_runtime.events import Event
from flowc_runtime.spec.reply import Message
from flowc_runtime.spec.values import whole

# Text from a model or a tool must not drive the terminal.
_CONTROLS = dict.fromkeys({*range(32), *range(127, 160)} - {9, 10}, "\ufffd") | {13: ""}


def printable(text: str) -> str:
    return text.translate(_CONTROLS).encode(errors="replace").decode()


def literal(value: Any) -> str:
    """So that `"50"` can be told from `50`."""
    return json.dumps(whole(value), ensure_ascii=False, default=str)


def message_lines(message: Message) -> list[str]:
    """All of a message but its buttons."""
    lines = (message.text or "").strip().splitlines()
    for kind in ("image", "attachment", "custom"):
        if value := getattr(message, kind):
            lines.append(f"[{kind}] {value if kind == 'image' else literal(value)}")
    return lines


def describe(event: Event) -> str:
    """One line, the same on every run: it has no times and no counts of tokens."""
    match event["event"]:
        case "user":
            return f"user {literal(event['text'])}"
        case "bot":
            titles = [f"[{b.get('title')}]" for b in event.get("buttons", ())]
            said = [event["response"], event["text"] and literal(event["text"])]
            return " ".join(filter(None, [*said, *titles])) or "a message with no text"
        case "command":
            dropped = f" dropped: {event['dropped']}" if event["dropped"] else ""
            return f"command {event['command']}{dropped}"
        case "slot":
            return f"slot {event['name']} = {literal(event['value'])}"
        case "action":
            return f"action {event['name']}"
        case "step":
            return f"step {event['flow_id']}.{event['step']} -> {event['next']}"
        case "tool":
            failed = " failed" if event["failed"] else ""
            return f"tool {event['name']} {literal(event['arguments'])}{failed}"
        case "model":
            return f"model asked ({event['purpose']})"
        case "search":
            sources = dict.fromkeys(str(it.get("source", "a passage")) for it in event["passages"])
            return f"search found {', '.join(sources) or 'nothing'}"
        case "error":
            return f"error {event['message']}"
    subject, _, verb = event["event"].partition("_")
    name = event.get("agent_id") or event.get("flow_id")
    return " ".join(str(word) for word in (subject, name, verb) if word)


def transcript(events: Iterable[Event], *, details: bool = False) -> Iterator[str]:
    """What was said; with `details`, also what happened, but for each single step."""
    for event in events:
        if event["event"] == "user":
            yield from _spoken("user", event["text"].splitlines())
        elif event["event"] == "bot":
            message = Message.of(event)
            lines = message_lines(message)
            lines += [f"[{b.title}] {b.payload}" for b in message.buttons]
            yield from _spoken(" bot", lines)
        elif event["event"] == "error" or (details and event["event"] != "step"):
            yield printable(f"      · {describe(event)}")


def _spoken(speaker: str, lines: list[str]) -> Iterator[str]:
    for number, line in enumerate(lines or [""]):
        yield printable(f"{'' if number else f'{speaker}:':5} {line}".rstrip())


class _OwnCodeFormatter(logging.Formatter):
    """A traceback starts where the runtime hands over to the project's own code."""

    def formatException(self, info: Any) -> str:
        kind, error, start = info
        frames = start
        while frames is not None and frames.tb_next is not None:
            if frames.tb_frame.f_globals.get("__name__", "").startswith("flowc_runtime."):
                start = frames.tb_next
            frames = frames.tb_next
        return super().formatException((kind, error, start))


@contextmanager
def log_sent_to(handler: logging.Handler) -> Iterator[None]:
    """Inside, the runtime's log goes to `handler` alone, to be shown beside a transcript."""
    logger = logging.getLogger("flowc")
    propagate, logger.propagate = logger.propagate, False
    handler.setFormatter(_OwnCodeFormatter())
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = propagate
