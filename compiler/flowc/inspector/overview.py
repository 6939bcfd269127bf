"""All that the page shows besides a chart: the build, the chat, the stack and the slots."""

from collections.abc import Sequence
from typing import Any

from flowc.inspector.problems import problems
from flowc.inspector.trace import entries, shown
from flowc.inspector.workspace import Exchange, Running, Workspace
from flowc_runtime.engine.state import Frame, State


async def overview(workspace: Workspace) -> dict[str, Any]:
    state = await workspace.state()
    running, exchanges = workspace.running, workspace.exchanges
    return {
        "version": workspace.version,
        "project": workspace.paths.root.name,
        "build": {"id": workspace.build_id, **problems(workspace.analysis)},
        "offline": running and running.why_offline,
        "flows": _flows(running) if running else [],
        "slots": _slots(running, state, exchanges) if running else [],
        "stack": [_frame(frame) for frame in reversed(state.stack)],
        "paths": _paths(exchanges, () if workspace.answering else state.stack),
        "answering": workspace.answering,
        "turns": [
            {"text": exchange.title or exchange.text, "entries": list(entries(exchange.recording))}
            for exchange in exchanges
        ],
    }


def _flows(running: Running) -> list[dict[str, Any]]:
    return [
        {
            "id": id,
            "description": flow.description,
            "pattern": flow.is_pattern,
            "startable": not flow.is_pattern and flow.guard is not False,
        }
        for id, flow in running.analysis.project.flows.items()
    ]


def _slots(running: Running, state: State, exchanges: list[Exchange]) -> list[dict[str, Any]]:
    events = exchanges[-1].recording.events if exchanges else ()
    changed = {event["name"] for event in events if event["event"] == "slot"}
    return [
        {
            "name": name,
            "type": slot.type,
            "value": None if value is None else shown(value),
            "changed": name in changed,
        }
        for name, slot in running.program.slots.items()
        if (value := state.slots.get(name, slot.initial)) != slot.initial or not slot.builtin
    ]


def _frame(frame: Frame) -> dict[str, Any]:
    return {
        "flow": frame.flow,
        "step": frame.place and frame.place.step,
        "status": "interrupted" if frame.interrupted else frame.phase,
    }


def _paths(exchanges: list[Exchange], stack: Sequence[Frame]) -> list[dict[str, Any]]:
    """The moves of each flow since it last started. The latest to move comes last."""
    paths: dict[str, dict[str, Any]] = {}
    for event in (event for each in exchanges for event in each.recording.events):
        match event:
            case {"event": "flow_started", "flow_id": str(flow)}:
                paths.pop(flow, None)
                paths[flow] = {"flow": flow, "moves": []}
            case {"event": "step", "flow_id": str(flow), "step": str(step), "next": to}:
                paths[flow] = paths.pop(flow, {"flow": flow, "moves": []})
                _rewind(paths[flow]["moves"], step)
                paths[flow]["moves"].append((step, to))
            case {"event": "flow_cancelled", "flow_id": str(flow)} if flow in paths:
                paths[flow]["cancelled"] = event.get("step_id")
    for flow, place in {frame.flow: frame.place for frame in stack}.items():
        if place and flow in paths:
            _rewind(paths[flow]["moves"], place.step)
    return list(paths.values())


def _rewind(moves: list[tuple[str, str]], step: str) -> None:
    """A flow that is at `step` with no move to it was corrected: forget what was undone."""
    left = [index for index, (source, _) in enumerate(moves) if source == step]
    if left and moves[-1][1] != step:
        del moves[left[-1] :]
