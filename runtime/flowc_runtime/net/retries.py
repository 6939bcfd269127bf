"""When to ask again, and how long to wait first."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from flowc_runtime.errors import CallError

T = TypeVar("T")

FIRST_PAUSE = 0.25  # seconds; it doubles
LONGEST_BACKOFF = 5.0
LONGEST_RETRY_AFTER = 20.0  # somebody is waiting for an answer


class Transient(CallError):
    """A failure that may pass, after `retry_after` seconds if the peer has said so."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


async def back_off(failures: int, at_least: float = 0.0) -> None:
    """Wait after so many failures in a row. The jitter keeps a crowd from returning as one."""
    pause = FIRST_PAUSE * 2 ** min(failures - 1, 16) * random.uniform(1, 1.5)
    await asyncio.sleep(max(at_least, min(pause, LONGEST_BACKOFF)))


async def pause_or_raise(error: CallError, failures: int, attempts: int) -> None:
    retry_after = error.retry_after if isinstance(error, Transient) else 0.0
    if failures >= attempts or retry_after > LONGEST_RETRY_AFTER:
        raise error
    await back_off(failures, retry_after)


async def retrying(
    call: Callable[[], Awaitable[T]], attempts: int, on: type[CallError] = Transient
) -> T:
    failures = 0
    while True:
        try:
            return await call()
        except on as error:
            await pause_or_raise(error, failures := failures + 1, attempts)
