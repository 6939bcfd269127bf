"""New text for a part of a condition, to suit the YAML's own quotes."""

from typing import Any

from flowc import ir
from flowc.check.wording import spelt
from flowc.diagnostics import Fix
from flowc_grammar import conditions as tree


def literal(value: Any, source: ir.Text) -> str:
    quote = "'" if source.style == '"' or '"' in spelt(value) else '"'
    return f"{quote}{value}{quote}" if isinstance(value, str) else spelt(value)


def replacing(source: ir.Text, node: tree.Node, text: str, safe: bool = False) -> Fix | None:
    """None unless YAML would take the new text just as it stands."""
    span, old = source.at(node.start, node.end), source.text[node.start : node.end]
    if not span.fits(old):
        return None
    if source.style in ("'", '"'):
        clashes = source.style in text or "\\" in text
    else:
        opens_quote = node.start == 0 and text.startswith(("'", '"'))
        clashes = not source.style and (opens_quote or ": " in text or " #" in text)
    return None if clashes else Fix(span, text, safe)
