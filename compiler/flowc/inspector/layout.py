"""Places a chart's boxes and lines, with Graphviz.

Graphviz is given sizes alone. The page writes the text, in a font of fixed width.
"""

import json
from typing import Any

import pygraphviz  # type: ignore[import-untyped]

from flowc.diagnostics.text import columns
from flowc.graph.chart import Chart, Node, wrapped

# Pixels, which are Graphviz's points. page/chart.css sets the fonts to match.
_TITLE_CHARACTER, _SMALL_CHARACTER = 7.9, 6.7
_TITLE_LINE, _SMALL_LINE = 18, 15
_INCH = 72
# Characters in a line. They are few, since the page has more height than width to spare.
_TITLE, _SMALL, _BRANCH = 24, 30, 24


def laid_out(chart: Chart) -> dict[str, Any]:
    graph = pygraphviz.AGraph(directed=True, strict=False, ranksep=0.3, nodesep=0.3)
    graph.node_attr.update(shape="box", fixedsize=True, label="")
    graph.edge_attr.update(arrowsize=0.6)
    boxes = {node.id: _box(node) for node in chart.nodes}
    for id, box in boxes.items():
        graph.add_node(id, width=box["width"] / _INCH, height=box["height"] / _INCH)
    labels = [wrapped(arrow.label, _BRANCH) for arrow in chart.arrows]
    for number, arrow in enumerate(chart.arrows):
        graph.add_edge(arrow.source, arrow.target, id=number, label=_blank(labels[number]))
    placed = json.loads(graph.draw(format="json0", prog="dot"))
    graph.close()

    _, _, width, height = map(float, placed["bb"].split(","))

    def point(text: str) -> tuple[float, float]:
        x, y = map(float, text.split(",")[-2:])
        return x, round(height - y, 2)

    for each in placed["objects"]:
        boxes[each["name"]]["centre"] = point(each["pos"])
    arrows = []
    for edge in sorted(placed.get("edges", ()), key=lambda edge: int(edge["id"])):
        source, target, branch, _ = chart.arrows[number := int(edge["id"])]
        tip, *curve = map(point, edge["pos"].split())
        label = edge.get("lp") and {"lines": labels[number], "centre": point(edge["lp"])}
        ends = source, target
        arrows.append({"ends": ends, "branch": branch, "curve": curve, "tip": tip, "label": label})
    return {"width": width, "height": height, "nodes": list(boxes.values()), "arrows": arrows}


def _box(node: Node) -> dict[str, Any]:
    caption, title = wrapped(node.heading, _SMALL), wrapped(node.title, _TITLE)
    notes = [line for note in node.notes for line in wrapped(note, _SMALL)]
    small = caption + notes
    width = max(_columns(title) * _TITLE_CHARACTER, _columns(small) * _SMALL_CHARACTER)
    height = len(title) * _TITLE_LINE + len(small) * _SMALL_LINE
    is_step = node.step is not None
    return {
        **node._asdict(),
        "caption": caption,
        "title": title,
        "notes": notes,
        "width": round(max(width + 28, 132 if is_step else 0)),
        "height": height + (14 if is_step else 8),
    }


def _blank(lines: list[str]) -> str:
    """A label that only takes up room."""
    if not lines:
        return ""
    width, height = _columns(lines) * _SMALL_CHARACTER + 14, len(lines) * _SMALL_LINE
    size = f'fixedsize="true" width="{width:.0f}" height="{height}"'
    return f'<<table border="0" {size}><tr><td></td></tr></table>>'


def _columns(lines: list[str]) -> int:
    return max(map(columns, lines), default=0)
