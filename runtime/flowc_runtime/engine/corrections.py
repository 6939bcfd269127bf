"""Changing an earlier answer, and rewinding to where it was given."""

from collections.abc import Collection
from typing import Any

from flowc_runtime.engine import collecting, interruptions, stack
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Frame, Path
from flowc_runtime.spec import patterns
from flowc_runtime.spec.flow import Collect


def has_passed(root: Frame, kind: str, name: str) -> bool:
    for passed in root.passed.values():
        if passed.name == name and passed.kind == kind:
            return True
    return False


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
        if any(has_passed(root, "collect", name) for name in names):
            return root
    return None


def way_back(root: Frame, kind: str, names: Collection[str]) -> Path | None:
    """The earliest step of these names that can be gone back to, if all of them can.

    Nothing goes back past a tool call that must not be made twice.
    """
    reachable: dict[str, Path] = {}
    for path, passed in root.passed.items():
        if passed.kind == "tool":
            reachable.clear()
        elif passed.kind == kind and passed.name in names:
            reachable.setdefault(passed.name, path)
    return next(iter(reachable.values())) if len(reachable) == len(names) else None


def start(ctx: TurnContext, root: Frame, values: dict[str, Any]) -> Frame | None:
    """The frame that deals with a correction; None if it has come too late."""
    allowed = {name: v for name, v in values.items() if way_back(root, "collect", [name])}
    if len(allowed) < len(values):
        ctx.say(ctx.program.responses["utter_correction_too_late"])
    if not allowed or (path := way_back(root, "collect", allowed)) is None:
        return None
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
    """Make the change that the running correction pattern holds."""
    values = {
        name: value
        for name, value in ctx.fields.get("corrected_slots", {}).items()
        if name in ctx.slots
    }
    for name, value in values.items():
        collecting.give(ctx, name, value)
    root = _corrected_flow(ctx.state.stack, ctx.frame) if values and ctx.frame else None
    if root and (path := way_back(root, "collect", values)):
        stack.abandon_agents(ctx, root, "a correction")
        rewind(ctx, root, path)
    collecting.validate(ctx, list(values), beneath=ctx.frame)


def rewind(ctx: TurnContext, root: Frame, path: Path) -> None:
    """Put the flow back at a step that it has passed, inside the calls that led there."""
    if not all(map(ctx.program.has, path)):
        raise LookupError(f"step {path[-1].step} of {path[-1].flow} is gone")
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

    later = list(root.passed)
    for passed in later[later.index(path) :]:
        del root.passed[passed]

    rebuilt = [root]
    for place in path[1:]:
        rebuilt.append(stack.new_frame(ctx, place.flow, {}, caller=rebuilt[-1]))
    for frame, place in zip(rebuilt, path, strict=True):
        frame.place, frame.phase, frame.link = place, "waiting", None
    rebuilt[-1].phase, rebuilt[-1].paused, rebuilt[-1].interrupted = "arrived", paused, interrupted
    at = frames.index(root)
    frames[at : at + 1] = rebuilt


def _asks_anyway(ctx: TurnContext, root: Frame, name: str) -> bool:
    path = way_back(root, "collect", [name])
    if path is None or not ctx.program.has(path[-1]):
        return False
    wait = ctx.program.step(path[-1]).wait
    return isinstance(wait, Collect) and wait.ask_before_filling
