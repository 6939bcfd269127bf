"""`flowc compile`, as a whole process that writes a new folder; and `flowc lsp`."""

import sys
import tempfile
from functools import partial

from benchmarks import projects
from benchmarks.figures import Figure, Within, mebibytes
from benchmarks.measuring import FLOWC, ROOT, interleaved, peak_memory, process_time, run

CALM_DEMO = ROOT.parent / "shared/corpus/calm-demo"

_IMPORTS = "import black, jinja2, lark, pydantic, yaml"
_LOAD = """
import pathlib, sys, yaml
for file in pathlib.Path(sys.argv[1]).rglob("*.yml"):
    yaml.load(file.read_text(), yaml.CSafeLoader)
"""
_SECOND_BUILD = """
import gc, sys, time
from flowc.cli import main
gc.disable()  # as the command does
first, second, folder = sys.argv[1:]
assert main(["compile", first, "-o", folder + "/first"]) == 0
started = time.process_time()
assert main(["compile", second, "-o", folder + "/second"]) == 0
print(time.process_time() - started)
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
    """Timed after a first, tiny build, or the cost of starting would hide any growth."""
    flows = {n: projects.long_flow(scratch / f"{n} steps", n) for n in (4, 500, 2000)}

    def a_step(count):
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            output = run(sys.executable, "-c", _SECOND_BUILD, flows[4], flows[count], folder)
        return float(output.split()[-1]) / count

    cost = interleaved(9, {n: partial(a_step, n) for n in (500, 2000)})
    measure = "Compiling a step, in a flow of 2,000"
    yield Figure(measure, cost[2000], "in a flow of 500", cost[500], Within(1.25))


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
