"""`chat`: talk to an assistant in the terminal, or pipe messages through it."""

import argparse
import asyncio
import io
import logging
import sys
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager
from typing import Any, Self

from flowc_runtime.chat.terminal import Terminal
from flowc_runtime.chat.transcript import describe, log_sent_to, message_lines
from flowc_runtime.errors import FlowcError
from flowc_runtime.host.assistant import Assistant
from flowc_runtime.host.bot import Bot
from flowc_runtime.host.services import Options, Services
from flowc_runtime.spec.reply import Button, Message, Reply
from flowc_runtime.stores import check_id

QUIT = ("/quit", "/stop", "/exit")
PIPED_WAIT = 60.0  # seconds, for a background agent's next message
_HINT = "A number presses a button. /restart starts again; /quit or Ctrl-D leaves."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trace", action="store_true", help="show commands, steps and slots")
    parser.add_argument(
        "--offline", action="store_true", help="use the offline matcher, not a model"
    )
    parser.add_argument(
        "--store",
        metavar="URL",
        default="memory://",
        help="where to keep the conversation (default: memory://)",
    )
    parser.add_argument(
        "--conversation",
        metavar="ID",
        default="chat",
        help="the conversation to start, or to go on with (default: chat)",
    )


def run(assistant: Assistant[Any], args: argparse.Namespace) -> int:
    try:
        check_id(args.conversation)
    except ValueError as error:
        args.parser.error(str(error))
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    terminal, offline = Terminal(), args.offline
    if not offline and (lack := Services(assistant.program, Options()).why_offline()):
        terminal.note(f"Going on without a model: {lack}.")
        offline = True
    opening = assistant.open(store=args.store, offline=offline, health_check=False)
    try:
        with log_sent_to(_Notes(terminal)), _BotThread(opening) as thread:
            chat = _Chat(thread.bot, args.conversation, terminal, args.trace)
            thread.run(chat.begin())
            while (line := terminal.read()) is not None and line not in QUIT:
                if line:
                    thread.run(chat.send(line))
    except FlowcError as error:
        terminal.note(f"error: {error}")
        return 1
    return 0


class _Chat:
    def __init__(self, bot: Bot[Any], conversation: str, terminal: Terminal, trace: bool) -> None:
        self._bot = bot
        self._conversation = conversation
        self._terminal = terminal
        self._trace = trace
        self._buttons: list[Button] = []
        self._listening: asyncio.Task[None] | None = None

    async def begin(self) -> None:
        if self._terminal.interactive:
            self._terminal.note(_HINT)
        if (state := await self._bot.host.store.read(self._conversation)) is None:
            await self.send("/session_start")
            return
        self._terminal.note(f"Going on with the conversation `{self._conversation}`.")
        if state.history and not state.outbox:
            last = state.history[-1]
            if last["event"] == "bot":
                await self._show(Message.of(last))
        await self._listen()

    async def send(self, line: str) -> None:
        text = self._pressed(line) or line
        self._buttons = []
        await self._show_reply(
            await self._bot.send(self._conversation, text, on_progress=self._show)
        )
        if text == "/restart":
            await self.send("/session_start")
        else:
            await self._listen()

    def _pressed(self, line: str) -> str | None:
        """A title comes before a number, as a title may be one."""
        numbered = {str(n): button for n, button in enumerate(self._buttons, 1)}
        titled = {button.title.casefold(): button for button in self._buttons}
        button = (numbered | titled).get(line.casefold())
        return None if button is None else button.payload

    async def _listen(self) -> None:
        """Show what background agents say. Piped input waits for it; a person need not."""

        async def listen(timeout: float | None) -> None:
            wait = self._bot.wait
            while (reply := await wait(self._conversation, timeout=timeout)).messages:
                await self._show_reply(reply)

        if not self._terminal.interactive:
            await listen(PIPED_WAIT)
        elif self._listening is None or self._listening.done():
            self._listening = asyncio.create_task(listen(None))

    async def _show_reply(self, reply: Reply[Any]) -> None:
        for event in reply.events if self._trace else ():
            if event["event"] not in ("user", "bot", "error"):  # each is shown anyway
                self._terminal.trace(describe(event))
        for message in reply.messages:
            await self._show(message)

    async def _show(self, message: Message) -> None:
        lines = message_lines(message)
        for button in message.buttons:
            self._buttons.append(button)
            lines.append(f"  {len(self._buttons)}. {button.title}")
        self._terminal.say(lines)


class _BotThread:
    """Keeps a bot's event loop turning while the main thread waits for a line.

    Line editing and Ctrl-C both need the main thread.
    """

    def __init__(self, opening: AbstractAsyncContextManager[Bot[Any]]) -> None:
        self._opened: Future[Bot[Any]] = Future()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(
            target=asyncio.run, args=(self._hold_open(opening),), daemon=True
        )

    async def _hold_open(self, opening: AbstractAsyncContextManager[Bot[Any]]) -> None:
        self._loop = asyncio.get_running_loop()
        try:
            async with opening as bot:
                self._opened.set_result(bot)
                await self._closing.wait()
        except Exception as error:
            if self._opened.done():
                raise
            self._opened.set_exception(error)

    def __enter__(self) -> Self:
        self._thread.start()
        self.bot = self._opened.result()
        return self

    def run(self, work: Coroutine[Any, Any, None]) -> None:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            future.result()
        finally:
            future.cancel()  # after Ctrl-C

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()


class _Notes(logging.Handler):
    def __init__(self, terminal: Terminal) -> None:
        super().__init__(logging.WARNING)
        self._terminal = terminal

    def emit(self, record: logging.LogRecord) -> None:
        label = "error: " if record.levelno >= logging.ERROR else ""
        self._terminal.note(label + self.format(record))
