"""The part of a project that a search keeps to, and what a user may do within it."""

import json
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any

import flowc_runtime as rt
from flowc import ir
from flowc.explore import conditions
from flowc.explore.machine import Machine
from flowc.explore.moves import Moves, message, payload
from flowc.explore.search import Node
from flowc.explore.values import distinct
from flowc.testing.conversation import Played
from flowc.verify.runs import Runs
from flowc_runtime.engine.state import Frame, State
from flowc_runtime.spec import patterns, payloads
from flowc_runtime.spec.values import frozen

Costed = Iterator[tuple[float, Played]]

# An ordinary turn costs little, so that a search goes deep before it goes astray.
_ORDINARY, _ASTRAY, _SEEN_BEFORE = 0.05, 1.0, 0.25
_MOST_FLOWS = 3  # in progress at once
_MOST_ENABLERS = 6
_AFTER_OTHER_FLOWS = frozenset(
    [patterns.COMPLETED, patterns.CONTINUE_INTERRUPTED, patterns.INTERNAL_ERROR]
)
MOST_TESTS = 48  # of one slot, that a search takes its values from


class Casting:
    """Picks the flows that a search needs besides those that it is about."""

    def __init__(self, runs: Runs) -> None:
        self._runs, flows = runs, runs.project.flows
        self._by_size = sorted(flows, key=lambda name: (len(flows[name].steps), name))
        self._writers: dict[str, list[str]] = {}
        self._entering: dict[str, list[str]] = {}
        self._showing: dict[str, list[str]] = {}  # a button that sets the slot
        for name in self._by_size:
            for step in flows[name].steps.values():
                for response in filter(None, map(runs.project.responses.get, step.responses)):
                    for pair in response.set_by_buttons:
                        self._showing.setdefault(pair.name, []).append(name)
                actions = (a for a in step.actions if a in runs.project.actions)
                filled = (s for a in actions for s in sorted(runs.powers.of_action(a).fills)[:40])
                lasting = (s.text for s in step.writes if s.text not in flows[name].resets)
                for slot in (*lasting, *filled):
                    self._writers.setdefault(slot, []).append(name)
                if isinstance(step, ir.CallFlow | ir.Link):
                    self._entering.setdefault(step.flow.text, []).append(name)

    def around(self, roots: Iterable[str]) -> list[str]:
        """These, ways into them, and flows that can open their guards and branches."""
        flows, cast = self._runs.project.flows, list(dict.fromkeys(roots))
        most = len(cast) + _MOST_ENABLERS
        for name in cast:  # which grows
            flow = flows[name]
            needed = self._entering.get(name, [])[:2] if flow.guard is not True else []
            tests = (test for each in self._runs.flows(name) for test in conditions.of_flow(each))
            for slot in (slot for test in tests for slot in conditions.slots_in(test)):
                if slot not in flow.resets:
                    needed += [
                        it for it in dict.fromkeys(self._writers.get(slot, ())) if it != name
                    ][:2]
                    needed += self.showing([slot])
            cast += [it for it in dict.fromkeys(needed) if it not in cast][
                : max(most - len(cast), 0)
            ]
        return cast

    def changing(self, root: str) -> list[str]:
        """A few other flows whose writes last, to the slots that a run sends to tools."""
        sent = sorted(self._runs.sent_from(self._runs.start(root)))
        writers = (name for slot in sent for name in self._writers.get(slot, ()))
        return [name for name in dict.fromkeys(writers) if name != root][:2]

    def offering(self, slots: Iterable[str], cast: Collection[str]) -> list[str]:
        """For each slot, a flow that lets a model set it, besides these. An open one is best."""
        flows = self._runs.project.flows
        startable = [it for it in self._by_size if flows[it].guard is not False and it not in cast]
        startable.sort(key=lambda it: flows[it].guard is not True)
        found = (
            next((it for it in startable if slot in flows[it].collects), None) for slot in slots
        )
        return list(dict.fromkeys(filter(None, found)))

    def showing(self, slots: Iterable[str]) -> list[str]:
        """For each slot, a flow with a button that sets it."""
        return [name for slot in slots for name in self._showing.get(slot, ())[:1]]

    def provoking(self, cast: Collection[str]) -> list[str]:
        """Flows to complete, to interrupt and to fail, if a pattern that follows that is cast."""
        if _AFTER_OTHER_FLOWS.isdisjoint(cast):
            return []
        project, flows = self._runs.project, self._runs.project.flows
        open_ = [n for n in self._by_size if flows[n].guard is True and not flows[n].is_pattern]

        def may_fail(step: ir.Step) -> bool:
            is_call = isinstance(step, ir.CallTool | ir.CallAgent)
            return is_call or any(action in project.actions for action in step.actions)

        failing = (name for name in open_ if any(map(may_fail, self._runs.steps(name))))
        return [*open_[:2], *islice(failing, 1)]

    def digression(self, apart_from: Collection[str]) -> list[str]:
        """One flow that waits stands for all the others."""
        flows = self._runs.project.flows
        fitting = (
            name
            for name in self._by_size
            if flows[name].guard is True and not flows[name].is_pattern and name not in apart_from
            if any(step.waits for step in flows[name].steps.values())
        )
        return [name for name in [next(fitting, None)] if name]


class Focus:
    """The moves of a search, cheapest first. `slots` are those that it is about."""

    def __init__(self, machine: Machine, flows: Collection[str], slots: Collection[str]) -> None:
        self._machine, self._project = machine, machine.project
        self._moves, self._values = Moves(machine, flows), machine.outcomes.values
        self._slots = [name for name in slots if name in self._project.slots]
        self.starts = list(self._moves.starts())
        self._met: Counter[Hashable] = Counter()
        self.choices = cache(self._choices)

    def moves(self, node: Node) -> Costed:
        yield from ((_ORDINARY, move) for move in self.ordinary(node.state))
        yield from ((_ASTRAY, move) for move in self.astray(node.state))
        yield from ((1.5 * _ASTRAY, move) for move in self.combined(node.state))

    def delay(self, node: Node) -> float | None:
        """A state waits behind those that differ from all earlier ones in something that matters."""
        if (met := self.meet(node.state)) is None:
            return None
        others = len(_roots(node.state)[1:])
        return _SEEN_BEFORE * (met + others)

    def meet(self, state: State) -> int | None:
        """How many earlier states were alike in all that matters. None if its stack is too high."""
        roots = _roots(state)
        if len(roots) > _MOST_FLOWS or len(state.stack) > 4 * _MOST_FLOWS + 20:
            return None

        def of(values: Any) -> Hashable:
            return tuple(frozen(values.get(slot)) for slot in self._slots)

        outline = (
            of(state.slots),
            frozenset(state.finished),
            self._machine.has_expired(state),
            tuple((frame.place or frame.flow, frame.phase) for frame in state.stack),
            tuple(
                (
                    (of(root.aside.own), of(root.aside.lasting)) if root.aside else None,
                    of(root.overdue),
                    bool(root.outdated),
                    tuple(
                        (of(it.values), it.given, bool(it.spent)) for it in root.consents.values()
                    ),
                )
                for root in roots
            ),
        )
        self._met[outline] += 1
        return self._met[outline] - 1

    def _choices(self, slot: str) -> list[Any]:
        """The values that a user is tried with."""
        values = self._values
        if slot in self._slots:
            return distinct([*values.classes(slot, values.answers(slot)), *values.second(slot)])
        return values.classes(slot, values.answers(slot))[
            : None if self._machine.outcomes.varies(slot) else 1
        ]

    def _answers(self, state: State) -> list[Played]:
        if not (asked := self._machine.asked(state)):
            return [move for move in self._moves.ordinary(state) if move not in self.starts][:1]
        is_choice = asked == "interrupted_flow_to_continue"
        values = self._moves.answers(state, asked) if is_choice else self.choices(asked)
        return [self._moves.setting(asked, value, asked) for value in values]

    def ordinary(self, state: State) -> Iterator[Played]:
        if state.status in ("paused", "ended"):
            yield Played("/session_start")
            return
        if state.stack:
            yield from self._answers(state)
        if not any(frame.user for frame in state.stack):
            yield from self.starts
            yield from self._by_application(state)
        if (
            (last := state.history[-1:])
            and last[0]["event"] == "bot"
            and not self._machine.asked(state)
        ):
            yield from self._buttons(last)

    def astray(self, state: State) -> Iterator[Played]:
        settings = self._project.settings
        is_busy = any(frame.user for frame in state.stack)
        yield from self.corrections(state)
        if is_busy:
            yield from self._by_application(state)
            yield from self.starts
            yield message(rt.CancelFlow())
        else:
            early = [move for move in self._settings(state, self._slots) if move.commands]
            yield from self._pairs(self.starts, early)
            yield from self._pairs(self.starts, self.starts)
        agents = (it.name for f in state.stack for it in f.passed.values() if it.kind == "agent")
        yield from (message(rt.RestartAgent(name)) for name in dict.fromkeys(agents))
        yield from self._buttons(state.history)
        yield from self._intents()
        if state.status == "active" and not self._machine.has_expired(state):
            can_expire = settings.session_minutes > 0 and settings.start_session_after_expiry
            yield Played(meanwhile="session_expires") if can_expire else Played("/session_start")

    def combined(self, state: State) -> Iterator[Played]:
        """Several commands in one message."""
        if any(frame.user for frame in state.stack):
            answers, corrections = self._answers(state), list(self.corrections(state))
            yield from self._pairs(corrections, answers)
            yield from self._pairs(self.starts, answers)
            yield from self._pairs([message(rt.CancelFlow())], [*self.starts, *corrections])
            yield from self._pairs(self.starts, list(self._settings(state, self._slots)))
        elif state.status == "active":
            yield Played("/session_start")

    def corrections(self, state: State) -> Iterator[Played]:
        passed = (it.name for f in state.stack for it in f.passed.values() if it.kind == "collect")
        yield from self._settings(state, dict.fromkeys([*self._slots, *passed]))

    def _settings(self, state: State, slots: Iterable[str]) -> Iterator[Played]:
        asked, settings = self._machine.asked(state), self._project.settings
        for slot in slots:
            now = state.slots.get(slot)
            values = [*self.choices(slot), *self._values.second(slot)]
            values += [None] if now is not None and slot in self._slots else []
            for value in (v for v in distinct(values) if v != now and slot != asked):
                yield self._moves.setting(slot, value)
                if slot in settings.payload_slots:
                    yield payload(slot, value)

    def _pairs(self, firsts: list[Played], seconds: list[Played]) -> Iterator[Played]:
        for first in (move for move in firsts if move.commands):
            for second in (move for move in seconds if move.commands and move is not first):
                commands = [*(first.commands or ()), *(second.commands or ())]
                yield Played(f"{first.user}, {second.user}", commands)

    def _by_application(self, state: State) -> Iterator[Played]:
        for slot in self._project.assumptions.application_sets:
            if self._machine.outcomes.varies(slot):
                values = [*self._values.results(slot), *self._values.second(slot)]
                now = state.slots.get(slot, self._project.slots[slot].initial)
                changes = (v for v in distinct(values) if frozen(v) != frozen(now))
                yield from (Played(set_slots={slot: value}) for value in changes)

    def _buttons(self, messages: Iterable[Any]) -> Iterator[Played]:
        texts = (str(b.get("payload")) for m in messages for b in m.get("buttons", ()))
        for text in dict.fromkeys(texts):
            if text.startswith("/") and any(map(self._machine.outcomes.varies, _names_in(text))):
                yield Played(text)

    def _intents(self) -> Iterator[Played]:
        """The payloads that a slot's mappings take its value from."""
        for name, slot in self._project.slots.items():
            for mapping in (
                slot.mappings if slot.mappings and self._machine.outcomes.varies(name) else ()
            ):
                intent = next(iter(mapping.intents), "inform")
                if mapping.type != "from_entity":
                    yield Played(f"/{intent}")
                    continue
                for value in self.choices(name):
                    yield Played(f"/{intent}{json.dumps({mapping.entity or name: value})}")


def _roots(state: State) -> list[Frame]:
    return [frame for frame in state.stack if frame.user and not frame.called]


def _names_in(text: str) -> list[str]:
    parsed = payloads.parse(text)
    return [pair.name for pair in parsed] if isinstance(parsed, list) else []
