"""`flowc lsp`: the language server, on standard input and output."""

import argparse
import signal
from pathlib import Path

from flowc.cli._project import add_project_arguments, project_paths


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument(
        "--stdio", action="store_true", help="accepted because some editors pass it"
    )


def run(args: argparse.Namespace) -> int:
    from flowc.load import ProjectPaths
    from flowc.lsp.features import create_server

    paths = project_paths(args)
    is_given = args.project != Path() or paths != ProjectPaths(paths.root)
    # Ctrl-C ends it at once. Python would wait for the thread that reads standard input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    create_server(paths if is_given else None).start_io()
    return 0
