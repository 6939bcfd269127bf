"""`flowc cover`: write tests that take every step, or check that the written ones are current."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from flowc.cli._project import add_project_arguments, analyse_project, folder_prefix
from flowc.progress import progress

if TYPE_CHECKING:
    from flowc.cover.suite import Suite

_NOUNS = {"step": "steps", "branch": "branches", "rejection": "rejections", "failure": "failures"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument(
        "-o", "--output", metavar="DIR", type=Path, required=True, help="the tests' folder"
    )
    parser.add_argument(
        "--check", action="store_true", help="write nothing; print a diff and fail if DIR is stale"
    )


def run(args: argparse.Namespace) -> int:
    from flowc import output
    from flowc.cover.suite import SUFFIX, generate
    from flowc.diagnostics.text import write
    from flowc.diagnostics.wording import count

    folder: Path = args.output
    if os.path.lexists(folder) and not os.path.isdir(folder):
        args.parser.error(f"{folder} is a file: DIR is the tests' folder")
    if os.path.realpath(folder) == os.path.realpath(args.project):
        args.parser.error("DIR is the project itself: give the tests a folder of their own")
    analysis = analyse_project(args, warnings=False)
    if analysis.failed(strict=False):
        return 1
    with progress("Exploring conversations"):
        suite = generate(analysis.project)
    try:
        changes = (output.compare if args.check else output.write)(suite.files, folder, SUFFIX)
    except output.OutputError as error:
        print(f"error: {error}\nNothing was written.", file=sys.stderr)
        return 1
    lines = _coverage(suite, folder_prefix(analysis.project.root))
    changed, again = count(len(changes), "file"), "Run the same command without --check."
    if not args.check:
        outcome = f"{changed} changed" if changes else "no change"
        lines.append(f"Wrote {count(suite.cases, 'case')} to {folder} ({outcome}).")
    elif not changes:
        lines.append(f"{folder} is up to date.")
    elif not folder.exists():
        lines = [f"{folder} does not exist. {again}"]
    else:
        lines = [line for change in changes for line in change.diff()]
        lines.append(f"{folder} is stale: {changed} would change. {again}")
    write("\n".join(lines) + "\n", sys.stdout)
    return int(args.check and bool(changes))


def _coverage(suite: "Suite", prefix: str) -> list[str]:
    lines = [
        f"  {prefix}{it.span.file}:{it.span.line}: {it.what}: {it.reason}" for it in suite.missed
    ]
    shares = [
        f"{suite.taken[kind]} of {total} {noun}"
        for kind, noun in _NOUNS.items()
        if (total := suite.goals[kind])
    ]
    return [*["Not reached:"] * bool(lines), *lines, f"Taken: {', '.join(shares) or 'no step'}."]
