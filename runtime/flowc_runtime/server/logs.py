"""Logs as one JSON object a line, with secrets and the conversation's values masked."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from flowc_runtime.engine.ports import TurnView
from flowc_runtime.host.conversations import current_turn
from flowc_runtime.net.redaction import MASK, current_secrets, redact
from flowc_runtime.spec.values import whole

_FIELDS = ("conversation_id", "call", "seconds", "url")
# Below `warning`, these log whole URLs, headers and bodies.
_TALKATIVE = "a2a asyncio httpcore httpcore2 httpx httpx2 mcp psycopg rasa_sdk uvicorn"
_URL_PASSWORD = re.compile(r"(://[^\s:/@]*:)[^\s/]+@")
_URL_QUERY = re.compile(r"(://[^\s?]{1,500}\?)[^\s'\"]+")
# Places in the source, and the words that alerts look for, whatever a user has written.
_NEVER_MASKED = re.compile(
    r'([^\s"]{1,200}\.ya?ml:\d+|File "[^"\n]+", line \d+|a turn was cut off around the \w+ \S+)'
)


def configure(level: str, secrets: Iterable[str | None], mask_values: bool, build: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(secrets, mask_values, build))
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _TALKATIVE.split():
        logging.getLogger(name).setLevel(max(logging.WARNING, logging.root.level))


class JsonFormatter(logging.Formatter):
    def __init__(self, secrets: Iterable[str | None], mask_values: bool, build: str = "") -> None:
        super().__init__()
        self._secrets = list(secrets)
        self._mask_values, self._build = mask_values, build

    def format(self, record: logging.LogRecord) -> str:
        turn = current_turn.get(None)
        moment = datetime.fromtimestamp(record.created, UTC)
        entry = {
            "time": moment.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self._mask(record.getMessage(), turn),
            "build": self._build,
        }
        if turn is not None:
            entry["conversation_id"] = turn.conversation_id
        entry |= {key: vars(record)[key] for key in _FIELDS if key in vars(record)}
        if (
            traceback := self.formatException(record.exc_info)
            if record.exc_info
            else record.exc_text
        ):
            entry["traceback"] = self._mask(traceback, turn)
        return json.dumps(entry, default=str)

    def _mask(self, text: str, turn: TurnView | None) -> str:
        text = redact(text, self._secrets)
        text = _URL_PASSWORD.sub(rf"\1{MASK}@", text)
        text = _URL_QUERY.sub(rf"\1{MASK}", text)
        if (private := current_secrets.get(None)) is not None:
            text = private.in_log(text)
        if turn is None or not self._mask_values:
            return text
        # A tool's error, or an exception in an action, often quotes what it was given.
        quoted = [value for value in set(_private_values(turn)) if value in text]
        if not quoted:
            return text
        choices = "|".join(map(re.escape, sorted(quoted, key=len, reverse=True)))
        values = re.compile(rf"(?<![A-Za-z0-9_])(?:{choices})(?![A-Za-z0-9_])")
        parts = _NEVER_MASKED.split(text)
        parts[::2] = [values.sub(MASK, part) for part in parts[::2]]
        return "".join(parts)


def _private_values(turn: TurnView) -> Iterator[str]:
    """Each way in which the turn's message and slots are likely to be spelt."""
    pending: list[object] = [
        turn.text,
        turn.metadata,
        *turn.stored.values(),
        *(event["value"] for event in turn.events if event["event"] == "slot"),
    ]
    while pending:
        match value := pending.pop():
            case bool():
                pass
            case str() if value.strip():
                yield from (value, repr(value)[1:-1], json.dumps(value)[1:-1])
            case int() | float():
                yield from (str(value), str(whole(value)))
            case dict():
                pending += value.values()
            case list():
                pending += value
