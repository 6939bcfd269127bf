"""Holds `flowc verify` against a random walker. To run many: `python -m tests.support.differential`."""

import asyncio
import sys
import tempfile
from collections import Counter
from pathlib import Path

from flowc.analysis import analyse
from flowc.build import Build
from flowc.explore.machine import quiet
from flowc.load import ProjectPaths
from flowc.verify import verify
from tests.support.careless_projects import Careless
from tests.support.projects import write_project
from tests.support.walker import Walker


def project_of(seed, folder):
    """None if the author's slips have made a project that does not compile."""
    careless = Careless(seed)
    analysis = analyse(ProjectPaths(write_project(folder, files=careless.files)))
    return None if analysis.failed() else (careless, analysis.project)


def walked(careless, project, seed, turns):
    walker = Walker(careless, seed)
    with Build(project) as build, quiet():
        asyncio.run(walker.walk(build.assistant, turns))
    return walker


def contradictions(report, walker):
    for name, verdict in ((each.name, each.verdict) for each in report.guarantees):
        if verdict in ("proved", "vacuous") and name in walker.broken:
            yield f"{name} is {verdict}, and broken by {walker.broken[name]}"
        elif verdict == "vacuous" and name in walker.reached:
            yield f"{name} is vacuous, and was reached"


def main(first=0, count=100, turns=4000):
    verdicts, wrong = Counter(), 0
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as folder:
            if not (made := project_of(seed, Path(folder))):
                continue
            report, walker = verify(made[1], 3600, findings=False), walked(*made, seed, turns)
        verdicts.update(each.verdict for each in report.guarantees)
        print(f"seed {seed}: so far {dict(verdicts)}", flush=True)
        for each in (each for each in report.guarantees if each.verdict == "unknown"):
            found = "the walker breaks it" if each.name in walker.broken else each.reason
            print(f"seed {seed}: {each.name} is unknown: {found}", flush=True)
        for contradiction in contradictions(report, walker):
            wrong += 1
            print(f"seed {seed}: WRONG: {contradiction}", flush=True)
    print(f"{dict(verdicts)}, {wrong} wrong")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
