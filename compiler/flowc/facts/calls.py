"""Which flows lie under which, through `call` steps, in memory that is linear in the flows."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping

from flowc import ir
from flowc.ir.graph import callees, reachable

Marks = list[int]  # some flows, in the form that `CallGraph` searches


class CallGraph:
    """Numbers the flows depth first, so that those first reached from one form a range."""

    def __init__(self, flows: Mapping[str, ir.Flow]) -> None:
        onward = callees(flows)
        self._callees = {name: list(dict.fromkeys(onward(name))) for name in flows}
        called = {callee for each in self._callees.values() for callee in each}
        self._ranges: dict[str, tuple[int, int]] = {}
        self._is_tree: dict[str, bool] = {}  # whether its range has every flow under it
        first: dict[str, int] = {}
        pending = [(name, False) for name in sorted(flows, key=lambda name: name not in called)]
        lowest: dict[str, int] = {}
        while pending:
            name, leaving = pending.pop()
            if leaving:
                self._ranges[name] = first[name], len(first)
                under = (lowest.get(callee, -1) for callee in self._callees[name])
                lowest[name] = min([first[name], *under])
                self._is_tree[name] = lowest[name] == first[name]
            elif name not in first:
                first[name] = len(first)
                pending += [(name, True), *((callee, False) for callee in self._callees[name])]
        self._lowest = lowest

    def marks(self, flows: Iterable[str]) -> Marks:
        return sorted({self._ranges[name][0] for name in flows})

    def reaches(self, flow: str, marks: Marks) -> bool:
        """Whether `flow` is marked, or calls a marked flow at any depth."""
        if _count(marks, *self._ranges[flow]):
            return True
        lowest, end = self._lowest[flow], self._ranges[flow][1]
        if self._is_tree[flow] or not _count(
            marks, lowest, len(self._ranges) if lowest < 0 else end
        ):
            return False
        under = reachable([flow], lambda name: () if self._is_tree[name] else self._callees[name])
        return any(_count(marks, *self._ranges[name]) for name in under)

    def encloses(self, flow: str, marks: Marks) -> bool:
        """True only if `flow` reaches every marked flow."""
        return _count(marks, *self._ranges[flow]) == len(marks)


def _count(marks: Marks, start: int, end: int) -> int:
    return bisect_left(marks, end) - bisect_left(marks, start)
