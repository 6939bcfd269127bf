"""The chat's screen: lines may be printed, from any thread, while one is being typed."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TextIO

from flowc_runtime.chat.transcript import printable

_PROMPT = "you> "
_BOT = "bot> "
_DIM, _CYAN, _YELLOW = 2, 36, 33


class Terminal:
    def __init__(self) -> None:
        self.interactive = sys.stdin.isatty() and sys.stdout.isatty()
        self._colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._prompting = False
        self._typed: Callable[[], str] = str
        if self.interactive:
            with suppress(ImportError):  # Windows has none, and edits lines by itself
                import readline

                self._typed = readline.get_line_buffer

    def read(self) -> str | None:
        """The next line, stripped; None once the user has left."""
        if not self.interactive:
            if not (line := sys.stdin.readline()):
                return None
            if line := line.strip().removeprefix("\ufeff"):
                self._print(_PROMPT + printable(line), sys.stdout)
            return line
        self._prompting = True
        try:
            return input(_PROMPT).strip()
        except (EOFError, KeyboardInterrupt):
            print()
            return None
        finally:
            self._prompting = False

    def say(self, lines: Sequence[str]) -> None:
        text = f"\n{' ' * len(_BOT)}".join(lines)
        self._print(self._paint(_BOT, _CYAN, sys.stdout) + printable(text), sys.stdout)

    def trace(self, line: str) -> None:
        self._print(self._paint(f"     · {line}", _DIM, sys.stdout), sys.stdout)

    def note(self, text: str) -> None:
        """Not part of the conversation, so it goes to standard error."""
        self._print(self._paint(text, _YELLOW, sys.stderr), sys.stderr)

    def _paint(self, text: str, code: int, stream: TextIO) -> str:
        text = printable(text)
        return f"\x1b[{code}m{text}\x1b[0m" if self._colour and stream.isatty() else text

    def _print(self, text: str, stream: TextIO) -> None:
        if prompting := self._prompting:
            print("\r\x1b[K", end="", flush=True)
        print(text, file=stream, flush=True)
        if prompting:
            print(_PROMPT + self._typed(), end="", flush=True)
