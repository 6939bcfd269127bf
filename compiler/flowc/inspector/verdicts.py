"""The guarantees' verdicts. A proof can take minutes, so it runs in a process of its own."""

import asyncio
import logging
import os
import pickle
import sys
import tempfile
from contextlib import suppress
from typing import Any

from flowc.analysis import Analysis, analyse
from flowc.inspector.opening import Counterexample
from flowc.inspector.problems import place
from flowc.load import ProjectPaths

log = logging.getLogger("flowc")

Row = dict[str, Any]

_WORK = f"from {__name__} import work; work()"


class Verdicts:
    """Always of the files as they are now: an edit takes every verdict back at once."""

    def __init__(self, paths: ProjectPaths) -> None:
        self.rows: list[Row] = []
        self.counterexamples: dict[str, Counterexample] = {}
        self.version = 0
        self._paths = paths
        self._proving: asyncio.Task[None] | None = None

    async def start(self, analysis: Analysis) -> None:
        await self.stop()
        names = [str(name) for name in analysis.project.guarantees]
        if analysis.failed():
            self._leave_open(names, "unchecked", "the project has errors")
        else:
            self._leave_open(names, "checking", "")
            self._proving = asyncio.create_task(self._prove(names)) if names else None

    async def stop(self) -> None:
        proving, self._proving = self._proving, None
        if proving is not None:
            proving.cancel()
            await asyncio.wait([proving])

    def _leave_open(self, names: list[str], verdict: str, reason: str) -> None:
        self._show([{"name": name, "verdict": verdict, "reason": reason} for name in names], {})

    def _show(self, rows: list[Row], counterexamples: dict[str, Counterexample]) -> None:
        self.rows, self.counterexamples = rows, counterexamples
        self.version += 1

    async def _prove(self, names: list[str]) -> None:
        pipe = asyncio.subprocess.PIPE
        # With -P, no module of the project's folder can stand in for one of ours.
        command = sys.executable, "-P", "-c", _WORK
        with tempfile.TemporaryDirectory(prefix="flowc-") as scratch:  # once killed, it cannot tidy
            process = await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, stderr=pipe, env=os.environ | {"TMPDIR": scratch}
            )
            try:
                answer, complaint = await process.communicate(pickle.dumps(self._paths))
            finally:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
        if process.returncode == 0:
            self._show(*pickle.loads(answer))
        else:
            log.error("the guarantees could not be checked\n%s", complaint.decode(errors="replace"))
            self._leave_open(names, "unchecked", "the check failed; run `flowc verify` to see why")


def work() -> None:
    """The other process."""
    from flowc.verify import verify

    analysis = analyse(pickle.load(sys.stdin.buffer))
    # With errors, a file has just changed, and the inspector is about to notice.
    results = [] if analysis.failed() else verify(analysis.project, findings=False).guarantees
    rows = [
        {
            "name": str(each.name),
            "verdict": each.verdict,
            "reason": "" if each.verdict == "proved" else str(each.reason),
            "help": each.help,
            "assumed": list(each.assumed),
            "where": f"{each.span.file}:{each.span.line}",
            "step": each.step and place(analysis, each.step, ""),
        }
        for each in results
    ]
    counterexamples = {
        str(each.name): Counterexample(str(each.name), str(each.reason), each.test)
        for each in results
        if each.test
    }
    pickle.dump((rows, counterexamples), sys.stdout.buffer)
