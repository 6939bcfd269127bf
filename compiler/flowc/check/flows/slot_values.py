"""Values that the YAML puts in slots, against those slots' types."""

from collections.abc import Iterator
from typing import Any

from flowc import ir
from flowc.check.wording import (
    declared,
    kind_in,
    kind_of,
    listed_values,
    same_value_for,
    spelt,
    written,
)
from flowc.diagnostics import Diagnostic, Note, Span
from flowc.diagnostics.codes.data import INDISTINCT_VALUES, MISMATCHED_VALUE
from flowc.diagnostics.suggest import unknown_name


def check(project: ir.Project) -> Iterator[Diagnostic]:
    for slot in project.slots.values():
        yield from _indistinct(slot)
        # Authors give "" to a slot of any type so that its collect needs no question.
        if slot.initial_span and slot.initial != "":
            yield from _mismatch(slot, slot.initial, slot.initial_span)
    for _, step in project.own_steps():
        if isinstance(step, ir.SetSlots):
            for name, value, span in step.assignments:
                if name.text in project.slots:
                    yield from _mismatch(project.slots[name.text], value, span)


def _indistinct(slot: ir.Slot) -> Iterator[Diagnostic]:
    seen: dict[str, tuple[str, Span]] = {}
    for value, span in zip(map(spelt, slot.values), slot.value_spans, strict=True):
        first, first_span = seen.setdefault(value.casefold(), (value, span))
        if first != value:
            yield INDISTINCT_VALUES.at(
                span,
                f"`{value}` and `{first}` are the same answer",
                help="keep one of them",
                notes=(Note(first_span, "the other spelling"),),
            )


def _mismatch(slot: ir.Slot, value: Any, span: Span) -> Iterator[Diagnostic]:
    if value is None or value in slot.values:
        return
    name, kind, wanted = slot.name.text, kind_of(value), kind_in(slot)
    notes = declared(slot)
    if slot.values and isinstance(value, str) and wanted in (kind, None):
        yield unknown_name(
            MISMATCHED_VALUE,
            span,
            f"`{value}` is not one of the values of `{name}`",
            value,
            map(spelt, slot.values),
            otherwise=listed_values(slot),
            notes=notes,
        )
    elif wanted not in (kind, None) or slot.values:
        help = listed_values(slot) if slot.values else "change the value or the type"
        if (meant := same_value_for(slot, value)) is not None:
            help = f"write `{written(meant)}`"
        elif isinstance(value, str) and value.lower() in ("none", "null"):
            help = "to clear the slot, write `null` without quotes"
        message = f"this is {kind}, and `{name}` holds {wanted}"
        if wanted in (kind, None):
            message = f"`{spelt(value)}` is not one of the values of `{name}`"
        yield MISMATCHED_VALUE.at(span, message, help=help, notes=notes)
