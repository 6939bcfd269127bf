"""The generated tests and the diff, on public projects and on edits to them.

A few edits are tried by default. `FLOWC_EDITS=all pytest -s` tries every one, and prints the rates.
"""

import asyncio
import os
import random
from collections import Counter

import pytest

from flowc.analysis import analyse
from flowc.build import Build
from flowc.cover.suite import generate
from flowc.diff.compare import compare
from flowc.load import ProjectPaths
from flowc.testing.coverage import Coverage
from flowc.testing.loading import load_suite
from flowc.testing.runner import Runner
from tests.support.edits import CHANGES, edits
from tests.support.projects import resolved, write_project
from tests.support.shared import CORPUS, SOUND_PROJECTS, needs_shared

pytestmark = needs_shared
EVERY_EDIT = os.environ.get("FLOWC_EDITS") == "all"


@pytest.fixture(scope="module")
def covered(tmp_path_factory):
    """By name: a project, what `cover` made of it, and the cases as `flowc test` reads them."""
    found = {}
    for name in SOUND_PROJECTS:
        suite = generate(project := resolved(CORPUS / name))
        folder = tmp_path_factory.mktemp(name)
        loaded = load_suite(project, [write_project(folder, files=suite.files)])
        assert loaded.diagnostics == []
        found[name] = project, suite, loaded.cases
    return found


def play(project, cases, build):
    async def run():
        runner = Runner(project, build.assistant)
        return [await runner.run(case) for case in cases]

    return asyncio.run(run())


def test_the_generated_tests_pass_and_take_what_they_say(covered):
    totals, taken = Counter(), Counter()
    for name, (project, suite, cases) in covered.items():
        with Build(project) as build:
            results = play(project, cases, build)
            items = list(Coverage(project, build.package).items(results))
        assert [(r.case.name, r.failures) for r in results if r.failures] == [], name
        missed = {(it.span.file, it.span.line, it.what) for it in suite.missed}
        never = {(it.file, it.line, it.description) for it in items if not it.taken}
        assert never == {it for it in missed if it[2].startswith(("step", "branch"))}, name
        totals.update(suite.goals)
        taken.update(suite.taken)
    print("\n", {kind: f"{taken[kind]} of {totals[kind]}" for kind in totals})
    assert taken["step"] >= 0.95 * totals["step"]
    assert taken["branch"] >= 0.90 * totals["branch"]


def tried(covered):
    """Each edit that compiles, with the project before and after."""
    every = [(name, edit) for name in covered for edit in edits(CORPUS / name)]
    if not EVERY_EDIT:
        random.Random(1).shuffle(every)
        seen = Counter()
        every = [it for it in every if seen.update([it[1].kind]) or seen[it[1].kind] <= 3]
    caches = {name: {} for name in covered}
    for name, edit in every:
        analysis = analyse(ProjectPaths(CORPUS / name), edit.files, caches[name])
        if not analysis.failed():
            yield name, edit, analysis.project


def test_seeded_edits_are_noticed_and_rewrites_are_not(covered):
    counts = Counter()
    for name, edit, edited in tried(covered):
        project, _, cases = covered[name]
        report = compare(project, edited)
        kinds = {change.kind for change in report.changes}
        with Build(edited) as build:
            failed = any(result.failures for result in play(edited, cases, build))
        verdict = next((kind for kind in ("behaviour", "unknown") if kind in kinds), "same")
        counts[edit.kind, verdict, failed] += 1
        is_change = edit.kind in CHANGES
        if (verdict, failed) != (("behaviour", True) if is_change else ("same", False)):
            print(name, edit, verdict, "caught" if failed else "passed", flush=True)
        if sum(change.kind == "behaviour" for change in report.changes) > 1:
            print(name, edit, [change.message for change in report.changes], flush=True)
        assert not (failed and verdict == "same"), f"{name}: {edit}"
        if not is_change:
            assert (verdict, failed, report.skips) == ("same", False, []), f"{name}: {edit}"
        if edit.kind in ("added ids", "moved files"):
            assert report.stranded == [], f"{name}: {edit}"
    print(*(f"{key}: {number}" for key, number in sorted(counts.items())), sep="\n")
    shown = Counter(key[2] for key in counts.elements() if key[1] == "behaviour")
    assert shown[True] >= 0.95 * shown.total() > 0
