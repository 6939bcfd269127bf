"""Keeping secrets out of text that a peer has written, or that goes to a log."""

import re
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Protocol

MASK = "***"


class PrivateValues(Protocol):
    """Takes the values of a conversation's private slots out of a text."""

    def in_log(self, text: str) -> str: ...
    def for_agent(self, text: str) -> str: ...


# Set during a turn, if the project has private slots.
current_secrets: ContextVar[PrivateValues] = ContextVar("current_secrets")


def redact(
    text: str, secrets: Iterable[str | None], mask: str = MASK, *, spare_words: bool = False
) -> str:
    """With `spare_words`, a short secret counts only as a whole word, so prose survives."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        if spare_words and len(secret) < 8:
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", lambda _: mask, text)
        else:
            text = text.replace(secret, mask)
    return text


def excerpt(text: str) -> str:
    """The start of `text`, on one line. Redact first: a secret that is cut no longer matches."""
    return " ".join(text[:1000].split())[:300]
