"""All that the page shows besides a chart: the build, the turns, the stack and the slots."""

from collections.abc import Sequence
from typing import Any

from flowc.inspector.opening import Opened
from flowc.inspector.problems import problems
from flowc.inspector.running import Running
from flowc.inspector.trace import shown
from flowc.inspector.turns import Turn
from flowc.inspector.workspace import Workspace
from flowc_runtime.engine.state import Frame


def overview(workspace: Workspace, at: int | None = None) -> dict[str, Any]:
    """The stack, the slots and the paths are those after the turn `at`, or else the last."""
    running, opened, chat = workspace.running, workspace.opened, workspace.chat
    turns = opened.turns if opened else chat.turns(running)
    so_far = turns if at is None else turns[: at + 1]
    turn = so_far[-1] if so_far else Turn(None, stack=())
    unanswered = [] if opened else chat.unanswered
    is_running = any(each.watch for each in unanswered) and len(so_far) == len(turns)
    return {
        "version": workspace.version,
        "project": workspace.paths.root.name,
        "build": {"id": workspace.build_id, **problems(workspace.analysis)},
        "guarantees": workspace.verdicts.rows,
        "offline": running and running.why_offline,
        "flows": _flows(running) if running else [],
        "opened": opened and _opened(opened),
        "opening": workspace.opening,
        "at": len(so_far) - 1,
        "slots": _slots(running, turn) if running else [],
        "stack": None if turn.stack is None else list(map(_frame, reversed(turn.stack))),
        "paths": _paths(so_far, () if is_running else turn.stack or ()),
        "answering": bool(unanswered),
        "turns": [{"text": it.text, "caption": it.caption, "entries": it.entries} for it in turns],
        "waiting": [each.title or each.text for each in unanswered if not each.watch],
    }


def _opened(opened: Opened) -> dict[str, Any]:
    keys = "kind", "name", "where", "status", "notes", "trouble", "stale"
    return {key: getattr(opened, key) for key in keys}


def _flows(running: Running) -> list[dict[str, Any]]:
    return [
        {
            "id": id,
            "description": flow.description,
            "pattern": flow.is_pattern,
            "startable": not flow.is_pattern and flow.guard is not False,
        }
        for id, flow in running.project.flows.items()
    ]


def _slots(running: Running, turn: Turn) -> list[dict[str, Any]]:
    slots = running.program.slots
    rows = [
        (name, slot.type, value)
        for name, slot in slots.items()
        if (value := turn.slots.get(name, slot.initial)) != slot.initial or not slot.builtin
    ]
    gone = [(name, "no longer a slot", it) for name, it in turn.slots.items() if name not in slots]
    return [
        {
            "name": name,
            "type": type,
            "value": None if value is None else shown(value),
            "changed": name in turn.changed,
        }
        for name, type, value in (*rows, *gone)
    ]


def _frame(frame: Frame) -> dict[str, Any]:
    return {
        "flow": frame.flow,
        "step": frame.place and frame.place.step,
        "status": "interrupted" if frame.interrupted else frame.phase,
    }


def _paths(turns: Sequence[Turn], stack: Sequence[Frame]) -> list[dict[str, Any]]:
    """The moves of each flow since it last started. The latest to move comes last."""
    paths: dict[str, dict[str, Any]] = {}
    for number, turn in enumerate(turns):
        for event in turn.course:
            match event:
                case {"event": "flow_started", "flow_id": flow, "first": first}:
                    paths.pop(flow, None)
                    paths[flow] = {"flow": flow, "first": first, "turn": number, "moves": []}
                case {"event": "step", "flow_id": flow, "step": step, "next": to}:
                    paths[flow] = path = paths.pop(flow, {"flow": flow, "moves": []})
                    if path.get("first", step) is None:  # it was started by another build
                        path["first"] = step
                    _rewind(path["moves"], step)
                    move = {"from": step, "to": to, "branch": event.get("branch"), "turn": number}
                    path["moves"].append(move)
                case {"event": "flow_cancelled", "flow_id": flow} if flow in paths:
                    paths[flow]["cancelled"] = event.get("step_id")
    for flow, place in {frame.flow: frame.place for frame in stack}.items():
        if place and flow in paths:
            _rewind(paths[flow]["moves"], place.step)
    return list(paths.values())


def _rewind(moves: list[dict[str, Any]], step: str) -> None:
    """A flow that is at `step` with no move to it was corrected: forget what was undone."""
    left = [index for index, move in enumerate(moves) if move["from"] == step]
    if left and moves[-1]["to"] != step:
        del moves[left[-1] :]
