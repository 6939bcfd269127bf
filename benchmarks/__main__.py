"""Runs the benchmarks and prints a figure a line."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import builds, startup, tools, turns

ROWS = {
    "memory": turns.memory,
    "sqlite": turns.sqlite,
    "late": turns.late,
    "start": startup.start,
    "peers": startup.peers,
    "mcp": tools.call,
    "demo": builds.demo,
    "flows": builds.flows,
    "steps": builds.steps,
    "help": startup.usage,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    args = parser.parse_args()
    if unknown := set(args.rows) - ROWS.keys():
        parser.error(f"no row is named {min(unknown)}; there are {', '.join(ROWS)}")
    os.environ["LANGSMITH_TRACING_V2"] = "false"  # overrides its other switches
    with tempfile.TemporaryDirectory(prefix="flowc-bench-") as scratch:
        for row in args.rows or ROWS:
            for figure in ROWS[row](Path(scratch)):
                print("{:<48}{:>10}  {:<30}{:>10}  {:<16}{}".format(*figure.cells()))


main()
