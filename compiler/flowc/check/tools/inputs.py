"""What a call sends, against the tool's input schema."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from flowc import ir
from flowc.check.flows.reads import is_sound
from flowc.check.wording import declared, spelt
from flowc.diagnostics import Diagnostic, Note
from flowc.diagnostics.codes import tools as codes
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc.diagnostics.wording import some_of
from flowc.facts.slots import slot_facts
from flowc.facts.values import NULL, can_equal
from flowc.ir.domain import slot_type_for
from flowc.ir.shape import NUMBERS, Shape
from flowc_runtime.errors import CallError
from flowc_runtime.spec.schema import kind_of
from flowc_runtime.tools.arguments import as_number


def check(project: ir.Project) -> Iterator[Diagnostic]:
    for flow, call in project.own_steps():
        if not isinstance(call, ir.CallTool):
            continue
        yield from _duplicates(call)
        tool = project.lock.tool(call.server.text, call.tool.text)
        if tool is None:
            continue
        complete = not (flow.broken or project.partial)
        yield from _names(call, tool.parameters, complete)
        for given in call.inputs:
            slot = project.slots.get(given.slot.text)
            shape = tool.parameters.child(given.param.text)
            if slot and shape and not shape.is_any:
                if slot.type == "categorical":
                    yield from _values(project, (flow.id.text, call.name), given, slot, shape)
                else:
                    yield from _type(given, slot, shape)
                if shape.enum and "string" in shape.kinds and _takes_any_answer(flow, slot):
                    yield codes.VALUE_OUTSIDE_ENUM.at(
                        given.slot.span,
                        f"the user can give this slot any text, and the parameter "
                        f"`{given.param.text}` takes only {some_of(map(spelt, shape.enum))}",
                        help="make the slot `categorical`, with those values",
                        notes=declared(slot),
                    )


def _takes_any_answer(flow: ir.Flow, slot: ir.Slot) -> bool:
    """Whether the flow asks for a text slot, and nothing vets the answer."""
    return (slot.type == "text" and not slot.validation) and any(
        isinstance(step, ir.Collect)
        and step.slot.text == slot.name.text
        and not (step.rejections or step.validate or len(step.edges) > 1)
        for step in flow.steps.values()
    )


def _duplicates(call: ir.CallTool) -> Iterator[Diagnostic]:
    first: dict[str, ir.Name] = {}
    for param, _ in call.inputs:
        if first.setdefault(param.text, param) is not param:
            yield codes.DUPLICATE_PARAMETER.at(
                param.span,
                f"`{param.text}` is given twice",
                notes=(Note(first[param.text].span, "first given here"),),
            )


def _names(call: ir.CallTool, parameters: Shape, complete: bool) -> Iterator[Diagnostic]:
    given = {param.text: param for param, _ in call.inputs}
    unused = [name for name in parameters.fields if name not in given]
    missing = sorted(parameters.required - given.keys())
    unknown = [
        param
        for name, param in given.items()
        if parameters.child(name) is None and name not in parameters.required
    ]
    advice = f"it takes {some_of(parameters.fields) or 'no parameters'}"
    # A wrong name leaves the right one missing. That is one mistake, not two.
    if len(unknown) == len(missing) == 1 and not suggest(unknown[0].text, unused):
        advice = f"it requires `{missing.pop()}`, which is not given"
    for param in unknown:
        message = f"`{call.tool.text}` has no parameter `{param.text}`"
        yield unknown_name(
            codes.UNKNOWN_PARAMETER, param.span, message, param.text, unused, otherwise=advice
        )
        if (meant := suggest(param.text, unused)) and meant.name in missing:
            missing.remove(meant.name)
    if missing and complete and len(given) == len(call.inputs):
        yield codes.MISSING_PARAMETER.at(
            call.tool.span,
            f"`{call.tool.text}` requires {some_of(missing)}",
            help=f"add `- {{param: {missing[0]}, slot: ...}}` to `mapping.input`",
        )


def _type(given: ir.ToolInput, slot: ir.Slot, shape: Shape) -> Iterator[Diagnostic]:
    if slot.type == "any" or slot.holds.kinds & shape.kinds:
        return
    # Text may spell anything; a number or a boolean can be written as text.
    may_work = slot.type == "text" or (slot.type != "list" and "string" in shape.kinds)
    yield codes.PARAMETER_TYPE.at(
        given.slot.span,
        f"this is a {slot.type} slot, "
        f"but the parameter `{given.param.text}` is of type {shape.describe()}",
        help=f"use a slot of type `{slot_type_for(shape.kinds)}`",
        notes=declared(slot),
        severity="warning" if may_work else "error",
    )


def _values(
    project: ir.Project, place: ir.Place, given: ir.ToolInput, slot: ir.Slot, shape: Shape
) -> Iterator[Diagnostic]:
    refused = [value for value in slot.values if not accepts(shape, value)]
    if refused and len(refused) < len(slot.values) and is_sound(project):
        state = slot_facts(project).before(place, slot.name.text)
        if held := [value.content for value in state if value.content != NULL]:
            refused = [value for value in refused if any(can_equal(it, value) for it in held)]
    if not refused:
        return
    code = codes.VALUE_OUTSIDE_ENUM if shape.enum else codes.PARAMETER_TYPE
    taken = some_of(map(spelt, shape.enum)) if shape.enum else shape.describe()
    hopeless = len(refused) == len(slot.values) and "boolean" not in shape.kinds
    yield code.at(
        given.slot.span,
        f"this slot can be {some_of(map(spelt, refused))}, "
        f"which the parameter `{given.param.text}` does not take",
        help=f"it takes {taken}",
        notes=declared(slot),
        severity="error" if hopeless else "warning",
    )


def accepts(shape: Shape, value: Any) -> bool:
    if isinstance(value, str) and "string" not in shape.kinds:
        with suppress(CallError):
            value = as_number(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    kinds = NUMBERS if kind_of(value) == "integer" else {kind_of(value)}
    return bool(kinds & shape.kinds) and (shape.enum is None or value in shape.enum)
