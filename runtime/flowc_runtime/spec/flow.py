"""What a generated flow module is written with: `Flow`, its decorators, `END` and `link`."""

from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from typing import Any, Generic, NamedTuple, overload

from flowc_runtime.spec.agents import AgentSpec
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.reply import SlotsT
from flowc_runtime.spec.responses import Predicate, Response
from flowc_runtime.spec.schema import Schema

# Each takes the package's own `Turn`.
Body = Callable[[Any], Awaitable["Step"]]
Rejector = Callable[[Any], Response | None]


class Place(NamedTuple):
    """Where a conversation stands, in terms that outlive a redeploy."""

    flow: str
    step: str
    fingerprint: str


Path = tuple[Place, ...]  # the `call` steps that lead to a step, then the step


class Fits(NamedTuple):
    """What an answer must be for the tool that it is on its way to."""

    schema: Schema
    when: Predicate | None = None  # false if its branches send this answer elsewhere


class Parameter(NamedTuple):
    """A tool's input that the user can be asked for again."""

    slot: str
    schema: Schema
    required: bool
    ask: Response | None
    ask_action: str | None


class Collect(NamedTuple):
    slot: str
    ask: Response | None
    ask_action: str | None
    validate: str | None
    reject: Rejector | None
    ask_before_filling: bool
    force: bool
    description: str | None
    confirms: bool  # its slot is no `bool`, and is tested as one
    fits: Sequence[Fits]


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

    def via(self, edge: int) -> "Step":
        """Numbers a branch, where several of one step's branches lead to the same place."""
        return Via(self, edge)


class Via(Step):
    __slots__ = ("edge", "target")

    def __init__(self, target: Step, edge: int) -> None:
        self.name, self.target, self.edge = target.name, target, edge


class FlowStep(Step):
    __slots__ = (
        "anchor",
        "body",
        "calls",
        "id",
        "kind",
        "parameters",
        "place",
        "sends",
        "tests",
        "then",
        "wait",
    )

    def __init__(self, place: Place, id: str, body: Body, wait: Wait | None) -> None:
        self.name = place.step
        self.place = place
        self.id = id
        self.body = body
        self.wait = wait
        self.kind = place.fingerprint  # without the mark of a namesake
        self.anchor = [self.name]  # its name if it had no id; for a twin, its marks too
        # What the body does, as `Flow.outline` tells it.
        self.then: Sequence[Step] = (END,)
        self.tests: Container[str] = ()
        self.sends: Sequence[str] = ()
        self.parameters: Sequence[Parameter] = ()
        self.calls = wait.agent.name if isinstance(wait, Delegate) else None

    @property
    def has_id(self) -> bool:
        return self.anchor[0] != self.name and self.kind == self.place.fingerprint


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
        anchors: Mapping[str, str] = EMPTY,
    ) -> None:
        self.id = id
        self.description = description
        self.steps: dict[str, FlowStep] = {}
        self._namesakes, self._anchors = namesakes, anchors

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
        confirms: bool = False,
        fits: Sequence[Fits] = (),
        id: str | None = None,
    ) -> Callable[[Body], Step]:
        """A step that runs once `slot` holds a valid value."""
        wait = Collect(
            slot,
            ask,
            ask_action,
            validate,
            reject,
            ask_before_filling,
            force,
            description,
            confirms,
            fits,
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

    def outline(
        self,
        step: Step,
        *,
        then: Sequence[Step] | None = None,
        tests: Container[str] = (),
        sends: Sequence[str] = (),
        calls: str | None = None,
    ) -> None:
        """Tell what a step's body does, which corrections and redeploys must know beforehand.

        Args:
            then: where it may go next, if not just to the step below it.
            tests: the slots that its branches and rejections read.
            sends: the slots that it sends to a tool.
            calls: the action, or the tool with effects, that it runs.
        """
        found = self.steps[step.name]
        found.then = found.then if then is None else then
        found.tests, found.sends, found.calls = tests, sends, calls or found.calls

    def ask_again(
        self,
        step: Step,
        slot: str,
        schema: Schema = EMPTY,
        *,
        needed: bool = False,
        ask: Response | None = None,
        ask_action: str | None = None,
    ) -> None:
        """Ask for `slot` again if the step's tool would refuse it, or needs it and it is cleared."""
        found = self.steps[step.name]
        found.parameters = (*found.parameters, Parameter(slot, schema, needed, ask, ask_action))

    def _declare(
        self, wait: Wait | None, fingerprint: str, id: str | None
    ) -> Callable[[Body], Step]:
        def declare(body: Body) -> Step:
            name = body.__name__
            mark = f"{fingerprint} {self._namesakes.get(name, '')}".rstrip()
            step = FlowStep(Place(self.id, name, mark), id or name, body, wait)
            step.kind, step.anchor = fingerprint, self._anchors.get(name, name).split()
            if self.steps:
                self.steps[next(reversed(self.steps))].then = (step,)
            self.steps[name] = step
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
