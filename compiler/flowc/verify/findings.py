"""What goes wrong with no guarantee to say so: internal errors, silence, hopeless questions."""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

import flowc_runtime as rt
from flowc import ir
from flowc.diagnostics import Span
from flowc.explore import conditions
from flowc.explore.machine import Machine
from flowc.explore.moves import message
from flowc.explore.outcomes import Outcomes, has_failed
from flowc.explore.search import Node, search
from flowc.explore.values import Values
from flowc.facts.questions import filled_into
from flowc.testing.conversation import Played
from flowc.verify.focus import MOST_TESTS, Casting, Costed, Focus
from flowc.verify.runs import Runs
from flowc.verify.sources import is_of_type
from flowc.verify.space import Space
from flowc_runtime.spec.patterns import is_pattern
from flowc_runtime.spec.program import Program

_TURNS, _LEAST_A_FLOW, _MOST_A_FLOW = 6000, 6, 500
_UNPROMPTED = ("/session_start", "/restart", "/silence_timeout")

Settled = tuple[tuple[str, Any], ...]  # slots, with their values


class Finding(NamedTuple):
    name: str
    span: Span
    reason: str
    turns: list[Played]


class _Outcomes(Outcomes):
    """It also varies what a locked tool hands to another."""

    def __init__(self, project: ir.Project) -> None:
        super().__init__(project, Values(project, most=MOST_TESTS))
        calls = list(project.tool_calls())
        locked = (step for step in calls if project.lock.result(step.server.text, step.tool.text))
        self._handed_on = {slot.text for step in locked for slot in step.writes}
        self._handed_on &= {each.slot.text for step in calls for each in step.inputs}

    def varies(self, slot: str) -> bool:
        return slot in self._handed_on or super().varies(slot)


class Findings:
    def __init__(self, runs: Runs, program: Program, casting: Casting) -> None:
        self._runs, self._project, self._casting = runs, runs.project, casting
        self._machine = Machine(runs.project, program, _Outcomes(runs.project))
        self._machine.monitor = None
        self._machine.by_model = True
        self._is_hopeless = cache(self._rejects_every_answer)
        self.found: dict[tuple[str, Span], Finding] = {}
        self.is_complete = True  # every flow has had its share of turns

    def search(self, deadline: float) -> list[Finding]:
        machine = self._machine
        flows = [f.id.text for f in self._project.own_flows() if f.guard is not False or f.triggers]
        share = min(max(_TURNS // max(len(flows), 1), _LEAST_A_FLOW), _MOST_A_FLOW)
        for name in flows:
            is_guarded = self._project.flows[name].guard is not True
            cast = self._casting.around([name]) if is_guarded else [name]
            digressions = Focus(machine, self._casting.changing(name), ()).starts
            focus = Focus(machine, cast, ())
            last = machine.played + share
            for node in search(machine, _moves(focus, digressions), delay=focus.delay, most=12):
                self._judge(node)
                if machine.played >= last or time.monotonic() > deadline:
                    break
            if time.monotonic() > deadline:
                self.is_complete = False
                break
        return sorted(self.found.values(), key=lambda finding: (finding.span, finding.name))

    def _judge(self, node: Node) -> None:
        assert node.played and node.parent
        turn, events = node.played, list[Any](node.played.events or ())
        for frame in node.state.stack[-2:]:
            place = frame.place and (frame.flow, self._machine.program.step(frame.place).id)
            step = self._runs.step(place) if place and frame.phase == "waiting" else None
            if not (place and isinstance(step, ir.Collect)):
                continue
            if self._is_hopeless(place, self._settled(step, node.state.slots)):
                reason = f"every answer for `{step.writes[0].text}` is rejected, so the user never gets past it"
                self._add("hopeless_question", place[0], step.head, reason, node)
        errors = [event["message"] for event in events if event["event"] == "error"]
        is_silent = not any(event["event"] == "bot" for event in events)
        if not (errors or is_silent) or any(has_failed(c) for t in node.turns for c in t.calls):
            return
        if errors and not any(event["event"] == "tool" and event["failed"] for event in events):
            self._error(node, errors[0])
        elif is_silent and turn.user and not turn.user.startswith(_UNPROMPTED):
            may_speak = any(call.kind != "tool" for call in turn.calls)
            was_open = node.parent.state.status in ("new", "active")
            if was_open and node.state.status == "active" and not may_speak:
                self._silence(node, events)

    def _error(self, node: Node, message: str) -> None:
        """Not where a value that was made up for an action's or a tool's may be the cause."""
        assert node.played
        events = list[Any](node.played.events or ())
        at = next(at for at, event in enumerate(events) if event["event"] == "error")
        located, _, cause = message.partition(": ")
        flow, step = self._step_at(located)
        powers, unsure = self._runs.powers, set[str]()
        for call in (call for turn in node.turns for call in turn.calls if call.kind != "tool"):
            unsure |= (powers.of_action if call.kind == "action" else powers.of_hooks)(
                call.name
            ).fills
        if step is None or flow is None or events[at - 1]["event"] == "tool":
            return
        read = {slot.text for slot in step.reads}
        for name in step.responses:
            read.update(filled_into(self._project, name))
            variations = self._project.responses[name].variations
            read.update(s.text for v in variations if v.condition for s in v.condition.slots)
            read.update(each.slot.text for v in variations for each in v.equals)
        unlocked = (
            s
            for s in self._project.tool_calls()
            if not self._project.lock.result(s.server.text, s.tool.text)
        )
        unsure.update(slot.text for each in unlocked for slot in each.writes)
        is_loop = "steps ran" in cause or "follow-up" in cause
        if not (node.played.calls if is_loop else read & unsure):
            self._add(
                "internal_error",
                flow,
                step.head,
                f"this fails although nothing outside has: {cause}",
                node,
            )

    def _silence(self, node: Node, events: list[Any]) -> None:
        assert node.parent
        flows = [e["flow_id"] for e in events if e["event"] == "step"]
        flows += (frame.flow for frame in node.state.stack[-1:])
        own = [name for name in flows if not self._project.flows[name].is_default]
        for name in ([it for it in own if not is_pattern(it)] or own)[-1:]:
            span = self._project.flows[name].id.span
            self._add("no_reply", name, span, "the user's last message gets no reply", node)

    def _step_at(self, located: str) -> tuple[str | None, ir.Step | None]:
        file, _, line = located.rpartition(":")
        fitting = [
            (flow.id.text, step)
            for flow, step in self._project.own_steps()
            if step.span.file == file and line.isdecimal()
            if step.span.line <= int(line) <= step.span.end_line
        ]
        return max(fitting, key=lambda it: it[1].span.line, default=(None, None))

    def _add(self, kind: str, flow: str, span: Span, reason: str, node: Node) -> None:
        earlier = self.found.get((kind, span))
        if earlier is None or len(node.turns) < len(earlier.turns):
            twins = sum(it.name.startswith(f"{kind}_in_{flow}") for it in self.found.values())
            name = (
                earlier.name
                if earlier
                else f"{kind}_in_{flow}" + (f"_{twins + 1}" if twins else "")
            )
            self.found[kind, span] = Finding(name, span, reason, node.turns)

    @cached_property
    def _set_from_outside(self) -> set[str]:
        """The slots that anything but `set_slots` may write."""
        project, runs = self._project, self._runs
        steps = (step for _, step in project.own_steps() if not isinstance(step, ir.SetSlots))
        found = {slot.text for step in steps for slot in step.writes}
        found.update(name for name, slot in project.slots.items() if slot.mappings or slot.builtin)
        found.update(project.assumptions.application_sets, (name for name, _ in runs.buttons))
        found.update(project.settings.payload_slots, project.settings.model_slots)
        powers = [*map(runs.powers.of_action, project.actions)]
        powers += map(runs.powers.of_hooks, project.agents)
        return found.union(*(power.fills for power in powers))

    def _settled(self, step: ir.Collect, values: Mapping[str, Any]) -> Settled:
        """The other slots in its rejections whose values the project alone has decided."""
        read = sorted({slot.text for each in step.rejections for slot in each.condition.slots})
        own = (name for name in read if name not in self._set_from_outside)
        pairs = ((name, values.get(name, self._project.slots[name].initial)) for name in own)
        return tuple((name, value) for name, value in pairs if not isinstance(value, list | dict))

    def _rejects_every_answer(self, place: ir.Place, settled: Settled) -> bool:
        """Whatever the slots hold that are not `settled`."""
        step = self._runs.step(place)
        assert isinstance(step, ir.Collect)
        name, slot = step.slot.text, self._project.slots[step.slot.text]
        tests = [
            *conditions.of_slot(slot),
            *(r.condition.tree for r in step.rejections if r.condition.tree),
        ]
        if not tests or step.validate or step.ask_action:
            return False
        space = Space({name: slot.values} | {other: [value] for other, value in settled}, tests)
        is_boolean = name in self._runs.booleans.only
        answers = space.where(name, lambda each: is_of_type(slot, each, is_boolean))
        left = [space.cube(answers | sum(space.of(*each) for each in settled))]
        for test in tests:
            left = [part for cube in left for part in space.split(cube, test)[1]]
        return not left


def _moves(focus: Focus, digressions: list[Played]) -> Callable[[Node], Costed]:
    def moves(node: Node) -> Costed:
        yield from ((0.05, move) for move in focus.ordinary(node.state))
        if any(frame.user for frame in node.state.stack):
            yield from ((1, move) for move in (*digressions, *_straying(focus, node)))

    return moves


def _straying(focus: Focus, node: Node) -> Iterator[Played]:
    yield from focus.corrections(node.state)
    yield from map(message, (rt.CancelFlow(), rt.SkipQuestion()))
