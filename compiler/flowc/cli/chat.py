"""`flowc chat`: compile the project and talk to it, as `python -m PKG chat` would."""

import argparse

from flowc.cli._project import add_project_arguments, analyse_project
from flowc_runtime.chat import command as chat
from flowc_runtime.host import project_folder


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    chat.configure(parser)


def run(args: argparse.Namespace) -> int:
    from flowc.build import Build

    analysis = analyse_project(args, warnings=False)
    if analysis.failed(strict=False):
        return 1
    with Build(analysis.project) as build, project_folder.entered(analysis.project.root):
        return chat.run(build.assistant, args)
