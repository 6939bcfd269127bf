"""`flowc compile`, as a whole process that writes a new folder; and `flowc lsp`."""

import os
import shutil
import sys
import tempfile
from functools import partial

from benchmarks import projects
from benchmarks.figures import Figure, mebibytes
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
assert main(["compile", first, "-o", folder + "/first", "--no-cache"]) == 0
started = time.process_time()
assert main(["compile", second, "-o", folder + "/second", "--no-cache"]) == 0
print(time.process_time() - started)
"""


def demo(scratch):
    if not _has_demo():
        return
    cost = interleaved(
        9,
        {
            "build": partial(first_build, CALM_DEMO, scratch),
            "imports": partial(process_time, sys.executable, "-c", _IMPORTS),
        },
    )
    baseline = "importing its five libraries", cost["imports"]
    yield Figure("Compiling `calm-demo`", cost["build"], *baseline)


def flows(scratch):
    hundred, thousand = (projects.many_flows(scratch / f"{n} flows", n) for n in (100, 1000))
    edited = shutil.copytree(thousand, scratch / "edited flows")
    cost = interleaved(
        5,
        {
            "thousand": partial(first_build, thousand, scratch),
            "yaml": partial(process_time, sys.executable, "-c", _LOAD, thousand),
            "hundred": partial(first_build, hundred, scratch),
            "unchanged": partial(_recompile, edited, scratch),
            "changed": partial(_recompile, edited, scratch, change=True),
        },
    )
    ours = "Compiling 1,000 flows", cost["thousand"]
    yield Figure(*ours, "loading their YAML", cost["yaml"])
    yield Figure(*ours, "100 flows", cost["hundred"])
    for name, what in (("unchanged", "nothing"), ("changed", "one flow")):
        measure = f"Compiling them again, {what} changed"
        yield Figure(measure, cost[name], "loading their YAML", cost["yaml"])
    size = first_build(thousand, scratch, peak_memory)
    yield Figure("Memory to compile 1,000 flows", size, show=mebibytes)


def chain(scratch):
    """Memory is counted beyond that of a chain of 4, or the compiler's own would hide growth."""
    chains = {n: projects.chain(scratch / f"chain of {n}", n) for n in (4, 400, 1600)}
    size = {n: first_build(project, scratch, peak_memory) for n, project in chains.items()}
    longer, shorter = size[1600] - size[4], size[400] - size[4]
    measure = "Memory for a chain of 1,600 called flows"
    yield Figure(measure, longer, "a chain of 400", shorter, show=mebibytes)
    cost = interleaved(3, {n: partial(first_build, chains[n], scratch) for n in (400, 1600)})
    yield Figure("Compiling that chain", cost[1600], "a chain of 400", cost[400])


def steps(scratch):
    """Timed after a first, tiny build, or the cost of starting would hide any growth."""
    flows = {n: projects.long_flow(scratch / f"{n} steps", n) for n in (4, 500, 2000)}

    def a_step(count):
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            output = run(sys.executable, "-c", _SECOND_BUILD, flows[4], flows[count], folder)
        return float(output.split()[-1]) / count

    cost = interleaved(9, {n: partial(a_step, n) for n in (500, 2000)})
    measure = "Compiling a step, in a flow of 2,000"
    yield Figure(measure, cost[2000], "in a flow of 500", cost[500])


def edits(scratch):
    if not _has_demo():
        return
    from benchmarks import editor

    median = editor.measure(CALM_DEMO)["edit_median_ms"] / 1000
    measure = "An edit to its diagnostics, `calm-demo`"
    yield Figure(measure, median)


def _has_demo():
    if not (found := CALM_DEMO.is_dir()):
        print(f"skipped: there is no {CALM_DEMO}", file=sys.stderr)
    return found


def first_build(project, scratch, measure=process_time):
    """A first build: into a new folder, and it fills an empty cache."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        os.environ["FLOWC_CACHE_DIR"] = f"{folder}/cache"
        cost = measure(FLOWC, "compile", project, "-o", f"{folder}/assistant")
    os.environ["FLOWC_CACHE_DIR"] = str(scratch / "cache")
    return cost


def _recompile(project, scratch, change=False):
    """Over the package and with the cache that the last call left."""
    if change:
        flow = project / "data/transfer_1.yml"
        flow.write_text(flow.read_text().replace(" > ", " > 1"))
    os.environ["FLOWC_CACHE_DIR"] = str(scratch / "cache")
    return process_time(FLOWC, "compile", project, "-o", scratch / "recompiled")
