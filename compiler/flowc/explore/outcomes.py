"""What a tool, an action or an agent may answer. The likeliest answer comes first."""

import json
import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Any, NamedTuple, TypeVar

from flowc import ir
from flowc.explore import conditions, samples
from flowc.explore.values import Values, distinct
from flowc.ir.shape import Keys, Shape
from flowc.testing.conversation import Call
from flowc.testing.stubs import misfit
from flowc_runtime.engine.ports import ActionResult, AgentResult
from flowc_runtime.spec.builtin_names import SEARCH

K = TypeVar("K")
_MOST_COMBINATIONS = 48  # past this, values change one at a time
_FAILURE = "the service is down"
KEPT: Any = object()  # an action leaves the slot alone


class Request(NamedTuple):
    """A call that the engine is about to make."""

    kind: str  # "action", "tool" or "agent"
    name: str
    server: str | None = None
    place: ir.Place | None = None  # the step that is running


class Outcomes:
    """`slots` are those whose values are worth varying; None means every tested one."""

    def __init__(
        self, project: ir.Project, values: Values, slots: Collection[str] | None = None
    ) -> None:
        self.project, self.values, self._slots = project, values, slots
        self._known: dict[Hashable, list[Call]] = {}

    def of(self, request: Request) -> list[Call]:
        if request not in self._known:
            make = {"action": self.of_action, "tool": self.of_tool, "agent": self.of_agent}
            self._known[request] = list(make[request.kind](request))
        return self._known[request]

    def varies(self, slot: str) -> bool:
        return self.values.is_tested(slot) if self._slots is None else slot in self._slots

    def results(self, slot: str) -> list[Any]:
        return self.values.results(slot)[: None if self.varies(slot) else 1]

    def effects(self, request: Request) -> ir.PythonEffects | None:
        """What an action or an agent's hooks can do. None if that cannot be read."""
        project = self.project
        table = project.action_effects if request.kind == "action" else project.hook_effects
        return table.get(request.name)

    def of_action(self, request: Request) -> Iterator[Call]:
        if request.name == SEARCH and SEARCH not in self.project.actions:
            answer = ActionResult(responses=[{"text": "This is what the documents say."}])
            yield from (Call("action", SEARCH, result=it) for it in (answer, ActionResult()))
        else:
            for events in self.events(request):
                yield Call("action", request.name, result=ActionResult(events))
        yield Call("action", request.name, error=_FAILURE)

    def events(self, request: Request) -> Iterator[list[dict[str, Any]]]:
        """The lists of events that an action or a hook may return."""
        choices: dict[str, list[Any]] = {}
        if (effects := self.effects(request)) is None:
            choices = {slot: [KEPT, *self.results(slot)] for slot in self.guessed(request)}
            effects = ir.PythonEffects()
        for slot in sorted(effects.fills | effects.clears):
            filled = self.results(slot) if slot in effects.fills else []
            choices[slot] = [*filled, KEPT] if filled else [KEPT, None]
            if not self.varies(slot) or slot == request.name.removeprefix("validate_"):
                choices[slot] = [KEPT, *filled, None] if self.varies(slot) else choices[slot][:1]
        settings = [
            [{"event": "slot", "name": s, "value": v} for s, v in chosen.items() if v is not KEPT]
            for chosen in combinations(choices)
        ]
        yield from settings
        others = [{"event": "followup", "name": name} for name in sorted(effects.followups)]
        others += [{"event": name} for name in sorted(effects.events)]
        yield from ([*events, other] for other in others for events in settings[:8])

    def guessed(self, request: Request) -> list[str]:
        """What to let Python set whose source does not tell: the slots that are tested near it."""
        if self._slots is not None:
            return sorted(self._slots)
        if request.place is None:
            return []
        flow = self.project.flows[request.place[0]]
        tested = (slot for test in conditions.of_flow(flow) for slot in conditions.slots_in(test))
        wanted = [*tested, request.name.removeprefix("validate_")]
        return [slot for slot in dict.fromkeys(wanted) if slot in self.project.slots]

    def of_tool(self, request: Request) -> Iterator[Call]:
        lock, server, step = self.project.lock, request.server or "", self._step(request)
        shape, locked = lock.result(server, request.name), lock.tool(server, request.name)
        schema = locked.entry.get("outputSchema") if locked else None
        base = samples.within(shape.only("object")) if shape and "object" in shape.kinds else {}

        def data(chosen: Mapping[Keys, Any]) -> Any:
            made = base
            for path, value in sorted(chosen.items(), key=lambda item: len(item[0])):
                if path != ("content",):
                    made = samples.placed(made, path[1:], value, shape)
            return made

        def fits(chosen: Mapping[Keys, Any]) -> bool:
            made = data(chosen)
            return isinstance(made, dict) and (schema is None or misfit(schema, made) is None)

        choices: dict[Keys, list[Any]] = {}
        for output in step.outputs if isinstance(step, ir.CallTool) else ():
            for path, values in self._readings(output, shape):
                allowed = (value for value in values if fits({path: value}))
                found = list(islice(allowed, None if self.varies(output.slot.text) else 1))
                choices[path] = distinct([*choices.get(path, ()), *found])
        choices = {path: values for path, values in choices.items() if values}
        for chosen in filter(fits, combinations(choices)):
            structured = data(chosen)
            text = chosen.get(("content",), json.dumps(structured))
            result = {"content": [{"type": "text", "text": text}], "isError": False}
            yield Call(
                "tool", request.name, server, result=result | {"structuredContent": structured}
            )
        yield refusal(request, _FAILURE)

    def _readings(
        self, output: ir.ToolOutput, shape: Shape | None
    ) -> Iterator[tuple[Keys, list[Any]]]:
        """The places in a result that a mapping reads, each with values to put there."""
        wanted = self.values.results(output.slot.text)
        if jinja := not output.path and output.source.jinja:
            from jinja2.nodes import Const

            constants = [node.value for node in jinja.tree.find_all(Const)]
            numbers = [n + step for n in constants if type(n) in (int, float) for step in (1, -1)]
            wanted = distinct([*wanted, *constants, *numbers, True, False, 50, [], "other"])
        for root, *path in output.paths:
            if root == "result" and path[:1] == ["content"]:
                yield ("content",), [value for value in wanted if isinstance(value, str)] or ["ok"]
            elif root == "result" and path[:1] == ["structuredContent"]:
                field = shape
                for key in path[1:]:
                    field = field and field.child(key)
                values = list(wanted)
                if field is not None and not field.is_any:
                    own = [*(field.enum or ()), samples.within(field, str(path[-1]))]
                    values += [*own, *samples.limits(field)]
                    values = [_completed(value, own[-1]) for value in values]
                values.sort(key=lambda value: value is None)
                yield tuple(path), [*values, *[samples.ABSENT if path[1:] else {}]]

    def of_agent(self, request: Request) -> Iterator[Call]:
        """The machine drops those that finish while `exit_if` fails, or ask while it holds."""
        name, step = request.name, self._step(request)
        slots = step.exit_slots if isinstance(step, ir.CallAgent) else ()
        settings = [
            [{"event": "slot", "name": s, "value": v} for s, v in chosen.items() if v is not KEPT]
            for chosen in combinations({s: [*self.values.answers(s), KEPT] for s in slots})
        ]
        extras = list(self.agent_scripts(request))
        scripts = [*(extras[0] + each for each in settings), *(e + settings[0] for e in extras[1:])]
        done = Call("agent", name, result=AgentResult("completed", "That is done."))
        asking = Call("agent", name, result=AgentResult("input_required", "Can you tell me more?"))
        yield from (replace(done, script=script) for script in scripts)
        yield asking
        yield from (replace(asking, script=script) for script in [*scripts, *extras] if script)
        yield Call("agent", name, error=_FAILURE)

    def agent_scripts(self, request: Request) -> Iterator[list[dict[str, Any]]]:
        """What an agent may do besides setting its `exit_if` slots."""
        return self.events(request)

    def _step(self, request: Request) -> ir.Step | None:
        return request.place and self.project.flows[request.place[0]].steps[request.place[1]]


def _completed(value: Any, sample: Any) -> Any:
    """An object made for a condition has only the fields that it tests. A schema may need more."""
    if not (isinstance(value, dict) and isinstance(sample, dict)):
        return value
    return sample | {key: _completed(item, sample.get(key)) for key, item in value.items()}


def refusal(request: Request, reason: str) -> Call:
    result = {"content": [{"type": "text", "text": reason}], "isError": True}
    return Call("tool", request.name, request.server, result=result)


def has_failed(call: Call) -> bool:
    return call.error is not None or (call.kind == "tool" and bool(call.result.get("isError")))


def combinations(choices: Mapping[K, Sequence[Any]]) -> Iterator[dict[K, Any]]:
    """Every combination, those with fewest changes from the first first; or a spread of them."""
    sizes = [len(options) for options in choices.values()]
    picks: Iterable[tuple[int, ...]]
    if math.prod(sizes) <= _MOST_COMBINATIONS:
        picks = sorted(product(*map(range, sizes)), key=lambda pick: sum(map(bool, pick)))
    else:
        rows = [(0,) * len(sizes)]
        rows += (tuple(min(n, size - 1) for size in sizes) for n in (1, 2))
        changed = (
            (*row[:at], n, *row[at + 1 :])
            for row in rows[:2]
            for at, size in enumerate(sizes)
            for n in range(size)
        )
        picks = dict.fromkeys((*changed, *rows))
    for pick in picks:
        yield {key: options[n] for (key, options), n in zip(choices.items(), pick, strict=True)}
