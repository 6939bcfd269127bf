"""The slots whose annotation can say more than their type, as only one tool's field fills them."""

from dataclasses import replace
from typing import NamedTuple

from flowc import ir
from flowc.facts.results import locked_shape
from flowc.facts.slots import slot_facts
from flowc.ir.shape import Keys, Shape


class Source(NamedTuple):
    server: str
    tool: str
    keys: Keys  # inside `structuredContent`
    shape: Shape


def sources(project: ir.Project) -> dict[str, Source]:
    found = {}
    for name in {output.slot.text for call in project.tool_calls() for output in call.outputs}:
        slot, writers = project.slots[name], slot_facts(project).writers
        if slot.initial is not None or slot.mappings or slot.builtin or slot.every_turn:
            continue
        each: set[Source | None] = set()
        for _, step in writers.writes(name):
            if isinstance(step, ir.CallTool):
                each.update(_source(project, step, o) for o in step.outputs if o.slot.text == name)
            elif not isinstance(step, ir.SetSlots) or any(
                value is not None for slot, value, _ in step.assignments if slot.text == name
            ):
                each.add(None)
        if len(each) == 1 and (source := each.pop()):
            found[name] = source
    return found


def _source(project: ir.Project, call: ir.CallTool, output: ir.ToolOutput) -> Source | None:
    shape = locked_shape(project, call, output)
    if not shape or not output.path:
        return None
    return Source(call.server.text, call.tool.text, output.path.keys[2:], shape)


def as_annotated(slot: ir.Slot, source: Source | None) -> ir.Slot:
    """A slot that mypy treats as it does this one, given its annotation."""
    kinds = source.shape.kinds - {"null"} if source else frozenset()
    if source and slot.type in ("text", "any") and kinds == {"string"} and source.shape.enum:
        return replace(slot, type="categorical", values=source.shape.enum)
    if kinds == {"array"} or (source and kinds == {"object"} and source.shape.fields):
        return replace(slot, type="list") if slot.type in ("any", "list") else slot
    return slot
