"""The `serve` command, of `flowc` and of a compiled package alike."""

import argparse
import os
import sys
from collections.abc import Callable
from typing import Any

from flowc_runtime.errors import FlowcError
from flowc_runtime.host.assistant import Assistant
from flowc_runtime.server.settings import ServerSettings


def configure(parser: argparse.ArgumentParser) -> None:
    add, defaults = parser.add_argument, ServerSettings()
    add("--host", default="127.0.0.1", help="the address to bind (default: 127.0.0.1)")
    add(
        "-p",
        "--port",
        metavar="N",
        type=_between(0, 65535),
        default=5005,
        help="0 takes a free one (default: 5005)",
    )
    add(
        "--store",
        metavar="URL",
        help="memory://, sqlite:///PATH or postgresql://... (default: $FLOWC_STORE_URL,"
        " the project's tracker_store, or an SQLite file in the current folder)",
    )
    add(
        "--token",
        default=os.environ.get("FLOWC_TOKEN"),
        help="the bearer token that clients must send (default: $FLOWC_TOKEN)",
    )
    add(
        "--jwt-key",
        metavar="KEY",
        default=os.environ.get("FLOWC_JWT_KEY"),
        help="the secret or public key that checks users' tokens (default: $FLOWC_JWT_KEY)",
    )
    add(
        "--jwt-method",
        metavar="NAME",
        default=defaults.jwt_method,
        help=f"how users' tokens are signed (default: {defaults.jwt_method})",
    )
    add(
        "--cors",
        metavar="ORIGIN",
        action="append",
        default=[],
        help="let this site's pages call the server; repeatable; * for any",
    )
    add(
        "--offline",
        action="store_true",
        help="understand messages with the offline matcher, not a model",
    )
    add(
        "--no-journal",
        dest="journal",
        action="store_false",
        help="keep no record of each turn for the `journal` command",
    )
    add("--a2a", action="store_true", help="offer the assistant as an A2A agent too")
    add(
        "--no-health-check",
        dest="health_check",
        action="store_false",
        help="start even if an A2A agent cannot be reached",
    )

    add = parser.add_argument_group("limits").add_argument
    for flag, metavar, default, help in (
        ("--max-body", "BYTES", defaults.max_body, "of a request"),
        ("--max-queue", "N", defaults.max_queue, "unfinished turns of a conversation"),
        ("--max-turns", "N", defaults.max_turns, "unfinished turns in all"),
        ("--stop-timeout", "SECONDS", 60, "for turns to finish when it is stopped"),
    ):
        add(
            flag,
            metavar=metavar,
            type=_between(1, sys.maxsize),
            default=default,
            help=f"{help} (default: {default})",
        )

    add = parser.add_argument_group("logs").add_argument
    add(
        "--log-level",
        type=str.lower,
        choices=("debug", "info", "warning", "error"),
        default="info",
        help="(default: info)",
    )
    add("--log-values", action="store_true", help="do not mask slot values and users' messages")


def run(assistant: Assistant[Any], args: argparse.Namespace, name: str | None = None) -> int:
    """Serve until a signal says to stop. `name` is the package's unless given."""
    if args.token is not None and not args.token.strip():
        args.parser.error("the token is empty: give it a value, or leave it unset")
    from flowc_runtime.server.process import serve

    settings = ServerSettings(
        name=name or assistant.package,
        token=args.token and args.token.strip(),
        cors=[origin.rstrip("/") for origin in args.cors],
        a2a=args.a2a,
        max_body=args.max_body,
        max_queue=args.max_queue,
        max_turns=args.max_turns,
        jwt_key=args.jwt_key,
        jwt_method=args.jwt_method,
    )
    try:
        serve(assistant, settings, args)
    except FlowcError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


def _between(low: int, high: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not low <= (value := int(text)) <= high:
            bound = f"less than {low}" if value < low else f"more than {high}"
            raise argparse.ArgumentTypeError(f"{text} is {bound}")
        return value

    return number
