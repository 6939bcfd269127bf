"""`flowc diff`: show what a change does to an assistant's conversations."""

import argparse
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from flowc.cli._project import add_place_arguments, folder_prefix, print_diagnostics, project_paths
from flowc.progress import progress

if TYPE_CHECKING:
    from flowc import ir
    from flowc.diff.changes import Report

_KINDS = ("behaviour", "wording", "understanding", "access", "guarantee", "unknown")
_FATES = ("stranded", "skips")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a project's folder, or a git ref")
    parser.add_argument(
        "new", metavar="NEW", nargs="?", help="likewise (default: the working tree)"
    )
    parser.add_argument(
        "--project",
        metavar="DIR",
        type=Path,
        help="the project in the working tree, and so in a git ref (default: the current folder)",
    )
    parser.add_argument("--format", choices=("text", "json", "markdown"), default="text")
    parser.add_argument(
        "--store", metavar="URL", help="count the conversations that wait there; it is only read"
    )
    parser.add_argument(
        "--fail-on",
        metavar="KIND",
        nargs="+",
        action="extend",
        default=[],
        choices=_KINDS + _FATES,
        help=f"exit with 1 if there is any: {', '.join(_KINDS + _FATES)}",
    )
    parser.add_argument(
        "--write",
        metavar="FILE",
        type=Path,
        help="save the conversations as tests of the new behaviour",
    )
    add_place_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from flowc.diagnostics.text import write
    from flowc.diff.compare import compare
    from flowc.diff.formats import FORMATS
    from flowc_runtime import FlowcError

    # With a ref and a folder, the ref is read where the folder is.
    folders = [Path(side) for side in (args.new, args.old) if side and os.path.isdir(side)]
    home = args.project or (folders[0] if folders and args.new else Path())
    if not os.path.isdir(home):
        args.parser.error(f"--project: {home} is not a folder")
    with ExitStack() as stack:
        old, new = (_project(args, side, home, stack) for side in (args.old, args.new or str(home)))
        if old is None or new is None:
            return 1
        try:
            with progress("Comparing conversations"):
                report = compare(old, new, args.store)
        except FlowcError as error:
            print(f"error: the store cannot be read: {error}", file=sys.stderr)
            return 1
    if args.write and not _save(args.write, report, new):
        return 1
    shown = new.root if os.path.isdir(args.new or home) else home
    write(FORMATS[args.format](report, new, folder_prefix(shown)), sys.stdout)
    found = {*(it.kind for it in report.changes), *(it for it in _FATES if getattr(report, it))}
    return int(not found.isdisjoint(args.fail_on))


def _project(
    args: argparse.Namespace, side: str, home: Path, stack: ExitStack
) -> "ir.Project | None":
    """None, with the reason on stderr, if the side does not compile."""
    from flowc.analysis import analyse
    from flowc.diff.sides import NoSuchSide, opened

    try:
        root = stack.enter_context(opened(side, home))
    except NoSuchSide as error:
        args.parser.error(str(error))
    # A relative path lies in each side's own folder.
    places = {
        option: [root / it for it in given] if isinstance(given, list) else root / given
        for option in ("data", "domain", "config", "endpoints", "sub_agents")
        if (given := getattr(args, option))
    }
    with progress(f"Checking {side}"):
        analysis = analyse(
            project_paths(argparse.Namespace(**vars(args) | places | {"project": root}))
        )
    if not analysis.failed():
        return analysis.project
    print_diagnostics(analysis, sys.stderr)
    name = "the working tree" if side == "." else side
    print(f"error: {name} does not compile, so nothing was compared", file=sys.stderr)
    return None


def _save(file: Path, report: "Report", project: "ir.Project") -> bool:
    from flowc.atomic import replace_file
    from flowc.testing.conversation import Conversation
    from flowc.testing.writing import write_tests

    conversations = [
        Conversation(": ".join(filter(None, (it.flow, it.message.replace("`", "")))), it.turns)
        for it in report.changes
        if it.kind == "behaviour"
    ]
    try:
        if conversations:
            file.parent.mkdir(parents=True, exist_ok=True)
            replace_file(file, write_tests(conversations, project).encode())
    except OSError as error:
        print(f"error: {file} cannot be written: {error.strerror}", file=sys.stderr)
        return False
    return True
