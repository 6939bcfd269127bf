"""A turn as the page shows it, whether it was typed, played from a test, or read from a journal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from flowc.graph.chart import edge_label
from flowc.inspector import branches
from flowc.inspector.running import Running
from flowc.inspector.trace import Entry, Trace
from flowc.inspector.watching import Watch
from flowc_runtime.engine.state import Frame, State
from flowc_runtime.spec.patterns import COLLECT_INFORMATION, is_pattern


@dataclass
class Turn:
    """It needs nothing of the build that ran it, which an edit may have replaced."""

    text: str | None  # the user's
    caption: str = ""
    entries: list[Entry] = field(default_factory=list)
    course: list[Mapping[str, Any]] = field(default_factory=list)  # its step and flow events
    slots: Mapping[str, Any] = field(default_factory=dict)  # at its end
    changed: set[str] = field(default_factory=set)
    stack: Sequence[Frame] | None = None  # at its end, if that is known


class Teller:
    """Follows one conversation's events, and so knows the values at each branch."""

    def __init__(self, running: Running, before: State | None = None) -> None:
        self._running, state = running, before or State()
        self._initial = {name: slot.initial for name, slot in running.program.slots.items()}
        self._slots = self._initial | state.slots
        self._contexts = {frame.flow: frame.context for frame in state.stack}

    def tell(
        self, text: str | None, events: Sequence[Any], trace: Trace, *, this_build: bool = True
    ) -> Turn:
        """Without `this_build`, the project's conditions may not be those that were tested."""
        turn = Turn(text)
        for event in events:
            self._follow(event, turn)
            turn.entries += trace.entries(event)
            kind, flow = event["event"], event.get("flow_id")
            steps = self._running.steps(flow) if flow and this_build else {}
            if kind == "step" and event["step"] in steps:
                step, source = steps[event["step"]]
                if (taken := source.edge_taken(event)) is not None:
                    event = event | {"branch": edge_label(step, step.edges[taken])}
                    turn.entries += self._branch(event, taken) if step.branches else ()
            elif kind == "flow_started":
                event = event | {"first": next(iter(steps), None)}
            if kind in ("step", "flow_started", "flow_cancelled"):
                turn.course.append(event)
        turn.slots = self._slots.copy()
        return turn

    def _follow(self, event: Any, turn: Turn) -> None:
        kind, carries_over = event["event"], self._running.program.settings.carry_over_slots
        if kind == "slot":
            self._slots[event["name"]] = event["value"]
            turn.changed.add(event["name"])
        elif kind == "flow_started":
            self._contexts[event["flow_id"]] = event.get("context", {})
        elif kind == "restart" or (kind == "session_started" and not carries_over):
            self._slots = self._initial.copy()

    def _branch(self, event: Any, taken: int) -> Iterator[Entry]:
        if (flow := event["flow_id"]) != COLLECT_INFORMATION:
            step, _ = self._running.steps(flow)[event["step"]]
            reasons = branches.reasons(step, taken, self._slots, self._contexts.get(flow, {}))
            yield {
                "kind": "branch",
                "text": f"{event['step']} → {event['next']}",
                "flow": flow,
                "step": event["step"],
                "folded": is_pattern(flow),
                **reasons,
            }


def watched(running: Running, text: str | None, watch: Watch, after: State) -> Turn:
    trace = Trace(watch.recording.calls, watch.origins)
    turn = Teller(running, watch.before).tell(text, watch.recording.events, trace)
    after = after.fork()
    turn.slots, turn.stack = after.slots, after.stack
    return turn
