"""Whole processes that do next to nothing: a first reply, and `flowc --help`."""

import sys
from functools import partial

from benchmarks import projects
from benchmarks.figures import Figure, as_fast, difference, mebibytes
from benchmarks.measuring import FLOWC, interleaved, peak_memory, process_time
from benchmarks.players import NAMES

ROUNDS = 15
_CODE = "from benchmarks.first_reply import run; run()"


def start(scratch):
    one = projects.installed(projects.TRANSFER, scratch / "one/transfer")
    project = projects.many_flows(scratch / "1000 flows", 1000)
    thousand = projects.installed(project, scratch / "thousand/transfer")

    def contenders(measure):
        def first_reply(player, package):
            return partial(measure, sys.executable, "-c", _CODE, player, imports=package)

        return {
            "asyncio": partial(measure, sys.executable, "-c", "import asyncio"),
            "one": first_reply("with_flowc", one),
            "thousand": first_reply("with_flowc", thousand),
            **{name: first_reply(player, one) for player, name in NAMES.items()},
        }

    measure = "Process start to first reply"
    cost = interleaved(ROUNDS, contenders(process_time))
    baseline = '`python -c "import asyncio"`', cost["asyncio"]
    yield Figure(measure, cost["one"], *baseline)
    for peer in ("Burr", "LangGraph"):
        yield Figure(measure, cost["one"], peer, cost[peer], as_fast)
    yield Figure(measure, cost["one"], "by hand", cost["by hand"])
    yield Figure(f"{measure}, 1,000 flows", cost["thousand"], *baseline)

    measure = "Memory after the first reply"
    size = {name: peak() for name, peak in contenders(peak_memory).items()}
    floor = "by hand", size["by hand"]
    yield Figure(measure, size["one"], *floor, difference, mebibytes)
    for peer in ("Burr", "LangGraph"):
        yield Figure(measure, size["one"], peer, size[peer], difference, mebibytes)
    yield Figure(f"{measure}, 1,000 flows", size["thousand"], *floor, difference, mebibytes)


def usage(scratch):
    cost = interleaved(
        ROUNDS,
        {
            "help": partial(process_time, FLOWC, "--help"),
            "pass": partial(process_time, sys.executable, "-c", "pass"),
        },
    )
    baseline = "`python -c pass`", cost["pass"]
    yield Figure("`flowc --help`", cost["help"], *baseline)
