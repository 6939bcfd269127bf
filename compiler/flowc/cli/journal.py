"""`flowc journal`: read a served conversation, or write it as a test."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from flowc.cli._project import add_project_arguments, analyse_project
from flowc_runtime.chat import journal
from flowc_runtime.errors import FlowcError

if TYPE_CHECKING:
    from flowc_runtime.host.journal import Entry


def configure(parser: argparse.ArgumentParser) -> None:
    journal.configure(parser)
    parser.add_argument(
        "--as-test",
        metavar="FILE",
        type=Path,
        help="write the conversation as a test of PROJECT that needs no model and no server",
    )
    add_project_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if not args.store:
        args.parser.error("say where the conversation is, with --store or FLOWC_STORE_URL")
    try:
        entries = journal.load(args.store, args.id)
        if args.as_test:
            return _write_test(entries, args)
    except FlowcError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    journal.show(entries, args.format)
    return 0


def _write_test(entries: "list[Entry]", args: argparse.Namespace) -> int:
    import asyncio

    from flowc.atomic import replace_file
    from flowc.build import Build
    from flowc.replay.as_test import HEADER, as_test
    from flowc_runtime.chat.transcript import printable

    path: Path = args.as_test
    try:
        if path.exists() and (old := path.read_bytes()) and not old.startswith(HEADER.encode()):
            raise FlowcError(f"{path} was not written by this command; name another file")
        if args.project == Path():  # from elsewhere, the file's place tells the project
            folders = (folder for folder in (Path(), *path.absolute().parents))
            args.project = next(filter(_is_project, folders), args.project)
        analysis = analyse_project(args, warnings=False)
        if analysis.failed(strict=False):
            return 1
        with Build(analysis.project) as build:
            name = f"the conversation {args.id}"
            test = asyncio.run(as_test(name, entries, analysis.project, build.assistant))
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, test.text.encode())
    except OSError as error:
        raise FlowcError(f"{path}: {error.strerror}") from None
    for note in test.notes:
        print(printable(f"warning: {note}"), file=sys.stderr)
    print(f"Wrote {test.turns} of {len(entries)} turns to {path}.")
    return 0


def _is_project(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("domain.yml", "domain.yaml", "domain"))
