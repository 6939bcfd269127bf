"""The `flowc` command.

Each command is a module of this package with `configure(parser)` and `run(args) -> int`.
Only the chosen one is imported, which keeps `flowc --help` instant.
"""

import argparse
import atexit
import gc
import importlib
import sys

from flowc import __version__

# name: (summary, example)
COMMANDS = {
    "init": ("start a new assistant", "flowc init my_assistant"),
    "check": ("report a project's mistakes", "flowc check --strict"),
    "compile": ("write the typed Python package", "flowc compile -o build/shop"),
    "lock": ("record tool schemas and agent cards in flowc.lock", "flowc lock --check"),
    "test": ("run end-to-end tests", "flowc test --tests tests/ --junit report.xml"),
    "chat": ("talk to the assistant in the terminal", "flowc chat --trace"),
    "serve": ("serve the assistant over HTTP", "flowc serve --port 5005"),
    "inspect": ("chat beside a live flow chart, in the browser", "flowc inspect"),
    "graph": ("draw flows as Mermaid or DOT", "flowc graph --flow buy_order"),
    "bundle": ("write a folder that pip can install", "flowc bundle -o dist/shop"),
    "explain": ("describe a diagnostic's code", "flowc explain unknown-slot"),
    "schema": ("print the JSON Schema of a kind of file", "flowc schema flows"),
    "lsp": ("run the language server, for editors", "flowc lsp"),
    "completion": ("print a shell's completion script", 'eval "$(flowc completion bash)"'),
}
# These make many objects and little garbage, then exit: collecting only costs time.
_ONE_BUILD = ("check", "compile", "graph", "bundle")


def build_parser(*commands: str) -> argparse.ArgumentParser:
    """The parser of the command line, with the arguments of `commands` filled in."""
    parser = argparse.ArgumentParser(
        prog="flowc",
        description="Compile a Rasa CALM assistant project to typed Python.",
        epilog="Run `flowc COMMAND --help` for a command's options and an example.",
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
        )
        if name in commands:
            module = importlib.import_module(f"{__name__}.{name}")
            module.configure(subparser)
            subparser.set_defaults(run=module.run, parser=subparser)
    return parser


def main(argv: list[str] | None = None) -> int:
    if argv is None:  # the process is ours
        argv = sys.argv[1:]
        if argv and argv[0] in _ONE_BUILD:
            gc.disable()
            atexit.register(gc.freeze)  # Python collects at exit even so
    args = build_parser(*argv[:1]).parse_args(argv)
    try:
        status: int = args.run(args)
    except KeyboardInterrupt:
        return 130
    return status
