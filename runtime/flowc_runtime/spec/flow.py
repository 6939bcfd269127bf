"""What a generated flow module is written with: `Flow`, its decorators, `END` and `link`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, overload

from flowc_runtime.spec.agents import AgentSpec
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.reply import SlotsT
from flowc_runtime.spec.responses import Predicate, Response

# Each takes the package's own `Turn`.
Body = Callable[[Any], Awaitable["Step"]]
Rejector = Callable[[Any], Response | None]


class Place(NamedTuple):
    """Where a conversation stands, in terms that outlive a redeploy."""

    flow: str
    step: str
    fingerprint: str


class Collect(NamedTuple):
    slot: str
    ask: Response | None
    ask_action: str | None
    validate: str | None
    reject: Rejector | None
    ask_before_filling: bool
    force: bool
    description: str | None


class Call(NamedTuple):
    flow: str


class Delegate(NamedTuple):
    agent: AgentSpec
    exit_if: Predicate | None
    exit_slots: Sequence[str]


class Listen(NamedTuple):
    pass


Wait = Collect | Call | Delegate | Listen


class Step:
    """Where a flow goes next: one of its steps, `END`, or a `link`."""

    __slots__ = ("name",)
    name: str

    def via(self, edge: int) -> Step:
        """Numbers a branch, where several of one step's branches lead to the same place."""
        return Via(self, edge)


class Via(Step):
    __slots__ = ("edge", "target")

    def __init__(self, target: Step, edge: int) -> None:
        self.name, self.target, self.edge = target.name, target, edge


class FlowStep(Step):
    __slots__ = ("body", "id", "place", "wait")

    def __init__(self, place: Place, id: str, body: Body, wait: Wait | None) -> None:
        self.name = place.step
        self.place = place
        self.id = id
        self.body = body
        self.wait = wait


class Exit(Step):
    __slots__ = ("link",)

    def __init__(self, link: str | None) -> None:
        self.name = "END"
        self.link = link


END: Step = Exit(None)


def link(flow: str) -> Step:
    """End this flow and start another."""
    return Exit(flow)


class Flow(Generic[SlotsT]):
    """A flow's steps. The first one that is declared starts it."""

    def __init__(
        self,
        id: str,
        slots: type[SlotsT],
        *,
        description: str = "",
        namesakes: Mapping[str, str] = EMPTY,
    ) -> None:
        self.id = id
        self.description = description
        self.steps: dict[str, FlowStep] = {}
        self._namesakes = namesakes

    @overload
    def step(self, body: Body, /) -> Step: ...
    @overload
    def step(self, /, *, id: str) -> Callable[[Body], Step]: ...
    def step(
        self, body: Body | None = None, /, *, id: str | None = None
    ) -> Step | Callable[[Body], Step]:
        """A step that waits for nothing."""
        declare = self._declare(None, "step", id)
        return declare if body is None else declare(body)

    @overload
    def listen(self, body: Body, /) -> Step: ...
    @overload
    def listen(self, /, *, id: str) -> Callable[[Body], Step]: ...
    def listen(
        self, body: Body | None = None, /, *, id: str | None = None
    ) -> Step | Callable[[Body], Step]:
        """A step that runs after the user's next message."""
        declare = self._declare(Listen(), "listen", id)
        return declare if body is None else declare(body)

    def collect(
        self,
        slot: str,
        *,
        ask: Response | None = None,
        ask_action: str | None = None,
        validate: str | None = None,
        reject: Rejector | None = None,
        ask_before_filling: bool = False,
        force: bool = False,
        description: str | None = None,
        id: str | None = None,
    ) -> Callable[[Body], Step]:
        """A step that runs once `slot` holds a valid value."""
        wait = Collect(
            slot, ask, ask_action, validate, reject, ask_before_filling, force, description
        )
        return self._declare(wait, f"collect {slot}", id)

    def call(self, flow: str, *, id: str | None = None) -> Callable[[Body], Step]:
        """A step that runs once the called flow has ended."""
        return self._declare(Call(flow), f"call {flow}", id)

    def agent(
        self,
        agent: AgentSpec,
        *,
        exit_if: Predicate | None = None,
        exit_slots: Sequence[str] = (),
        id: str | None = None,
    ) -> Callable[[Body], Step]:
        """A step that runs once the agent has finished."""
        return self._declare(Delegate(agent, exit_if, exit_slots), f"agent {agent.name}", id)

    def _declare(
        self, wait: Wait | None, fingerprint: str, id: str | None
    ) -> Callable[[Body], Step]:
        def declare(body: Body) -> Step:
            name = body.__name__
            mark = f"{fingerprint} {self._namesakes.get(name, '')}".rstrip()
            step = self.steps[name] = FlowStep(Place(self.id, name, mark), id or name, body, wait)
            return step

        return declare


class FlowEntry(NamedTuple):
    """What must be known of a flow before its module is loaded."""

    module: str
    name: str | None = None
    description: str = ""
    guard: bool | Predicate = True
    triggers: Sequence[str] = ()
    collects: Sequence[str] = ()  # its called flows' slots too
    resets: Sequence[str] = ()  # likewise
    always_include: bool = False
    run_completed: bool = True
    translations: Mapping[str, str] = EMPTY


class Validation(NamedTuple):
    """A slot's own rules, which hold in every flow."""

    reject: Rejector | None = None
    ask: Response | None = None
    ask_action: str | None = None
