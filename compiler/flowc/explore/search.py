"""Best-first search over conversations. With equal costs it is breadth-first."""

import heapq
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from flowc.explore.machine import MOST_TURNS, Machine
from flowc.testing.conversation import Played
from flowc_runtime.engine.state import State


class Node(NamedTuple):
    """Where a conversation has got to."""

    state: State
    played: Played | None = None  # its last turn
    parent: "Node | None" = None
    cost: float = 0

    @property
    def turns(self) -> list[Played]:
        found, node = [], self
        while node.parent is not None and node.played is not None:
            found.append(node.played)
            node = node.parent
        return found[::-1]


def search(
    machine: Machine,
    moves: Callable[[Node], Iterable[tuple[float, Played]]],
    *,
    start: Iterable[Node] | None = None,
    key: Callable[[State], Hashable] = State.key,
    surprise: float = 0.25,
    most: int = MOST_TURNS,
    delay: Callable[[Node], float | None] = lambda node: 0,
) -> Iterator[Node]:
    """Every turn that is tried, cheapest conversation first. Stop when you have seen enough.

    `moves` gives each move with its cost, cheapest first; an unlikely answer from outside adds
    `surprise`. Only the first state of each `key` is gone on from. `delay` puts one off by that
    much, or drops it with None. A move is tried with `most` sets of answers at most.
    """
    order = itertools.count()
    queue: list[tuple[float, int, float, Node, Played, Iterator[tuple[float, Played]]]] = []
    seen: set[Hashable] = set()

    def offer(base: float, node: Node, rest: Iterator[tuple[float, Played]]) -> None:
        for cost, move in itertools.islice(rest, 1):
            heapq.heappush(queue, (base + cost, next(order), base, node, move, rest))

    def reach(node: Node) -> None:
        if (mark := (key(node.state), machine.has_expired(node.state))) not in seen:
            seen.add(mark)
            if (later := delay(node)) is not None:
                offer(node.cost + later, node, iter(moves(node)))

    for node in [Node(State())] if start is None else start:
        reach(node)
    while queue:
        priority, _, base, node, move, rest = heapq.heappop(queue)
        offer(base, node, rest)
        for played, state, surprises in machine.turns(node.state, move, most):
            child = Node(state, played, node, node.cost + priority - base + surprises * surprise)
            yield child
            reach(child)
