"""`flowc init`: start a new assistant."""

import argparse
import shlex
import sys
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        metavar="DIR",
        type=Path,
        help="where to write it: a new folder, or `.` for this one",
    )


def run(args: argparse.Namespace) -> int:
    from flowc import starter
    from flowc.diagnostics.text import write

    folder: Path = args.folder
    if clashes := starter.clashes(folder):
        args.parser.error(
            f"{folder} already has {', '.join(clashes)}, and flowc init never"
            " overwrites: name a new folder"
        )
    try:
        written = starter.write(folder)
    except OSError as error:
        in_the_way = isinstance(error, FileExistsError)
        cause = "a file of that name is in the way" if in_the_way else error.strerror
        args.parser.error(f"cannot create {error.filename or folder}: {cause}")
    enter = "" if folder.samefile(".") else f"cd {shlex.quote(str(folder))} && "
    settings = []
    if "pyproject.toml" not in written:
        table = starter.files()["pyproject.toml"].decode().splitlines()
        settings = ["Add this to your pyproject.toml:", *(f"  {line}" for line in table), ""]
    lines = [
        f"Wrote an assistant in {folder}:",
        *(f"  {name}" for name in written),
        "",
        *settings,
        "Next, test it and talk to it. Neither needs a key.",
        f"  {enter}flowc test",
        "  flowc chat",
    ]
    write("".join(f"{line}\n" for line in lines), sys.stdout)
    return 0
