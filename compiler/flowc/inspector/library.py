"""What the page may open: the test cases on offer, and the source behind each request."""

import asyncio
import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from flowc.inspector.opening import Journal, Source, TestFile
from flowc.inspector.refusal import Refusal
from flowc.inspector.workspace import Workspace
from flowc.testing.loading import load_suite
from flowc_runtime import FlowcError
from flowc_runtime.chat import journal


class Wanted(BaseModel):
    """One of these; with none, what is open already."""

    file: str | None = None
    case: str | None = None  # in that file
    journal: str | None = None
    guarantee: str | None = None


def catalogue(workspace: Workspace) -> dict[str, Any]:
    project, named = workspace.require_build().project, workspace.shelf.tests
    suites = [*([load_suite(project, named)] if named else []), load_suite(project)]
    cases = dict.fromkeys((case.file, case.key) for suite in suites for case in suite.cases)
    broken = dict.fromkeys((file, None) for suite in suites for file in suite.errors)
    return {
        "tests": [{"file": file, "case": key} for file, key in (*cases, *broken)],
        "store": workspace.shelf.store is not None,
    }


async def source_of(workspace: Workspace, wanted: Wanted) -> Source:
    if wanted.file is not None:
        return TestFile(_located(workspace, wanted.file), wanted.case, workspace.offline)
    if wanted.journal is not None:
        return await _journal(workspace, wanted.journal)
    if wanted.guarantee is not None:
        if (found := workspace.verdicts.counterexamples.get(wanted.guarantee)) is None:
            raise Refusal(f"No conversation is known to break {wanted.guarantee}.")
        return found
    if workspace.opened is None:
        raise Refusal("No conversation is open.")
    source = workspace.opened.source
    return await _journal(workspace, source.id) if isinstance(source, Journal) else source


def _located(workspace: Workspace, file: str) -> Path:
    """An error quotes its file, so the page may not name just any."""
    path = Path(os.path.abspath(workspace.paths.root / file))
    if not any(map(path.is_relative_to, (workspace.paths.root, *workspace.shelf.tests))):
        raise Refusal(f"{file} is outside the project. Open it with flowc inspect --test.")
    if not os.path.exists(path):
        raise Refusal(f"{file} does not exist.")
    return path


async def _journal(workspace: Workspace, id: str) -> Journal:
    if (store := workspace.shelf.store) is None:
        raise Refusal("To open a journal, start the inspector with --store URL.")
    try:
        return Journal(id, await asyncio.to_thread(journal.load, store, id))
    except (FlowcError, ValueError) as error:
        raise Refusal(f"The journal cannot be opened: {error}.") from None
