"""`flowc compile`: write the package, or check that the written one is up to date."""

import argparse
import keyword
import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from flowc.cli._project import (
    add_project_arguments,
    diagnostics_text,
    folder_prefix,
    print_diagnostics,
    project_paths,
)
from flowc.progress import progress

if TYPE_CHECKING:
    from flowc.cache import Compiled
    from flowc.disk import ProjectPaths


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        required=True,
        help="the package's folder; its own name is the name to import",
    )
    parser.add_argument(
        "--check", action="store_true", help="write nothing; print a diff and fail if DIR is stale"
    )
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument(
        "--no-cache", action="store_true", help="neither read nor write the build cache"
    )


def run(args: argparse.Namespace) -> int:
    from flowc import output
    from flowc.cache import cached
    from flowc.diagnostics.text import wants_colour, write

    folder: Path = args.output
    if os.path.lexists(folder) and not os.path.isdir(folder):
        args.parser.error(f"{folder} is a file: DIR is the package's folder")
    if os.path.realpath(folder) == os.path.realpath(args.project):
        args.parser.error("DIR is the project itself: give the package a folder of its own")
    paths = project_paths(args)
    build = partial(_build, paths, args.strict)
    key = paths, args.strict, folder_prefix(paths.root), wants_colour(sys.stderr)
    if (compiled := build() if args.no_cache else cached(key, build)) is None:
        return 1
    write(compiled.warnings, sys.stderr)
    try:
        if args.check:
            return _check(compiled.files, folder)
        _write(compiled.files, folder, compiled.flows)
    except output.OutputError as error:
        print(f"error: {error}\nNothing was written.", file=sys.stderr)
        return 1
    return 0


def _build(paths: "ProjectPaths", strict: bool) -> "Compiled | None":
    """None if the project fails, which has then been reported."""
    from flowc.analysis import analyse
    from flowc.cache import Compiled
    from flowc.emit import emit

    with progress("Checking the project"):
        analysis = analyse(paths)
    if analysis.failed(strict):
        print_diagnostics(analysis, sys.stderr)
        return None
    with progress("Writing Python"):
        files = emit(analysis.project)
    warnings = diagnostics_text(analysis, sys.stderr) if analysis.diagnostics else ""
    return Compiled(files, sum(1 for _ in analysis.project.own_flows()), warnings)


def _write(files: dict[str, str], folder: Path, flows: int) -> None:
    from flowc import output
    from flowc.diagnostics.text import write
    from flowc.diagnostics.wording import count

    changes = output.write(files, folder)
    outcome = f"{count(len(changes), 'file')} changed" if changes else "no change"
    write(f"Compiled {count(flows, 'flow')} to {folder} ({outcome}).\n", sys.stdout)
    name = Path(os.path.abspath(folder)).name
    if not name.isidentifier() or keyword.iskeyword(name):
        advice = "Name the folder with letters, digits and `_`."
        print(f"note: `import {name}` is not Python. {advice}", file=sys.stderr)
    elif name in sys.stdlib_module_names:
        print(f"note: Python has a `{name}` module of its own.", file=sys.stderr)
    elif name == "flowc_runtime":
        print(f"note: a package named `{name}` hides the runtime that it needs.", file=sys.stderr)


def _check(files: dict[str, str], folder: Path) -> int:
    from flowc import output
    from flowc.diagnostics.text import write
    from flowc.diagnostics.wording import count
    from flowc.emit import SOURCE_MAP

    changes = output.compare(files, folder)
    stale = [change for change in changes if change.path != SOURCE_MAP]
    again = "Run the same command without --check."
    if not folder.exists():
        lines = [f"{folder} does not exist. {again}"]
    elif stale:
        lines = [line for change in stale for line in change.diff()]
        lines.append(f"{folder} is stale: {count(len(stale), 'file')} would change. {again}")
    elif changes:
        lines = [f"{folder} is up to date, but for its source map: YAML lines have moved."]
    else:
        lines = [f"{folder} is up to date."]
    write("\n".join(lines) + "\n", sys.stdout)
    return int(bool(stale))
