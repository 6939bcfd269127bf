"""`flowc verify`: prove a project's guarantees, or show the conversations that break them."""

import argparse
import math
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from flowc.cli._project import add_project_arguments, folder_prefix, project_paths
from flowc.cli.check import print_report
from flowc.progress import progress

if TYPE_CHECKING:
    from flowc.verify import Report


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument(
        "--format",
        choices=("text", "json", "github", "sarif"),
        default="text",
        help="how to print the verdicts (default: text)",
    )
    parser.add_argument(
        "--write", metavar="DIR", type=Path, help="save each conversation as a test, DIR/<name>.yml"
    )
    parser.add_argument(
        "--suggest", action="store_true", help="print a first guarantees.yml, and verify nothing"
    )
    parser.add_argument(
        "--time-limit",
        metavar="SECONDS",
        type=float,
        default=120,
        help="after this long, what is undecided is `unknown` (default: 120)",
    )


def run(args: argparse.Namespace) -> int:
    from flowc.analysis import analyse
    from flowc.diagnostics import formats
    from flowc.diagnostics.text import render_text, wants_colour, write
    from flowc.verify import report as reports
    from flowc.verify import verify
    from flowc.verify.suggest import suggest

    if not 0 < args.time_limit < math.inf:
        args.parser.error("--time-limit takes a number of seconds above 0")
    if args.suggest and (args.write or args.format != "text"):
        args.parser.error("--suggest prints YAML, so it goes with neither --format nor --write")
    if args.write and os.path.lexists(args.write) and not os.path.isdir(args.write):
        args.parser.error(f"{args.write} is a file: DIR is the folder for the tests")
    paths = project_paths(args)
    with progress("Checking the project"):
        analysis = analyse(paths)
    if analysis.failed():
        print_report(analysis, args.format, sys.stderr if args.suggest else sys.stdout)
        return 1
    if args.suggest:
        write(suggest(analysis.project), sys.stdout)
        return 0
    report, folder = verify(analysis.project, args.time_limit), folder_prefix(paths.root)
    if args.format == "json":
        text = reports.as_json(report)
    elif args.format == "text":
        # A proof of a guarantee that promises too little must not hide the warning that says so.
        files = {each.span.file for each in report.guarantees}
        warnings = [each for each in analysis.diagnostics if each.span.file in files]
        colour = wants_colour(sys.stdout)
        text = render_text(warnings, analysis.sources, colour=colour, folder=folder)
        text += reports.as_text(report, analysis.sources, colour, folder)
    else:
        render = formats.render_github if args.format == "github" else formats.render_sarif
        text = render(reports.as_diagnostics(report), folder)
    write(text, sys.stdout)
    if args.write:
        _write_tests(report, args.write)
    return int(not report.passed)


def _write_tests(report: "Report", folder: Path) -> None:
    from flowc.atomic import replace_file

    folder.mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    for result in (each for each in (*report.guarantees, *report.findings) if each.test):
        stem = re.sub(r"[^\w-]", "_", result.name)[:100]
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        replace_file(path := folder / f"{stem}.yml", (result.test or "").encode())
        print(f"Wrote {path}.", file=sys.stderr)
