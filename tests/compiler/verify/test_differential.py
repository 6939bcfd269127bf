"""On random projects, `flowc verify` never contradicts a walker that shares no code with it.

For many more projects, run `python -m tests.support.differential`.
"""

from collections import Counter

import pytest

from flowc.cli import main
from flowc.verify import verdicts, verify
from flowc.verify.effects import Effects
from flowc.verify.traffic import Changes, Traffic
from tests.support.differential import contradictions, project_of, walked

SEEDS = (0, 1, 2, 3, 4, 6, 8, 9)  # 5 and 7 need a long search
TURNS = 1000

# Each leaves one thing out of the proof.
WEAKENINGS = {
    "no flow sees another's writes": (Traffic, "by_others", lambda *_: Changes()),
    "a yes outlives a change": (
        Effects,
        "change",
        lambda self, point, slot, mask: point._replace(cube=self.space.put(point.cube, slot, mask)),
    ),
}


@pytest.fixture(scope="module")
def walks(tmp_path_factory):
    """Each project that compiles, with the walker that has been through it."""
    made = ((seed, project_of(seed, tmp_path_factory.mktemp("random"))) for seed in SEEDS)
    return [(each[1], walked(*each, seed, TURNS)) for seed, each in made if each]


@pytest.fixture(scope="module")
def reports(walks):
    return [verify(project, 3600, findings=False) for project, _ in walks]


def test_nothing_that_the_walker_breaks_is_proved(walks, reports):
    assert sum(len(walker.broken) for _, walker in walks) >= 5
    for (_, walker), report in zip(walks, reports, strict=True):
        assert [*contradictions(report, walker)] == []


def test_few_verdicts_are_unknown(reports):
    counts = Counter(each.verdict for report in reports for each in report.guarantees)
    assert min(counts["proved"], counts["broken"]) >= 5
    assert counts["unknown"] <= 0.05 * counts.total()


def test_every_broken_verdict_replays(walks, reports, tmp_path, capsys):
    for (project, _), report in zip(walks, reports, strict=True):
        broken = [each for each in report.guarantees if each.verdict == "broken"]
        folder = tmp_path / project.root.name
        folder.mkdir()
        for each in broken:
            (folder / f"{each.name}.yml").write_text(each.test, encoding="utf-8")
        if broken:
            assert main(["test", str(project.root), "--tests", str(folder)]) == 1
            output = capsys.readouterr().out
            assert all(f"the guarantee `{each.name}` is broken" in output for each in broken)


@pytest.mark.parametrize("weakening", WEAKENINGS)
def test_a_weakened_prover_is_caught(walks, weakening, monkeypatch):
    monkeypatch.setattr(*WEAKENINGS[weakening])
    for search in ("_REACHING_TURNS", "_NARROW_TURNS", "_FIRST_TURNS", "_LAST_TURNS"):
        monkeypatch.setattr(verdicts, search, 0)  # only proofs matter here
    assert any(
        any(contradictions(verify(project, 3600, findings=False), walker))
        for project, walker in walks
    )
