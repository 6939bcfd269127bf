"""The `flowc` command.

Each command is a module of this package with `configure(parser)` and `run(args) -> int`.
Only the chosen one is imported, which keeps `flowc --help` instant.
"""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from contextlib import ExitStack

from flowc import __version__

# name: (summary, an example that works in the project that `flowc init` writes)
COMMANDS = {
    "init": ("start a new assistant", "flowc init my_assistant"),
    "check": ("report a project's mistakes", "flowc check --strict"),
    "compile": ("write the typed Python package", "flowc compile -o build/shop"),
    "lock": ("record tool schemas and agent cards in flowc.lock", "flowc lock --check"),
    "verify": ("prove the guarantees, or show what breaks them", "flowc verify --write broken/"),
    "test": ("run end-to-end tests", "flowc test --tests tests/ --junit report.xml"),
    "cover": ("write tests that take every step and branch", "flowc cover -o tests/generated"),
    "diff": ("show what a change does to conversations", "flowc diff . --format markdown"),
    "chat": ("talk to the assistant in the terminal", "flowc chat --trace"),
    "serve": ("serve the assistant over HTTP", "flowc serve --port 5005"),
    "journal": (
        "read a served conversation, or save it as a test",
        "flowc journal ada --store sqlite:///shop.db",
    ),
    "inspect": ("chat beside a live flow chart, in the browser", "flowc inspect"),
    "graph": ("draw flows as Mermaid or DOT", "flowc graph --flow track_order"),
    "bundle": ("write a folder that pip can install", "flowc bundle -o dist/shop"),
    "explain": ("describe a diagnostic's code", "flowc explain unknown-slot"),
    "schema": ("print the JSON Schema of a kind of file", "flowc schema flows"),
    "lsp": ("run the language server, for editors", "flowc lsp"),
    "completion": ("print a shell's completion script", 'eval "$(flowc completion bash)"'),
}
# These make many objects and little garbage, then exit: collecting only costs time.
_ONE_BUILD = ("check", "compile", "graph", "bundle")
_RUN_A_PROJECT = ("chat", "inspect", "lock", "serve", "test")  # and so load its `.env`
# As a shell reports a process that SIGINT or SIGPIPE ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def build_parser(*commands: str) -> argparse.ArgumentParser:
    """The parser of the command line, with the arguments of `commands` filled in."""
    parser = argparse.ArgumentParser(
        prog="flowc",
        description="Compile a Rasa CALM assistant project to typed Python.",
        epilog="Run `flowc COMMAND --help` for a command's options and an example.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"flowc {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (summary, example) in COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"example:\n  {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # or a new option could break a script that shortens an old one
        )
        if name in commands:
            module = importlib.import_module(f"{__name__}.{name}")
            module.configure(subparser)
            subparser.set_defaults(run=module.run, parser=subparser)
    return parser


def main(argv: list[str] | None = None) -> int:
    try:
        return _run_as_process() if argv is None else _run(argv)
    except KeyboardInterrupt:
        return _INTERRUPTED


def _run(argv: list[str]) -> int:
    # The command is the first word that is not an option.
    command = [word for word in argv if not word.startswith("-")][:1]
    args, unknown = build_parser(*command).parse_known_args(argv)
    if unknown:  # `parse_args` would show flowc's usage, and not the command's
        args.parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    with ExitStack() as stack:
        if command[0] in _RUN_A_PROJECT:
            from flowc.env_file import env_file

            if stack.enter_context(env_file(args.project)):  # an option's default may be a variable
                args = build_parser(*command).parse_args(argv)
        status: int = args.run(args)
    return status


def _run_as_process() -> int:
    argv = sys.argv[1:]
    if argv and argv[0] in _ONE_BUILD:
        gc.disable()
        atexit.register(gc.freeze)  # Python collects at exit even so
    if not isinstance(sys.stdout, io.TextIOWrapper):  # closed, or replaced by a caller
        return _run(argv)
    sys.stdout.reconfigure(errors="replace")  # for what the locale cannot write
    try:
        try:
            return _run(argv)
        finally:
            if not sys.stdout.closed:  # as the language server leaves it
                sys.stdout.flush()
    except OSError as error:
        # Python flushes again at exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        cause = ": ".join(map(str, filter(None, (error.filename, error.strerror or error))))
        print(f"error: {cause}", file=sys.stderr)
        return 1
