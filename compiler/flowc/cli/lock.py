"""`flowc lock`: record what the live servers and agents offer, or compare with it."""

import argparse
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

from flowc.cli._project import add_project_arguments, print_diagnostics, project_paths

if TYPE_CHECKING:
    from flowc.analysis import Analysis


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing; describe any drift, and fail if there is some",
    )
    parser.add_argument(
        "--only",
        metavar="NAME",
        action="append",
        default=[],
        help="ask this MCP server or agent alone, and keep the rest (may be repeated)",
    )


def run(args: argparse.Namespace) -> int:
    from flowc.analysis import analyse
    from flowc.atomic import replace_file
    from flowc.diagnostics.text import inert, one_line, write
    from flowc.lock import FILE_NAME, update
    from flowc.lock.drift import describe_drift

    analysis = analyse(project_paths(args))
    if _report_obstacles(analysis, reads_lock=args.check or bool(args.only)):
        return 1
    project, names = analysis.project, update.lockable(analysis.project)
    for name in args.only:
        if name not in names:
            known = ", ".join(names) or "none"
            args.parser.error(f"no server or agent to lock is named {name} (there are: {known})")
    file = project.root / FILE_NAME
    if not names and not file.exists():
        print("Nothing to lock: the project has no MCP server, and no card given by URL.")
        return 0

    def progress(line: str) -> None:
        write(inert(f"{one_line(line)}\n"), sys.stderr)

    lock = update.refreshed(project, args.only, progress)
    if lock is None:
        progress(f"{FILE_NAME} was {'not checked' if args.check else 'left as it was'}.")
        return 1
    drift = [] if project.lock.damaged else describe_drift(project.lock, lock, project)
    write(inert("".join(f"{one_line(line)}\n" for line in drift)), sys.stdout)
    if not drift and not project.lock.damaged:
        print(f"{FILE_NAME} is up to date.")
        return 0
    if args.check:
        print(f"{FILE_NAME} is out of date: run `flowc lock`.")
        return 1
    try:
        replace_file(file, lock.text().encode(errors="backslashreplace"))
    except OSError as error:
        progress(f"error: cannot write {file}: {(error.strerror or '').lower()}")
        return 1
    print(f"Wrote {FILE_NAME}.")
    return 0


def _report_obstacles(analysis: "Analysis", reads_lock: bool) -> bool:
    """A file that cannot be read may define a server. Other mistakes can wait."""
    from flowc.diagnostics.codes import loading
    from flowc.diagnostics.codes.lock import LOCK_TOO_NEW
    from flowc.lock import FILE_NAME

    obstacles = [
        found
        for found in analysis.diagnostics
        if found.severity == "error"
        and (
            reads_lock or found.code is LOCK_TOO_NEW
            if found.span.file == FILE_NAME
            else found.code in vars(loading).values()
        )
    ]
    if obstacles:
        print_diagnostics(replace(analysis, diagnostics=obstacles), sys.stderr)
    return bool(obstacles)
