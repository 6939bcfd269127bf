"""What a user may do next. A move is a `Played` that has no calls or events yet."""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import flowc_runtime as rt
from flowc import ir
from flowc.explore.machine import Machine
from flowc.testing.conversation import Played
from flowc_runtime.engine.state import State
from flowc_runtime.spec import patterns
from flowc_runtime.spec.command_syntax import format_command, parse_command

_WORDS = {
    rt.CancelFlow: "cancel that",
    rt.SkipQuestion: "skip this",
    rt.ChitChat: "how are you?",
    rt.SearchAndReply: "I have a question",
    rt.HumanHandoff: "let me talk to a person",
    rt.RepeatLastBotMessages: "say that again",
    rt.CannotHandle: "do something else",
    rt.ContinueAgent: "go on",
}
_PATTERN_COMMANDS: dict[str, rt.Command] = {
    patterns.CANNOT_HANDLE: rt.CannotHandle(),
    patterns.CHITCHAT: rt.ChitChat(),
    patterns.CLARIFICATION: rt.Clarify(),
    patterns.HUMAN_HANDOFF: rt.HumanHandoff(),
    patterns.REPEAT_BOT_MESSAGES: rt.RepeatLastBotMessages(),
    patterns.SEARCH: rt.SearchAndReply(),
    patterns.SKIP_QUESTION: rt.SkipQuestion(),
}
_PATTERN_INTENTS = {
    patterns.RESTART: "restart",
    patterns.SESSION_START: "session_start",
    patterns.USER_SILENCE: "silence_timeout",
}


def message(*commands: rt.Command, asked: str | None = None) -> Played:
    """Words that mean these commands. Values become text, as they do from a model or a test."""
    written = [parse_command(format_command(_spelt(command))) or command for command in commands]
    return Played(", ".join(_words(command, asked) for command in written), written)


def payload(slot: str, value: Any) -> Played:
    text = value if isinstance(value, str) else json.dumps(value)
    return Played(
        f"/SetSlots({slot}={json.dumps(text) if set(text) & set(',()') or not text else text})"
    )


def _spelt(command: rt.Command) -> rt.Command:
    if isinstance(command, rt.SetSlot) and isinstance(command.value, list | dict):
        return rt.SetSlot(command.name, json.dumps(command.value))
    return command


def _words(command: rt.Command, asked: str | None) -> str:
    match command:
        case rt.StartFlow(flow):
            return flow.replace("_", " ")
        case rt.SetSlot(name, None):
            return f"forget the {name.replace('_', ' ')}"
        case rt.SetSlot(name, value):
            said = {"true": "yes", "false": "no"}.get(value, str(value))
            return said if name == asked else f"{name.replace('_', ' ')}: {said}"
        case rt.RestartAgent():
            return "let's do that again"
    return _WORDS.get(type(command), "I am not sure what I need")


class Moves:
    """`flows` are the ones worth starting; None means all."""

    def __init__(self, machine: Machine, flows: Collection[str] | None = None) -> None:
        self.machine, self.project = machine, machine.project
        self.values = machine.outcomes.values
        names = sorted(self.project.flows) if flows is None else flows
        self.flows = [self.project.flows[name] for name in names]
        self._settings: dict[tuple[str, str, bool], Played] = {}

    def ordinary(self, state: State) -> Iterator[Played]:
        """Answer the open question, go on, or start a flow if none is in progress."""
        if asked := self.machine.asked(state):
            yield from (self.setting(asked, value, asked) for value in self.answers(state, asked))
        elif any(frame.agents for frame in state.stack):
            yield message(rt.ContinueAgent())
        elif state.stack:
            yield Played("go on", [])
        if not any(frame.user for frame in state.stack):
            yield from self.starts()

    def answers(self, state: State, slot: str) -> list[Any]:
        if slot == "interrupted_flow_to_continue":
            return [*(f.flow for f in state.stack if f.user and not f.called), "none"]
        return self.values.answers(slot)[: None if self.machine.outcomes.varies(slot) else 1]

    def setting(self, slot: str, value: Any, asked: str | None = None) -> Played:
        """By a payload where no model may set the slot."""
        if (key := (slot, repr(value), slot == asked)) not in self._settings:
            by_model = self.project.slots[slot].model
            made = message(rt.SetSlot(slot, value), asked=asked) if by_model else None
            self._settings[key] = made or payload(slot, value)
        return self._settings[key]

    def starts(self, flows: Iterable[ir.Flow] | None = None) -> Iterator[Played]:
        """The messages that start each flow, patterns included."""
        for flow in self.flows if flows is None else flows:
            name = flow.id.text
            if not flow.is_pattern and flow.guard is not False:
                yield message(rt.StartFlow(name))
            elif name in _PATTERN_COMMANDS:
                yield message(_PATTERN_COMMANDS[name])
            if flow.guard is not True or flow.is_pattern:  # an intent ignores a guard
                intents = [*(it.text for it in flow.triggers), _PATTERN_INTENTS.get(name)]
                yield from (Played(f"/{intent}") for intent in filter(None, intents[:1]))
