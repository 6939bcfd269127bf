"""One turn of a compiled package on the real engine, with the outside world as choice points."""

import json
import logging
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

from flowc import ir
from flowc.explore.outcomes import Outcomes, Request, refusal
from flowc.testing.conversation import Call, Played
from flowc.testing.stubs import misfit
from flowc_runtime.engine import ports, stack, turns
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.guarantees import Monitor
from flowc_runtime.engine.state import State
from flowc_runtime.engine.turn import Turn
from flowc_runtime.errors import CallError
from flowc_runtime.spec.builtin_names import SEARCH
from flowc_runtime.spec.program import Program
from flowc_runtime.spec.values import plain, whole

T = TypeVar("T")
# Picks the answer to a call from those that are possible. It may also make one up.
Choose = Callable[[Request, Sequence[Call]], Call]

MOST_TURNS = 200  # that are tried for one move
_NOW = 1_900_000_000.0
_REPEATS = 2  # in one turn, after which a call gets its likeliest answer alone


class Transition(NamedTuple):
    played: Played  # the move, with the turn's calls and events
    state: State
    surprises: int = 0  # how many calls did not get their likeliest answer


class Machine:
    """States are never changed: each turn gives a new one. `State()` is a new conversation."""

    def __init__(self, project: ir.Project, program: Program, outcomes: Outcomes) -> None:
        self.by_model = False  # hold commands to the slots that a model is offered
        self.monitor = Monitor(program.guarantees) if program.guarantees else None
        self.project, self.program, self.outcomes = project, program, outcomes
        self.refusal = cache(self._refusal)
        self.played = 0  # turns, as a measure of work that does not depend on the computer

    def turns(self, state: State, move: Played, most: int = MOST_TURNS) -> Iterator[Transition]:
        """The move with each way in which the world may answer, least surprising first."""
        scripts: deque[tuple[int, ...]] = deque([()])
        for _ in range(most):
            if not scripts:
                return
            choices = _Script(script := scripts.popleft())
            yield self.play(state, move, choices)._replace(surprises=sum(map(bool, script)))
            for at, size in list(enumerate(choices.sizes))[len(script) :]:
                scripts += ((*script, *[0] * (at - len(script)), n) for n in range(1, size))

    def replay(self, state: State, played: Played) -> Transition:
        """The same move and answers again. A call that it lacks gets its likeliest answer."""
        left = list(played.calls)

        def choose(request: Request, options: Sequence[Call]) -> Call:
            for at, call in enumerate(left):
                if (call.kind, call.name, call.server) == request[:3]:
                    return left.pop(at)
            return options[0]

        return self.play(state, played, choose)

    def play(self, state: State, move: Played, choose: Choose | None = None) -> Transition:
        self.played += 1
        world = _World(self, state := state.fork(), choose or _Script(()))
        ctx = world.ctx = TurnContext(cast(ports.Adapters, world), cast(ports.Lease, world))
        turn = ctx.turn = Turn[Any](ctx, "test", world.now)
        turn.text, turn.metadata, turn.channel = move.user, move.metadata, move.channel
        turns.begin(ctx)
        ctx.by_model = self.by_model and move.commands is not None
        if move.meanwhile == "session_expires":
            state.updated = _NOW - self.program.settings.session_minutes * 60 - 1
        elif move.set_slots is not None:
            _finish(turns.assign(ctx, move.set_slots))
        else:
            _finish(turns.reply(ctx, move.commands, None))
        turns.finish(ctx)
        del ctx.turn, world.ctx  # cycles, which would be left to the garbage collector
        return Transition(move._replace(calls=world.calls, events=ctx.events), state)

    def asked(self, state: State) -> str | None:
        """The slot of the open question."""
        ctx = TurnContext(cast(ports.Adapters, self), cast(ports.Lease, _Reading(state)))
        return stack.asked_slot(ctx)

    def has_expired(self, state: State) -> bool:
        """Which `State.key` does not tell, as it leaves times out."""
        return 0 < state.updated < _NOW

    def _refusal(self, server: str, tool: str, arguments: str) -> str | None:
        locked = self.project.lock.tool(server, tool)
        return misfit(locked.entry["inputSchema"], json.loads(arguments)) if locked else None


@contextmanager
def quiet() -> Iterator[None]:
    """Failures are made on purpose here, so they are not for the log."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)


def _finish(work: Awaitable[object]) -> None:
    """Nothing here really waits, so no event loop is needed."""
    for _ in work.__await__():
        raise AssertionError("the engine waited for something outside its ports")


class _Reading(NamedTuple):
    state: State


class _Script:
    """Picks the options of these numbers, then always the first."""

    def __init__(self, picks: Sequence[int]) -> None:
        self._picks = picks
        self._made: Counter[Request] = Counter()
        self.sizes: list[int] = []

    def __call__(self, request: Request, options: Sequence[Call]) -> Call:
        at = len(self.sizes)
        self._made[request] += 1
        self.sizes.append(len(options) if self._made[request] <= _REPEATS else 1)
        return options[self._picks[at] if at < len(self._picks) else 0]


class _World:
    """The adapters and the lease of one turn."""

    tracer = None
    rephrases = waited = False
    ctx: TurnContext

    def __init__(self, machine: Machine, state: State, choose: Choose) -> None:
        self.machine, self.program, self.state = machine, machine.program, state
        self.monitor = machine.monitor
        self.now = max(state.updated + 1, _NOW)
        self.calls: list[Call] = []
        self._choose = choose

    @property
    def actions(self) -> "_World":
        return self

    understanding = actions

    def clock(self) -> float:
        return self.now

    def choose(self, options: Sequence[T]) -> T:
        return options[0]

    def overrides(self, action: str) -> bool:
        return action in self.program.actions or (action == SEARCH and self.program.searches)

    def tools(self, server: Any) -> "_Server":
        return _Server(self, server.name)

    def agent(self, spec: Any) -> "_Agent":
        return _Agent(self, spec.name)

    async def checkpoint(self) -> None:
        pass

    async def understand(self, turn: object) -> list[Any]:
        return []

    async def run(self, name: str, turn: object) -> Any:
        return _result(self.answer(self.request("action", name)))

    def request(self, kind: str, name: str, server: str | None = None) -> Request:
        frame = self.ctx.frame
        place = frame and frame.place and (frame.flow, self.program.step(frame.place).id)
        return Request(kind, name, server, place or None)

    def answer(self, request: Request, options: Sequence[Call] = (), **notes: Any) -> Call:
        call = self._choose(request, options or self.machine.outcomes.of(request))
        self.calls.append(replace(call, **notes) if notes else call)
        return call


def _result(call: Call) -> Any:
    if call.error is not None:
        raise CallError(f"the {call.kind} {call.name} failed: {call.error}")
    return call.result


class _Server(NamedTuple):
    world: _World
    name: str

    async def call(self, tool: str, arguments: Mapping[str, Any], **_: Any) -> Any:
        world = self.world
        request = world.request("tool", tool, self.name)
        sent = json.dumps({name: whole(value) for name, value in arguments.items()})
        if problem := world.machine.refusal(self.name, tool, sent):
            return refusal(request, f"invalid arguments: {problem}").result
        return _result(world.answer(request, arguments=arguments))


class _Agent(NamedTuple):
    world: _World
    name: str

    async def run(self, turn: Turn[Any], call: ports.AgentCall) -> Any:
        if call.cause == "resume" and call.last_question:
            return ports.AgentResult("input_required", call.last_question)
        request = self.world.request("agent", self.name)
        options = [o for o in self.world.machine.outcomes.of(request) if _obeys(o, turn, call)]
        answer = self.world.answer(request, options)
        for event in answer.script:
            if event["event"] != "tool":
                await turn.apply([event])
                continue
            server = next(
                s for s in turn.program.endpoints.mcp_servers if s.name == event["server"]
            )
            with suppress(CallError):  # an agent goes on after a tool has failed
                await turn.send_to_tool(server, event["name"], event["arguments"], repeatable=False)
        return _result(answer)

    async def cancel(self, memory: object) -> None:
        pass


def _obeys(option: Call, turn: Turn[Any], call: ports.AgentCall) -> bool:
    """An agent with `exit_if` finishes when that holds, and only then."""
    if call.exit_if is None or option.error is not None:
        return True
    changes = {e["name"]: plain(e["value"]) for e in option.script if e["event"] == "slot"}
    slots, turn.slots = turn.slots, turn.program.view(turn.stored | changes)
    try:
        return bool(call.exit_if(turn)) is (option.result.status == "completed")
    finally:
        turn.slots = slots
