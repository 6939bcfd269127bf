"""Writes `_sourcemap.py`, which `flowc_runtime.sourcemap` reads.

It is the only generated file that knows a YAML file's name or a line's number.
"""

import json
from collections import defaultdict
from collections.abc import Iterable

from flowc.emit.flows import FlowModule, WrittenStep
from flowc.emit.module import Module, render
from flowc.emit.syntax import quote
from flowc_runtime.sourcemap import VERSION

PATH = "_sourcemap.py"


def source_map(rendered: Iterable[Module]) -> str:
    flows, documents = {}, {}
    for module in rendered:
        places = defaultdict(list)
        for first, last, span in module.places():
            places[span.file].append((first, last, span.line))
        document: dict[str, object] = {"places": places}
        if isinstance(module, FlowModule):
            flows[quote(module.flow.id.text)] = quote(module.name)
            document["file"], document["line"], *_ = module.flow.id.span
            document["steps"] = {
                module.function_names[written.step.name]: _step(written, module)
                for written in module.steps
            }
        if places:
            text = json.dumps(document, separators=(",", ":"))
            documents[quote(module.name)] = quote(text)
    return render(PATH, version=VERSION, flows=flows, documents=documents)


def _step(written: WrittenStep, module: FlowModule) -> object:
    step, block, returns = written
    branches = [
        (
            None if edge.target is None else module.function_names[edge.target],
            (edge.condition.source if edge.condition else edge).span.line,
            None if line is None else block.first_line + line,
        )
        for edge, line in zip(step.edges, returns, strict=True)
    ]
    python_lines = block.first_line, block.first_line + len(block.lines) - 1
    return step.name, (step.span.line, step.span.end_line), python_lines, branches
