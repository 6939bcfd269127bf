"""`flowc completion`: scripts for shells, made from the parsers of the commands."""

import argparse
from pathlib import Path

import shtab

from flowc.cli import COMMANDS, build_parser
from flowc.diagnostics.codes import all_codes


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS, help="your shell")


def run(args: argparse.Namespace) -> int:
    parser = build_parser(*COMMANDS)
    [commands] = (a.choices for a in parser._actions if isinstance(a.choices, dict))
    for name, command in commands.items():
        for action in command._actions:
            if action.type is Path:
                vars(action)["complete"] = shtab.FILE
            elif (name, action.dest) == ("explain", "code"):
                action.choices = [*all_codes()]
    print(shtab.complete(parser, args.shell))
    return 0
