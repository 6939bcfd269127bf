"""`flowc bundle`: write a folder that pip can install."""

import argparse
import keyword
import os
import re
import shlex
import sys
from pathlib import Path

from flowc.cli._project import add_project_arguments, print_diagnostics, project_paths

_FILES_LISTED = 20


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        required=True,
        help="the bundle's folder; the package takes its name",
    )
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")


def run(args: argparse.Namespace) -> int:
    from flowc.bundle import NameTaken, folder, plan
    from flowc.diagnostics.text import write
    from flowc.diagnostics.wording import count
    from flowc.output import OutputError
    from flowc.progress import progress

    output: Path = args.output
    name = Path(os.path.abspath(output)).name
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or keyword.iskeyword(name):
        args.parser.error(
            f"the package takes DIR's name, and `{name}` cannot be a package's:"
            " begin with a letter, and use letters, digits and `_`"
        )
    if os.path.lexists(output) and not os.path.isdir(output):
        args.parser.error(f"{output} is a file: DIR is the bundle's folder")
    paths = project_paths(args)
    try:
        with progress("Bundling"):
            bundle = plan(paths, name)
        if bundle.analysis.diagnostics:
            print_diagnostics(bundle.analysis, sys.stderr)
        if bundle.analysis.failed(args.strict):
            return 1
        folder.write(bundle.files, output)
    except NameTaken as error:
        args.parser.error(f"the package takes DIR's name, and {error}")
    except (OutputError, OSError) as error:
        print(f"error: {error}\nNothing was written.", file=sys.stderr)
        return 1

    packages = count(len(bundle.requirements), "required package")
    files = count(len(bundle.taken), "file")
    lines = [f"Bundled to {output}, with {packages} and {files} of the project."]
    data_first = sorted(bundle.taken, key=lambda path: path.endswith(".py"))
    lines += [f"  {path}" for path in data_first[:_FILES_LISTED]]
    if len(bundle.taken) > _FILES_LISTED:
        more = len(bundle.taken) - _FILES_LISTED
        lines.append(f"  and {more} more, listed in {output / folder.MANIFEST}")
    path = shlex.quote(os.path.join(os.curdir, output))
    lines.append(f"To run it: pip install {path} && python -m {name} serve")
    write("\n".join(lines) + "\n", sys.stdout)
    return 0
