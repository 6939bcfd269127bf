"""Writes the conversation to a new test file, and runs it."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from flowc.diagnostics.text import render_text
from flowc.inspector.chat import Chat
from flowc.inspector.opening import Counterexample, Opened
from flowc.inspector.refusal import Refusal
from flowc.inspector.running import Running
from flowc.inspector.workspace import Workspace
from flowc.testing.conversation import Conversation, Played
from flowc.testing.loading import load_suite
from flowc.testing.runner import Runner
from flowc.testing.writing import write_tests
from flowc_runtime.spec.patterns import is_pattern


class Saved(NamedTuple):
    file: str  # relative to the project
    ran: bool  # not while the project has errors, as `flowc test` would not
    failure: str | None
    notes: list[str]


async def save_test(workspace: Workspace) -> Saved:
    """Of the conversation that is shown now, once its turns are over."""
    chat, opened, root = workspace.chat, workspace.opened, workspace.paths.root
    async with workspace.busy:
        running = workspace.require_build()
        name, text = _of_opened(opened) if opened else _of_chat(chat, running)
        try:
            path = _write_new(root / "tests", re.sub(r"\W", "_", name)[:80], text.encode())
        except OSError as error:
            raise Refusal(f"Cannot write to {root / 'tests'}: {error.strerror}.") from None
        ran = not workspace.analysis.failed()
        failure = await _failure(running, path) if ran else None
    notes = opened.test.notes if opened and opened.test and not failure else []
    return Saved(path.relative_to(root).as_posix(), ran, failure, notes)


def _of_opened(opened: Opened) -> tuple[str, str]:
    if isinstance(opened.source, Counterexample):
        return opened.name, opened.source.test
    if opened.test is None:
        raise Refusal("There is nothing to save: it is a test already, or cannot be played.")
    return opened.name, opened.test.text


def _of_chat(chat: Chat, running: Running) -> tuple[str, str]:
    if not (turns := list(_turns(chat))):
        raise Refusal("There is nothing to save: no message has been understood yet.")
    started = dict.fromkeys(
        event["flow_id"]
        for turn in turns
        for event in turn.events or ()
        if event["event"] == "flow_started" and not is_pattern(event["flow_id"])
    )
    flows = list(started) or ["conversation"]
    return flows[0], write_tests([Conversation(", ".join(flows), turns)], running.project)


def _turns(chat: Chat) -> Iterator[Played]:
    """A message that the model failed to read is left out, as is a turn that is not over."""
    for exchange in chat.exchanges:
        if exchange.watch is None:
            continue
        calls, events = exchange.watch.recording.calls, exchange.watch.recording.events
        readings = [call for call in calls if call.kind == "understanding"]
        finished = all(call.result is not None or call.error is not None for call in calls)
        if finished and not any(call.error for call in readings):
            commands = readings[0].result if readings else exchange.commands
            yield Played(exchange.text, commands, calls=calls, events=events)


def _write_new(folder: Path, stem: str, content: bytes) -> Path:
    """Or finds that it has been written already."""
    folder.mkdir(exist_ok=True)
    for number in itertools.count(1):
        path = folder / (f"test_{stem}_{number}.yml" if number > 1 else f"test_{stem}.yml")
        try:
            with path.open("xb") as file:
                file.write(content)
        except FileExistsError:
            if not path.is_file() or path.read_bytes() != content:
                continue
        break
    return path


async def _failure(running: Running, path: Path) -> str | None:
    suite = load_suite(running.project, [path])
    if suite.errors:
        return render_text(suite.diagnostics, suite.sources)
    result = await Runner(running.project, running.build.assistant).run(suite.cases[0])
    lines = (f"line {each.span.line}: {each.message}" for each in result.failures)
    return "\n".join(lines) or None
