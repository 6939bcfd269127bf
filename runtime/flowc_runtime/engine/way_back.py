"""How far back along its trail a flow must go for a changed value, and whether it still may."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from flowc_runtime.engine import confirmations, ownership, trail
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Frame
from flowc_runtime.spec.flow import Path


class Way(NamedTuple):
    position: int  # on the trail; past its end, the step at which the flow waits
    branches_only: bool  # the step is not run again, but only left anew
    path: Path
    # A step of an earlier round of a loop. It comes again first, and is sure to lead to `path`.
    detour: Path = ()

    @property
    def start(self) -> Path:
        return self.detour or self.path


TOO_LATE = Way(-1, False, ())


def earliest(ways: Iterable[Way | None]) -> Way | None:
    return min(filter(None, ways), key=lambda way: (*way[:2], not way.detour), default=None)


def way_back(ctx: TurnContext, root: Frame, name: str, old: Any) -> Way | None:
    """For a slot whose value was `old`. None if nothing has to come again."""
    return _Trail(ctx, root).for_slot(name, old)


def way_to_agent(ctx: TurnContext, root: Frame, name: str) -> Way:
    return _Trail(ctx, root).for_agent(name)


def misses(ctx: TurnContext, taken: Way, needed: Way) -> bool:
    """Whether the way that is taken could leave out the detour of another."""
    if not needed.detour or taken is TOO_LATE or taken.start == needed.detour:
        return False
    return not ctx.program.outlines.must_pass(taken.start, needed.detour)


class _Trail:
    def __init__(self, ctx: TurnContext, root: Frame) -> None:
        self._ctx, self._root = ctx, root
        self._paths, self._entries = list(root.passed), list(root.passed.values())
        self._barrier = max(self._find("tool"), default=-1)  # the last call that cannot be undone
        self._frame = trail.innermost(ctx.state.stack, root)
        self._here = trail.locate(ctx.state.stack, self._frame)[1]
        self._confirmations = [
            at for at in self._find("confirmation") if self._paths[at] not in root.outdated
        ]

    def for_slot(self, name: str, old: Any) -> Way | None:
        """To the earlier of the slot's question or first use, and a confirmation that followed."""
        ctx, root = self._ctx, self._root
        asked = self._find("collect", name)
        written = self._written(name)
        origin = max(asked + written, default=-1)
        if reachable := [at for at in asked if at > self._barrier]:
            origin = min(reachable, key=self._is_outdated)
            first: Way | None = self._way(origin)
        elif origin in asked:
            return TOO_LATE
        elif self._relies_on(name, old, written):
            first = self._first_use(name, origin)
        else:
            return None

        if first and first is not TOO_LATE and self._is_outdated(first.position):
            first = self._round_by(first)

        # After a redeploy, a step of an earlier round may lie after this round's confirmation.
        was_shown = old is not None or self._is_outdated(origin)
        given = [
            at
            for at in self._confirmations
            if at > origin or (was_shown and (name, old) in self._entries[at].value.items())
        ]
        again = self._to_confirmation(given)
        if again in (None, TOO_LATE) and confirmations.awaited(ctx, self._frame):
            again = Way(len(self._paths), False, self._here)
        elif again is TOO_LATE and any(at > self._barrier for at in self._confirmations):
            again = self._to_confirmation(self._confirmations)
        if (way := earliest([first, again])) is None or way is TOO_LATE:
            return way
        way = self._settled(way, len(self._paths) if root.agents else -1, name)
        return TOO_LATE if first and misses(ctx, way, first) else way

    def for_agent(self, name: str) -> Way:
        at = self._find("agent", name)[-1]
        own_effects = (self._paths[it][:-1] == self._paths[at] for it in self._find("tool"))
        if at < self._barrier or any(own_effects) or self._paths[at] in self._root.outdated:
            return TOO_LATE
        return self._settled(self._way(at), len(self._paths) if self._root.agents else at)

    def _relies_on(self, name: str, old: Any, written: list[int]) -> bool:
        """Whether a slot that the flow has not collected is its own all the same."""
        ctx, root = self._ctx, self._root
        if name == ownership.asks_for(ctx, root):
            return False
        if name in ownership.shown(ctx, root):
            return True
        if old is None and name in ctx.program.entries[root.flow].collects:
            return False  # the first answer to a question, given ahead of it
        assigned = any(self._entries[at].kind == "set" for at in written)
        return assigned or name in ownership.sent_later(ctx, root)

    def _first_use(self, name: str, origin: int) -> Way | None:
        """The first step since `origin` that tested the slot, or looked something up by it."""
        program = self._ctx.program
        for at in sorted(range(max(origin, 0), len(self._paths)), key=self._is_outdated):
            if not program.has(place := self._paths[at][-1]):
                continue
            step, collects = program.step(place), self._entries[at].kind == "collect"
            if name in step.sends and not step.calls and at > max(origin, self._barrier):
                return self._way(at)
            if name in step.tests:
                return self._way(at, branches_only=not collects)
        return None

    def _settled(self, way: Way, running: int, changed: str | None = None) -> Way:
        """A way back may need an earlier yes, and that yes the checks that led up to it."""
        while way is not TOO_LATE:
            way = self._with_fresh_yes(way, running)
            if (earlier := earliest([way, *self._checks_before(way, changed)]) or way) == way:
                break
            way = earlier
        return way

    def _checks_before(self, way: Way, changed: str | None) -> Iterator[Way | None]:
        """For each value that a confirmation will show in place of another, as it comes again.

        The flow may have taken that value further on, where it met other checks or none.
        """
        for at in (at for at in self._confirmations if at >= way.position >= 0):
            for name, shown in self._entries[at].value.items():
                if name not in self._ctx.slots:
                    continue
                if name != changed and ownership.value_for(self._ctx, self._root, name) == shown:
                    continue
                asked = self._find("collect", name)
                taken = (it for it in asked + self._written(name) if not self._is_outdated(it))
                if (source := max((it for it in taken if it < at), default=-1)) >= way.position:
                    continue
                check = self._way(source) if source in asked else self._first_use(name, source)
                yield None if check and self._is_outdated(check.position) else check

    def _written(self, name: str) -> list[int]:
        return [
            at
            for at, it in enumerate(self._entries)
            if it.kind in ("set", "step", "agent") and name in (it.value or ())
        ]

    def _round_by(self, old: Way) -> Way | None:
        """For a step of an earlier round. Going on from there would skip this round's checks.

        So the flow must be on its way there anyway, or be sure to come back before it does harm.
        """
        outlines, paths = self._ctx.program.outlines, self._paths
        if not all(map(self._ctx.program.has, old.path)):
            return TOO_LATE
        if outlines.must_pass(self._here, old.path):
            return None
        for at, path in enumerate([*paths, self._here]):
            is_step = not trail.is_within(path) and all(map(self._ctx.program.has, path))
            is_open = is_step and at > self._barrier and not self._is_outdated(at)
            if is_open and not old.branches_only and outlines.must_pass(old.path, path):
                return Way(at, False, path, old.path)
        return TOO_LATE

    def _is_outdated(self, at: int) -> bool:
        return 0 <= at < len(self._paths) and self._paths[at] in self._root.outdated

    def _with_fresh_yes(self, way: Way, running: int) -> Way:
        """An action or an agent that would run again needs its confirmations again."""
        repeated = [at for at in self._find("action") + self._find("agent") if at > way.position]
        last = max([running, *repeated])
        again = self._to_confirmation([at for at in self._confirmations if at < last])
        return earliest([way, again]) or way

    def _to_confirmation(self, positions: list[int]) -> Way | None:
        """The earliest of these confirmations that can be asked again."""
        for at in positions:
            if at > self._barrier:
                return self._way(self._paths.index(self._paths[at][:-1]))
        return TOO_LATE if positions else None

    def _way(self, at: int, *, branches_only: bool = False) -> Way:
        return Way(at, branches_only, self._paths[at]) if at > self._barrier else TOO_LATE

    def _find(self, kind: str, name: str | None = None) -> list[int]:
        entries = enumerate(self._entries)
        return [at for at, it in entries if it.kind == kind and name in (None, it.name)]
