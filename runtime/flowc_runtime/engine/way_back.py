"""How far back along its trail a flow must go for a changed value, and whether it still may."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from flowc_runtime.engine import confirmations, ownership, trail
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Frame
from flowc_runtime.spec.flow import Path


class Way(NamedTuple):
    position: int  # on the trail; past its end, the step at which the flow waits
    branches_only: bool  # the step is not run again, but only left anew
    path: Path


TOO_LATE = Way(-1, False, ())


def earliest(ways: Iterable[Way | None]) -> Way | None:
    return min(filter(None, ways), default=None)


def way_back(ctx: TurnContext, root: Frame, name: str, old: Any) -> Way | None:
    """For a slot whose value was `old`. None if nothing has to come again."""
    return _Trail(ctx, root).for_slot(name, old)


def way_to_agent(ctx: TurnContext, root: Frame, name: str) -> Way:
    return _Trail(ctx, root).for_agent(name)


class _Trail:
    def __init__(self, ctx: TurnContext, root: Frame) -> None:
        self._ctx, self._root = ctx, root
        self._paths, self._entries = list(root.passed), list(root.passed.values())
        self._barrier = max(self._find("tool"), default=-1)  # nothing goes back past it
        self._frame = trail.innermost(ctx.state.stack, root)
        self._here = trail.locate(ctx.state.stack, self._frame)[1]
        self._confirmations = [
            at for at in self._find("confirmation") if self._paths[at] not in root.outdated
        ]

    def for_slot(self, name: str, old: Any) -> Way | None:
        ctx, root = self._ctx, self._root
        asked = self._find("collect", name)
        written = [
            at
            for at, it in enumerate(self._entries)
            if it.kind in ("set", "step", "agent") and name in (it.value or ())
        ]
        origin = max(asked + written, default=-1)
        if reachable := [at for at in asked if at > self._barrier]:
            origin = reachable[0]
            first: Way | None = self._way(origin)
        elif origin in asked:
            return TOO_LATE
        elif self._relies_on(name, old, written):
            first = self._first_use(name, origin)
        else:
            return None

        given = [
            at
            for at in self._confirmations
            if at > origin or (old is not None and self._entries[at].value.get(name) == old)
        ]
        again = self._to_confirmation(given)
        if again in (None, TOO_LATE) and confirmations.awaited(ctx, self._frame):
            again = Way(len(self._paths), False, self._here)
        elif again is TOO_LATE and any(at > self._barrier for at in self._confirmations):
            again = self._to_confirmation(self._confirmations)
        if (way := earliest([first, again])) is None or way is TOO_LATE:
            return way
        if way.path in root.outdated and way.position < len(self._paths):
            # Going back there would skip the checks on a value that a loop has changed since.
            anyway = ctx.program.outlines.must_pass(self._here, way.path) and not given
            return None if anyway else TOO_LATE
        return self._with_fresh_yes(way, len(self._paths) if root.agents else -1)

    def for_agent(self, name: str) -> Way:
        at = self._find("agent", name)[-1]
        own_effects = (self._paths[it][:-1] == self._paths[at] for it in self._find("tool"))
        if at < self._barrier or any(own_effects) or self._paths[at] in self._root.outdated:
            return TOO_LATE
        return self._with_fresh_yes(self._way(at), len(self._paths) if self._root.agents else at)

    def _relies_on(self, name: str, old: Any, written: list[int]) -> bool:
        """For a slot that the flow has not collected."""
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
        for at in range(max(origin, 0), len(self._paths)):
            if not program.has(place := self._paths[at][-1]):
                continue
            step, collects = program.step(place), self._entries[at].kind == "collect"
            if name in step.sends and not step.calls and at > max(origin, self._barrier):
                return self._way(at)
            if name in step.tests:
                return self._way(at, branches_only=not collects)
        return None

    def _with_fresh_yes(self, way: Way, running: int) -> Way:
        """An action or an agent that would run again needs its confirmations again."""
        repeated = [at for at in self._find("action") + self._find("agent") if at > way.position]
        last = max([running, *repeated])
        again = self._to_confirmation([at for at in self._confirmations if at < last])
        return min(way, again) if again else way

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
