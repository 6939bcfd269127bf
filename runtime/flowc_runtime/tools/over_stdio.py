"""An MCP server that flowc starts, and talks to through its standard input and output.

The SDK's own transport reads a line of any length, and does not say why a server ended.
"""

import asyncio
import logging
import os
import shutil
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple, Self, TypeVar

import anyio
from mcp import ConnectionClosedError
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCError, JSONRPCResponse, jsonrpc_message_adapter

from flowc_runtime.errors import ConfigError
from flowc_runtime.net.redaction import excerpt, redact
from flowc_runtime.spec.config import McpServer
from flowc_runtime.spec.environment import expand, variables_in
from flowc_runtime.tools.connection import FAILURES, MAX_REPLY_BYTES, Cause, Connection, Failure

T = TypeVar("T")

log = logging.getLogger("flowc")

_GRACE_SECONDS = 0.8  # after its input is closed, and again after SIGTERM
_LINE_COST = 256  # bytes at least, or a flood of empty lines would take minutes to refuse


class Command(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]
    folder: str
    secrets: list[str]
    owner: str

    @classmethod
    def of(cls, server: McpServer, folder: str, owner: str) -> Self:
        """Raises `ConfigError` for an unset variable or a missing program."""
        named = {name: expand(f"${{{name}}}", owner) for name in server.env}
        environment = get_default_environment() | named
        program, *arguments = (expand(argument, owner) for argument in server.command)
        if program == "python":  # the one that has the assistant's packages
            program = sys.executable
        wanted = os.path.join(folder, program) if os.path.dirname(program) else program
        if (found := shutil.which(wanted)) is None:
            raise ConfigError(f"{owner} is started with `{server.command[0]}`, which is not found")
        values = [*named.values(), *map(os.environ.get, variables_in(server.command))]
        secrets = [value for value in values if value and len(value) > 3]
        return cls([found, *arguments], environment, folder, secrets, owner)


class StdioConnection(Connection):
    """It lasts as long as its process."""

    def __init__(self, command: Command, legacy: bool) -> None:
        self._command = command
        self._delivered = 0  # messages that the process may have read
        self._unanswered = 0  # bytes that it has written since the last request or answer
        self._suspect = False  # a call has timed out, and it has answered none since
        self._last_words = b""
        self._ending: Failure | None = None
        super().__init__(legacy)

    async def _exchange(
        self, send: Callable[[], Awaitable[T | Failure]], headers: Mapping[str, str]
    ) -> T | Failure:
        delivered, was_suspect = self._delivered, self._suspect
        try:
            return await send()
        except asyncio.CancelledError:
            # One slow tool is no reason to stop a process that has other work in hand.
            self.retired |= not self.opened or (was_suspect and self._suspect)
            self._suspect = True
            raise
        except FAILURES as error:
            if self._ending is None and not isinstance(error, ConnectionClosedError):
                return Failure(Cause.REFUSED, str(error))
            failure = self._unopened(error)
            return failure._replace(cause=Cause.STALE) if self._delivered == delivered else failure

    def _unopened(self, error: BaseException) -> Failure:
        return self._ending or Failure(Cause.INTERRUPTED, str(error))

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[tuple[Any, Any]]:
        command, pipe = self._command, asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *command.arguments,
            env=command.environment,
            cwd=command.folder,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            limit=MAX_REPLY_BYTES,
            start_new_session=True,  # so that its children can be stopped, and Ctrl-C is ours
        )
        assert process.stdin and process.stdout and process.stderr
        arriving, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, leaving = anyio.create_memory_object_stream[SessionMessage]()
        logging_errors = asyncio.create_task(self._log(process.stderr))
        pumps = [
            asyncio.create_task(self._write(leaving, process.stdin)),
            asyncio.create_task(self._read(process, arriving, logging_errors)),
        ]
        try:
            with arriving, incoming, outgoing, leaving:
                yield incoming, outgoing
        finally:
            for pump in pumps:
                pump.cancel()
            try:
                with anyio.CancelScope(shield=True):
                    await asyncio.gather(*pumps, return_exceptions=True)
                    await _stop(process)
            finally:
                logging_errors.cancel()

    async def _write(self, leaving: Any, stdin: asyncio.StreamWriter) -> None:
        async for each in leaving:
            text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
            if not stdin.is_closing():
                stdin.write(f"{text}\n".encode())
            if not stdin.is_closing():  # which it is at once if the process has died
                self._delivered, self._unanswered = self._delivered + 1, 0
                with suppress(OSError):
                    await stdin.drain()

    async def _read(
        self, process: asyncio.subprocess.Process, arriving: Any, logging_errors: Awaitable[None]
    ) -> None:
        assert process.stdout
        with arriving:
            try:
                while line := await process.stdout.readline():
                    await self._receive(line, arriving)
            except ValueError:
                message = f"its reply is larger than {MAX_REPLY_BYTES >> 20} MiB"
                self._ending = Failure(Cause.REFUSED, message)
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(asyncio.gather(process.wait(), logging_errors), 0.5)
                message = f"its process ended with status {process.returncode}"
                if lines := self._said(self._last_words).strip().splitlines():
                    message += f" ({excerpt(lines[-1])})"
                self._ending = Failure(Cause.INTERRUPTED, message)
            self.retired = True
        if self.opened:
            log.warning("%s will be started again: %s", self._command.owner, message)
            self.retire()

    async def _receive(self, line: bytes, arriving: Any) -> None:
        self._unanswered += max(len(line), _LINE_COST)
        if self._unanswered > MAX_REPLY_BYTES:
            raise ValueError
        try:
            message = jsonrpc_message_adapter.validate_json(line, by_name=False)
        except ValueError:  # a stray `print`
            await asyncio.sleep(0)
            return
        if isinstance(message, JSONRPCResponse | JSONRPCError):
            self._unanswered, self._suspect = 0, False
        await arriving.send(SessionMessage(message))

    async def _log(self, stderr: asyncio.StreamReader) -> None:
        while chunk := await stderr.read(1 << 16):
            self._last_words = (self._last_words + chunk)[-4096:]
            if log.isEnabledFor(logging.DEBUG):
                log.debug("%s: %s", self._command.owner, self._said(chunk).rstrip())
            await asyncio.sleep(0)

    def _said(self, output: bytes) -> str:
        return redact(output.decode(errors="replace"), self._command.secrets, spare_words=True)


async def _stop(process: asyncio.subprocess.Process) -> None:
    """As MCP prescribes: its input is closed, then it is asked to end, and then it is killed."""
    assert process.stdin and process.stdout

    async def ended() -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_GRACE_SECONDS):
                while process.stdout and await process.stdout.read(1 << 20):
                    await asyncio.sleep(0)
                await process.wait()

    try:
        process.stdin.close()
        await ended()
        if process.returncode is None:
            _signal(process, "SIGTERM")
            await ended()
    finally:
        _signal(process, "SIGKILL")
    await ended()


def _signal(process: asyncio.subprocess.Process, name: str) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, getattr(signal, name))
