"""Each `golden/checks/<code>/project` gets the messages in its `diagnostics.txt`."""

import shutil
from dataclasses import replace

import pytest

from flowc.analysis import analyse
from flowc.bundle import plan
from flowc.diagnostics.codes import all_codes, bundling, verifying
from flowc.diagnostics.text import render_text
from flowc.load import ProjectPaths
from flowc.verify import report, verify
from tests.golden.cases import CHECK_CASES, GoldenFile, code_of

WITH_NEAR_MISS = [case for case in CHECK_CASES if (case / "near-miss").is_dir()]


def analysed(root, case):
    if all_codes()[code_of(case)] in vars(bundling).values():
        return plan(ProjectPaths(root), "shop").analysis
    analysis = analyse(ProjectPaths(root))
    if all_codes()[code_of(case)] in vars(verifying).values() and not analysis.failed():
        return replace(analysis, diagnostics=report.as_diagnostics(verify(analysis.project)))
    return analysis


def codes(root, case):
    return {d.code.name for d in analysed(root, case).diagnostics}


@pytest.mark.parametrize("case", CHECK_CASES, ids=lambda case: case.name)
def test_message(case, snapshot):
    analysis = analysed(case / "project", case)
    assert code_of(case) in {d.code.name for d in analysis.diagnostics}
    text = render_text(analysis.diagnostics, analysis.sources)
    path = case / "diagnostics.txt"
    assert text == snapshot(extension_class=GoldenFile, name=str(path))


@pytest.mark.parametrize("case", WITH_NEAR_MISS, ids=lambda case: case.name)
def test_near_miss_is_quiet(case, tmp_path):
    for layer in ("project", "near-miss"):
        shutil.copytree(case / layer, tmp_path, dirs_exist_ok=True)
    incidental = codes(case / "project", case) - {code_of(case)}
    assert codes(tmp_path, case) - incidental == set()


def test_every_code_has_a_case_and_a_near_miss():
    assert sorted(set(all_codes()) - set(map(code_of, WITH_NEAR_MISS))) == []
