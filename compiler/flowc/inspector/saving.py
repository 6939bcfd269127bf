"""Writes the conversation to a new test file, and runs it."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from flowc.diagnostics.text import render_text
from flowc.inspector.workspace import Exchange, Refusal, Running, Workspace
from flowc.testing.conversation import Conversation, Played
from flowc.testing.loading import load_suite
from flowc.testing.runner import Runner
from flowc.testing.writing import write_tests
from flowc_runtime.spec.patterns import is_pattern


class Saved(NamedTuple):
    file: str  # relative to the project
    failure: str | None


async def save_test(workspace: Workspace) -> Saved:
    running, root = workspace.require_build(), workspace.paths.root
    started = dict.fromkeys(
        event["flow_id"]
        for exchange in workspace.exchanges
        for event in exchange.recording.events
        if event["event"] == "flow_started" and not is_pattern(event["flow_id"])
    )
    flows = list(started) or ["conversation"]
    if not (turns := list(_turns(workspace.exchanges))):
        raise Refusal("There is nothing to save: no message has been understood yet.")
    text = write_tests([Conversation(", ".join(flows), turns)], running.analysis.project)
    try:
        path = _write_new(root / "tests", re.sub(r"\W", "_", flows[0])[:80], text)
    except OSError as error:
        raise Refusal(f"Cannot write to {root / 'tests'}: {error.strerror}.") from None
    return Saved(path.relative_to(root).as_posix(), await _failure(running, path))


def _turns(exchanges: Sequence[Exchange]) -> Iterator[Played]:
    """A message that the model failed to read is left out, as is a turn that is not over."""
    for exchange in exchanges:
        calls, events = exchange.recording.calls, exchange.recording.events
        readings = [call for call in calls if call.kind == "understanding"]
        finished = all(call.result is not None or call.error is not None for call in calls)
        if finished and not any(call.error for call in readings):
            commands = readings[0].result if readings else exchange.commands
            yield Played(exchange.text, commands, calls=calls, events=events)


def _write_new(folder: Path, stem: str, text: str) -> Path:
    folder.mkdir(exist_ok=True)
    for number in itertools.count(1):
        path = folder / (f"test_{stem}_{number}.yml" if number > 1 else f"test_{stem}.yml")
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except FileExistsError:
            continue
        break
    return path


async def _failure(running: Running, path: Path) -> str | None:
    project = running.analysis.project
    suite = load_suite(project, [path])
    if suite.errors:
        return render_text(suite.diagnostics, suite.sources)
    result = await Runner(project, running.build.assistant).run(suite.cases[0])
    lines = (f"line {each.span.line}: {each.message}" for each in result.failures)
    return "\n".join(lines) or None
