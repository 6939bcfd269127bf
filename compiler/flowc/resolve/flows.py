"""Turns each flow into a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from flowc import ir
from flowc.diagnostics import Span
from flowc.diagnostics.codes.control import MISPLACED_LINK
from flowc.diagnostics.codes.names import UNKNOWN_INTENT, UNKNOWN_STEP
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc.ir.graph import callees, components
from flowc.load import Text, flows, steps
from flowc.resolve.expressions import condition
from flowc.resolve.outline import Entry, Way, outline
from flowc.resolve.scope import Scope, data, name_of, string
from flowc.resolve.steps import Common, head_of, resolve_step
from flowc_grammar import conditions as tree
from flowc_runtime import SlotList
from flowc_runtime.spec.builtin_names import INTENTS

LONGEST_PLAIN_LIST = 64  # of slots; a flow shares a longer one with its callers


class _Slots(NamedTuple):
    """Of a flow, and of those that it calls."""

    collected: Sequence[str]
    written: Sequence[str]
    kept: Sequence[str]


def resolve_flows(scope: Scope) -> dict[str, ir.Flow]:
    flows = {name: _flow(scope, name, flow) for name, flow in scope.flows.items()}
    slots = _through_calls(flows)
    return {
        name: replace(flow, collects=slots[name].collected, resets=_reset(slots[name]))
        for name, flow in flows.items()
    }


def _flow(scope: Scope, flow_id: str, flow: flows.Flow) -> ir.Flow:
    graph = _Graph(scope, flow_id, outline(scope, flow_id, flow.steps))
    resolved = {e.name: resolve_step(scope, e.step, graph.common(e)) for e in graph.entries}
    return ir.Flow(
        id=scope.defined("flow", flow_id),
        span=flow.span,
        name=string(flow.name),
        description=str(flow.description or ""),
        guard=_guard(scope, flow.guard),
        triggers=tuple(_intent(scope, each.intent) for each in flow.nlu_trigger),
        always_include=flow.always_include_in_prompt,
        run_completed=flow.run_pattern_completed,
        translations=data(flow.translation),
        persisted_slots=tuple(scope.use("slot", slot) for slot in flow.persisted_slots),
        steps=resolved,
        broken=graph.broken
        or "steps" in flow.broken
        or any(slot.text not in scope.slots for step in resolved.values() for slot in step.writes),
    )


def _through_calls(flows: Mapping[str, ir.Flow]) -> dict[str, _Slots]:
    done: dict[str, _Slots] = {}
    # Flows that call one another in a ring all reach the same steps.
    for ring in components(flows, callees(flows)):
        collected, written, kept = (
            list[str | SlotList](),
            list[str | SlotList](),
            list[str | SlotList](),
        )
        for name in sorted(ring):
            kept += (slot.text for slot in flows[name].persisted_slots)
            for step in flows[name].steps.values():
                if isinstance(step, ir.Collect | ir.SetSlots):
                    written += (slot.text for slot in step.writes)
                if isinstance(step, ir.Collect):
                    collected.append(step.slot.text)
                    kept += [step.slot.text] if step.keep else []
                elif isinstance(step, ir.CallFlow) and (child := done.get(step.flow.text)):
                    for parts, names in zip((collected, written, kept), child, strict=True):
                        parts += [names] if isinstance(names, SlotList) else names
        done |= dict.fromkeys(ring, _Slots(*map(_joined, (collected, written, kept))))
    return done


def _joined(parts: list[str | SlotList]) -> Sequence[str]:
    names = tuple(dict.fromkeys(part for part in parts if isinstance(part, str)))
    if len(names) > LONGEST_PLAIN_LIST or any(isinstance(part, SlotList) for part in parts):
        return SlotList(*dict.fromkeys(parts))
    return names


def _reset(slots: _Slots) -> Sequence[str]:
    _, written, kept = slots
    if not isinstance(written, SlotList) and not isinstance(kept, SlotList):
        return tuple(slot for slot in written if slot not in kept)
    if kept == ():
        return written
    return SlotList(*([written] if isinstance(written, SlotList) else written), without=kept)


def _intent(scope: Scope, written: Text) -> ir.Name:
    """A trigger needs no declaration, so only a near miss is sure to be a mistake."""
    name, known = name_of(written), [*scope.loaded.own.intents, *INTENTS]
    if name.text not in known and name.text not in scope.loaded.hidden:
        near = suggest(name.text, known)
        if near and near.confident:
            message = f"no intent is named `{name.text}`"
            scope.report(unknown_name(UNKNOWN_INTENT, name.span, message, name.text, known))
    return name


def _guard(scope: Scope, written: Text | None) -> ir.Condition | bool:
    if written is None:
        return True
    guard = condition(scope, written)
    return bool(guard.tree.value) if isinstance(guard.tree, tree.Constant) else guard


class _Graph:
    def __init__(self, scope: Scope, flow_id: str, entries: list[Entry]) -> None:
        self.scope = scope
        self.flow_id = flow_id
        self.entries = entries
        self.broken = any(map(_is_broken, entries))

    def common(self, entry: Entry) -> Common:
        head = head_of(entry.step)
        return Common(
            name=entry.name,
            id=entry.id,
            span=entry.step.span,
            head=head,
            within=tuple(ir.Branch(owner.name, test) for owner, test in entry.within),
            edges=self._edges(entry, head),
            namesake=entry.namesake,
            anchor=entry.anchor,
        )

    def _edges(self, entry: Entry, head: Span) -> tuple[ir.Edge, ...]:
        if isinstance(entry.step, steps.LinkStep):
            if entry.ways:
                self.broken |= entry.step.next != "END"
                message = "a `link` ends the flow, so this `next` is never followed"
                help = "remove `next`, or use `call` to come back here"
                span = entry.step.at_key("next")
                self.scope.report(MISPLACED_LINK.at(span, message, help=help))
            return ()
        edges = [self._edge(way, head) for way in entry.ways]
        if not edges or edges[-1].condition:
            following = entry.following.name if entry.following else None
            edges.append(ir.Edge(following, None, head, implicit=True))
        # Only where a branch is in error can one before the last lack a condition.
        self.broken |= not all(edge.condition for edge in edges[:-1])
        return *(edge for edge in edges[:-1] if edge.condition), edges[-1]

    def _edge(self, way: Way, head: Span) -> ir.Edge:
        test, target = way
        if target is None:
            self.broken = True
            return ir.Edge(None, test, head)
        if isinstance(target, Entry):
            return ir.Edge(target.name, test, head_of(target.step), inline=True)
        name = name_of(target)
        return ir.Edge(self._step_named(name), test, name.span)

    def _step_named(self, name: ir.Name) -> str | None:
        if name.text == "END":
            return None
        if self.scope.refer("step", name, self.flow_id):
            return name.text
        if name.text == "START":
            return self.entries[0].name
        self.broken = True
        if name.text not in self.scope.loaded.hidden:
            help = f"give the step that should come next `id: {name.text}`"
            if name.text in self.scope.flows:
                help = f"that is a flow: go to it with a step `link: {name.text}`"
            message = f"no step in `{self.flow_id}` has the id `{name.text}`"
            ids = ["END", *(entry.name for entry in self.entries if entry.id)]
            self.scope.report(
                unknown_name(UNKNOWN_STEP, name.span, message, name.text, ids, otherwise=help)
            )
        return None


def _is_broken(entry: Entry) -> bool:
    step = entry.step
    repeats_an_id = bool(step.id) and entry.id is None
    return repeats_an_id or bool(step.broken) or isinstance(step, steps.BrokenStep)
