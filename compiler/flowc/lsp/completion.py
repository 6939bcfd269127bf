"""What may be typed at the cursor."""

from typing import NamedTuple

from flowc.diagnostics import Fix
from flowc.lsp.names import Named, names_for
from flowc.lsp.outline import Outline
from flowc.lsp.places import place_at
from flowc.lsp.snapshot import Snapshot


class Completion(NamedTuple):
    named: Named
    edit: Fix
    also: Fix | None  # a tool's `mcp_server:` line, where the step has none yet


def completions(snapshot: Snapshot, file: str, offset: int) -> list[Completion]:
    source = snapshot.source(file)
    # With a letter at the cursor, even an empty value is a word in the outline.
    outline = Outline(f"{source.text[:offset]}x{source.text[offset:]}")
    place = place_at(outline, offset)
    if place is None or place.defines:
        return []
    span = source.span(place.start, place.end - 1)
    if span.line != span.end_line:
        # The next line is indented as if it were more of this value.
        span = source.span(place.start, offset)
    if span.line != span.end_line:
        return []
    line = source.line(span.line)
    can_add_server = not place.within and "{" not in line and "call:" in line
    next_line = source.span(*[source.offset(span.line, len(line) + 1)] * 2)

    def server_line(named: Named) -> Fix | None:
        if named.kind != "tool" or not can_add_server:
            return None
        indent = " " * line.index("call:")
        return Fix(next_line, f"\n{indent}mcp_server: {named.within[0]}")

    found = []
    for named in names_for(snapshot.names, place):
        edit, also = Fix(span, named.name), server_line(named)
        # Edits that touch would be applied in an order that editors do not agree on.
        if also and also.span.column == span.end_column:
            edit, also = Fix(span, named.name + also.replacement), None
        found.append(Completion(named, edit, also))
    return found
