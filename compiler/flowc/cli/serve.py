"""`flowc serve`: compile the project and serve it, as `python -m PKG serve` would."""

import argparse

from flowc.cli._project import add_project_arguments, analyse_project
from flowc_runtime.host import project_folder
from flowc_runtime.server import command


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    command.configure(parser)


def run(args: argparse.Namespace) -> int:
    from flowc.build import Build

    analysis = analyse_project(args)
    if analysis.failed(strict=False):
        return 1
    with Build(analysis.project) as build, project_folder.entered(analysis.project.root):
        return command.run(build.assistant, args, analysis.project.root.name)
