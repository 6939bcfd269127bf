"""Writes the conversation to a new test file, and runs it."""

import itertools
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from flowc.diagnostics.text import render_text
from flowc.inspector.as_test import as_test
from flowc.inspector.workspace import Refusal, Running, Workspace
from flowc.testing.loading import load_suite
from flowc.testing.runner import Runner
from flowc_runtime.spec.patterns import is_pattern
from flowc_runtime.spec.values import plain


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
    test = as_test(", ".join(flows), workspace.exchanges, running.analysis.project)
    if not test["test_cases"][0]["steps"]:
        raise Refusal("There is nothing to save: no message has been understood yet.")
    text = yaml.dump(plain(test), Dumper=_Dumper, sort_keys=False, allow_unicode=True)
    try:
        path = _write_new(root / "tests", re.sub(r"\W", "_", flows[0])[:80], text)
    except OSError as error:
        raise Refusal(f"Cannot write to {root / 'tests'}: {error.strerror}.") from None
    return Saved(path.relative_to(root).as_posix(), await _failure(running, path))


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


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_data(self, data: Any) -> yaml.Node:
        if not isinstance(data, str):
            return super().represent_data(data)
        # PyYAML knows YAML 1.1, and would leave bare what 1.2 reads as a number: 1e3, 089.
        style = "|" if "\n" in data else '"' if re.match(r"[-+.]*\d", data) else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)
