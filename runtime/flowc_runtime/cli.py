"""`python -m PKG`: the commands that a compiled package has by itself."""

import argparse
import importlib
import os
import sys
from typing import Any

from flowc_runtime.host import project_folder
from flowc_runtime.host.assistant import Assistant

# name: (summary, the module with its `configure(parser)` and `run(assistant, args)`)
_COMMANDS = {
    "serve": ("serve the assistant over HTTP", "flowc_runtime.server.command"),
    "chat": ("talk to the assistant in the terminal", "flowc_runtime.chat.command"),
    "journal": ("show what happened in a conversation", "flowc_runtime.chat.journal"),
}


def main(assistant: Assistant[Any], argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog=f"python -m {assistant.package}",
        description="An assistant compiled by flowc.",
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (summary, module_name) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:
            module = importlib.import_module(module_name)
            module.configure(command)
            command.set_defaults(run=module.run, parser=command)
    args = parser.parse_args(argv)
    try:
        with project_folder.entered(project_folder.bundled(assistant.package)):
            status: int = args.run(assistant, args)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return 141
    return status
