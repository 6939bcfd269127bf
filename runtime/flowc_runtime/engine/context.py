"""What the engine works with during one turn: the state, its own notes, and the ways out."""

import json
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Protocol

from flowc_runtime.engine import rendering, trail
from flowc_runtime.engine.ports import Adapters, AgentTurn, CallKind, Json, Lease, T
from flowc_runtime.engine.state import Frame, Passed
from flowc_runtime.errors import CallError
from flowc_runtime.events import BotEvent, Event
from flowc_runtime.spec.commands import Command
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.patterns import is_pattern
from flowc_runtime.spec.reply import Message
from flowc_runtime.spec.responses import Response, Variation

log = logging.getLogger("flowc")

OnProgress = Callable[[Message], Awaitable[None]]


class StepTurn(AgentTurn, Protocol):
    """`Turn`, which is built on the rest of the engine."""

    async def run(self, action: str, *, repeatable: bool = False) -> None: ...
    async def run_if_exists(self, name: str) -> None: ...


class Watcher(Protocol):
    """`guarantees.Monitor`, which is built on the rest of the engine too."""

    def before(
        self, ctx: "TurnContext", name: str, server: str | None = None, arguments: Json = EMPTY
    ) -> None: ...
    def after(self, ctx: "TurnContext", name: str, server: str | None = None) -> None: ...
    def failing(self, ctx: "TurnContext") -> None: ...
    def asking(self, ctx: "TurnContext", slot: str) -> None: ...
    def answered(self, ctx: "TurnContext", root: Frame, slot: str) -> None: ...


class TurnContext:
    """The engine's own view of a turn. Steps, actions and adapters get only its `turn`."""

    turn: StepTurn

    # Class-level defaults, as few turns change them.
    on_progress: OnProgress | None = None
    commands: Sequence[Command] | None = None  # as given or understood; None for a payload
    key: str | None = None  # the message's idempotency key
    finished_earlier = 0  # how much of `state.finished` was there before the last call
    failures = followups = 0
    checkpointed = session_started = False
    flushed: tuple[BotEvent, ...] = ()
    repeated = False  # the open question has been said again already
    for_agent = False  # the message goes to the agent that is waiting
    restarting: str | None = None  # an agent
    by_model = False  # the commands are a model's
    credited = 0  # how many of `events` `ownership.credit` has read
    restored: frozenset[int] = frozenset()  # ids of the events that only put a value back
    spared: frozenset[str] = frozenset()  # slots that a cancelled flow must not reset

    def __init__(self, adapters: Adapters, lease: Lease) -> None:
        self.adapters = adapters
        self.program = program = adapters.program
        self.lease = lease
        self.state = state = lease.state
        self.events: list[Event] = []
        self.slots = program.view(state.slots, self.events)
        self.overtook = False  # the message was sent before the previous reply
        self.frame: Frame | None = None  # whose step is running
        self.stale = False  # the question that the message may answer no longer stands
        self.monitor: Watcher | None = None  # only where the project has guarantees
        self.steps = 0
        self.rephrasing = False
        self.to_rephrase: list[tuple[BotEvent, Variation]] = []
        self.abandoned: list[tuple[str, dict[str, Any]]] = []  # agents and memories
        # Gives the message's identity, once its commands have been applied.
        self.identify: Callable[[], str] | None = None

    @property
    def fields(self) -> dict[str, Any]:
        """What conditions know as `context`: the fields of the running flow's frame."""
        if (frame := self.frame) is None:
            return {}
        return {"flow_id": frame.flow, "step_id": self.step_id(frame), **frame.context}

    def step_id(self, frame: Frame) -> str | None:
        return self.program.step(frame.place).id if frame.place else None

    def flow_name(self, flow: str) -> str:
        return self.program.flow_name(flow, self.slots["language"])

    def can_start(self, flow: str) -> bool:
        """Whether a message may start `flow`: it is a user's flow, and its guard holds."""
        entry = self.program.entries.get(flow)
        if entry is None or is_pattern(flow):
            return False
        return entry.guard if isinstance(entry.guard, bool) else entry.guard(self.turn)

    def say(self, response: Response, variables: Mapping[str, Any] = EMPTY) -> None:
        if monitor := self.monitor:
            monitor.before(self, response.name)
        self.events.append({"event": "action", "name": response.name})
        if response.fixed is None or self.rephrasing:
            self.post(self.render(response, variables))
        else:
            self.post({"event": "bot", "text": response.fixed, "response": response.name})
        if monitor:
            monitor.after(self, response.name)

    def render(self, response: Response, variables: Mapping[str, Any] = EMPTY) -> BotEvent:
        """A message, ready to `post`."""
        if (variation := response.choose(self.turn, self.adapters.choose)) is None:
            self.report(CallError(f"no variation of {response.name} fits"))
            response = self.program.responses["utter_internal_error_rasa"]
            variation = response.choose(self.turn, self.adapters.choose) or response.variations[0]
        literals: list[str] = []
        message = rendering.render(response.name, variation, self.turn, variables, literals)
        if literals:  # each is kept for as long as its button is
            said = json.dumps(self.state.history)
            kept = [text for text in self.state.literals if json.dumps(text)[1:-1] in said]
            self.state.literals = list(dict.fromkeys(kept + literals))
        if self.rephrasing:
            self.to_rephrase.append((message, variation))
        return message

    def post(self, message: BotEvent) -> None:
        self.events.append(message)
        self.state.history.append(message)
        self.state.outbox.append(message)

    async def outside(
        self, kind: CallKind, name: str, call: Callable[[], Awaitable[T]], *, repeatable: bool
    ) -> T:
        """Every call that leaves the runtime comes through here.

        The intent to make a call that may have effects is saved first, so that after a
        crash it is not made twice.
        """
        if not repeatable:
            self.note_effect(kind, name)
            await self.checkpoint(f"{kind} {name}")
        elif self.checkpointed:  # so that a crash now is not blamed on a call that is over
            await self.checkpoint(None)
        if (tracer := self.adapters.tracer) is None:
            return await call()
        with tracer.span(kind, name):
            return await call()

    def note_effect(self, kind: CallKind, name: str) -> None:
        """Put a call with effects on the trail. An agent is there once it has finished."""
        frame = self.frame
        if kind in ("tool", "action") and frame and frame.user and frame in self.state.stack:
            passed = trail.action(self.program, name) if kind == "action" else Passed("tool", name)
            trail.record_within(*trail.locate(self.state.stack, frame), passed)

    async def checkpoint(self, call: str | None) -> None:
        trail.note_hazards(self.program, self.state)
        earlier = (self.state.unfinished or {}).get("message")
        message = self.identify() if self.identify else earlier
        self.state.unfinished = {"message": message, "call": call}
        self.state.updated = self.adapters.clock()
        self.checkpointed = call is not None
        await self.lease.checkpoint()
        if call is not None:
            log.info("a call with effects", extra={"call": call})

    async def flush(self) -> None:
        """Deliver what has been said so far, if the caller can take it before the turn ends."""
        if self.on_progress is not None and self.state.outbox:
            await self.checkpoint(None)
            messages, self.state.outbox = self.state.outbox, []
            self.flushed += tuple(messages)
            for message in messages:
                await self.on_progress(Message.of(message))

    def report(self, error: Exception, doing: str = "") -> None:
        """Log a failure, with the line of YAML that led to it."""
        from flowc_runtime import sourcemap

        package, place = self.program.package, self.frame and self.frame.place
        where = error.__traceback__ and sourcemap.locate(package, error.__traceback__)
        if not where and place:
            where = sourcemap.step_location(package, place.flow, place.step)
        known = type(error).__module__.startswith("flowc_runtime")
        cause = str(error) if known else f"{type(error).__name__}: {error}"
        message = ": ".join(filter(None, (where, doing, cause)))
        self.events.append({"event": "error", "message": message})
        log.error(
            "%s",
            message,
            exc_info=None if known else error,
            extra={"conversation_id": self.turn.conversation_id},
        )
