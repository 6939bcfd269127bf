"""Changing a value that a flow has gone on with, and rewinding to where it mattered."""

from typing import Any

from flowc_runtime.engine import collecting, interruptions, ownership, stack, trail
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Frame
from flowc_runtime.engine.way_back import TOO_LATE, Way, earliest, misses, way_back
from flowc_runtime.spec import dry_runs, patterns
from flowc_runtime.spec.flow import Collect, Path


def pending(frames: list[Frame], root: Frame) -> Frame | None:
    """The pattern that holds a correction to `root`, until the user agrees to it."""
    found = (
        f for f in reversed(frames) if f.flow == patterns.CORRECTION and f.phase != "cancelled"
    )
    return next((f for f in found if _corrected_flow(frames, f) is root), None)


def rejoin(frames: list[Frame], root: Frame) -> None:
    """Put a pending correction back on its flow, if another flow has come between them."""
    own = stack.segment(frames, root)
    if (pattern := pending(frames, root)) and pattern not in own:
        moved = stack.segment(frames, pattern)
        frames[:] = [frame for frame in frames if frame not in moved]
        at = frames.index(own[-1]) + 1
        frames[at:at] = moved
        own[-1].paused = False


def _corrected_flow(frames: list[Frame], pattern: Frame) -> Frame | None:
    names = pattern.context.get("corrected_slots", ())
    for root in reversed(stack.started_flows(frames[: frames.index(pattern)])):
        if any(trail.has(root, "collect", name) for name in names):
            return root
    return None


def say_too_late(ctx: TurnContext) -> None:
    ctx.say(ctx.program.responses["utter_correction_too_late"])


def start(ctx: TurnContext, root: Frame, values: dict[str, Any]) -> Frame | None:
    """The frame that deals with a message's correction; None if it has come too late."""
    ways = {
        name: way_back(ctx, root, name, ownership.value_for(ctx, root, name)) for name in values
    }
    allowed = {name: value for name, value in values.items() if ways[name] is not TOO_LATE}
    if len(allowed) < len(values):
        say_too_late(ctx)
    if not allowed:
        return None
    frames = ctx.state.stack
    way = earliest(ways[name] for name in allowed)
    path = way.start if way else trail.locate(frames, trail.innermost(frames, root))[1]
    if not all(map(ctx.program.has, path)):
        return stack.new_frame(ctx, patterns.CODE_CHANGE, {})
    context = {
        "corrected_slots": allowed,
        "new_slot_values": list(allowed.values()),
        "is_reset_only": all(_asks_anyway(ctx, root, name) for name in allowed),
        "reset_flow_id": path[-1].flow,
        "reset_step_id": ctx.program.step(path[-1]).id,
    }
    return stack.new_frame(ctx, patterns.CORRECTION, context)


def apply(ctx: TurnContext) -> None:
    """Make the change that the running correction pattern holds. Its flow rewinds by itself."""
    values = {
        name: value
        for name, value in ctx.fields.get("corrected_slots", {}).items()
        if name in ctx.slots
    }
    for name, value in values.items():
        collecting.give(ctx, name, value)
    if values and ctx.frame:
        ownership.credit(ctx, _corrected_flow(ctx.state.stack, ctx.frame))
    collecting.validate(ctx, list(values), beneath=ctx.frame)


def come_back(ctx: TurnContext, root: Frame) -> None:
    """A flow that was set aside is about to go on. Each change that has lasted is a correction."""
    changed = ownership.take_back(ctx, root)
    ways = {
        name: way_back(ctx, root, name, own)
        for name, own in changed.items()
        if own is not None or not _is_for_next_round(ctx, root, name)
    }
    taken = earliest(way for way in ways.values() if way is not TOO_LATE)
    missed = [name for name, way in ways.items() if way and taken and misses(ctx, taken, way)]
    if late := [name for name, way in ways.items() if way is TOO_LATE] + missed:
        root.overdue = {**root.overdue, **{name: ctx.slots[name] for name in late}}
        for name in late:
            ownership.restore(ctx, name, changed[name])
            del ways[name]
        say_too_late(ctx)
    if way := earliest(ways.values()):
        go_back(ctx, root, way)


def _is_for_next_round(ctx: TurnContext, root: Frame, name: str) -> bool:
    """A flow has cleared its answer and will ask again, so a new value only comes early."""
    frame = trail.innermost(ctx.state.stack, root)
    path = trail.locate(ctx.state.stack, frame)[1]
    shown = [it.value for it in root.passed.values() if it.kind == "confirmation"]
    shown += [frame.question.shown] if frame.question else []
    return (
        trail.has(root, "collect", name)
        and not any(name in values and values[name] is None for values in shown)
        and ctx.program.outlines.asks_ahead(path, name)
    )


def go_back(ctx: TurnContext, root: Frame, way: Way) -> None:
    frames = ctx.state.stack
    if not all(map(ctx.program.has, way.path)):
        stack.discard(ctx, stack.segment(frames, root), "the flows changed")
        stack.push(ctx, patterns.CODE_CHANGE)
        return
    stack.abandon_agents(ctx, root, "a correction")
    ctx.frame = None
    frame = ctx.frame = rewind(ctx, root, way.path, keep=way.branches_only, detour=way.detour)
    if way.branches_only:
        step = ctx.program.step(way.path[-1])
        frame.go_to(dry_runs.next_step(step, ctx.program.view, ctx.state.slots, ctx.fields))


def rewind(
    ctx: TurnContext, root: Frame, path: Path, *, keep: bool = False, detour: Path = ()
) -> Frame:
    """Put the flow back at a step that it has passed, inside the calls that led there.

    With `keep`, the step itself stays on the trail. With `detour`, the flow goes on from that
    step instead. Returns the step's frame.
    """
    frames = ctx.state.stack
    running = stack.running(ctx)
    for name in root.agents:
        interruptions.set_agent_aside(ctx, root, name)
    above = [f for f in stack.segment(frames, root)[1:] if f not in running]
    dropped = [f for f in above if f.user or f.flow in stack.ASKING_PATTERNS]
    frames[:] = [f for f in frames if f not in dropped]
    paused = any(frame.paused for frame in (root, *dropped))
    interrupted = any(frame.interrupted for frame in (root, *dropped))
    root.paused = root.interrupted = False

    # An outdated step is the one at which the flow waits, in a new round, so nothing is undone.
    later, is_here = list(root.passed), path in root.outdated
    for undone in later[later.index(path) + keep :] if path in root.passed and not is_here else ():
        passed = root.passed.pop(undone)
        # A yes was for the way that led to it, and the new way may not ask.
        if passed.kind == "confirmation" and ctx.state.slots.get(passed.name) is not None:
            ctx.slots[passed.name] = None
    root.outdated = root.outdated.intersection(root.passed)
    root.question = None

    rebuilt, path = [root], detour or path
    for place in path[1:]:
        rebuilt.append(stack.new_frame(ctx, place.flow, {}, caller=rebuilt[-1]))
    for frame, place in zip(rebuilt, path, strict=True):
        frame.place, frame.phase, frame.link = place, "waiting", None
    rebuilt[-1].phase, rebuilt[-1].paused, rebuilt[-1].interrupted = "arrived", paused, interrupted
    at = frames.index(root)
    frames[at : at + 1] = rebuilt
    return rebuilt[-1]


def _asks_anyway(ctx: TurnContext, root: Frame, name: str) -> bool:
    paths = (path for path, it in root.passed.items() if it.kind == "collect" and it.name == name)
    waits = [ctx.program.step(path[-1]).wait for path in paths if ctx.program.has(path[-1])]
    return any(isinstance(wait, Collect) and wait.ask_before_filling for wait in waits[:1])
