"""Flows, each one flat graph of steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from flowc.diagnostics import Span
from flowc.ir.shape import Keys
from flowc.ir.text import Condition, Name, Text
from flowc_runtime.spec import patterns

if TYPE_CHECKING:
    from flowc_grammar import Template
    from flowc_grammar.paths import Path


Place = tuple[str, str]  # a flow's id and a step's name


class Edge(NamedTuple):
    """One way on from a step. A step's edges are tried in order."""

    target: str | None  # a step's name; None ends the flow
    condition: Condition | None  # None for `else`, and where there is no choice
    span: Span  # the target as written; for an implicit edge, the step
    implicit: bool = False  # not written: the step has no `next`, or no `else`
    inline: bool = False  # leads to the first step of a nested list


class Branch(NamedTuple):
    """A choice that encloses a nested step."""

    owner: str  # the name of the step whose `next` holds the list
    condition: Condition | None  # None for `else`, or a plain `next: [steps]`


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str  # unique in its flow: its `id`, or else from what it does
    id: Name | None
    span: Span  # all of the step, nested steps included
    head: Span  # the value of its type key: the place to point at
    within: tuple[Branch, ...]  # outermost first
    # The last edge has no condition. Only a `link` has none at all.
    edges: tuple[Edge, ...]
    # Set only on steps with no `id` that would share a name: a short hash of what
    # tells this one from the others.
    namesake: str | None = None
    # Its name in a flow with no ids, and the marks that would tell it from its namesakes there.
    anchor: tuple[str, ...] = ()

    waits: ClassVar[bool] = False  # whether the user may speak before it is done

    @property
    def targets(self) -> list[str]:
        """The steps that may come next."""
        return [edge.target for edge in self.edges if edge.target is not None]

    @property
    def branches(self) -> list[Condition]:
        if len(self.edges) < 2:  # most steps, and every check asks
            return []
        return [edge.condition for edge in self.edges if edge.condition]

    @property
    def reads(self) -> list[Name]:
        """The slots that it tests or sends. Those that its responses show are not counted."""
        return [slot for condition in self.branches for slot in condition.slots]

    @property
    def writes(self) -> list[Name]:
        """The slots that it names as its own to set. Its `actions` may set others."""
        return []

    @property
    def actions(self) -> list[str]:
        """The actions that it is known to run."""
        return []

    @property
    def responses(self) -> list[str]:
        """The responses that it is known to send."""
        return []


@dataclass(frozen=True, kw_only=True)
class Say(Step):
    """`action:` naming a response."""

    response: Name

    @property
    def responses(self) -> list[str]:
        return [self.response.text]


@dataclass(frozen=True, kw_only=True)
class RunAction(Step):
    """`action:` naming a custom or built-in action."""

    action: Name

    @property
    def actions(self) -> list[str]:
        return [self.action.text]


@dataclass(frozen=True, kw_only=True)
class RunComputed(Step):
    """`action:` with `{{context.x}}` in it: an action or response found at run time."""

    source: Text
    template: Template


@dataclass(frozen=True, kw_only=True)
class Listen(Step):
    """`action: action_listen`."""

    waits = True


class Rejection(NamedTuple):
    condition: Condition
    response: Name


@dataclass(frozen=True, kw_only=True)
class Collect(Step):
    slot: Name
    utter: Name | None  # as written
    ask: str | None  # the response that asks, if it exists
    ask_action: str | None  # `action_ask_<slot>`, if the domain lists it
    validate: str | None  # `validate_<slot>`, if the domain lists it
    description: str | None
    ask_before_filling: bool
    force_slot_filling: bool
    keep: Span | None  # where `reset_after_flow_ends: false` is written
    rejections: tuple[Rejection, ...]

    waits = True

    @property
    def reads(self) -> list[Name]:
        return [s for r in self.rejections for s in r.condition.slots] + super().reads

    @property
    def writes(self) -> list[Name]:
        return [self.slot]

    @property
    def actions(self) -> list[str]:
        return [*filter(None, (self.ask_action, self.validate))]

    @property
    def responses(self) -> list[str]:
        return [*filter(None, [self.ask]), *(each.response.text for each in self.rejections)]


class Assignment(NamedTuple):
    slot: Name
    value: Any  # plain data
    span: Span  # of the value


@dataclass(frozen=True, kw_only=True)
class SetSlots(Step):
    assignments: tuple[Assignment, ...]

    @property
    def writes(self) -> list[Name]:
        return [each.slot for each in self.assignments]


@dataclass(frozen=True, kw_only=True)
class CallFlow(Step):
    flow: Name
    exit_if: tuple[Condition, ...] = ()  # always a mistake; kept for the checks


class ToolInput(NamedTuple):
    param: Name
    slot: Name


class ToolOutput(NamedTuple):
    slot: Name
    source: Text  # `value`, as written
    path: Path | None  # its offsets count in `source`; None for Jinja2

    @property
    def paths(self) -> list[Keys]:
        """What it reads. Each path starts with `result` or `slots`, if it is right."""
        if self.path:
            return [self.path.keys]
        return list(self.source.jinja.paths) if self.source.jinja else []

    @property
    def slots(self) -> list[Name]:
        named = (keys[1] for keys in self.paths if keys[0] == "slots" and keys[1:])
        return [Name(str(name), self.source.span) for name in dict.fromkeys(named)]


@dataclass(frozen=True, kw_only=True)
class CallTool(Step):
    tool: Name
    server: Name
    inputs: tuple[ToolInput, ...]
    outputs: tuple[ToolOutput, ...]
    exit_if: tuple[Condition, ...] = ()  # always a mistake; kept for the checks

    @property
    def handles_errors(self) -> bool:
        """Whether the flow goes on after a result with `isError`."""
        return any(("result", "isError") in output.paths for output in self.outputs)

    @property
    def reads(self) -> list[Name]:
        return (
            [i.slot for i in self.inputs]
            + [s for o in self.outputs for s in o.slots]
            + super().reads
        )

    @property
    def writes(self) -> list[Name]:
        return [each.slot for each in self.outputs]


@dataclass(frozen=True, kw_only=True)
class CallAgent(Step):
    agent: Name
    exit_if: tuple[Condition, ...]

    waits = True

    @property
    def reads(self) -> list[Name]:
        return self.writes + super().reads

    @property
    def writes(self) -> list[Name]:
        return [slot for condition in self.exit_if for slot in condition.slots]

    @property
    def exit_slots(self) -> tuple[str, ...]:
        """The slots that `exit_if` names, in order."""
        return tuple(dict.fromkeys(slot.text for slot in self.writes))


@dataclass(frozen=True, kw_only=True)
class Link(Step):
    flow: Name


@dataclass(frozen=True, kw_only=True)
class Noop(Step):
    pass


@dataclass(frozen=True, kw_only=True)
class Flow:
    id: Name
    span: Span
    name: str | None
    description: str
    guard: Condition | bool
    triggers: tuple[Name, ...]  # intents
    always_include: bool
    run_completed: bool
    translations: Mapping[str, str]  # language: name
    persisted_slots: tuple[Name, ...]
    steps: Mapping[str, Step]  # by name, in file order; the first starts the flow
    # These two count the flows that it calls. Reading them for every flow of a long chain is
    # quadratic, so checks ask `facts.writers` instead.
    collects: Sequence[str] = ()
    resets: Sequence[str] = ()  # when it ends
    # A step or a target was in error, so the graph is not what the author meant.
    broken: bool = False

    @property
    def start(self) -> str | None:
        """The name of its first step."""
        return next(iter(self.steps), None)

    @property
    def called(self) -> list[str]:
        """The flows that its steps call."""
        return [s.flow.text for s in self.steps.values() if isinstance(s, CallFlow)]

    @property
    def is_pattern(self) -> bool:
        return patterns.is_pattern(self.id.text)

    @property
    def is_default(self) -> bool:
        return self.id.is_default
