"""Random conversations, for what lies too deep for a search that goes shortest first."""

import random
from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

from flowc.explore.machine import Machine
from flowc.explore.search import Node
from flowc.verify.focus import Focus
from flowc_runtime.engine.state import State

T = TypeVar("T")
_STRETCH, _LONGEST = 10, 60  # turns


def wander(machine: Machine, focus: Focus, goals: Collection[str]) -> Iterator[Node]:
    """Every turn that is tried, without end, and always in the same order.

    Each stretch goes on from a state that was new in something that matters, and most often from
    one in which a flow of `goals` is in progress.
    """
    rng = random.Random(0)
    anywhere, on_course = [Node(State())], list[Node]()

    def mostly_first(options: Sequence[T], chance: float) -> T:
        return options[0] if rng.random() < chance else rng.choice(options)

    while True:
        node = rng.choice(on_course if on_course and rng.random() < 0.7 else anywhere)
        unruly = rng.choice([0.1, 0.3])
        for _ in range(_STRETCH):
            kind = focus.ordinary
            if rng.random() < unruly:
                kind = rng.choice([focus.corrections, focus.astray, focus.astray, focus.combined])
            moves = (
                [*kind(node.state)] or [*focus.ordinary(node.state)] or [*focus.astray(node.state)]
            )
            if not moves:
                yield node
                break
            is_answer = kind == focus.ordinary and machine.asked(node.state)
            move = mostly_first(moves, 0.5 if is_answer else 0)
            played, state, _ = machine.play(node.state, move, lambda _, it: mostly_first(it, 0.7))
            yield (node := Node(state, played, node, node.cost + 1))
            if (met := focus.meet(state)) is None or node.cost > _LONGEST:
                break
            if not met:
                anywhere.append(node)
                if any(frame.flow in goals for frame in state.stack):
                    on_course.append(node)
