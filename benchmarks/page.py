"""Puts a whole run's figures in docs/performance.md, its chart and the README."""

import os
import platform
import re
import sqlite3
from importlib.metadata import version
from pathlib import Path

from benchmarks.chart import chart
from benchmarks.figures import HEADINGS
from benchmarks.measuring import ROOT


def write(figures):
    (ROOT / "docs/images/performance.svg").write_text(chart(figures), "utf-8")
    _fill(ROOT / "docs/performance.md", f"{_table(figures)}\n\n{_machine()}")
    _fill(ROOT / "README.md", _headlines(figures))


def _fill(page, text):
    """Replaces what stands between the page's two marks."""
    marked = re.compile(r"(?<=<!-- make bench -->\n).*?(?=<!-- end -->)", re.DOTALL)
    page.write_text(marked.sub(lambda _: f"{text}\n", page.read_text("utf-8")), "utf-8")


def _table(figures):
    rows, previous = [HEADINGS, ["---", "--:", "---", "--:", "---"]], None
    for figure in figures:
        cells = figure.cells()
        rows.append(["", "", *cells[2:]] if figure.measure == previous else cells)
        previous = figure.measure
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _headlines(figures):
    by_name = {(figure.measure, figure.baseline): figure for figure in figures}
    lines = []
    for measure in ("A turn, in memory", "Process start to first reply"):
        burr, langgraph = by_name[measure, "Burr"], by_name[measure, "LangGraph"]
        lines.append(
            f"- {measure}: {burr.show(burr.ours)} of CPU, {burr.result} as Burr"
            f" and {langgraph.result} as LangGraph."
        )
    build = by_name["Compiling 1,000 flows", "100 flows"]
    hundred, thousand = build.show(build.theirs), build.show(build.ours)
    return "\n".join([*lines, f"- Compiling 100 flows: {hundred}; 1,000: {thousand}."])


def _machine():
    described = Path("/proc/cpuinfo")
    named = described.exists() and re.search("model name.*: (.*)", described.read_text())
    processor = named[1] if named else platform.machine()
    return (
        f"Machine: {os.cpu_count()} cores of {processor}, {platform.system()},"
        f" Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}.\n"
        f"Burr {version('apache-burr')}, LangGraph {version('langgraph')},"
        f" MCP SDK {version('mcp')}."
    )
