"""Puts a diff together."""

import asyncio
from typing import get_args

from flowc import ir
from flowc.build import Build
from flowc.diff import guarantees, surroundings
from flowc.diff.changes import Cause, Change, Kind, Report
from flowc.diff.definitions import Definitions
from flowc.diff.lockstep import Side
from flowc.diff.redeploy import Redeploy, read_store
from flowc.diff.witness import Witnesses
from flowc.explore.machine import quiet
from flowc.testing.stubs import unset_variables
from flowc_runtime.engine.state import State


def compare(old: ir.Project, new: ir.Project, store: str | None = None) -> Report:
    """Raises `StoreError` or `ConfigError` if `store` cannot be read."""
    found = [*Definitions(old, new).compare(), *surroundings.compare(old, new)]
    causes = [it for it in found if isinstance(it, Cause)]
    changes = [it for it in found if isinstance(it, Change)]
    with (
        Build(old) as before,
        Build(new) as now,
        quiet(),
        unset_variables(old),
        unset_variables(new),
    ):
        sides = Side(old, before.assistant.program), Side(new, now.assistant.program)
        redeploy = Redeploy(*sides, {it.flow for it in causes if it.flow and it.parts_ways})
        waiting = redeploy.waiting(None if store is None else asyncio.run(_live(store, redeploy)))
        witnesses = Witnesses(*sides, {it.response for it in causes if it.response})
        changes += (witnesses.show(it, is_alone=len(causes) == 1) for it in causes)
    # Wording counts: the values that a confirmation shows are those that the engine watches.
    otherwise = bool(causes) or any(it.kind != "understanding" for it in changes)
    changes += guarantees.compare(old, new, otherwise)
    changes.sort(key=lambda it: (get_args(Kind).index(it.kind), it.span or (), it.message))
    return Report(changes, **waiting)


async def _live(url: str, redeploy: Redeploy) -> list[State]:
    return [state async for state in read_store(url) if redeploy.is_live(state)]
