"""The generated tests and the diff, on whole projects and on edits to them.

One edit of each kind is tried by default. `FLOWC_EDITS=20` tries twenty, and `FLOWC_EDITS=all`
every one; with `pytest -s` it prints the rates, and each edit that was not caught.
"""

import asyncio
import os
import random
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from flowc.analysis import analyse
from flowc.build import Build
from flowc.cover.suite import generate
from flowc.diff.compare import compare
from flowc.load import ProjectPaths
from flowc.testing.coverage import Coverage
from flowc.testing.loading import load_suite
from flowc.testing.runner import Runner
from tests.support.edits import CHANGES, REWRITES, edits
from tests.support.projects import resolved, write_project
from tests.support.shared import CORPUS, SOUND_PROJECTS, needs_shared

EDITS = os.environ.get("FLOWC_EDITS", "1")
# Ours have what the public ones lack: a lock, search, loops, and a long form.
OURS = sorted(Path(__file__).with_name("projects").iterdir())
PUBLIC = [CORPUS / name for name in SOUND_PROJECTS]
each_set = pytest.mark.parametrize(
    "roots", [pytest.param(OURS, id="ours"), pytest.param(PUBLIC, id="public", marks=needs_shared)]
)


@pytest.fixture(scope="module")
def covered(tmp_path_factory):
    @cache
    def covered(root):
        """A project, what `cover` made of it, and the cases as `flowc test` reads them."""
        suite = generate(project := resolved(root))
        folder = write_project(tmp_path_factory.mktemp(root.name), files=suite.files)
        loaded = load_suite(project, [folder])
        assert (loaded.diagnostics, len(loaded.cases)) == ([], suite.cases)
        return project, suite, loaded.cases

    return covered


def play(project, cases, build):
    """Up to the first case that fails."""

    async def run():
        runner, results = Runner(project, build.assistant), []
        for case in cases:
            results.append(await runner.run(case))
            if results[-1].failures:
                break
        return results

    return asyncio.run(run())


@each_set
def test_the_generated_tests_pass_and_take_what_they_say(covered, roots):
    totals, taken = Counter(), Counter()
    for root in roots:
        project, suite, cases = covered(root)
        with Build(project) as build:
            results = play(project, cases, build)
            items = list(Coverage(project, build.package).items(results))
        assert not results[-1].failures, root.name
        missed = {(it.span.file, it.span.line, it.what) for it in suite.missed}
        never = {(it.file, it.line, it.description) for it in items if not it.taken}
        assert never == {it for it in missed if it[2].startswith(("step", "branch"))}, root.name
        totals.update(suite.goals)
        taken.update(suite.taken)
    print("\n", {kind: f"{taken[kind]} of {totals[kind]}" for kind in totals})
    assert taken["step"] >= 0.95 * totals["step"]
    assert taken["branch"] >= 0.90 * totals["branch"]
    assert roots is PUBLIC or taken == totals


def tried(roots):
    """Each edit that compiles, with its project's folder and the project after it."""
    every = [(root, edit) for root in roots for edit in edits(root)]
    random.Random(1).shuffle(every)
    caches, done = {root: {} for root in roots}, Counter()
    for root, edit in every:
        if EDITS == "all" or done[edit.kind] < int(EDITS):
            analysis = analyse(ProjectPaths(root), edit.files, caches[root])
            if not analysis.failed():
                done[edit.kind] += 1
                yield root, edit, analysis.project


@each_set
def test_seeded_edits_are_noticed_and_rewrites_are_not(covered, roots):
    counts, faults = Counter(), []
    for root, edit, edited in tried(roots):
        project, _, cases = covered(root)
        report, name = compare(project, edited), f"{root.name}: {edit}"
        kinds = [change.kind for change in report.changes]
        likeliest = sorted(cases, key=lambda it: not it.name.startswith(f"{edit.flow}:"))
        with Build(edited) as build:
            caught = bool(play(edited, likeliest, build)[-1].failures)
        verdict = next((kind for kind in ("behaviour", "unknown") if kind in kinds), "same")
        counts[edit.kind, verdict, caught] += 1
        if edit.kind in CHANGES and (kinds, caught) != (["behaviour"], True):
            print(name, kinds, "caught" if caught else "not caught", flush=True)
        if caught and verdict == "same":
            faults.append(f"{name}: called unchanged")
        if edit.kind in REWRITES and (kinds or report.skips):
            faults.append(f"{name}: {kinds}, skips {report.skips}")
        if edit.kind in ("added ids", "moved files") and report.stranded:
            faults.append(f"{name}: {report.stranded}")
    print("\n| Edit | Tried | `behaviour` | `unknown` | No change | Fail the generated tests |")
    for kind in (*CHANGES, *REWRITES):
        own = [key[1:] for key in counts.elements() if key[0] == kind]
        verdicts = Counter(verdict for verdict, _ in own)
        cells = len(own), *(verdicts[it] for it in ("behaviour", "unknown", "same"))
        print("", kind, *cells, sum(caught for _, caught in own), "", sep=" | ")
    # An edit is known to change behaviour if a conversation shows it: the diff's, or a test's.
    known = [caught for _, verdict, caught in counts.elements() if caught or verdict == "behaviour"]
    print(f"{sum(known)} of the {len(known)} known to change behaviour fail the generated tests")
    assert not faults, "\n".join(faults)
    assert sum(known) >= 0.95 * len(known) > 0
