"""Finding a saved conversation's steps again, after their `id`s were added, changed or removed.

A step's *anchor* is what it would be called in a flow with no ids. A frame saves the anchors of
its steps where they differ from their names. One of version 1 has none, so its trail and the
questions that it was asked must tell.
"""

import logging
from collections.abc import Iterator, Mapping
from functools import lru_cache

from flowc_runtime.engine.state import Frame, State
from flowc_runtime.spec import dry_runs
from flowc_runtime.spec.flow import Collect, FlowStep, Path, Place, Step
from flowc_runtime.spec.program import Program

log = logging.getLogger("flowc")


def note_anchors(program: Program, state: State) -> None:
    """Before each save."""
    for frame in state.stack if state.checked_by is program else ():
        frame.anchors = _anchors(program, frame.place, *frame.passed)


@lru_cache(maxsize=4096)
def _anchors(program: Program, current: Place | None, *passed: Path) -> Mapping[str, str]:
    places = [place for path in passed for place in path] + ([current] if current else [])
    return {
        _key(place): " ".join(anchor[:2])
        for place in places
        if program.has(place) and (anchor := program.step(place).anchor) != [place.step]
    }


def relocate(program: Program, state: State) -> None:
    """Gives each place the name that it has in this build. One that is gone stays as it is."""
    moves: dict[Place, Place] = {}
    for frame in state.stack:
        latest: dict[str, FlowStep] = {}  # by flow, the last question passed
        for place in _places(frame):
            if place.flow not in program.entries:
                continue
            if not program.has(place) and place not in moves:
                if step := _find(program, state, frame, place, latest.get(place.flow)):
                    moves[place] = step.place
                    log.info("the step `%s` of `%s` is now `%s`", place.step, place.flow, step.id)
                else:
                    continue
            if isinstance((step := program.step(moves.get(place, place))).wait, Collect):
                latest[place.flow] = step

    def moved(path: Path) -> Path:
        return tuple(moves.get(place, place) for place in path)

    def is_reached(place: Place) -> bool:
        """Past a confirmation that was never passed, a step only has a like anchor."""
        passed = {it for frame in state.stack for path in frame.passed for it in moved(path)}
        return all(it in passed for it, _ in program.outlines.confirmations_before((place,)))

    for frame in state.stack if moves else ():
        if frame.place in moves and is_reached(moves[frame.place]):
            frame.place = moves[frame.place]
        frame.passed = {moved(path): passed for path, passed in frame.passed.items()}
        frame.outdated = frozenset(map(moved, frame.outdated))


def _places(frame: Frame) -> Iterator[Place]:
    for path in frame.passed:
        yield from path
    if frame.place:
        yield frame.place


def _key(place: Place) -> str:
    return f"{place.step} {place.flow}"


def _find(
    program: Program, state: State, frame: Frame, place: Place, latest: FlowStep | None
) -> FlowStep | None:
    steps = program.flow(place.flow).steps
    # A fingerprint is the step's kind, and then the mark of a namesake.
    alike = [it for it in steps.values() if f"{place.fingerprint} ".startswith(f"{it.kind} ")]
    holder = steps.get(place.step)
    if not alike or (holder and holder.has_id and holder not in alike):
        return None  # an id that has gone to another kind of step is no mere renaming
    if saved := frame.anchors.get(_key(place)):
        return _only([it for it in alike if it.anchor[:2] == saved.split()])
    if mark := place.fingerprint.removeprefix(alike[0].kind).strip():
        return _only([it for it in alike if mark in it.anchor[1:]])
    if (same := [it for it in alike if it.anchor == [place.step]]) or alike[0].wait is None:
        return _only(same)

    # It had an id, or a twin had, and no anchor was saved. Go the way that the slots lead.
    way = _way_from(program, state, latest or next(iter(steps.values())))
    found = next((it for it in way[bool(latest) :] if it in alike), None)
    if found is None or (found.anchor[0] == place.step and not found.has_id):
        return None  # a twin that is new must not be taken for it
    ask = found.wait.ask if isinstance(found.wait, Collect) and place == frame.place else None
    was_asked = not ask or any(it.get("response") == ask.name for it in state.history)
    is_taken = any(found.place in _places(each) for each in state.stack)
    return found if was_asked and not is_taken else None


def _way_from(program: Program, state: State, step: Step) -> list[FlowStep]:
    way: list[FlowStep] = []
    while isinstance(step, FlowStep) and step not in way:
        way.append(step)
        step = dry_runs.next_step(step, program.view, state.slots, {})
    return way


def _only(steps: list[FlowStep]) -> FlowStep | None:
    return steps[0] if len(steps) == 1 else None
