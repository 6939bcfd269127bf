"""`flowc cover` and `flowc diff`, as whole processes."""

import shutil
from functools import partial

from benchmarks import projects
from benchmarks.builds import CALM_DEMO
from benchmarks.figures import Figure
from benchmarks.measuring import FLOWC, interleaved, process_time, run


def cover(scratch):
    subjects = {"100 flows": projects.many_flows(scratch / "100 flows", 100)}
    if CALM_DEMO.is_dir():
        subjects["`calm-demo`"] = CALM_DEMO
    for number, (name, project) in enumerate(subjects.items()):
        cost = _beside_check(project, "cover", project, "-o", scratch / f"tests {number}")
        measure = f"Writing the tests of {name}"
        yield Figure(measure, cost["ours"], "checking the project", cost["check"])


def diff(scratch):
    """One flow's limit moves by one, and the command must find that."""
    for count in (100, 1000):
        old = projects.many_flows(scratch / f"{count} flows", count)
        new = shutil.copytree(old, scratch / f"{count} flows, one changed")
        flow = new / "data/transfer_1.yml"
        flow.write_text(flow.read_text().replace("> 1001", "> 1002"))
        assert "1 change: 1 behaviour" in run(FLOWC, "diff", old, new)
        cost = _beside_check(new, "diff", old, new)
        measure = f"Finding one change among {count:,} flows"
        yield Figure(measure, cost["ours"], "checking one side", cost["check"])


def _beside_check(project, *arguments):
    ours, check = (partial(process_time, FLOWC, *it) for it in (arguments, ("check", project)))
    return interleaved(3, {"ours": ours, "check": check})
