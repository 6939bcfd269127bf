"""Walks over graphs of steps or flows. None recurses: a flow may be very long."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

from flowc.ir.flows import Flow

Node = TypeVar("Node", bound=Hashable)
Successors = Callable[[Node], Iterable[Node]]


def callees(flows: Mapping[str, Flow]) -> Successors[str]:
    """The graph of calls between flows. A name that no flow has is left out."""
    return lambda name: [called for called in flows[name].called if called in flows]


def reachable(
    starts: Iterable[Node], successors: Successors[Node], seen: set[Node] | None = None
) -> set[Node]:
    """`starts` and all that follows them, added to `seen` if it is given."""
    seen = set() if seen is None else seen
    pending = list(starts)
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            pending.extend(successors(node))
    return seen


def components(nodes: Iterable[Node], successors: Successors[Node]) -> Iterator[list[Node]]:
    """The strongly connected components, each after those that it leads to (Tarjan).

    A component lists its nodes in the order in which they were reached.
    """
    position: dict[Node, int] = {}  # in `unfinished`
    lowest: dict[Node, int] = {}  # has only the unfinished nodes
    unfinished: list[Node] = []
    path: list[tuple[Node, Iterator[Node]]] = []

    def enter(node: Node) -> None:
        position[node] = lowest[node] = len(unfinished)
        unfinished.append(node)
        path.append((node, iter(successors(node))))

    for root in nodes:
        if root not in position:
            enter(root)
        while path:
            node, remaining = path[-1]
            for following in remaining:
                if following not in position:
                    enter(following)
                    break
                if following in lowest:
                    lowest[node] = min(lowest[node], position[following])
            else:
                path.pop()
                if lowest[node] < position[node]:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[node])
                    continue
                component = unfinished[position[node] :]
                del unfinished[position[node] :]
                for member in component:
                    del lowest[member]
                yield component


def cycles(nodes: Iterable[Node], successors: Successors[Node]) -> Iterator[list[Node]]:
    """The components in which a walk can go round."""
    for component in components(nodes, successors):
        if len(component) > 1 or component[0] in successors(component[0]):
            yield component
