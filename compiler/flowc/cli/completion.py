"""`flowc completion`: scripts for shells, made from the parsers of the commands."""

import argparse
import importlib
import shlex
from typing import NamedTuple

from flowc.cli import COMMANDS
from flowc.codes import all_codes


class _Option(NamedTuple):
    flags: list[str]
    help: str
    takes_value: bool
    choices: list[str]


class _Command(NamedTuple):
    name: str
    summary: str
    options: list[_Option]
    words: list[str]  # for its positional argument; with none, that is a path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="your shell")


def run(args: argparse.Namespace) -> int:
    script = {"bash": _bash, "zsh": _zsh, "fish": _fish}[args.shell]
    print("\n".join(script([_command(name) for name in COMMANDS])))
    return 0


def _command(name: str) -> _Command:
    parser = argparse.ArgumentParser()
    importlib.import_module(f"flowc.cli.{name}").configure(parser)
    command = _Command(name, COMMANDS[name][0], [], [*all_codes()] if name == "explain" else [])
    for action in parser._actions:
        choices = [str(choice) for choice in action.choices or ()]
        if not action.option_strings:
            command.words.extend(choices)
        elif action.help != argparse.SUPPRESS:
            flags, help = [*action.option_strings], action.help or ""
            command.options.append(_Option(flags, help, action.nargs != 0, choices))
    return command


def _bash(commands: list[_Command]) -> list[str]:
    def offer(pattern: str, words: list[str]) -> str:
        return f"    {pattern}) words={shlex.quote(' '.join(words))} ;;"

    cases = [offer("1:*", [*COMMANDS, "--help", "--version"])]
    for name, _, options, words in commands:
        cases += [
            offer(f"*:{name}:{flag}:*", option.choices)
            for option in options
            if option.takes_value
            for flag in option.flags
        ]
        cases.append(offer(f"*:{name}:*:-*", [f for o in options for f in o.flags]))
        if words:
            cases.append(offer(f"*:{name}:*", words))
    return [
        "_flowc() {",
        '  local word="${COMP_WORDS[COMP_CWORD]}" words=',
        '  case "$COMP_CWORD:${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD-1]}:$word" in',
        *cases,
        "  esac",
        '  COMPREPLY=($(compgen -W "$words" -- "$word"))',
        "}",
        "complete -o default -F _flowc flowc",
    ]


def _zsh(commands: list[_Command]) -> list[str]:
    def values(words: list[str]) -> str:
        return f"({' '.join(words)})" if words else "_files"

    def spec(flag: str, option: _Option) -> str:
        help = "".join(f"\\{c}" if c in "[]:\\" else c for c in option.help)
        value = f":value:{values(option.choices)}" if option.takes_value else ""
        return f"{flag}[{help}]{value}"

    cases = []
    for name, _, options, words in commands:
        specs = [spec(flag, option) for option in options for flag in option.flags]
        specs.append(f"*:argument:{values(words)}")
        cases.append(f"    {name}) _arguments {shlex.join(specs)} ;;")
    described = shlex.join(f"{command.name}:{command.summary}" for command in commands)
    return [
        "#compdef flowc",
        "_flowc() {",
        "  if (( CURRENT == 2 )); then",
        f"    local -a described=({described})",
        "    _describe command described",
        "    return",
        "  fi",
        "  shift words",
        "  (( CURRENT-- ))",
        "  case $words[1] in",
        *cases,
        "  esac",
        "}",
        "# Autoloaded from $fpath, it must complete at once; sourced, it must register.",
        'if [[ $funcstack[1] == _flowc ]]; then _flowc "$@"; else compdef _flowc flowc; fi',
    ]


def _fish(commands: list[_Command]) -> list[str]:
    rules = []
    for name, summary, options, words in commands:
        rules.append(["-n", "__fish_use_subcommand", "-f", "-a", name, "-d", summary])
        within = ["-n", f"__fish_seen_subcommand_from {name}"]
        if words:
            rules.append([*within, "-f", "-a", " ".join(words)])
        for flags, help, takes_value, choices in options:
            rule = [*within, "-d", help]
            for flag in flags:
                rule += ["-l" if flag.startswith("--") else "-s", flag.lstrip("-")]
            if takes_value:
                rule += ["-x", "-a", " ".join(choices)] if choices else ["-r"]
            rules.append(rule)
    return [f"complete -c flowc {shlex.join(rule)}" for rule in rules]
