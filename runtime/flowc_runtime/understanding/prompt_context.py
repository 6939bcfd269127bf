"""What a command prompt is told of the flows and of where the conversation stands."""

from collections.abc import Iterator, Sequence
from typing import Any

from flowc_runtime.engine.ports import TurnView
from flowc_runtime.models import prompting
from flowc_runtime.spec.flow import Call, Collect, Delegate, Exit, Wait
from flowc_runtime.spec.patterns import is_pattern
from flowc_runtime.spec.program import Program

RECENT_MESSAGES = 20


class PromptContext:
    def __init__(self, program: Program, follow_links: bool = True) -> None:
        self._program, self._follow_links = program, follow_links
        self._flows: dict[str, dict[str, Any]] = {}
        self._collects: dict[str, dict[str, Collect]] = {}

    def variables(self, turn: TurnView, flows: Sequence[str]) -> dict[str, Any]:
        """Those of `prompt_variables.COMMANDS` but the time, with `flows` as the ones on offer."""
        dialogue = turn.dialogue()
        asked, collect = dialogue.asked, dialogue.collect
        on_stack = [frame.flow for frame in dialogue.frames]
        active = dialogue.started[-1] if dialogue.started else None
        current = active or (on_stack[-1] if asked else None)

        described = {
            name: step.description
            for name, step in (self._collects_of(active) if active else {}).items()
            if self._is_fillable(name, on_stack)
            and (not step.ask_before_filling or turn.slots[name] is not None)
        }
        if asked and self._is_fillable(asked, on_stack):
            described[asked] = (collect and collect.description) or described.get(asked)
        slots = [self._slot(*each) for each in described.items()]
        for slot in slots:
            value = turn.slots[slot["name"]]
            slot["value"] = "undefined" if value is None else _one_line(value)
        question = self._slot(asked, collect and collect.description) if asked else {}

        return {
            "available_flows": [self._flow(flow) for flow in flows],
            "current_flow": current,
            "flow_slots": slots,
            "current_slot": asked,
            "current_slot_description": question.get("description"),
            "current_slot_type": question.get("type"),
            "current_slot_allowed_values": question.get("allowed_values"),
            "active_agent": dialogue.agent and self._agent(dialogue.agent),
            "completed_agents": [
                self._agent(name)
                for name in dialogue.finished_agents
                if name in self._program.agents
            ],
            "current_conversation": prompting.transcript(turn.history[-RECENT_MESSAGES:]),
            "user_message": prompting.one_line(turn.text),
        }

    def meaning(self, flow: str, with_slots: bool) -> str:
        """What is embedded of a flow."""
        entry = self._program.entries[flow]
        lines = [f"{entry.name or flow.replace('_', ' ')}: {entry.description.strip()}"]
        for slot in self._flow(flow)["slots"] if with_slots else ():
            values = slot["allowed_values"] if slot["type"] == "categorical" else None
            lines.append(" ".join(filter(None, [slot["description"], *map(str, values or ())])))
        return "\n".join(filter(None, lines))

    def _flow(self, flow: str) -> dict[str, Any]:
        if flow not in self._flows:
            agents = [w.agent.name for w in self._waits(flow) if isinstance(w, Delegate)]
            self._flows[flow] = {
                "name": flow,
                "description": self._program.entries[flow].description.strip(),
                "slots": [
                    self._slot(name, step.description)
                    for name, step in self._collects_of(flow).items()
                    if not step.ask_before_filling and self._is_fillable(name, [flow])
                ],
                "agent_info": [self._agent(name) for name in dict.fromkeys(agents)],
            }
        return self._flows[flow]

    def _slot(self, name: str, description: str | None) -> dict[str, Any]:
        slot = self._program.slots[name]
        allowed = [True, False] if slot.type == "bool" else list(slot.values)
        return {
            "name": name,
            "type": slot.type,
            "description": description and description.strip(),
            "allowed_values": allowed or None,
        }

    def _agent(self, name: str) -> dict[str, str]:
        return {"name": name, "description": self._program.agent(name).description}

    def _is_fillable(self, name: str, flows: Sequence[str]) -> bool:
        allowed = self._program.slots[name].model
        return allowed if isinstance(allowed, bool) else any(f in allowed for f in flows)

    def _collects_of(self, flow: str) -> dict[str, Collect]:
        """A step for each slot that `flow` collects: the first that describes it."""
        if flow not in self._collects:
            found: dict[str, Collect] = {}
            for wait in self._waits(flow):
                if isinstance(wait, Collect):
                    earlier = found.setdefault(wait.slot, wait)
                    description = earlier.description or wait.description
                    found[wait.slot] = earlier._replace(description=description)
            self._collects[flow] = found
        return self._collects[flow]

    def _waits(self, flow: str) -> Iterator[Wait | None]:
        """What the steps of `flow` wait for, and those of the flows that it calls or links to."""
        flows = [flow]
        for each in flows:
            for step in self._program.flow(each).steps.values():
                yield step.wait
                onwards = [step.wait.flow] if isinstance(step.wait, Call) else []
                if self._follow_links:
                    links = (then.link for then in step.then if isinstance(then, Exit))
                    onwards += [link for link in links if link and not is_pattern(link)]
                flows += [name for name in dict.fromkeys(onwards) if name not in flows]


def _one_line(value: Any) -> Any:
    return prompting.one_line(value) if isinstance(value, str) else value
