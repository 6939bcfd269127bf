"""How long `flowc lsp` takes to answer: `python -m benchmarks.editor [PROJECT]`.

Times are taken in a client, over standard streams, from sending an edit to receiving
the answer about it. Nothing is written to the project.
"""

import asyncio
import statistics
import sys
import time
from pathlib import Path

from lsprotocol import types

from tests.support.editor import running_editor
from tests.support.shared import CORPUS

TARGET_MS = 200


def measure(project: Path = CORPUS / "calm-demo", edits: int = 40) -> dict[str, float]:
    """Milliseconds: the first analysis, then edits, then completions after an edit."""
    return asyncio.run(_measure(project.absolute(), edits))


async def _measure(project: Path, edits: int) -> dict[str, float]:
    texts = {path: path.read_text("utf-8") for path in project.glob("data/**/*.yml")}
    path = max(sorted(texts), key=lambda each: texts[each].count("collect: "))
    before, after = texts[path].split("collect: ", 1)
    before += "collect: "
    line = before.count("\n")
    column = len(before.rpartition("\n")[2])

    async def open_file(_: int) -> None:
        await editor.edit(path, texts[path])

    async def edit(number: int) -> None:
        found = await editor.edit(path, f"{before}typo{number}_{after}")
        assert any(f"typo{number}_" in each.message for each in found)

    async def complete(number: int) -> None:
        # The stray quote breaks the file, which is the slower case.
        editor.send(path, f"{before}{after}\n'{number}")
        position = types.Position(line, column)
        assert await editor.ask(types.TEXT_DOCUMENT_COMPLETION, path, position=position)

    figures = {}
    async with running_editor(project) as editor:
        for name, act, runs in (
            ("open", open_file, 1),
            ("edit", edit, edits),
            ("completion", complete, edits),
        ):
            times = []
            for number in range(runs):
                start = time.perf_counter()
                await act(number)
                times.append((time.perf_counter() - start) * 1000)
            figures[f"{name}_median_ms"] = statistics.median(times)
            figures[f"{name}_max_ms"] = max(times)
    return figures


if __name__ == "__main__":
    measured = measure(*map(Path, sys.argv[1:2]))
    for figure, value in measured.items():
        print(f"{figure:<22}{value:6.0f}")
    sys.exit(measured["edit_median_ms"] > TARGET_MS)
