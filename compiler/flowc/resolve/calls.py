"""What each flow collects and resets, counting the flows that it calls."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from flowc import ir
from flowc.ir.graph import callees, components


@dataclass
class _Slots:
    # Dictionaries stand in for ordered sets.
    collected: dict[str, None] = field(default_factory=dict)
    written: dict[str, None] = field(default_factory=dict)
    kept: set[str] = field(default_factory=set)


def through_calls(flows: Mapping[str, ir.Flow]) -> dict[str, ir.Flow]:
    """`flows`, with `collects` and `resets` filled in."""
    known: dict[str, _Slots] = {}
    # Flows that call one another in a ring all reach the same steps.
    for ring in components(flows, callees(flows)):
        slots = _Slots()
        for flow_id in sorted(ring):
            _gather(flows[flow_id], known, slots)
        known.update(dict.fromkeys(ring, slots))

    def completed(flow: ir.Flow, slots: _Slots) -> ir.Flow:
        resets = tuple(slot for slot in slots.written if slot not in slots.kept)
        return replace(flow, collects=tuple(slots.collected), resets=resets)

    return {name: completed(flow, known[name]) for name, flow in flows.items()}


def _gather(flow: ir.Flow, known: Mapping[str, _Slots], slots: _Slots) -> None:
    slots.kept.update(slot.text for slot in flow.persisted_slots)
    for step in flow.steps.values():
        if isinstance(step, ir.Collect):
            slots.collected[step.slot.text] = slots.written[step.slot.text] = None
            if step.keep:
                slots.kept.add(step.slot.text)
        elif isinstance(step, ir.SetSlots):
            slots.written.update((item.slot.text, None) for item in step.assignments)
        elif isinstance(step, ir.CallFlow) and (child := known.get(step.flow.text)):
            slots.collected |= child.collected
            slots.written |= child.written
            slots.kept |= child.kept
