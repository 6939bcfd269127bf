"""A flow's trail: the steps that it has passed and the effects that it has had, in order.

Corrections go back along it, and a redeploy is judged by it. In a loop, only the latest pass
of a step counts.
"""

from itertools import pairwise

from flowc_runtime.engine.state import Frame, Linked, Passed, State, chain
from flowc_runtime.spec.flow import Path, Place
from flowc_runtime.spec.program import Program

EFFECTS = ("action", "agent", "tool")


def locate(stack: list[Frame], frame: Frame) -> tuple[Frame, Path]:
    """The root of `frame`, and the path from there to its step."""
    if not frame.called:
        return frame, (frame.place,) if frame.place else ()
    frames = chain(stack, frame)
    return frames[0], tuple(f.place for f in frames if f.place)


def innermost(stack: list[Frame], root: Frame) -> Frame:
    """The frame at which the flow of `root` stands."""
    at = stack.index(root)
    while at + 1 < len(stack) and stack[at + 1].called:
        at += 1
    return stack[at]


def record(root: Frame, path: Path, passed: Passed) -> None:
    root.passed.pop(path, None)
    root.passed[path] = passed
    if root.outdated:
        root.outdated -= {path}


def record_within(root: Frame, path: Path, passed: Passed) -> None:
    record(root, within(path, passed), passed)


def within(path: Path, passed: Passed) -> Path:
    """The key of something that happens in the course of the step at `path`."""
    return (*path, Place("", passed.name, passed.kind))


def action(program: Program, name: str) -> Passed:
    return Passed("tool" if name in program.settings.unrepeatable_actions else "action", name)


def has(root: Frame, kind: str, name: str) -> bool:
    return any(it.name == name and it.kind == kind for it in root.passed.values())


def is_within(path: Path) -> bool:
    return not path[-1].flow


def outdate(program: Program, root: Frame, path: Path) -> None:
    """A loop has come round to `path`. What was passed from there on is an earlier round's.

    The entries that are not outdated are thus one way from the flow's start, with no loop in it.
    Where no value is confirmed or sent to a tool, a correction may go back to any round.
    """
    matters = program.settings.has_guarantees or program.outlines.relies_on_values(root.flow)
    if matters and path not in root.outdated:
        paths = list(root.passed)
        root.outdated = root.outdated.union(paths[paths.index(path) :])


def reorder(program: Program, stack: list[Frame], root: Frame) -> None:
    """Put the trail in the order of this build, or a way back along it could lead forward."""
    outlines, here = program.outlines, locate(stack, innermost(stack, root))[1]
    if not here or root.shape == outlines.shape(root.flow):
        return
    steps = {path: path[:-1] if is_within(path) else path for path in root.passed}
    known = {path: step for path, step in steps.items() if step and all(map(program.has, step))}
    if root.shape is None and all(
        a == b or b == a[: len(b)] or outlines.leads_to(a, b)
        for a, b in pairwise([*known.values(), here])
    ):
        return  # version 1 kept no shape, and this order may be a loop's
    ranks: dict[Path, tuple[float, ...]] = {}
    rank: tuple[float, ...] = ()
    for path, passed in root.passed.items():
        rank = outlines.rank(known[path]) if path in known else rank
        if path not in known or rank <= outlines.rank(here):
            ranks[path] = rank
        elif passed.kind in EFFECTS or outlines.leads_to(known[path], here):
            ranks[path] = ()  # of an earlier round
            root.outdated |= {path}
    root.passed = {path: root.passed[path] for path in sorted(ranks, key=ranks.__getitem__)}
    root.outdated = root.outdated.intersection(root.passed)


def hazards(program: Program, stack: list[Frame], root: Frame) -> list[str]:
    """In words, each effect that the flow may have again, and each confirmation that it lacks."""
    path = locate(stack, innermost(stack, root))[1] if len(stack) > 1 else locate(stack, root)[1]
    if not path:
        return []
    found, given = [], []
    yeses: list[str | None] = [None]
    for where, passed in root.passed.items():
        if passed.kind == "confirmation":
            if passed.name in yeses:  # the slot no longer tells its questions apart
                alike = (it for it in root.passed.values() if it[:2] == passed[:2])
                yeses += [it.type for it in alike if it.type not in yeses]
            else:
                yeses.append(passed.name)
            if len(where) > 1 and where not in root.outdated:
                given.append((where[-2], passed))
        elif passed.kind in EFFECTS:
            found += _repeats(program, path, passed.name, yeses)
    lacking = _unasked(program, path, given)
    if root.linked:
        for source in root.linked:
            for call in source.calls:
                found += _repeats(program, path, call, [None, *source.confirmed])
        lacking += _unasked_before_links(program, root, path)
    return found + [f"the confirmation of `{name}` would be skipped" for name in lacking]


def _repeats(program: Program, path: Path, call: str, yeses: list[str | None]) -> list[str]:
    """In a loop the call always lies ahead. What counts then is whether its question does too."""
    return [again(call, yes) for yes in yeses if call in program.outlines.calls_ahead(path, yes)]


def _unasked_before_links(program: Program, root: Frame, path: Path) -> list[str]:
    """A flow that anyone may start cannot count on a confirmation in the flow that links to it."""
    lacking: list[str] = []
    target = root.flow
    answered = {it.name for it in root.passed.values() if it.kind == "confirmation"}
    for source in reversed(root.linked) if program.outlines.calls_ahead(path) else ():
        if source.flow not in program.entries or program.entries[target].guard is True:
            break
        answered.update(source.confirmed)
        lacking += sorted(program.outlines.confirmed_before_link(source.flow, target) - answered)
        target = source.flow
    return lacking


def linked_from(source: Frame) -> list[Linked]:
    """For the flow that `source` links to. In a loop of links, each flow is there once."""
    passed = source.passed.values()
    calls = {it.name for it in passed if it.kind in EFFECTS and it.name}
    calls.update(*(it.calls for it in source.linked if it.flow == source.flow))
    confirmed = {it.name for it in passed if it.kind == "confirmation"}
    others = [it for it in source.linked if it.flow != source.flow]
    return [*others, Linked(source.flow, sorted(calls), sorted(confirmed))]


def _unasked(program: Program, path: Path, given: list[tuple[Place, Passed]]) -> list[str]:
    """The slot of each confirmation on every way to `path` that has no answer of its own.

    One that was given at another step will do, if the same response asked and showed as much.
    """
    others = []
    for place, question in program.outlines.confirmations_before(path):
        if own := [it for it in given if it[0] == place and it[1].name == question.slot]:
            given.remove(own[0])
        else:
            others.append(question)
    lacking = []
    for question in others:
        names = question.ask.names if question.ask else ()
        shown = {name for name in names if name in program.slots} - {question.slot}
        same = (it for it in given if it[1].type in (None, question.ask and question.ask.name))
        if alike := [it for it in same if it[1].name == question.slot and shown <= {*it[1].value}]:
            given.remove(alike[0])
        else:
            lacking.append(question.slot)
    return lacking


def again(name: str, yes: str | None) -> str:
    return f"`{name}` would run again" + (f" on the same answer to `{yes}`" if yes else "")


def note_hazards(program: Program, state: State) -> None:
    """Before each save, for the next build to compare with its own."""
    for frame in state.stack if state.checked_by is program else ():
        if frame.user and not frame.called:
            frame.shape = program.outlines.shape(frame.flow)
            if frame.hazards or not program.outlines.is_harmless(frame.flow):
                found = hazards(program, state.stack, frame)
                if found or frame.hazards:
                    frame.hazards = found
