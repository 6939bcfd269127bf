"""A slot's possible values, each with what is known of the paths on which it arrives.

Paths that carry the same value are merged, and keep the facts that they share. So a value
that is null only where `custom` is false does not pass a later `if: slots.custom`.
"""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from flowc import ir
from flowc.diagnostics import Note, Span
from flowc.facts.logic import can_hold, structure
from flowc.facts.values import NULL, Choices, Content, Open, at_path, may_be, slots_in
from flowc.ir.shape import Keys
from flowc_grammar.conditions import Expression

# Past these limits, less is known. The analysis stays linear, and reports less.
_MAX_FACTS = 16
_MAX_ORIGINS = 6  # in a larger state, equal contents are kept as one
_MAX_VALUES = 256
_MAX_TURNS = 3
_MAX_RELATED = 6


@dataclass(frozen=True, slots=True)
class Tested:
    """A condition had this outcome."""

    key: Hashable
    outcome: bool
    node: Expression = field(compare=False)
    slots: frozenset[str] = field(compare=False)

    @staticmethod
    def of(node: Expression, outcome: bool) -> "Tested":
        return Tested(structure(node), outcome, node, slots_in(node))


class Holds(NamedTuple):
    """Another slot has one of these contents."""

    slot: str
    contents: tuple[Content, ...]

    @property
    def slots(self) -> frozenset[str]:
        return frozenset([self.slot])


class Unchanged(NamedTuple):
    """No step has written this slot since the flow was entered."""

    slots: frozenset[str]


Fact = Tested | Holds | Unchanged


class Origin(NamedTuple):
    """Where a value comes from."""

    how: Literal["start", "reset", "answer", "set", "tool", "code"]
    flow: str
    step: str | None
    span: Span
    why: str | None = None  # for a null from a tool

    @property
    def place(self) -> ir.Place:
        return self.flow, self.step or ""


class Value(NamedTuple):
    content: Content
    origin: Origin | None = None
    # No step on the path puts it there: it was given ahead of its question, left by this
    # flow's last run, or is held or changed by a flow that this one is interleaved with.
    by_chance: bool = False
    variant: int = 0  # tells apart equal contents from different cases of one result


class Path(NamedTuple):
    facts: tuple[Fact, ...] = ()
    turns: tuple[Note, ...] = ()  # the last branches and calls, on one of the merged paths

    def knowing(self, facts: Iterable[Fact]) -> "Path":
        return Path(tuple(dict.fromkeys((*self.facts, *facts)))[-_MAX_FACTS:], self.turns)

    def forgetting(self, slots: Collection[str]) -> "Path":
        return Path(tuple(f for f in self.facts if f.slots.isdisjoint(slots)), self.turns)

    def through(self, *turns: Note) -> "Path":
        return Path(self.facts, (*self.turns, *turns)[-_MAX_TURNS:])


State = dict[Value, Path]
UNKNOWN = Value(Open.UNKNOWN)


def merge(state: State, other: State) -> bool:
    """Adds `other` to `state`, and says whether that changed anything."""
    changed = False
    for value, path in other.items():
        if len(state) >= _MAX_ORIGINS and value not in state:
            value = next((known for known in state if _are_alike(known, value)), value)
            if len(state) >= _MAX_VALUES and value not in state:
                value, path = UNKNOWN, Path()
        if (known := state.get(value)) is None:
            state[value], changed = path, True
        elif known.facts is not path.facts:
            shared = tuple(fact for fact in known.facts if fact in path.facts)
            if len(shared) < len(known.facts):
                state[value], changed = Path(shared, known.turns), True
    return changed


def _are_alike(one: Value, other: Value) -> bool:
    if one.content != other.content or one.by_chance != other.by_chance:
        return False
    return bool(one.origin and other.origin and one.origin.how == other.origin.how != "tool")


def narrow(state: State, slot: str, test: Tested) -> State:
    """The values with which a test can have its outcome."""
    narrowed = {}
    for value, path in state.items():
        if value.content is Open.UNKNOWN:
            narrowed[value] = path
        elif is_possible(slot, value.content, path.facts, [test]):
            narrowed[value] = path.knowing([test])
    return narrowed


def is_possible(
    slot: str,
    content: Content,
    facts: Sequence[Fact],
    tests: Iterable[Fact],
    choices: Choices | None = None,
) -> bool:
    """Whether `tests` can have their outcomes, given the facts and the slot's content."""
    others = {fact.slot: fact.contents for fact in facts if isinstance(fact, Holds)}

    def lookup(name: str, keys: Keys) -> list[Content] | None:
        if name == slot:
            if keys and content is Open.ENTRY_NULL:
                return [case for case, _ in at_path(NULL, keys, {})]
            return [case for case, _ in at_path(content, keys, choices or {})]
        if name in others:
            return [case for held in others[name] for case, _ in at_path(held, keys, {})]
        return None

    for test in tests:
        if not isinstance(test, Tested):
            continue
        is_informed = slot in test.slots or not test.slots.isdisjoint(others)
        if is_informed and not may_be(test.outcome, test.node, lookup):
            return False
        related = [f for f in facts if isinstance(f, Tested) and f.slots & test.slots]
        if related and not are_consistent(frozenset([test, *related[-_MAX_RELATED:]])):
            return False
    return True


@lru_cache(maxsize=4096)
def are_consistent(tests: frozenset[Tested]) -> bool:
    true, false = ([t.node for t in tests if t.outcome == outcome] for outcome in (True, False))
    return can_hold(true, false)
