"""Picking a conversation up after a redeploy, or after a crash in the middle of a turn."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from flowc_runtime.engine import collecting, corrections, stack
from flowc_runtime.engine.state import Frame, Passed
from flowc_runtime.errors import CallError
from flowc_runtime.spec.program import Program
from flowc_runtime.spec.values import Misfit, coerce

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn


def adopt(turn: Turn[Any]) -> bool:
    """Fit a conversation that another build may have saved. True if that changed its place."""
    frames, program = turn.state.stack, turn.program
    turn.state.checked_by = program
    lost: list[Frame] = []
    for frame in frames:
        if frame not in lost and not _fits(program, frame):
            root = stack.chain(frames, frame)[0]
            beneath = stack.started_flows(frames[: frames.index(root)])
            if beneath and not root.user:  # it cannot go on without the pattern
                root = beneath[-1]
            lost += [f for f in stack.segment(frames, root) if f not in lost]
    moved = False
    for root in stack.started_flows(frames):
        if root not in lost and (names := _misfits(turn, root)):
            moved = True
            if not _ask_again(turn, root, names):
                lost += stack.segment(frames, root)
    if lost:
        stack.discard(turn, lost, "the flows changed")
        stack.push(turn, "pattern_code_change")
    return moved or bool(lost)


def give_up_cut_off_call(turn: Turn[Any]) -> None:
    """If a crash left a call that may or may not have happened, drop its flow and say so."""
    unfinished = turn.state.unfinished
    if unfinished is None or (call := unfinished["call"]) is None:
        return
    unfinished["call"] = None
    turn.report(CallError(f"a turn was cut off around the {call}, which will not be repeated"))
    frames = turn.state.stack
    if frames:
        stack.discard(turn, stack.segment(frames, stack.chain(frames, frames[-1])[0]), "a crash")
    turn.say(turn.program.responses["utter_call_interrupted"])


def _fits(program: Program, frame: Frame) -> bool:
    subject = frame.context.get(stack.ASKING_PATTERNS.get(frame.flow, ""))
    return (
        frame.flow in program.entries
        and (frame.place is None or program.has(frame.place))
        and (frame.link is None or frame.link in program.entries)
        and (subject is None or subject in program.slots)
    )


def _misfits(turn: Turn[Any], root: Frame) -> set[str]:
    return {it.name for it in root.passed.values() if not _still_fits(turn, it)}


def _ask_again(turn: Turn[Any], root: Frame, names: set[str]) -> bool:
    """Rewind to answers that their slots can no longer hold. False if there is no way back."""
    path = corrections.way_back(root, "collect", names)
    if path is None or not all(map(turn.program.has, path)):
        return False
    for name in names:
        turn.slots[name] = None
    stack.abandon_agents(turn, root, "the flows changed")
    corrections.rewind(turn, root, path)
    return True


def _still_fits(turn: Turn[Any], passed: Passed) -> bool:
    slot = turn.program.slots.get(passed.name) if passed.kind == "collect" else None
    if slot is None:
        return True
    value = turn.slots[passed.name]
    # In an unchanged type, a value that an action has put there since is its own affair.
    if slot.type == passed.type and (
        slot.type not in collecting.STRICT_TYPES or value != passed.value
    ):
        return True
    try:
        fitted = coerce(slot, value)
    except Misfit:
        return False
    if fitted != value or slot.type != passed.type:
        turn.slots[passed.name] = fitted
    return True
