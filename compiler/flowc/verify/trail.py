"""How far back a correction takes a flow, for the proof.

This is the first of the engine's promises, as `flowc_runtime.engine.way_back` keeps it. A trail
here has only the entries that bear on a tracked slot, and those in loops. The other steps that a
flow may go back to are its *targets*, each with the number of entries before it.
"""

import math
from typing import NamedTuple

from flowc import ir

Path = tuple[ir.Place, ...]  # the `call` steps that lead to a step, then the step
Target = tuple[int, Path]

NEVER = -1  # the change comes too late, and the flow keeps its own value
SILENTLY = math.inf  # the flow may go on with the new value from where it stands
_NONE: frozenset[str] = frozenset()


class Entry(NamedTuple):
    path: Path
    collects: str | None = None
    writes: frozenset[str] = _NONE
    assigns: bool = False  # by `set_slots`
    uses: frozenset[str] = _NONE  # what it tests, or sends to a tool that has no effects
    shows: frozenset[str] | None = None  # only a confirmation has this
    is_agent: bool = False
    outdated: bool = False  # passed in an earlier round of a loop

    @property
    def matters(self) -> bool:
        bears = self.collects or self.writes or self.uses or self.is_agent
        return bool(bears) or self.shows is not None


class Trail(NamedTuple):
    entries: tuple[Entry, ...] = ()
    barrier: int = 0  # how many entries lie before the last call that must not be made again
    sealed: bool = False  # whether there has been such a call
    looped: bool = False  # whether a loop has come round

    def position(self, path: Path) -> int | None:
        return next((at for at, it in enumerate(self.entries) if it.path == path), None)

    def deadline(self, slot: str, *, relied_on: bool, at_confirmation: bool) -> float:
        """The latest position that the flow goes back to if the slot changes.

        `relied_on` says whether a slot that it has not collected is its own all the same.
        """
        entries = list(enumerate(self.entries))
        live = [(at, it) for at, it in entries if not it.outdated]
        asked = [at for at, it in entries if it.collects == slot]
        origin = max(asked + [at for at, it in entries if slot in it.writes], default=-1)
        first: float = SILENTLY
        if reachable := [at for at in asked if at >= self.barrier]:
            origin = min(reachable, key=lambda at: self.entries[at].outdated)
            first = SILENTLY if self.entries[origin].outdated else origin
        elif origin in asked:
            return NEVER
        elif not relied_on:
            return SILENTLY
        else:
            tests = (at for at, it in live if at >= origin and slot in it.uses)
            first = next(tests, SILENTLY)
            if first < self.barrier:
                return NEVER
        confirmations = [at for at, it in live if it.shows is not None]
        given = [at for at in confirmations if at >= origin]
        again: float = next((at for at in given if at >= self.barrier), SILENTLY)
        if again == SILENTLY and at_confirmation:
            again = len(entries)
        elif again == SILENTLY and given:
            return NEVER
        return min(first, again)

    def allows(self, position: int, *, agent_running: bool) -> bool:
        """An agent that followed a confirmation runs again only from that confirmation on."""
        live = [(at, it) for at, it in enumerate(self.entries) if not it.outdated]
        agents = [at for at, it in live if it.is_agent and at >= position]
        last = len(self.entries) if agent_running else max(agents, default=-1)
        before = [at for at, it in live if it.shows is not None and at < last]
        return not before or position <= next((at for at in before if at >= self.barrier), NEVER)

    def shown(self) -> frozenset[str]:
        return _NONE.union(*(it.shows for it in self.entries if it.shows))

    def assigned(self) -> frozenset[str]:
        return _NONE.union(*(it.writes for it in self.entries if it.assigns))


def outdate(
    trail: Trail, targets: frozenset[Target], path: Path
) -> tuple[Trail, frozenset[Target]]:
    """The flow has come round to `path`. What it has passed since is no place to go back to."""
    at = trail.position(path)
    if at is None or trail.entries[at].outdated:
        return trail, targets
    later = trail.entries[at:]
    kept = [it._replace(outdated=True) for it in later if it.matters]
    dropped = sum(not it.matters for it in later[: max(trail.barrier - at, 0)])
    trail = Trail((*trail.entries[:at], *kept), trail.barrier - dropped, trail.sealed, True)
    return trail, frozenset(target for target in targets if target[0] <= at)


def record(
    trail: Trail, targets: frozenset[Target], entry: Entry
) -> tuple[Trail, frozenset[Target]]:
    trail, targets = outdate(trail, targets, entry.path)
    entries, barrier = trail.entries, trail.barrier
    if (at := trail.position(entry.path)) is not None:
        entries, barrier = (*entries[:at], *entries[at + 1 :]), barrier - (at < barrier)
        targets = frozenset((position - (position > at), path) for position, path in targets)
    return trail._replace(entries=(*entries, entry), barrier=barrier), targets
