"""`flowc check`: report a project's mistakes, and mend those that it can."""

import argparse
import sys
from typing import TYPE_CHECKING, TextIO

from flowc.cli._project import (
    add_project_arguments,
    folder_prefix,
    print_diagnostics,
    project_paths,
)
from flowc.progress import progress

if TYPE_CHECKING:
    from flowc.analysis import Analysis


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument(
        "--format",
        choices=("text", "json", "github", "sarif"),
        default="text",
        help="how to print the diagnostics (default: text)",
    )
    parser.add_argument(
        "--fix", action="store_true", help="apply the fixes that cannot change behaviour"
    )
    parser.add_argument(
        "--unsafe-fixes",
        action="store_true",
        help='with --fix, also apply each confident "did you mean"',
    )


def run(args: argparse.Namespace) -> int:
    from flowc.analysis import analyse
    from flowc.diagnostics.wording import count
    from flowc.fix import fix_project

    if args.unsafe_fixes and not args.fix:
        args.parser.error("--unsafe-fixes needs --fix")
    paths = project_paths(args)
    if args.fix:
        try:
            with progress("Fixing the project"):
                analysis, fixed = fix_project(paths, args.unsafe_fixes)
        except OSError as error:
            print(f"error: cannot fix {error.filename}: {error.strerror}", file=sys.stderr)
            return 1
        remarks = sys.stdout if args.format == "text" else sys.stderr
        print(f"Fixed {count(fixed, 'problem')}.", file=remarks)
    else:
        with progress("Checking the project"):
            analysis = analyse(paths)
    print_report(analysis, args.format, sys.stdout)
    if args.format == "text":
        fixes = [diagnostic.fix for diagnostic in analysis.diagnostics if diagnostic.fix]
        if fixes and not args.unsafe_fixes:
            flags = "--fix" if all(fix.safe for fix in fixes) else "--fix --unsafe-fixes"
            print(f"`flowc check {flags}` can mend {count(len(fixes), 'problem')}.")
    return int(analysis.failed(args.strict))


def print_report(analysis: "Analysis", format: str, stream: TextIO) -> None:
    from flowc.diagnostics import formats
    from flowc.diagnostics.text import write

    diagnostics, folder = analysis.diagnostics, folder_prefix(analysis.project.root)
    if format == "json":
        write(formats.render_json(diagnostics), stream)
    elif format == "github":
        write(formats.render_github(diagnostics, folder), stream)
    elif format == "sarif":
        write(formats.render_sarif(diagnostics, folder), stream)
    else:
        print_diagnostics(analysis, stream)
