"""Charts as a Mermaid flowchart."""

import re
from collections.abc import Sequence

from flowc.graph.chart import Arrow, Chart, Kind, crossings, wrapped

_BRACKETS: dict[Kind, tuple[str, str]] = {
    "start": ("([", "])"),
    "end": ("([", "])"),
    "collect": ("[/", "/]"),
    "say": ("(", ")"),
    "choice": ("{", "}"),
    "flow": ("[[", "]]"),
    "tool": ("[(", ")]"),
    "agent": ("{{", "}}"),
}
# Mermaid finds its own syntax even inside quotes, so little may be left as it is.
_SPECIAL = re.compile(
    r"[^\w .,'=?/·-]"  # HTML, `%%{...}%%`, `$$`, `fa:`
    r"|(?<![^\W_])_|_(?![^\W_])|^-|(?<=\d)\.(?= )"  # Markdown's emphasis and lists
    r"|(?<=direction) "  # `direction LR` swallows its whole line
)


def to_mermaid(charts: Sequence[Chart]) -> str:
    lines = ["flowchart TD"]
    for number, chart in enumerate(charts):
        lines.append(f"  subgraph f{number} [{_label(wrapped(chart.flow))}]")
        lines.append("    direction TB")
        for node in chart.nodes:
            left, right = _BRACKETS.get(node.kind, ("[", "]"))
            lines.append(f"    {node.id}{left}{_label(node.lines)}{right}")
        lines += [f"    {_arrow(arrow)}" for arrow in chart.arrows]
        lines.append("  end")
    lines += [f"  {_arrow(arrow)}" for arrow in crossings(charts)]
    return "\n".join(lines) + "\n"


def _arrow(arrow: Arrow) -> str:
    line = "-.->" if arrow.between_flows else "-->"
    label = f"|{_label(wrapped(arrow.label))}|" if arrow.label else ""
    return f"{arrow.source} {line}{label} {arrow.target}"


def _label(lines: list[str]) -> str:
    # Mermaid 11 takes `$$` for mathematics even as entities, so an invisible joiner parts them.
    parted = (re.sub(r"\$(?=\$)", "$\u2060", line) for line in lines)
    escaped = (_SPECIAL.sub(lambda found: f"#{ord(found[0])};", x) for x in parted)
    return f'"{"<br>".join(escaped) or " "}"'
