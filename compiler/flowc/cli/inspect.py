"""`flowc inspect`: serve the inspector on this machine."""

import argparse
import errno
import os
import socket
import sys

from flowc.cli._project import add_project_arguments, project_paths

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


def run(args: argparse.Namespace) -> int:
    import threading
    import webbrowser

    from flowc.inspector.app import Server
    from flowc.inspector.workspace import Workspace
    from flowc_runtime.host import project_folder

    if args.port is not None and not 0 <= args.port <= 65535:
        args.parser.error(f"--port: {args.port} is not between 0 and 65535")
    workspace = Workspace(project_paths(args), args.offline)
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
