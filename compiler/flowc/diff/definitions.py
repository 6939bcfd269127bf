"""Compares all that decides a conversation: flows, slots, responses and settings."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from flowc import ir
from flowc.diagnostics import Span
from flowc.diagnostics.wording import listed
from flowc.diff import responses, wording
from flowc.diff.changes import Cause, Change
from flowc.diff.conditions import tree_of
from flowc.diff.content import content, differing
from flowc.diff.flows import FlowComparison, changed_rejection
from flowc.explore import conditions
from flowc.explore.route import entrances
from flowc.facts.booleans import booleans
from flowc.ir.graph import callees, reachable
from flowc_runtime.chat.transcript import literal
from flowc_runtime.spec import builtin_names

Found = Cause | Change

_FLOW_APART = ("id", "steps", "guard", "collects", "resets", "persisted_slots", "triggers")
_TOLD_TO_THE_MODEL = ("description", "always_include")
_SHOWN_TO_THE_USER = ("name", "translations")
_ANY = ir.Name("", Span("", 1, 1, 1, 1))
_KEYS = {
    "always_include": "always_include_in_prompt",
    "run_completed": "run_pattern_completed",
    "initial": "initial_value",
    "model": "mappings",
    "every_turn": "mappings",
    "session_minutes": "session_expiration_time",
    "carry_over_slots": "carry_over_slots_to_new_session",
}


class Definitions:
    def __init__(self, old: ir.Project, new: ir.Project) -> None:
        self._old, self._new = old, new
        self._flows = FlowComparison(old, new)
        self._reported: set[tuple[str, str]] = set()  # flows, each with a slot that it keeps

    def compare(self) -> Iterator[Found]:
        old, new = self._old, self._new
        names = [name for name in {**new.flows, **old.flows} if self._can_run(name)]
        shared = [name for name in names if name in old.flows and name in new.flows]
        by_steps = {name: self._flows.causes(name) for name in shared}
        for name in shared:
            if by_steps[name] and self._has_only_moved(name, by_steps):
                by_steps[name] = []
        renamed = self._renamed()
        for name in names:
            if name in by_steps:
                yield from by_steps[name]
                yield from self._flow(old.flows[name], new.flows[name])
                yield from self._resets(name, by_steps)
            elif name in renamed.values():
                continue
            elif self._can_start(flow := new.flows.get(name) or old.flows[name]):
                state = "is new" if name in new.flows else "is gone"
                state = f"was `{renamed[name]}`" if name in renamed else state
                yield Cause(name, flow.id.span, f"the flow `{name}` {state}")
        explained = {slot for causes in by_steps.values() for it in causes for slot in it.slots}
        before, now = (
            {s for flow in it.flows.values() for s in flow.collects} for it in (old, new)
        )
        retyped = (booleans(old).only ^ booleans(new).only) - explained - (before ^ now)
        for name in {**new.slots, **old.slots}:
            yield from self._slot(name, name in retyped)
        for name in {**new.responses, **old.responses}:
            flows = partial(self._using, _responses, [name])
            yield from responses.compare(name, old, new, self._flows.judge, flows)
        yield from self._settings()

    def _renamed(self) -> dict[str, str]:
        """The old ids, by the new, of flows that are otherwise as they were."""
        old, new = self._old.flows, self._new.flows
        gone = {content(replace(it, id=_ANY)): id for id, it in old.items() if id not in new}
        fresh = {content(replace(it, id=_ANY)): id for id, it in new.items() if id not in old}
        return {fresh[key]: gone[key] for key in gone if key in fresh}

    def _can_start(self, flow: ir.Flow) -> bool:
        return flow.guard is not False or bool(flow.triggers) or flow.is_pattern

    def _can_run(self, name: str) -> bool:
        return any(name in it.flows and any(entrances(it, name)) for it in (self._old, self._new))

    def _has_only_moved(self, name: str, by_steps: dict[str, list[Cause]]) -> bool:
        """Whether every conversation through a flow is as it was, once calls are followed."""
        roots = {name}
        sides = self._old, self._new
        if not any(self._can_start(it.flows[name]) for it in sides):
            steps = [(flow, step) for it in sides for flow, step in it.own_steps()]
            if any(isinstance(step, ir.Link) and step.flow.text == name for _, step in steps):
                return False
            roots = {flow.id.text for it in sides for flow in it.own_flows() if name in flow.called}
        elif not any(it.flows[name].called for it in sides):
            return False
        return all(root in by_steps and self._flows.is_alike_with_its_calls(root) for root in roots)

    def _flow(self, old: ir.Flow, new: ir.Flow) -> Iterator[Found]:
        name, span = new.id.text, new.id.span
        if not self._flows.judge.equivalent(tree_of(old.guard), tree_of(new.guard)):
            message = wording.is_now("if", new.guard).replace("`if`", "the flow's guard", 1)
            guard = new.guard.source.span if isinstance(new.guard, ir.Condition) else span
            yield Cause(
                name, guard, "the flow has lost its guard" if new.guard is True else message
            )
        if {it.text for it in old.triggers} != {it.text for it in new.triggers}:
            yield Cause(name, span, "other intents now start the flow")
        for key in differing(old, new, but=_FLOW_APART):
            message = (
                f"the flow's {_KEYS.get(key, key)} {'have' if key[-1] == 's' else 'has'} changed"
            )
            if key in _TOLD_TO_THE_MODEL:
                yield from [Change("understanding", name, span, message)] * (not new.is_pattern)
            elif key in _SHOWN_TO_THE_USER and not new.is_pattern:
                names = {old.name or name, new.name or name}
                if testing := self._using(_literals, names):
                    yield Cause(name, span, f"{message}, and a pattern tests it", testing)
                yield Change("wording", name, span, message)
            elif key not in _SHOWN_TO_THE_USER:
                yield Cause(name, span, wording.is_now(_KEYS.get(key, key), getattr(new, key)))
        before, now = (_descriptions(project, name) for project in (self._old, self._new))
        for step in new.steps.values():
            slot = step.slot.text if isinstance(step, ir.Collect) else ""
            if slot in before and slot in now and before[slot] != now.pop(slot):
                message = f"the description of `{slot}` has changed"
                yield Change("understanding", name, step.head, message)

    def _resets(self, name: str, by_steps: dict[str, list[Cause]]) -> Iterator[Cause]:
        """Slots that outlast the flow in one build alone, unless a change of steps explains it."""
        sides = self._old, self._new
        old, new = (it.flows[name] for it in sides)
        if not any(map(self._can_start, (old, new))) and not self._is_linked(name):
            return  # a called flow's slots are reset by its caller
        inside = [reachable([name], callees(it.flows)) for it in sides]
        written = [
            {
                slot.text
                for flow in flows
                for step in it.flows[flow].steps.values()
                for slot in step.writes
            }
            for it, flows in zip(sides, inside, strict=True)
        ]
        changed = {*old.resets} ^ {*new.resets}
        if any(by_steps.get(flow) for flow in inside[0] | inside[1]):
            changed &= written[0] & written[1]
        elif others := sorted(({*old.collects} ^ {*new.collects}) - changed):
            message = (
                f"only one version of the flow has a step that collects {listed(others, 'and')}"
            )
            yield Cause(name, new.id.span, message, slots=others)
        for slot in sorted(changed):
            verb = "reset" if slot in new.resets else "kept"
            message = f"`{slot}` is now {verb} when the flow ends"
            # The edit may lie in a flow that several call.
            edited = (it for it in sorted(inside[0] & inside[1]) if self._keeps_otherwise(it, slot))
            home = self._new.flows[next(edited, name)].id
            if (home.text, slot) not in self._reported:
                self._reported.add((home.text, slot))
                yield Cause(home.text, home.span, message, slots=[slot])

    def _keeps_otherwise(self, name: str, slot: str) -> bool:
        before, now = (
            [
                *(it.text for it in flow.persisted_slots),
                *(s.slot.text for s in flow.steps.values() if isinstance(s, ir.Collect) and s.keep),
            ]
            for flow in (self._old.flows[name], self._new.flows[name])
        )
        return (slot in before) != (slot in now)

    def _is_linked(self, name: str) -> bool:
        steps = (step for it in (self._old, self._new) for _, step in it.own_steps())
        return any(isinstance(step, ir.Link) and step.flow.text == name for step in steps)

    def _slot(self, name: str, retyped: bool) -> Iterator[Found]:
        old, new = self._old.slots.get(name), self._new.slots.get(name)
        if old is None or new is None:
            if (slot := new or old) and (slot.every_turn or slot.mappings):
                message = f"the slot `{name}`, which has mappings, is {'new' if new else 'gone'}"
                yield Cause(None, slot.name.span, message, self._samples(), slots=[name])
            elif slot and (flows := self._showing(name)):
                message = (
                    f"the slot `{name}`, which a response shows, is {'new' if new else 'gone'}"
                )
                yield Cause(_only(flows), slot.name.span, message, flows)
            return
        keys = differing(old, new, but=("name", "validation", "values", "value_spans"))
        said = list(
            dict.fromkeys(
                wording.is_now(_KEYS.get(k, k), () if k == "model" else getattr(new, k))
                for k in keys
            )
        )
        gone, fresh = (
            [it for it in own.values if content(it) not in map(content, other.values)]
            for own, other in ((old, new), (new, old))
        )
        for values, verb in ((fresh, "now has"), (gone, "no longer has")):
            if values and old.type == new.type:
                said.append(f"`values` {verb} {wording.joined(list(map(literal, values)))}")
        cause = Cause(None, new.name.span, "", slots=[name])
        if gone or fresh or "type" in keys:
            cause.answers = [(name, it) for it in (*gone[:3], *fresh[:3], "whatever")]
        before, now = (it.validation or ir.Validation((), None, None) for it in (old, new))
        if self._flows.rejected_otherwise(before.rejections, now.rejections, [name]):
            cause.refusal = None if said else name
            cause.span = changed_rejection(before.rejections, now.rejections) or cause.span
            said.append("the rejections have changed")
        elif not self._flows.same_response(before.ask, now.ask) or before[2:] != now[2:]:
            said.append("it is asked for again in another way")
        if retyped and not said:
            said.append("it is tested as a boolean in one version alone")
        if said:
            flows = self._using(_slots, [name])
            cause.flow, cause.flows = _only(flows), flows or self._samples()
            cause.message = f"in the slot `{name}`, {'; '.join(said)}"
            yield cause

    def _showing(self, slot: str) -> list[str]:
        """The flows that send a response which names a slot and has not changed."""
        word = re.compile(rf"\{{(?:[{{%][^}}]*\W)?{re.escape(slot)}\b")
        names = {
            name
            for name, variation in self._new.own_variations()
            if any(word.search(text.text) for text in variation.texts)
            and content(self._old.responses.get(name)) == content(self._new.responses[name])
        }
        return self._using(_responses, names)

    def _settings(self) -> Iterator[Cause]:
        old, new = self._old, self._new
        for key in differing(old.settings, new.settings, but=("has_guarantees", "private_slots")):
            before, now = getattr(old.settings, key), getattr(new.settings, key)
            named = sorted(before ^ now) if isinstance(now, frozenset) else []
            slots = [name for name in named if name in old.slots and name in new.slots]
            flows = self._using(_actions, named)
            message = f"the setting {wording.is_now(_KEYS.get(key, key), now)}"
            yield Cause(None, None, message, flows or self._samples(), slots=slots)
        for name in sorted({*old.actions} ^ {*new.actions}):
            # The engine runs these by their names, with no step that says so.
            if name in builtin_names.ACTIONS or (
                name.startswith(("validate_", "action_ask_")) and not self._using(_actions, [name])
            ):
                defined = new.actions.get(name) or old.actions[name]
                message = f"the project {'now' if name in new.actions else 'no longer'} has its own `{name}`"
                flows = self._using(_actions, [name], defaults=True)
                yield Cause(None, defined.span, message, [*flows, *self._samples()])
        for flow, step in new.own_steps():
            if isinstance(step, ir.CallTool) and flow.id.text in old.flows:
                named_tool = step.server.text, step.tool.text
                was, now = (
                    it.lock.is_repeatable(*named_tool, it.repeatable_tools) for it in (old, new)
                )
                if was != now:
                    message = (
                        f"`{step.tool.text}` may {'now' if now else 'no longer'} be called again"
                    )
                    yield Cause(flow.id.text, step.head, message)

    def _using(
        self, used: Callable[[ir.Flow], set[Any]], names: Collection[str], defaults: bool = False
    ) -> list[str]:
        """The flows, of either side, that use any of these names."""
        flows = (flow for it in (self._new, self._old) for flow in it.flows.values())
        own = (flow for flow in flows if defaults or not flow.is_default)
        return list(dict.fromkeys(flow.id.text for flow in own if not used(flow).isdisjoint(names)))

    def _samples(self) -> list[str]:
        """A few flows in which to look for what may show in any."""
        flows = (flow for flow in self._new.own_flows() if flow.id.text in self._old.flows)
        ranked = sorted(
            flows, key=lambda it: (it.is_pattern, it.guard is not True, not it.collects)
        )
        return [flow.id.text for flow in ranked[:3]]


def _only(flows: Sequence[str]) -> str | None:
    return flows[0] if len(flows) == 1 else None


def _slots(flow: ir.Flow) -> set[str]:
    named = {slot.text for step in flow.steps.values() for slot in (*step.reads, *step.writes)}
    return named.union(*map(conditions.slots_in, conditions.of_flow(flow)))


def _responses(flow: ir.Flow) -> set[str]:
    return {name for step in flow.steps.values() for name in step.responses}


def _actions(flow: ir.Flow) -> set[str]:
    return {name for step in flow.steps.values() for name in step.actions}


def _literals(flow: ir.Flow) -> set[str | float]:
    tests = conditions.of_flow(flow) if flow.is_pattern else ()
    return {it for test in tests for it in conditions.literals_in(test)}


def _descriptions(project: ir.Project, flow: str) -> dict[str, set[str | None]]:
    found: dict[str, set[str | None]] = {}
    for step in project.flows[flow].steps.values():
        if isinstance(step, ir.Collect):
            found.setdefault(step.slot.text, set()).add(step.description)
    return found
