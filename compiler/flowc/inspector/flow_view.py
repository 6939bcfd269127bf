"""A flow as the page draws it: its chart, and each step's YAML and Python."""

from typing import Any

from flowc import ir
from flowc.diagnostics.masking import masked_line
from flowc.graph.chart import chart_of
from flowc.inspector.layout import laid_out
from flowc.inspector.refusal import Refusal
from flowc.inspector.running import Running
from flowc_runtime.sourcemap import flow_source

MAX_STEPS = 500  # the server does nothing else while a chart is laid out


def flow_view(running: Running, id: str) -> dict[str, Any]:
    project = running.analysis.project
    flow, source = project.flows.get(id), flow_source(running.build.package, id)
    if flow is None or source is None:
        raise Refusal(f"No flow is named {id}.")
    if len(flow.steps) > MAX_STEPS:
        raise Refusal(
            f"{id} has more than {MAX_STEPS} steps, too many to draw here. Use flowc graph."
        )
    python = running.build.files[source.python_file].split("\n")
    functions = {step.name: function for function, (step, _) in running.steps(id).items()}
    chart = laid_out(chart_of(project, flow))
    for node in chart["nodes"]:
        if node["step"] is not None:
            step = flow.steps[node["step"]]
            # Moves and frames name a step by its function; a flow's end, as YAML does.
            node["step"], node["name"] = functions[step.name], step.name
            first, last = source.steps[node["step"]].python_lines
            node["yaml"] = _yaml(running, step)
            node["python"] = {
                "file": source.python_file,
                "line": first,
                "lines": python[first - 1 : last],
            }
    return {"id": id, "description": flow.description, **chart}


def _yaml(running: Running, step: ir.Step) -> dict[str, Any]:
    file, first, _, last, _ = step.span
    source = running.analysis.sources[file]
    lines = [masked_line(source, number) for number in range(first, last + 1)]
    return {"file": file, "line": first, "lines": lines}
