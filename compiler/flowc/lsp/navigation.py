"""What the name under the cursor is, where it is defined, and where it is used."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from flowc import ir
from flowc.diagnostics import Span
from flowc.ir.python import Definition
from flowc.load.files import YAML_SUFFIXES
from flowc.lock import FILE_NAME
from flowc.lsp.names import Named, names_for, symbol_of
from flowc.lsp.places import Place, place_at
from flowc.lsp.snapshot import Snapshot


def named_at(snapshot: Snapshot, file: str, offset: int) -> tuple[Named, Place] | None:
    outline = snapshot.outline(file)
    place = place_at(outline, offset)
    if place is None:
        return None
    written = outline.text[place.start : place.end]
    if "\\" in written:
        with suppress(ValueError):
            written = json.loads(f'"{written}"')
    for named in names_for(snapshot.names, place):
        if named.name == written:
            return named, place
    return None


def definitions(snapshot: Snapshot, named: Named) -> list[Span]:
    """Its Python, if the project has some for it, and its place in the YAML or lock."""
    found = [_in_python(snapshot.names, named), _declaration(snapshot, named)]
    return [span for span in found if span]


def references(snapshot: Snapshot, named: Named, with_definition: bool) -> list[Span]:
    project = snapshot.names
    symbol = symbol_of(named)
    bound = [each.span for each in project.references if each.symbol == symbol]
    # A `collect` uses its question and its validator without naming them.
    bound += (
        step.head
        for _, step in project.own_steps()
        if isinstance(step, ir.Collect)
        and not step.utter
        and named.kind in ("response", "action")
        and named.name in (step.ask, step.ask_action, step.validate)
    )
    # The resolver's places are stale in a half-typed file, and it does not look inside
    # responses or at the lock's names, so the text is searched as well.
    spans = {span for span in bound if span.file not in snapshot.half_typed}
    for file in snapshot.sources:
        spans.update(s for s, place in _written(snapshot, named, file) if not place.defines)
    if with_definition and (declaration := _declaration(snapshot, named)):
        spans.add(declaration)
    return sorted(spans)


def _written(snapshot: Snapshot, named: Named, file: str) -> Iterator[tuple[Span, Place]]:
    if not file.lower().endswith(YAML_SUFFIXES):
        return
    source = snapshot.source(file)
    for found in re.finditer(rf"(?<!\w){re.escape(named.name)}(?!\w)", source.text):
        there = named_at(snapshot, file, found.start())
        if there and there[0] == named:
            yield source.span(*found.span()), there[1]


def _declaration(snapshot: Snapshot, named: Named) -> Span | None:
    symbol = symbol_of(named)
    if symbol is None:
        return _in_lock(snapshot, named)
    span = snapshot.names.definitions.get(symbol)
    if span and span.file in snapshot.half_typed:
        written = _written(snapshot, named, span.file)
        return next((moved for moved, place in written if place.defines), None)
    return span


def _in_lock(snapshot: Snapshot, named: Named) -> Span | None:
    kind, name, within = named
    if kind not in ("tool", "parameter", "field"):
        return None
    server, tool, *keys = *within, name
    wanted = ["mcp_servers", server, "tools", tool]
    if kind == "parameter":
        wanted += ["inputSchema", "properties", name]
    elif kind == "field":
        wanted.append("outputSchema")
        for key in keys[1:]:
            wanted += ["items"] if isinstance(key, int) else ["properties", key]
    # A field behind a `$ref` leads as near as the path goes.
    nearest = None
    for word in snapshot.outline(FILE_NAME).words:
        if word.is_key and list(path := word.node.path) == wanted[: len(path)]:
            nearest = word
    source = snapshot.source(FILE_NAME)
    return source.span(nearest.start, nearest.end) if nearest else None


def _in_python(project: ir.Project, named: Named) -> Span | None:
    found: Definition | None = None
    if named.kind == "action":
        found = project.implementations.get(named.name)
    elif named.kind == "agent" and (module := project.agents[named.name].module):
        found = project.python.find(module.text)
    if found is None:
        return None
    span = found.module.span(found.node)
    return span._replace(end_line=span.line, end_column=span.column)
