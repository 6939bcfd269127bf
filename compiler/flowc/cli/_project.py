"""What the commands that read a project share: its arguments, and its diagnostics."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from flowc.progress import progress

if TYPE_CHECKING:  # imported late, so that `--help` and completion stay instant
    from flowc.analysis import Analysis
    from flowc.disk import ProjectPaths


def add_project_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "project",
        metavar="PROJECT",
        nargs="?",
        type=Path,
        default=Path(),
        help="the project's folder (default: the current one)",
    )
    add_place_arguments(parser)


def add_place_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("files that are not in their usual places")
    group.add_argument(
        "--data",
        metavar="PATH",
        type=Path,
        nargs="+",
        action="extend",
        help="files or folders of flows (default: data/)",
    )
    for flags, metavar, help in (
        (("-d", "--domain"), "PATH", "the domain (default: domain.yml or domain/)"),
        (("-c", "--config"), "FILE", "the config (default: config.yml)"),
        (("--endpoints",), "FILE", "the endpoints (default: endpoints.yml)"),
        (("--sub-agents",), "DIR", "the sub-agents (default: sub_agents/)"),
    ):
        group.add_argument(*flags, metavar=metavar, type=Path, help=help)


def project_paths(args: argparse.Namespace) -> "ProjectPaths":
    """Exits with status 2 if a path does not exist."""
    from flowc.disk import ProjectPaths

    root: Path = args.project
    if not os.path.isdir(root):
        problem = "is a file" if os.path.exists(root) else "does not exist"
        args.parser.error(f"{root} {problem}: PROJECT is the project's folder")

    given = {
        option: located(args, path, f"--{option.replace('_', '-')}")
        for option in ("domain", "config", "endpoints", "sub_agents")
        if (path := getattr(args, option))
    }
    for option in ("config", "endpoints"):
        if option in given and given[option].is_dir():
            args.parser.error(f"--{option}: {getattr(args, option)} is a folder: name the file")
    if "sub_agents" in given and not given["sub_agents"].is_dir():
        args.parser.error(f"--sub-agents: {args.sub_agents} is a file: name the agents' folder")
    data = tuple(located(args, path, "--data") for path in args.data or ())
    return ProjectPaths(Path(os.path.abspath(root)), data, **given)


def located(args: argparse.Namespace, path: Path, option: str) -> Path:
    """An option's path, from here or else from the project. Exits if it is in neither."""
    for candidate in (path, args.project / path):
        if os.path.exists(candidate):
            return Path(os.path.abspath(candidate))
    args.parser.error(f"{option}: {path} does not exist")
    raise AssertionError  # `error` exits


def analyse_project(args: argparse.Namespace, *, warnings: bool = True) -> "Analysis":
    """Analyse the project that `args` name, and print its diagnostics on stderr."""
    from flowc.analysis import analyse

    paths = project_paths(args)
    with progress("Checking the project"):
        analysis = analyse(paths)
    if analysis.failed(strict=warnings):
        print_diagnostics(analysis, sys.stderr)
    return analysis


def print_diagnostics(analysis: "Analysis", stream: TextIO) -> None:
    from flowc.diagnostics.text import write

    write(diagnostics_text(analysis, stream), stream)


def diagnostics_text(analysis: "Analysis", stream: TextIO) -> str:
    from flowc.diagnostics.text import render_text, summary, wants_colour

    text = render_text(
        analysis.diagnostics,
        analysis.sources,
        colour=wants_colour(stream),
        folder=folder_prefix(analysis.project.root),
    )
    return f"{text}{summary(analysis.diagnostics)}\n"


def folder_prefix(root: Path) -> str:
    """The way from here down to a project, which makes its files' names openable."""
    root, here = root.resolve(), Path.cwd()
    return f"{root.relative_to(here).as_posix()}/" if here in root.parents else ""
