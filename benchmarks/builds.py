"""`flowc compile`, as a whole process that writes a new folder; and `flowc lsp`."""

import sys
import tempfile
from functools import partial

from benchmarks import projects
from benchmarks.figures import Figure, Within, mebibytes
from benchmarks.measuring import FLOWC, ROOT, interleaved, peak_memory, process_time

CALM_DEMO = ROOT.parent / "shared/corpus/calm-demo"

_IMPORTS = "import black, jinja2, lark, pydantic, yaml"
_LOAD = """
import pathlib, sys, yaml
for file in pathlib.Path(sys.argv[1]).rglob("*.yml"):
    yaml.load(file.read_text(), yaml.CSafeLoader)
"""


def demo(scratch):
    if not _has_demo():
        return
    cost = interleaved(
        9,
        {
            "build": partial(_compile, CALM_DEMO, scratch),
            "imports": partial(process_time, sys.executable, "-c", _IMPORTS),
        },
    )
    baseline = "importing its five libraries", cost["imports"]
    yield Figure("Compiling `calm-demo`", cost["build"], *baseline, Within(2.5))


def flows(scratch):
    hundred, thousand = (projects.many_flows(scratch / f"{n} flows", n) for n in (100, 1000))
    cost = interleaved(
        3,
        {
            "thousand": partial(_compile, thousand, scratch),
            "yaml": partial(process_time, sys.executable, "-c", _LOAD, thousand),
            "hundred": partial(_compile, hundred, scratch),
        },
    )
    ours = "Compiling 1,000 flows", cost["thousand"]
    yield Figure(*ours, "loading their YAML", cost["yaml"], Within(10))
    yield Figure(*ours, "100 flows", cost["hundred"], Within(10))
    size = _compile(thousand, scratch, peak_memory)
    yield Figure("Memory to compile 1,000 flows", size, "the limit", 500, Within(1), mebibytes)


def steps(scratch):
    """What 4 steps cost is taken off, or the fixed cost would hide any growth."""
    flows = {n: projects.long_flow(scratch / f"{n} steps", n) for n in (4, 500, 2000)}
    cost = interleaved(5, {n: partial(_compile, flows[n], scratch) for n in flows})
    short, long = ((cost[n] - cost[4]) / (n - 4) for n in (500, 2000))
    measure = "Compiling a step, in a flow of 2,000"
    yield Figure(measure, long, "in a flow of 500", short, Within(1.25))


def edits(scratch):
    if not _has_demo():
        return
    from benchmarks import editor

    median = editor.measure(CALM_DEMO)["edit_median_ms"] / 1000
    measure = "An edit to its diagnostics, `calm-demo`"
    yield Figure(measure, median, "the limit", editor.TARGET_MS / 1000, Within(1))


def _has_demo():
    if not (found := CALM_DEMO.is_dir()):
        print(f"skipped: there is no {CALM_DEMO}", file=sys.stderr)
    return found


def _compile(project, scratch, measure=process_time):
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        return measure(FLOWC, "compile", project, "-o", f"{folder}/assistant")
