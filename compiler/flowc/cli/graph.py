"""`flowc graph`: print the flows as Mermaid or DOT."""

import argparse
import sys

from flowc.cli._project import add_project_arguments, analyse_project


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)
    parser.add_argument(
        "--flow",
        metavar="ID",
        action="append",
        help="draw only this flow, or default pattern; may be repeated",
    )
    parser.add_argument(
        "--format",
        choices=("mermaid", "dot"),
        default="mermaid",
        help="the language to write (default: mermaid)",
    )


def run(args: argparse.Namespace) -> int:
    from flowc.diagnostics.suggest import suggest
    from flowc.graph.chart import charts_of
    from flowc.graph.dot import to_dot
    from flowc.graph.mermaid import to_mermaid

    analysis = analyse_project(args, warnings=False)
    if analysis.failed():
        return 1
    project = analysis.project
    names = dict.fromkeys(args.flow or [flow.id.text for flow in project.own_flows()])
    for name in names:
        if name not in project.flows:
            likely = suggest(name, project.flows)
            hint = f"; did you mean `{likely.name}`?" if likely else ""
            args.parser.error(f"--flow: no flow is named `{name}`{hint}")
    charts = charts_of(project, [project.flows[name] for name in names])
    text = to_dot(charts) if args.format == "dot" else to_mermaid(charts)
    sys.stdout.buffer.write(text.encode())  # both languages are UTF-8, in any locale
    return 0
