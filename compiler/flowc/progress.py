"""A status line for work that turns out to be slow."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

PERIOD = 0.4  # seconds; quicker work shows nothing


@contextmanager
def progress(activity: str) -> Iterator[None]:
    """On a terminal, shows `activity` and the time so far, and erases them after."""
    stream = sys.stderr
    if not stream.isatty():
        yield
        return
    started, finished = time.monotonic(), threading.Event()

    def show() -> None:
        line = ""
        while not finished.wait(PERIOD):
            line = f"{activity}... {time.monotonic() - started:.1f}s"
            print(f"\r{line}", end="", file=stream, flush=True)
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=stream, flush=True)

    ticker = threading.Thread(target=show, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        finished.set()
        ticker.join()
