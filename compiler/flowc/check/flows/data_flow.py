"""Slots that are read where nothing can have set them."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from flowc import ir
from flowc.diagnostics import Diagnostic, Note, Span
from flowc.diagnostics.codes.data import SLOT_NEVER_SET, SLOT_WAS_RESET
from flowc.facts.slot_states import SlotStates, union
from flowc_runtime.spec import placeholders

_BRACED = re.compile(r"\{\s*([^{}\s]+)\s*\}")


class _Read(NamedTuple):
    slot: str
    span: Span
    reader: str  # "this condition tests"
    notes: tuple[Note, ...] = ()
    optional: bool = False  # the reader may be ready for null


def check(project: ir.Project) -> Iterator[Diagnostic]:
    entered = (
        step.flow.text for _, step in project.own_steps() if isinstance(step, ir.CallFlow | ir.Link)
    )
    if (
        project.partial
        or any(flow.broken for flow in project.flows.values())
        or any(name not in project.flows for name in entered)
    ):
        return  # what is in error may be what sets a slot
    analysis = _Analysis(project)
    for flow in project.own_flows():
        first_reads: dict[str, _Read] = {}
        for read in analysis.unset_reads(flow):
            first_reads.setdefault(read.slot, read)
        yield from (analysis.explain(flow, read) for read in first_reads.values())


class _Analysis:
    def __init__(self, project: ir.Project) -> None:
        self._project = project
        self._states = states = SlotStates(project)
        self._links: dict[str, list[tuple[ir.Flow, ir.Link]]] = {}
        self._called: set[str] = set()
        self._collected_by_callers = 0
        for flow, step in project.own_steps():
            if isinstance(step, ir.Link):
                self._links.setdefault(step.flow.text, []).append((flow, step))
        for flow in project.own_flows():
            if called := flow.called:
                self._called.update(called)
                self._collected_by_callers |= states.bits(flow.collects)

    def unset_reads(self, flow: ir.Flow) -> Iterator[_Read]:
        """A test of a slot needs only a chance that it is set; any other use, a step."""
        states, name = self._states, flow.id.text
        by_chance, tested = self._by_chance(flow), set[str]()
        if isinstance(flow.guard, ir.Condition):
            tested.update(slot.text for slot in flow.guard.slots)
            state = states.at_start[name] | states.left[name] | states.while_waiting
            yield from self._unset(_tests([flow.guard]), state)
        branches = {
            step.name: [edge.condition for edge in step.edges if edge.condition]
            for step in flow.steps.values()
        }
        tested.update(s.text for cs in branches.values() for c in cs for s in c.slots)
        guarded = by_chance if isinstance(flow.guard, ir.Condition) else 0
        for step in flow.steps.values():
            if (place := (name, step.name)) not in states.before:
                continue
            conditions = branches[step.name]
            if isinstance(step, ir.Collect):
                conditions = [*(r.condition for r in step.rejections), *conditions]
            for use in self._uses(step):
                chance = by_chance if use.optional else guarded
                if use.slot not in tested:
                    yield from self._unset([use], states.before[place] | chance)
            yield from self._unset(_tests(conditions), states.after(place) | by_chance)

    def _by_chance(self, flow: ir.Flow) -> int:
        """Slots given before they are asked for, left by an earlier run, or held by an
        interrupted flow.

        A slot that a linking flow resets is left out: the author expected it to arrive by the link.
        """
        states, name = self._states, flow.id.text
        slots = states.bits(flow.collects) | states.left[name]
        if name in self._called:
            slots |= self._collected_by_callers
        if name in states.at_start or name in self._called:
            linkers = self._links.get(name, ())
            reset = union(states.bits(linker.resets) for linker, _ in linkers)
            slots |= states.while_waiting & ~reset
        return slots

    def _unset(self, reads: Iterable[_Read], state: int) -> Iterator[_Read]:
        for read in reads:
            if read.slot in self._project.slots and not state & self._states.bits([read.slot]):
                yield read

    def _uses(self, step: ir.Step) -> Iterator[_Read]:
        if isinstance(step, ir.Say):
            yield from self._shown(step.response.text, step.head)
        elif isinstance(step, ir.Collect):
            yield from self._shown(step.ask or "", step.head)
            for _, response in step.rejections:
                reads = self._shown(response.text, response.span)
                yield from (read for read in reads if read.slot != step.slot.text)
        elif isinstance(step, ir.CallTool):
            tool = self._project.lock.tool(step.server.text, step.tool.text)
            for param, slot in step.inputs:
                if tool and param.text in tool.parameters.required:
                    yield _Read(slot.text, slot.span, f"`{step.tool.text}` needs")

    def _shown(self, name: str, span: Span) -> Iterator[_Read]:
        response = self._project.responses.get(name)
        variations = response.variations if response and not response.is_default else ()
        chooses = any(v.condition or v.equals for v in variations)
        for variation in variations:
            tested = variation.condition.slots if variation.condition else ()
            for slot in (*tested, *(each.slot for each in variation.equals)):
                notes = (Note(slot.span, "tested here"),)
                yield _Read(slot.text, span, f"`{name}` tests", notes, optional=True)
            for slot in _placeholders(variation):
                notes = (Note(slot.span, "shown here, as `None`"),)
                optional = chooses or variation.jinja
                yield _Read(slot.text, span, f"`{name}` shows", notes, optional)

    @cached_property
    def _setters(self) -> dict[str, list[tuple[ir.Flow, Span]]]:
        setters: dict[str, list[tuple[ir.Flow, Span]]] = {}
        for flow, step in self._project.own_steps():
            for slot in _filled(step):
                setters.setdefault(slot.text, []).append((flow, slot.span))
        return setters

    def explain(self, flow: ir.Flow, read: _Read) -> Diagnostic:
        slot, start = read.slot, f"{read.reader} `{read.slot}`"
        setters = self._setters.get(slot, [])
        # A caller has not ended yet, so it has reset nothing.
        own = [
            Note(span, "set here")
            for by, span in setters
            if by is flow or flow.id.text in by.called
        ]
        resetters = [
            (linker, Note(link.head, "reset at this link"))
            for linker, link in self._links.get(flow.id.text, ())
            if setters and linker is not flow and slot in linker.resets
        ] + [
            (by, Note(span, "set here, until that flow ends"))
            for by, span in setters
            if not own and slot in by.resets
        ]
        if resetters and slot not in flow.collects:
            resetter, note = resetters[0]
            return SLOT_WAS_RESET.at(
                read.span,
                f"{start}, but `{resetter.id.text}` resets it when it ends",
                help=f"list `{slot}` in the `persisted_slots` of `{resetter.id.text}`, "
                "or collect it here",
                notes=(note, *read.notes),
            )
        return SLOT_NEVER_SET.at(
            read.span,
            f"{start}, but it can only be null at this point",
            help="collect or set it first, or give it an `initial_value`",
            notes=(*own[:1], *read.notes),
        )


def _placeholders(variation: ir.Variation) -> Iterator[ir.Name]:
    """The names that a variation's text prints. In Jinja, only unconditional ones."""
    if (text := variation.text) is None:
        return
    if variation.jinja:
        names = [] if "{%" in text.text else re.findall(r"\{\{\s*(\w+)\s*\}\}", text.text)
    else:
        names = list(placeholders.split(text.text)[1::2])
    first = {found[1]: found.span(1) for found in [*_BRACED.finditer(text.text)][::-1]}
    for name in names:
        if name in first:
            yield ir.Name(name, text.at(*first[name]))


def _tests(conditions: list[ir.Condition]) -> Iterator[_Read]:
    for condition in conditions:
        for slot in condition.slots:
            yield _Read(slot.text, slot.span, "this condition tests")


def _filled(step: ir.Step) -> list[ir.Name]:
    match step:
        case ir.Collect():
            return [step.slot]
        case ir.SetSlots():
            return [item.slot for item in step.assignments if item.value is not None]
        case ir.CallTool():
            return [output.slot for output in step.outputs]
    return []
