"""`flowc inspect`: serve the inspector on this machine."""

import argparse
import errno
import os
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from flowc.cli._project import (
    add_project_arguments,
    analyse_project,
    folder_prefix,
    located,
    project_paths,
)
from flowc_runtime.errors import FlowcError
from flowc_runtime.spec import environment

if TYPE_CHECKING:  # imported late, so that `--help` stays instant
    from flowc import ir
    from flowc.inspector.workspace import Shelf
    from flowc.testing.cases import Case

_USUAL_PORT = 5050


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument(
        "--port",
        metavar="N",
        type=int,
        help=f"on 127.0.0.1 (default: {_USUAL_PORT}, or a free one if that is taken)",
    )
    parser.add_argument(
        "--offline",
        action="store_true",
        help="understand messages with the offline matcher, even if a key is set",
    )
    parser.add_argument(
        "--no-browser", action="store_true", help="print the address, and open nothing"
    )
    group = parser.add_argument_group("a conversation to step through")
    either = group.add_mutually_exclusive_group()
    either.add_argument(
        "--test", metavar="PATH", type=Path, help="play the first case of this file or folder"
    )
    either.add_argument("--journal", metavar="ID", help="open this conversation's journal")
    group.add_argument(
        "-k", metavar="TEXT", default="", help="with --test, the first case with TEXT in its name"
    )
    group.add_argument(
        "--store",
        metavar="URL",
        default=environment.address("store"),
        help="the one that `serve` uses, which is only read (default: $FLOWC_STORE_URL)",
    )


def run(args: argparse.Namespace) -> int:
    import threading
    import webbrowser

    from flowc.inspector.app import Server
    from flowc.inspector.workspace import Workspace
    from flowc_runtime.host import project_folder

    if args.port is not None and not 0 <= args.port <= 65535:
        args.parser.error(f"--port: {args.port} is not between 0 and 65535")
    if args.k and not args.test:
        args.parser.error("-k chooses a case of --test")
    if args.journal is not None and not args.store:
        args.parser.error("say where the conversation is, with --store or FLOWC_STORE_URL")
    try:
        workspace = Workspace(project_paths(args), args.offline, _shelf(args))
    except FlowcError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    try:
        listener = _listen(args.port)
    except OSError as error:
        port = _USUAL_PORT if args.port is None else args.port
        print(f"error: port {port}: {os.strerror(error.errno or 0)}", file=sys.stderr)
        return 1
    with listener, project_folder.entered(workspace.paths.root):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        print(f"The inspector is at {url} (Ctrl-C stops it).", flush=True)
        if not args.no_browser and _has_screen():
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server = Server(workspace)
        server.run([listener])
    return 0 if server.started else 1


def _shelf(args: argparse.Namespace) -> "Shelf":
    """What cannot be opened is refused here, before a browser shows something else."""
    from flowc.inspector.opening import Journal, TestFile
    from flowc.inspector.workspace import Shelf
    from flowc_runtime.chat import journal

    shelf = Shelf(store=args.store or None)
    if args.journal is not None:
        entries = journal.load(args.store, args.journal)
        _project(args)
        return shelf._replace(first=Journal(args.journal, entries))
    if args.test:
        path, project = located(args, args.test, "--test"), _project(args)
        case = _first_case(args, project, path)
        first = TestFile(project.root / case.file, case.key, args.offline)
        return shelf._replace(first=first, tests=[path])
    return shelf


def _project(args: argparse.Namespace) -> "ir.Project":
    if (analysis := analyse_project(args, warnings=False)).failed():
        raise FlowcError("a conversation can be opened only in a project that has no errors")
    return analysis.project


def _first_case(args: argparse.Namespace, project: "ir.Project", path: Path) -> "Case":
    from flowc.diagnostics.text import render_text, wants_colour, write
    from flowc.testing.loading import load_suite

    suite = load_suite(project, [path])
    colour, folder = wants_colour(sys.stderr), folder_prefix(project.root)
    write(render_text(suite.diagnostics, suite.sources, colour=colour, folder=folder), sys.stderr)
    for case in suite.cases:
        if args.k.casefold() in case.key.casefold():
            return case
    which = f" with `{args.k}` in its name" if args.k else " that can be read"
    raise FlowcError(f"{args.test} has no test case{which}")


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(0)
        raise


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    desktop = sys.platform in ("darwin", "win32")
    return desktop or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
