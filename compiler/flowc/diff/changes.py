"""What a diff finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from flowc.diagnostics import Span
from flowc.explore.aiming import Aim
from flowc.ir import Place
from flowc.testing.conversation import Played
from flowc.testing.exact import Item

Kind = Literal["behaviour", "guarantee", "access", "unknown", "understanding", "wording"]
Edge = tuple[Place, int]
Sites = tuple[Place | None, Place | None]  # old and new; None where the flow has ended


class Change(NamedTuple):
    kind: Kind
    flow: str | None
    span: Span | None  # in the new side, unless only the old one has the thing
    message: str
    turns: Sequence[Played] = ()  # a conversation that shows it, as the new build plays it
    # What each build says, calls and sets in the last of those turns.
    old: Sequence[Item] = ()
    new: Sequence[Item] = ()


@dataclass
class Cause:
    """A place at which two builds could not be shown to behave alike."""

    flow: str | None
    span: Span | None
    message: str
    flows: Sequence[str] = ()  # in which it may show, if not in `flow`
    # It shows only in a turn that comes to one of these pairs of steps; and what then happens.
    sites: dict[Sites, str] = field(default_factory=dict)
    aims: list[tuple[Aim, Aim]] = field(default_factory=list)  # in the old build and the new
    # If it lies in a choice: the old and new branches that lead apart, and what then happens.
    edges: dict[tuple[Edge, Edge], str] = field(default_factory=dict)
    slots: Sequence[str] = ()  # whose values it may depend on
    answers: Sequence[tuple[str, object]] = ()  # for slots, that one build alone may accept
    given: Sequence[str] = ()  # the slots that are tested on the way to it
    parts_ways: bool = False  # the builds go to different steps
    swap: object = None  # equal for the two halves of a swap between a choice's branches
    stored: str | None = None  # a slot that they set to different values, at different times
    refusal: str | None = None  # the slot whose rejections differ
    response: str | None = None  # whose variations are chosen differently

    def steps(self, side: int) -> set[Place]:
        """Of its sites, in the old build (0) or the new (1)."""
        return {place for pair in self.sites if (place := pair[side])}


class Waiting(NamedTuple):
    """A step of the old build at which a conversation may be."""

    flow: str
    step: str
    reason: str
    conversations: int | None = None


class Report(NamedTuple):
    changes: Sequence[Change]
    stranded: Sequence[Waiting]
    skips: Sequence[Waiting]
