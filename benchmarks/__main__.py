"""Runs the benchmarks and prints a figure a line. A run of all rows updates the docs."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import builds, page, proofs, reviewing, search, startup, tools, turns

ROWS = {
    "memory": turns.memory,
    "sqlite": turns.sqlite,
    "journal": turns.journal,
    "guarantees": turns.guarantees,
    "late": turns.late,
    "start": startup.start,
    "mcp": tools.call,
    "demo": builds.demo,
    "flows": builds.flows,
    "chain": builds.chain,
    "steps": builds.steps,
    "help": startup.usage,
    "search": search.passages,
    "editor": builds.edits,
    "verify": proofs.verify,
    "cover": reviewing.cover,
    "diff": reviewing.diff,
}
LINE = "{:<50}{:>10}  {:<29}{:>10}  {}"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    args = parser.parse_args()
    if unknown := set(args.rows) - ROWS.keys():
        parser.error(f"no row is named {min(unknown)}; there are {', '.join(ROWS)}")
    os.environ["LANGSMITH_TRACING_V2"] = "false"  # overrides its other switches
    figures = []
    with tempfile.TemporaryDirectory(prefix="flowc-bench-") as scratch:
        for row in args.rows or ROWS:
            for figure in ROWS[row](Path(scratch)):
                figures.append(figure)
                print(LINE.format(*figure.cells()).rstrip(), flush=True)
    if not args.rows:
        page.write(figures)
        print("The figures are in docs/performance.md.")


main()
