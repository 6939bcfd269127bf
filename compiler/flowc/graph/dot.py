"""Charts in Graphviz's DOT language."""

from collections.abc import Sequence

from flowc.graph.chart import Arrow, Chart, Kind, crossings, wrapped

_LOOKS: dict[Kind, str] = {
    "start": "shape=oval",
    "end": "shape=oval",
    "collect": 'style="rounded,filled", fillcolor="#e3edfb"',
    "say": "style=rounded",
    "choice": "shape=diamond",
    "flow": "peripheries=2",
    "tool": 'shape=cylinder, style=filled, fillcolor="#fbf0d9"',
    "agent": 'shape=hexagon, style=filled, fillcolor="#efe6fa"',
}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def to_dot(charts: Sequence[Chart]) -> str:
    lines = [
        "digraph flows {",
        '  graph [fontname=Helvetica, style=rounded, color="#999999"]',
        "  node [fontname=Helvetica, fontsize=11, shape=box]",
        "  edge [fontname=Helvetica, fontsize=10]",
    ]
    for number, chart in enumerate(charts):
        lines.append(f"  subgraph cluster_{number} {{")
        lines.append(f"    {_label(wrapped(chart.flow))}")
        for node in chart.nodes:
            look = _LOOKS.get(node.kind, "")
            lines.append(f"    {node.id}{_attributes(_label(node.lines), look)}")
        lines += [f"    {_arrow(arrow)}" for arrow in chart.arrows]
        lines.append("  }")
    lines += [f"  {_arrow(arrow)}" for arrow in crossings(charts)]
    return "\n".join([*lines, "}\n"])


def _arrow(arrow: Arrow) -> str:
    label = arrow.label and _label(wrapped(arrow.label))
    look = "style=dashed" if arrow.between_flows else ""
    return f"{arrow.source} -> {arrow.target}{_attributes(label, look)}"


def _attributes(*parts: str) -> str:
    listed = ", ".join(filter(None, parts))
    return listed and f" [{listed}]"


def _label(lines: list[str]) -> str:
    return 'label="' + "\\n".join(line.translate(_ESCAPES) for line in lines) + '"'
