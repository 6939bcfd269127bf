"""One mutation at a time, in real projects, made in memory.

pytest tries a seeded sample. For every mutation, and a table of the rates:

    python -m tests.e2e.test_mutations [--seed N] [PROJECT ...]
"""

import argparse
import random
import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from flowc.analysis import analyse
from flowc.load import ProjectPaths
from tests.support.mutations import KINDS, NAME, Mutator
from tests.support.shared import CORPUS, ROOT, SOUND_PROJECTS, needs_shared

EXAMPLE = ROOT / "examples/bike_shop"
PUBLIC = [CORPUS / name for name in SOUND_PROJECTS]


class Trial:
    def __init__(self, root, seed=1):
        self.mutator = Mutator(root, seed)
        self._paths, self._cache = ProjectPaths(root), {}
        self._before = Counter(map(_gist, self._diagnostics({})))

    def _diagnostics(self, overlay):
        return analyse(self._paths, overlay, self._cache).diagnostics

    def caused_by(self, mutation):
        after = self._diagnostics({mutation.file: self.mutator.text_with(mutation)})
        more = Counter(map(_gist, after)) - self._before
        # Of several that read alike, the new one is taken to be the nearest.
        after.sort(key=lambda each: abs(each.span.line - mutation.line))
        caused = []
        for each in after:
            if more[_gist(each)] > 0:
                more[_gist(each)] -= 1
                caused.append(each)
        return caused


def _gist(diagnostic):
    """What stays the same when a dropped key moves the lines below it."""
    message = re.sub(r"\d+", "", diagnostic.message)
    return diagnostic.code.name, diagnostic.span.file, message


def complaint(mutation, caused):
    """Why this is not the one diagnostic that a misspelt name deserves, if it is not."""
    match caused:
        case [only] if _marks(only.span, mutation) and re.search(
            rf"did you mean `\W?(\w+\.)?{re.escape(mutation.old)}\W?`", only.help or ""
        ):
            return None
    said = "".join(f"\n    {d.span.line}: {d.code.name}: {d.message}; {d.help}" for d in caused)
    return f"{mutation}{said or ': not reported'}"


def _marks(span, mutation):
    """Whether `span` is the misspelt word, with its quotes if it has any."""
    margins = mutation.column - span.column, span.end_column - mutation.column - len(mutation.new)
    return span[:2] == (mutation.file, mutation.line) and margins in ((0, 0), (1, 1))


@pytest.fixture(
    scope="module",
    params=[EXAMPLE, *(pytest.param(root, marks=needs_shared) for root in PUBLIC)],
    ids=lambda root: root.name,
)
def sample(request):
    """Mutations of the wanted kinds, each with what it causes: the example's most often."""
    trial = Trial(request.param)
    mutations = trial.mutator.all()
    random.Random(1).shuffle(mutations)

    def take(kinds, count):
        wanted = [mutation for mutation in mutations if mutation.kind in kinds]
        count *= 8 if request.param == EXAMPLE else 1
        return [(mutation, trial.caused_by(mutation)) for mutation in wanted[:count]]

    return take


def test_a_misspelt_name_gets_one_diagnostic_on_its_line_with_the_right_name(sample):
    tried = sample([NAME], 10)
    assert tried
    complaints = [*filter(None, (complaint(*each) for each in tried))]
    assert not complaints, "\n".join(complaints)


def test_other_mutations_are_survived_and_some_are_reported(sample):
    tried = sample(KINDS[1:], 8)
    assert any(caused for _, caused in tried)


def test_the_judge_complains_of_each_way_to_fall_short():
    trial = Trial(EXAMPLE)
    mutation = next(each for each in trial.mutator.all() if each.kind == NAME)
    [right] = trial.caused_by(mutation)
    assert complaint(mutation, [right]) is None
    for wrong in (
        [],
        [right, right],
        [replace(right, help=f"did you mean `x{mutation.old}`?")],
        [replace(right, span=right.span._replace(line=mutation.line + 1))],
        [replace(right, span=right.span._replace(column=mutation.column - 2))],
    ):
        assert complaint(mutation, wrong)


def main():
    parser = argparse.ArgumentParser(description="Try every mutation, and print the rates.")
    parser.add_argument("projects", nargs="*", type=Path, metavar="PROJECT")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--names", action="store_true", help="misspelt uses only")
    parser.add_argument("--verbose", action="store_true", help="show every outcome")
    args = parser.parse_args()
    tried, reported, once, failed, skipped = Counter(), Counter(), Counter(), 0, 0
    for root in args.projects or [EXAMPLE, *filter(Path.is_dir, PUBLIC)]:
        trial = Trial(root, args.seed)
        for mutation in trial.mutator.all():
            if args.names and mutation.kind != NAME:
                continue
            caused = trial.caused_by(mutation)
            tried[mutation.kind] += 1
            reported[mutation.kind] += bool(caused)
            once[mutation.kind] += len(caused) == 1
            if mutation.kind == NAME and (text := complaint(mutation, caused)):
                failed += 1
                print(f"{root.name}/{text}", flush=True)
            elif args.verbose:
                print(f"{root.name}/{mutation}:", [d.code.name for d in caused], flush=True)
        skipped += trial.mutator.without_misspelling
    print("| Mutation | Tried | Reported | By one diagnostic |\n|---|---|---|---|")
    for kind, count in sorted(tried.items(), key=lambda item: KINDS.index(item[0])):
        rates = (f"{part[kind] / count:.1%}" for part in (reported, once))
        print(f"| {kind} | {count:,} | {' | '.join(rates)} |")
    print(f"\n{failed} misspelt names lacked their one diagnostic with the right name.")
    print(f"{skipped} words had no misspelling that is far from every other word.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
