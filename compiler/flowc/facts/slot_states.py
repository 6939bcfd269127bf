"""Which slots may hold a value when each step is reached, through calls and links.

A set of slots is an integer with one bit a slot. Every doubt counts as "may be set".
"""

from collections import deque
from collections.abc import Iterable
from functools import cache, reduce
from operator import or_

from flowc import ir
from flowc.ir import Place
from flowc.ir.graph import callees, components
from flowc_runtime.spec import builtin_names

_EVERY_SLOT = -1


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


class SlotStates:
    def __init__(self, project: ir.Project) -> None:
        self._project = project
        self._flows = {flow.id.text: flow for flow in project.own_flows()}
        self._bit = {name: 1 << index for index, name in enumerate(project.slots)}
        self._by_buttons = cache(self._buttons_of)
        self._steps = {(f.id.text, s.name): s for f, s in project.own_steps()}
        self._writes = {place: self._written_by(s) for place, s in self._steps.items()}
        self._always = self._set_outside_flows()
        self._cleared_in = {
            name: union(map(self._cleared_by, flow.steps.values()))
            for name, flow in self._flows.items()
        }
        written = self._add_called_flows()
        # What each flow leaves behind for later ones, and for its own next run.
        self.left = {
            name: written[name] & ~self.bits(flow.resets) for name, flow in self._flows.items()
        }
        self.before: dict[Place, int] = {}  # has only the steps that can run
        self.at_start = self._starting_states(union(written.values()))
        self._propagate()
        # What a flow that interrupts another can see.
        self.while_waiting = union(
            state
            for place, state in self.before.items()
            if self._steps[place].waits and not self._flows[place[0]].is_pattern
        )

    def bits(self, slots: Iterable[str] | None) -> int:
        """None, or a name in error, may stand for any slot."""
        if slots is None:
            return _EVERY_SLOT
        return union(self._bit.get(name, _EVERY_SLOT) for name in slots)

    def after(self, place: Place) -> int:
        step, state = self._steps[place], self.before[place]
        if step.waits or isinstance(step, ir.CallFlow):  # a digression may fill them again
            state |= self._cleared_in[place[0]]
        return state & ~self._cleared_by(step) | self._writes[place]

    def _cleared_by(self, step: ir.Step) -> int:
        if not isinstance(step, ir.SetSlots):
            return 0
        nulls = (self._bit.get(a.slot.text, 0) for a in step.assignments if a.value is None)
        return union(nulls) & ~self._always

    def _written_by(self, step: ir.Step) -> int:
        match step:
            case ir.Say() if step.response.text not in self._project.responses:
                return _EVERY_SLOT
            case ir.Say():
                return self._by_buttons(step.response.text)
            case ir.Collect():
                asked = self.bits([step.slot.text]) | self._by_buttons(step.ask)
                return asked | self._by_actions(step.actions)
            case ir.SetSlots():
                filled = (a.slot.text for a in step.assignments if a.value is not None)
                return self.bits(filled)
            case ir.RunAction():
                return self._by_actions([step.action.text])
            case ir.RunComputed():
                return self._by_actions(self._project.actions)
            case ir.CallTool():
                return self.bits(output.slot.text for output in step.outputs)
            case ir.CallAgent():
                by_hooks = self._project.hook_effects.get(step.agent.text)
                return self.bits(step.exit_slots) | self._filled_by(by_hooks)
        return 0

    def _by_actions(self, actions: Iterable[str]) -> int:
        project = self._project
        custom = (n for n in actions if n in project.actions or n not in builtin_names.ACTIONS)
        return union(self._filled_by(project.action_effects.get(name)) for name in custom)

    def _filled_by(self, effects: ir.PythonEffects | None) -> int:
        return self.bits(None if effects is None or effects.followups else effects.fills)

    def _buttons_of(self, name: str | None) -> int:
        response = self._project.responses.get(name or "")
        return union(self._bit.get(p.name, 0) for p in response.set_by_buttons) if response else 0

    def _set_outside_flows(self) -> int:
        """Slots that may have a value at any moment, even just after a reset."""
        slots = self._project.slots.values()
        ready = (s for s in slots if s.initial is not None or s.mappings or s.builtin)
        return (
            self.bits(slot.name.text for slot in ready)
            | self.bits(self._project.settings.payload_slots)
            | self._by_actions(action for slot in slots for action in slot.every_turn)
        )

    def _add_called_flows(self) -> dict[str, int]:
        """Counts a flow's writes as those of each call to it, and returns them all."""
        flows, written = self._flows, dict[str, int]()
        for ring in components(flows, callees(flows)):
            own = union(self._writes[n, step] for n in ring for step in flows[n].steps)
            called = union(written.get(c, 0) for n in ring for c in flows[n].called)
            written.update(dict.fromkeys(ring, own | called))
        for place, step in self._steps.items():
            if isinstance(step, ir.CallFlow):
                self._writes[place] = written.get(step.flow.text, 0)
        return written

    def _starting_states(self, written_anywhere: int) -> dict[str, int]:
        """The states of the flows that a user, or the runtime, can start."""
        run = {action for step in self._steps.values() for action in step.actions}
        # Other actions run from outside any flow, and may send any response.
        others = self._project.actions.keys() - run
        lasting = self._always | self._by_actions(others)
        if self._project.actions:
            collected = union(self.bits(flow.collects) for flow in self._flows.values())
            lasting |= union(map(self._by_buttons, self._project.responses)) & ~collected
        left_by_one = 0
        for slots in self.left.values():
            lasting |= left_by_one & slots
            left_by_one |= slots
        return {
            name: lasting
            | (written_anywhere if flow.is_pattern else left_by_one & ~self.left[name])
            for name, flow in self._flows.items()
            if flow.guard is not False or flow.triggers or flow.is_pattern
        }

    def _propagate(self) -> None:
        for name, state in self.at_start.items():
            self.before.update((place, state) for place in self._first_step(name))
        for loop in reversed(list(components(list(self.before), self._onward))):
            members, pending = set(loop), deque(loop)
            while pending:
                place = pending.popleft()
                if place not in self.before:
                    continue
                state = self._leaving(place)
                for following in self._onward(place):
                    known = self.before.get(following)
                    self.before[following] = state | (known or 0)
                    if following in members and self.before[following] != known:
                        pending.append(following)

    def _onward(self, place: Place) -> list[Place]:
        step = self._steps[place]
        onward = [(place[0], target) for target in step.targets]
        if isinstance(step, ir.CallFlow | ir.Link):
            onward += self._first_step(step.flow.text)
        return onward

    def _first_step(self, name: str) -> list[Place]:
        flow = self._flows.get(name)
        return [(name, next(iter(flow.steps)))] if flow and flow.steps else []

    def _leaving(self, place: Place) -> int:
        step, flow = self._steps[place], self._flows[place[0]]
        state = self.after(place)
        if isinstance(step, ir.Link):
            return state & ~self.bits(flow.resets) | self._always | self.left[place[0]]
        if len(step.edges) > 1:  # the branch may be there to tell a later run from the first
            state |= self.left[place[0]]
        return state
