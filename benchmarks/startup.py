"""Whole processes that do next to nothing: a first reply, and `flowc --help`."""

import sys
from functools import partial

from benchmarks import projects
from benchmarks.figures import Extra, Faster, Figure, Within
from benchmarks.measuring import FLOWC, interleaved, peak_memory, process_time

ROUNDS = 21


def _first_reply(player):
    code = "from benchmarks.first_reply import run; run()"
    return sys.executable, "-c", code, player


def start(scratch):
    one = projects.installed(projects.TRANSFER, scratch / "one/transfer")
    project = projects.many_flows(scratch / "1000 flows", 1000)
    thousand = projects.installed(project, scratch / "thousand/transfer")
    ours = _first_reply("with_flowc")
    cost = interleaved(
        ROUNDS,
        {
            "asyncio": partial(process_time, sys.executable, "-c", "import asyncio"),
            "one": partial(process_time, *ours, imports=one),
            "thousand": partial(process_time, *ours, imports=thousand),
        },
    )
    measure = "Process start to first reply"
    baseline = '`python -c "import asyncio"`', cost["asyncio"]
    yield Figure(measure, cost["one"], *baseline, Within(1.5))
    yield Figure(f"{measure}, 1,000 flows", cost["thousand"], *baseline, Within(2))

    measure = "Memory after the first reply"
    floor = "by hand", peak_memory(*_first_reply("by_hand"))
    yield Figure(measure, peak_memory(*ours, imports=one), *floor, Extra(8))
    size = peak_memory(*ours, imports=thousand)
    yield Figure(f"{measure}, 1,000 flows", size, *floor, Extra())


def peers(scratch):
    one = projects.installed(projects.TRANSFER, scratch / "one/transfer")
    names = {"with_burr": "Burr", "with_langgraph": "LangGraph"}
    commands = {player: _first_reply(player) for player in ("with_flowc", *names)}
    cost = interleaved(
        5, {p: partial(process_time, *c, imports=one) for p, c in commands.items()}
    )
    size = {p: peak_memory(*command, imports=one) for p, command in commands.items()}
    for measure, result, goal in (
        ("Process start to first reply", cost, Faster()),
        ("Memory after the first reply", size, Extra()),
    ):
        for player, name in names.items():
            yield Figure(measure, result["with_flowc"], name, result[player], goal)


def usage(scratch):
    cost = interleaved(
        ROUNDS,
        {
            "help": partial(process_time, FLOWC, "--help"),
            "pass": partial(process_time, sys.executable, "-c", "pass"),
        },
    )
    baseline = "`python -c pass`", cost["pass"]
    yield Figure("`flowc --help`", cost["help"], *baseline, Within(4))
