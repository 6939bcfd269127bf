"""Who can write each slot, in any order: what a flow may find when it starts or has waited."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

from flowc import ir
from flowc.facts.calls import CallGraph, Marks
from flowc.facts.paths import UNKNOWN, Holds, Origin, Path, State, Tested, Value, narrow
from flowc.facts.results import stored_by
from flowc.facts.values import MAX_CASES, NULL, Constant, Content, Open, answers_to, slots_in
from flowc.ir.graph import reachable
from flowc_runtime.spec import builtin_names, patterns

ANY_SLOT = "*"  # in a set of slots, stands for them all
_FEW = 4  # of the flows that leave a value or reset a slot, so that the work stays linear


class Write(NamedTuple):
    flow: ir.Flow
    step: ir.Step


class Shared(NamedTuple):
    """A value that flows leave in a slot for others to find."""

    value: Value
    lasting: list[str]  # the first few flows that leave it after they end
    waiting: list[str]  # the first few that hold it while another flow may start


class Writers:
    def __init__(self, project: ir.Project) -> None:
        self._project = project
        self.flows = {flow.id.text: flow for flow in project.own_flows() if flow.steps}
        self.calls = CallGraph(self.flows)
        self.entered_at: dict[str, list[ir.Place]] = defaultdict(list)  # by `call` or `link`
        self.called: set[str] = set()
        self._tests: dict[str, list[str]] = defaultdict(list)  # by slot, the flows that test it
        self._writes: dict[str, list[Write]] = defaultdict(list)
        self._kept: dict[str, list[str]] = defaultdict(list)
        self._sent: dict[str, list[str]] = defaultdict(list)
        self._hidden: dict[ir.Place, frozenset[str]] = {}
        for name, flow in self.flows.items():
            self._index(name, flow)
        self.tested = {*self._tests, *_tested_by_responses(project)}
        waiting = (n for n, flow in self.flows.items() if any(s.waits for s in flow.steps.values()))
        self._waiting = self.calls.marks(waiting)
        self._anytime = self._set_outside_flows()
        self.values_of, self.shared = cache(self._values_of), cache(self._shared)
        self._covered, self._resetters = cache(self._covered_by), cache(self._resetters_of)
        self._companions = cache(self._set_along_with)
        self._marks, self._waits_after = cache(self._marks_of), cache(self._before_a_wait)

    def _index(self, name: str, flow: ir.Flow) -> None:
        for kept in flow.persisted_slots:
            self._kept[kept.text].append(name)
        for tested in flow.guard.slots if isinstance(flow.guard, ir.Condition) else ():
            self._tests[tested.text].append(name)
        for step in flow.steps.values():
            if hidden := frozenset(self._set_unseen(step)):
                self._hidden[name, step.name] = hidden
            for slot in {*hidden, *(slot.text for slot in step.writes), *self.cleared_by(step)}:
                self._writes[slot].append(Write(flow, step))
            for tested in (slot for condition in step.branches for slot in condition.slots):
                self._tests[tested.text].append(name)
            for given in step.inputs if isinstance(step, ir.CallTool) else ():
                self._sent[given.slot.text].append(name)
            if isinstance(step, ir.Collect) and step.keep:
                self._kept[step.slot.text].append(name)
            elif isinstance(step, ir.CallFlow | ir.Link):
                self.entered_at[step.flow.text].append((name, step.name))
                self.called.update([step.flow.text] if isinstance(step, ir.CallFlow) else [])

    # What one step does.

    def hidden(self, place: ir.Place) -> frozenset[str]:
        """The slots that a step's actions, hooks or buttons may set to unknown values."""
        return self._hidden.get(place, frozenset())

    def _set_unseen(self, step: ir.Step) -> Iterator[str]:
        project = self._project
        yield from self._by_actions(project.actions if isinstance(step, ir.RunComputed) else ())
        yield from self._by_actions(step.actions)
        if isinstance(step, ir.CallAgent):
            yield from _fills(project.hook_effects.get(step.agent.text))
        elif isinstance(step, ir.CallFlow) and step.flow.text not in project.flows:
            yield ANY_SLOT
        for name in step.responses:
            if (response := project.responses.get(name)) is None:
                yield ANY_SLOT
            else:
                own = step.slot.text if isinstance(step, ir.Collect) else None
                yield from (pair.name for pair in response.set_by_buttons if pair.name != own)

    def _by_actions(self, names: Iterable[str]) -> Iterator[str]:
        for name in names:
            if name in self._project.actions or name not in builtin_names.ACTIONS:
                yield from _fills(self._project.action_effects.get(name))

    def cleared_by(self, step: ir.Step) -> frozenset[str]:
        """What an action clears, if it does nothing else by which a flow could tell."""
        if isinstance(step, ir.RunAction):
            effects = self._project.action_effects.get(step.action.text)
            if effects and effects == ir.PythonEffects(clears=effects.clears):
                return (
                    effects.clears if effects.clears < self._project.slots.keys() else frozenset()
                )
        return frozenset()

    def _values_of(self, place: ir.Place, slot: str) -> State:
        """What a step that names `slot` among its `writes` leaves in it."""
        step = self.flows[place[0]].steps[place[1]]
        span = [name.span for name in step.writes if name.text == slot][-1]
        state: State = {}
        if isinstance(step, ir.SetSlots):
            values = {item.slot.text: Constant.of(item.value) for item in step.assignments}
            span = [item.span for item in step.assignments if item.slot.text == slot][-1]
            own = Value(values.pop(slot), Origin("set", *place, span))
            state[own] = self.holding({name: (value,) for name, value in values.items()})
        elif isinstance(step, ir.CallTool):
            for number, (content, why, others) in enumerate(stored_by(self._project, step, slot)):
                value = Value(content, Origin("tool", *place, span, why), variant=number)
                state[UNKNOWN if content is Open.UNKNOWN else value] = self.holding(others)
        elif isinstance(step, ir.Collect) and (declared := self._project.slots.get(slot)):
            origin = Origin("answer", *place, span)
            state = {Value(content, origin): Path() for content in answers_to(declared)}
            rules = declared.validation.rejections if declared.validation else ()
            for condition, _ in (*rules, *step.rejections):
                if condition.tree:
                    state = narrow(state, slot, Tested.of(condition.tree, False))
            if step.validate and {slot, ANY_SLOT} & {*self._by_actions([step.validate])}:
                state[UNKNOWN] = Path()
        return state or {UNKNOWN: Path()}

    def holding(self, contents: dict[str, tuple[Content, ...]]) -> Path:
        return Path().knowing(Holds(*each) for each in contents.items() if each[0] in self.tested)

    # What flows do, with those that they call.

    def _marks_of(self, slot: str, role: str) -> Marks:
        writes = self._writes.get(slot, ())
        if role in ("keeps", "sends"):
            return self.calls.marks((self._kept if role == "keeps" else self._sent).get(slot, ()))
        if role in ("resets", "collects"):
            kinds = ir.Collect | ir.SetSlots if role == "resets" else ir.Collect
            writes = [w for w in writes if isinstance(w.step, kinds) and _names(w.step, slot)]
        tests = self._tests.get(slot, ()) if role == "mentions" else ()
        return self.calls.marks([*(write.flow.id.text for write in writes), *tests])

    def does(self, flow: str, role: str, slot: str) -> bool:
        """Whether a flow, or one under it, "writes", "collects", "sends" or "mentions" a slot."""
        return flow in self.flows and self.calls.reaches(flow, self._marks(slot, role))

    def waits(self, flow: str) -> bool:
        return flow in self.flows and self.calls.reaches(flow, self._waiting)

    def resets(self, flow: str, slot: str) -> bool:
        return self.does(flow, "resets", slot) and not self.does(flow, "keeps", slot)

    def may_keep(self, flow: str, slot: str) -> bool:
        """Whether a value may outlast a flow. A caller's `persisted_slots` count too."""
        return not self.resets(flow, slot) or (flow in self.called and slot in self._kept)

    def is_private(self, flow: str, slot: str) -> bool:
        """True only if no step writes or tests the slot, outside a flow and those under it."""
        return self.calls.encloses(flow, self._marks(slot, "mentions"))

    def question_for(self, slot: str, flow: str) -> ir.Collect | None:
        """A step that asks for the slot: one of this flow, or else any."""
        everywhere = (write.step for write in self.writes(slot))
        steps = chain(self.flows[flow].steps.values(), everywhere)
        return next((s for s in steps if isinstance(s, ir.Collect) and s.slot.text == slot), None)

    def writes(self, slot: str) -> list[Write]:
        return self._writes.get(slot, [])

    # What one flow sees of the others.

    def _set_outside_flows(self) -> tuple[set[str], set[str]]:
        """The slots that may be set at any moment, and those that may be when a flow starts."""
        project, slots = self._project, self._project.slots.values()
        always = {slot.name.text for slot in slots if slot.mappings or slot.builtin}
        always |= project.settings.payload_slots | project.settings.model_slots
        always.update(project.assumptions.application_sets)
        always.update(self._by_actions(action for slot in slots for action in slot.every_turn))
        steps = [step for flow in self.flows.values() for step in flow.steps.values()]
        # Other actions run from outside any flow, and may send any response.
        others = project.actions.keys() - {action for step in steps for action in step.actions}
        at_start = set(self._by_actions(others))
        if project.actions:
            pairs = (pair for each in project.responses.values() for pair in each.set_by_buttons)
            collected = {step.slot.text for step in steps if isinstance(step, ir.Collect)}
            at_start |= {pair.name for pair in pairs} - collected
        return always, at_start

    def is_set_anytime(self, slot: str) -> bool:
        return slot in self._anytime[0] or ANY_SLOT in self._anytime[0]

    def is_set_at_start(self, slot: str) -> bool:
        by_pattern = self.does(patterns.SESSION_START, "writes", slot)
        return by_pattern or not self._anytime[1].isdisjoint([slot, ANY_SLOT])

    def initial(self, slot: str, origin: Origin) -> State:
        declared = self._project.slots.get(slot)
        if self.is_set_anytime(slot):
            return {UNKNOWN: Path()}
        if declared and declared.initial is not None:
            origin = Origin("start", origin.flow, None, declared.initial_span or origin.span)
        return {Value(Constant.of(declared and declared.initial), origin): Path()}

    def at_start(self, flow: ir.Flow, slot: str) -> State:
        """What a flow finds when a user, or the engine, starts it."""
        name = flow.id.text
        opaque = self._marks(ANY_SLOT, "writes")
        if self._is_own_question(flow, slot):
            start = Origin("start", name, None, flow.id.span)
            return {Value(NULL, start): Path(), UNKNOWN: Path()}
        if (
            self.is_set_at_start(slot)
            or (flow.is_pattern and (self.writes(slot) or opaque))
            or (opaque and opaque != self.calls.marks([name]) and not self.resets(name, slot))
        ):
            return {UNKNOWN: Path()}
        state = self.initial(slot, Origin("start", name, None, flow.id.span))
        for value, lasting, _ in self.shared(slot):
            if any(other != name for other in lasting) and value.content != NULL:
                if value.content is Open.UNKNOWN and not self.resets(name, slot):
                    return {UNKNOWN: Path()}
                state[value] = Path()
        if len(state) > 1:
            first = next(iter(state))
            state[first] = self.holding(self._companions(slot))
        return state | self.by_chance(name, slot)

    def _is_own_question(self, flow: ir.Flow, slot: str) -> bool:
        """Whether a flow asks for a slot and clears it, though something outside may set it too.

        Whatever the first run finds, the second may find nothing.
        """
        declared, name = self._project.slots.get(slot), flow.id.text
        if not declared or declared.initial is not None or declared.every_turn or flow.is_pattern:
            return False
        is_given = bool(declared.mappings) or ANY_SLOT in self._anytime[1]
        return is_given and self.does(name, "collects", slot) and self.resets(name, slot)

    def by_chance(self, flow: str, slot: str) -> State:
        """What a flow may find in a slot that no step on the way to it has put there."""
        state: State = {}
        for value, lasting, waiting in self.shared(slot):
            if lasting or any(other != flow for other in waiting):
                state[value._replace(by_chance=True)] = Path()
        if self._marks(ANY_SLOT, "writes") and not self.resets(flow, slot):
            state[UNKNOWN._replace(by_chance=True)] = Path()
        if self.does(flow, "collects", slot):
            state |= self._given_ahead(slot)
        return state

    def meanwhile(self, flow: str, slot: str) -> State:
        """What may be put in a slot while a flow waits."""
        state = self._given_ahead(slot) if self.writes(slot) else {}
        for value, lasting, _ in self.shared(slot):
            if any(self._interleaves(other, flow) for other in lasting):
                state[value._replace(by_chance=True)] = Path()
        others = (name for name in self._resetters(slot) if self._interleaves(name, flow))
        if (other := next(others, None)) and not self.is_covered(flow, slot):
            reset = self.initial(slot, Origin("reset", other, None, self.flows[other].id.span))
            state |= {value._replace(by_chance=True): Path() for value in reset}
        return state

    def _interleaves(self, other: str, flow: str) -> bool:
        """Whether `other` can run while `flow` waits: from a start that is not above `flow`."""
        waiting, above = self.calls.marks([flow]), [other]
        for name in islice(above, MAX_CASES):  # which grows
            if self.calls.reaches(name, waiting):
                continue
            if self.flows[name].guard is not False or self.flows[name].triggers:
                return True
            above += (site for site, _ in self.entered_at[name][:MAX_CASES] if site not in above)
        return False

    def is_covered(self, flow: str, slot: str) -> bool:
        """Whether the engine keeps a flow's value safe, and takes a change for a correction."""
        covered = self._covered(flow)
        return (
            slot in covered or self.does(flow, "collects", slot) or self.does(flow, "sends", slot)
        )

    def _covered_by(self, flow: str) -> set[str]:
        """What its confirmations show."""
        steps = self.flows[flow].steps.values()
        asking = (s.ask for s in steps if isinstance(s, ir.Collect) and s.ask_before_filling)
        responses = filter(None, (self._project.responses.get(name or "") for name in asking))
        texts = (text.text for each in responses for v in each.variations for text in v.texts)
        return {word for text in texts for word in re.findall(r"[\w-]+", text)}

    def _resetters_of(self, slot: str) -> list[str]:
        """The first few flows that a user can start, and that reset the slot when they end."""
        names = dict.fromkeys(
            w.flow.id.text for w in self.writes(slot) if w.flow.guard is not False
        )
        return list(islice((name for name in names if self.resets(name, slot)), _FEW))

    def _given_ahead(self, slot: str) -> State:
        declared = self._project.slots.get(slot)
        if declared is None or not self._marks(slot, "collects"):
            return {}
        return {Value(content, by_chance=True): Path() for content in answers_to(declared)}

    def _shared(self, slot: str) -> list[Shared]:
        """One for each content, however many steps write it."""
        found: dict[Content, Shared] = {}
        for flow, step in self.writes(slot):
            name, place = flow.id.text, (flow.id.text, step.name)
            lasts = self.may_keep(name, slot)
            waits = name in self.called or step.name in self._waits_after(name)
            values = self.values_of(place, slot) if _names(step, slot) else {}
            for value in [*values, *([UNKNOWN] if slot in self.hidden(place) else [])]:
                if len(found) > MAX_CASES * 2 and value.content not in (*found, NULL):
                    value = UNKNOWN
                if value.content == NULL and isinstance(step, ir.SetSlots) and not lasts:
                    continue
                shared = found.setdefault(value.content, Shared(value, [], []))
                for flows, applies in ((shared.lasting, lasts), (shared.waiting, waits)):
                    if applies and name not in flows and len(flows) < _FEW:
                        flows.append(name)
        return list(found.values())

    def _before_a_wait(self, name: str) -> set[str]:
        """The steps of a flow after which it may wait."""
        steps, sources = self.flows[name].steps.values(), defaultdict(list)
        for step in steps:
            for target in step.targets:
                sources[target].append(step.name)
        waiting = (s.name for s in steps if s.waits or self.waits(_callee(s)))
        return reachable([s for w in waiting for s in sources[w]], sources.__getitem__)

    def _set_along_with(self, slot: str) -> dict[str, tuple[Content, ...]]:
        """Slots such as `logged_in`, which no flow sets without setting `slot`.

        While `slot` has never been set, they too are as they began.
        """
        flows = {write.flow.id.text: write.flow for write in self.writes(slot)[:MAX_CASES]}
        written = (w.text for f in flows.values() for s in f.steps.values() for w in s.writes)
        losing = [name for name in flows if self.resets(name, slot)]
        return {
            other: (Constant.of(self._project.slots[other].initial),)
            for other in dict.fromkeys(written)
            if other != slot and other in self.tested and other in self._project.slots
            if all(self.resets(name, other) for name in losing)
            if all(w.flow.id.text in flows and _comes_with(w, slot) for w in self.writes(other))
        }


def _tested_by_responses(project: ir.Project) -> Iterator[str]:
    for _, variation in project.own_variations():
        yield from slots_in(test) if (test := variation.test) else ()
        for text in variation.texts if variation.jinja else ():
            yield from (
                (str(key) for keys in text.jinja.paths for key in keys[:2]) if text.jinja else ()
            )


def _fills(effects: ir.PythonEffects | None) -> Iterable[str]:
    return [ANY_SLOT] if effects is None or effects.followups else effects.fills


def _callee(step: ir.Step) -> str:
    return step.flow.text if isinstance(step, ir.CallFlow) else ""


def _names(step: ir.Step, slot: str) -> bool:
    return any(name.text == slot for name in step.writes)


def _comes_with(write: Write, slot: str) -> bool:
    """Whether `slot` is written on every path to a step, or from it to the next wait or end."""
    steps = write.flow.steps

    def onward(name: str) -> list[str]:
        return [] if _names(steps[name], slot) else steps[name].targets

    if _names(write.step, slot) or write.step.name not in reachable(
        [write.flow.start or ""], onward
    ):
        return True
    after = [steps[name] for name in reachable(write.step.targets, onward)]
    return all(
        edge.target and (step is write.step or not step.waits)
        for step in (write.step, *after)
        if not _names(step, slot)
        for edge in step.edges
    ) and not any(step.waits for step in after)
