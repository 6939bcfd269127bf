"""The outside world of a search for a broken guarantee."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from flowc import ir
from flowc.explore import conditions, samples
from flowc.explore.outcomes import Outcomes, Request, combinations
from flowc.explore.values import Values, distinct
from flowc.ir.guarantees import ARGUMENT
from flowc.testing.conversation import Call
from flowc.testing.stubs import misfit
from flowc.verify.subject import Subject
from flowc_grammar.conditions import Expression
from flowc_runtime.engine.ports import ActionResult


class WorstOutcomes(Outcomes):
    """The outside world, with all the powers that a proof allows it.

    Python with no source is kept from the `spared` slots.
    """

    def __init__(
        self, subject: Subject, values: Values, slots: Collection[str], spared: Collection[str]
    ) -> None:
        super().__init__(subject.project, values, slots)
        self._subject, self._spared = subject, set(spared)

    def effects(self, request: Request) -> ir.PythonEffects | None:
        powers, guarantee = self._subject.runs.powers, self._subject.guarantee
        power = (powers.of_action if request.kind == "action" else powers.of_hooks)(request.name)
        fills, followups = power.fills, sorted(power.followups)
        if power.guessed:
            flow = self.project.flows[request.place[0]] if request.place else None
            tests = conditions.of_flow(flow) if flow else self._guards()
            near = {slot for test in tests for slot in conditions.slots_in(test)}
            near -= set(flow.collects) if flow else set()
            fills &= {*self._subject.slots, *near, *self._guarding()} - self._spared
        named = [guarantee.before.text, *([guarantee.after.text] if guarantee.after else [])]
        if len(followups) > len(named) + 4:
            followups = [name for name in named if name in followups]
        return ir.PythonEffects(fills, power.clears, frozenset(followups), power.events)

    def _guards(self) -> Iterator[Expression]:
        return (
            it
            for root in sorted(self._subject.sites)[:4]
            for it in conditions.of_flow(self.project.flows[root])
        )

    def _guarding(self) -> Iterator[str]:
        guards = (self.project.flows[root].guard for root in sorted(self._subject.sites)[:4])
        return (s.text for guard in guards if isinstance(guard, ir.Condition) for s in guard.slots)

    def of_action(self, request: Request) -> Iterator[Call]:
        guarantee, responses = (
            self._subject.guarantee,
            self._subject.runs.powers.of_action(request.name).responses,
        )
        calls = list(super().of_action(request))
        yield from calls
        for name in filter(None, (guarantee.before, guarantee.after)):
            if name.text in responses:
                sent = [{"response": name.text}]
                yield replace(calls[0], result=ActionResult(calls[0].result.events, sent))

    def agent_scripts(self, request: Request) -> Iterator[list[dict[str, Any]]]:
        scripts = list(self.events(request))
        yield from scripts
        guarantee = self._subject.guarantee
        for name in (guarantee.before, guarantee.after):
            for tool, server in self._subject.tools_of(request.name, name):
                for arguments in self._arguments(server, tool):
                    call = {"event": "tool", "server": server, "name": tool, "arguments": arguments}
                    yield [call]
                    yield from ([*script, call] for script in scripts[:6] if script)
                    yield from ([*setting, call] for setting in self._exit_settings(request))

    def _exit_settings(self, request: Request) -> Iterator[list[dict[str, Any]]]:
        step = request.place and self._subject.runs.step(request.place)
        for slot in step.exit_slots if isinstance(step, ir.CallAgent) else ():
            values = self.values.answers(slot) if slot in self._subject.slots else []
            yield from ([{"event": "slot", "name": slot, "value": value}] for value in values)

    def _arguments(self, server: str, tool: str) -> Iterator[dict[str, Any]]:
        locked = self.project.lock.tool(server, tool)
        usual = samples.within(locked.parameters.only("object")) if locked else {}
        read = dict.fromkeys(name.text for name in self._subject.guarantee.arguments)
        choices = {}
        for name in read:
            shape = locked and locked.parameters.child(name)
            own = [samples.within(shape, name), *(shape.enum or ())] if shape else [50]
            choices[name] = distinct([*own, *self.values.results(ARGUMENT + name)])
        for chosen in combinations(choices):
            merged = (usual or {}) | chosen
            arguments = {name: value for name, value in merged.items() if value is not None}
            if not (locked and misfit(locked.entry["inputSchema"], arguments)):
                yield arguments
