"""`flowc test`: run end-to-end tests."""

import argparse
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from flowc.cli._project import add_project_arguments, analyse_project, folder_prefix, located

if TYPE_CHECKING:
    from flowc import ir
    from flowc.testing.cases import Result
    from flowc.testing.display import Display
    from flowc.testing.loading import Suite
    from flowc.testing.runner import Runner


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument(
        "--tests",
        metavar="PATH",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        help="files or folders of tests (default: tests/, e2e/ and e2e_tests/)",
    )
    parser.add_argument(
        "-k", metavar="TEXT", default="", help="run the cases with TEXT in their names"
    )
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="show all of every conversation"
    )
    model = parser.add_argument_group("the language model")
    for flag, help in (
        ("--live", "ask it, and score it against each step's `commands:`"),
        ("--record", "ask it, and save its replies for later runs to replay"),
        ("--offline", "use the offline matcher for steps with no `commands:`"),
    ):
        model.add_argument(flag, action="store_true", help=help)
    results = parser.add_argument_group("results")
    results.add_argument(
        "--coverage", action="store_true", help="list steps and branches never taken"
    )
    results.add_argument("--junit", metavar="FILE", type=Path, help="write JUnit XML")
    results.add_argument(
        "--report",
        metavar="FILE",
        type=Path,
        help="write each case's transcript, iterations, latency and tokens as JSON",
    )
    results.add_argument(
        "--compare",
        metavar=("A", "B"),
        type=Path,
        nargs=2,
        help="set two reports side by side, and run nothing",
    )


def run(args: argparse.Namespace) -> int:
    if args.compare:
        return _compare(args)
    from flowc.diagnostics.text import render_text, wants_colour, write
    from flowc.testing.loading import load_suite

    paths = [located(args, path, "--tests") for path in args.tests]
    for file in filter(None, (args.junit, args.report)):
        if os.path.isdir(file):
            args.parser.error(f"{file} is a folder: name the file to write")
    analysis = analyse_project(args, warnings=False)
    if analysis.failed(strict=False):
        return 1
    project = analysis.project
    suite = load_suite(project, paths)
    colour, folder = wants_colour(sys.stderr), folder_prefix(project.root)
    problems = render_text(suite.diagnostics, suite.sources, colour=colour, folder=folder)
    write(problems, sys.stderr)
    chosen = [case for case in suite.cases if args.k.casefold() in case.name.casefold()]
    if not chosen and not suite.errors:
        where = ", ".join(map(str, args.tests)) or "tests/, e2e/ or e2e_tests/"
        named = f" with `{args.k}` in its name" if args.k else ""
        print(f"error: there is no test case{named} in {where}", file=sys.stderr)
        return 1
    return _run_suite(args, project, suite._replace(cases=chosen))


def _run_suite(args: argparse.Namespace, project: "ir.Project", suite: "Suite") -> int:
    import asyncio

    from flowc.build import Build
    from flowc.diagnostics.text import wants_colour
    from flowc.testing import junit, report, scoring
    from flowc.testing.coverage import Coverage
    from flowc.testing.display import Display, summary
    from flowc.testing.runner import Mode, Runner
    from flowc_runtime.host import project_folder
    from flowc_runtime.understanding.offline import NOTICE

    started = time.perf_counter()
    display = Display(project.root, suite.sources, wants_colour(sys.stdout))
    with Build(project) as build:
        coverage = Coverage(project, build.package) if args.coverage else None
        mode = Mode(args.live, args.record, args.offline)
        runner = Runner(project, build.assistant, mode)
        with project_folder.entered(project.root):
            results = asyncio.run(_play(runner, suite, display, args.verbose))
    if any(result.matched_offline for result in results):
        _say(f"\n{NOTICE}")
    if coverage:
        _say(f"\n{coverage.text(results, display)}")
    if scores := [score for result in results for score in result.scores]:
        _say(f"\n{scoring.summary(scores)}")
    _say(f"\n{summary(results, len(suite.errors), time.perf_counter() - started)}")
    failed = bool(suite.errors) or any(result.failures for result in results)
    if args.junit:
        plain = Display(project.root, suite.sources)
        failed |= not _save(args.junit, junit.junit(results, suite, plain))
    if args.report:
        failed |= not _save(args.report, report.report(results))
    return int(failed)


async def _play(
    runner: "Runner", suite: "Suite", display: "Display", verbose: bool
) -> list["Result"]:
    results = []
    for case in suite.cases:
        results.append(result := await runner.run(case))
        _say(display.headline(result))
        if verbose or result.failures:
            _say(f"\n{display.details(result, every_turn=verbose)}\n")
    return results


def _compare(args: argparse.Namespace) -> int:
    from flowc.testing.report import compare
    from flowc_runtime import ConfigError

    try:
        _say(compare(*args.compare))
    except ConfigError as error:
        args.parser.error(str(error))
    return 0


def _save(path: Path, text: str) -> bool:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        print(f"error: {path} cannot be written: {error.strerror}", file=sys.stderr)
        return False
    return True


def _say(text: str) -> None:
    from flowc.diagnostics.text import inert, write

    write(inert(f"{text}\n"), sys.stdout)
    sys.stdout.flush()
