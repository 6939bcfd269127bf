"""Applying a message's commands to the slots and the stack."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from flowc_runtime import commands as c
from flowc_runtime.engine import (
    collecting,
    corrections,
    delegating,
    interruptions,
    stack,
)
from flowc_runtime.flow import Listen
from flowc_runtime.program import is_pattern
from flowc_runtime.state import Frame
from flowc_runtime.values import Misfit, coerce, plain

if TYPE_CHECKING:
    from flowc_runtime.turn import Turn

_PATTERNS: dict[type[c.Command], str] = {
    c.ChitChat: "pattern_chitchat",
    c.HumanHandoff: "pattern_human_handoff",
    c.RepeatLastBotMessages: "pattern_repeat_bot_messages",
    c.SearchAndReply: "pattern_search",
    c.SkipQuestion: "pattern_skip_question",
}
# They ask "what now?", which starting a flow answers.
_SUPERSEDED = (
    "pattern_clarification",
    "pattern_completed",
    "pattern_continue_interrupted",
    "pattern_customer_satisfaction",
)


def obey(
    turn: "Turn[Any]",
    commands: Sequence[c.Command],
    *,
    vetted: bool = False,
    quietly: bool = False,
) -> None:
    """Apply `commands`. Unless they are `vetted`, guards and slot mappings decide.

    `quietly` is for a message that has had its answer, if it asks for nothing new.
    """
    agent = delegating.current(turn) if turn.state.stack else None
    if agent and agent["status"] == "working" and c.CancelFlow() not in commands:
        stack.push(turn, "pattern_external_agent_processing")
        turn.for_agent = True  # so that a lost update is made up for
        return
    plan = _Plan(turn, commands, vetted)
    plan.carry_out()
    if agent and not plan.redirects:
        turn.for_agent = True
    elif not plan.obeyed and not quietly and not _takes_any_text(turn):
        stack.push(turn, "pattern_cannot_handle", reason="cannot_handle_default")


def _takes_any_text(turn: "Turn[Any]") -> bool:
    listening = isinstance(stack.waiting_for(turn), Listen)
    return listening and turn.state.stack[-1].flow not in stack.ASKING_PATTERNS


class _Plan:
    """Commands sorted by what they do, since that decides their order and not the message."""

    def __init__(
        self, turn: "Turn[Any]", commands: Sequence[c.Command], vetted: bool
    ) -> None:
        self.turn, self.vetted = turn, vetted
        self.roots = stack.started_flows(turn.state.stack)
        self.asked = stack.asked_slot(turn)
        self.wanted = [
            command.id for command in commands if isinstance(command, c.StartFlow)
        ]
        self.cancelling = False
        self.obeyed = False
        self.filled: list[str] = []
        self.corrected: dict[str, Any] = {}
        self.starting: list[str] = []
        self.patterns: list[Frame] = []  # in the order in which they run

        collect = stack.asked_collect(turn)
        forced = collect.slot if collect and collect.force else None
        if len(commands) > 1:  # slots before flows, so that a guard sees them
            commands = sorted(
                commands,
                key=lambda it: (
                    not isinstance(it, c.CancelFlow),
                    not isinstance(it, c.SetSlot),
                ),
            )
        for command in commands:
            if forced and not (
                isinstance(command, c.SetSlot) and command.name == forced
            ):
                refusal: str | None = f"only `{forced}` may be set here"
            else:
                refusal = self._take(command)
            self.obeyed |= refusal is None
            turn.events.append(
                {"event": "command", "command": repr(command), "dropped": refusal}
            )

    @property
    def redirects(self) -> bool:
        """Whether the message does more than answer."""
        return bool(
            self.cancelling
            or self.corrected
            or self.starting
            or self.patterns
            or self.turn.restarting
        )

    def _take(self, command: c.Command) -> str | None:
        """Note a command down, or say why it is dropped."""
        turn = self.turn
        match command:
            case c.SetSlot(name, value):
                return self._take_value(name, value)
            case c.StartFlow(flow):
                if flow not in turn.program.entries or (
                    is_pattern(flow) and not self.vetted
                ):
                    return "there is no such flow"
                if not (
                    self.vetted
                    or self._in_progress(flow)
                    or stack.can_start(turn, flow)
                ):
                    return "its guard does not hold"
                if flow not in self.starting:
                    self.starting.append(flow)
            case c.CancelFlow():
                if not self.roots and not self._drop(
                    "pattern_validate_slot", *_SUPERSEDED
                ):
                    return "no flow is active"
                self.cancelling = True
            case c.Clarify(ids):
                options = [
                    flow for flow in dict.fromkeys(ids) if stack.can_start(turn, flow)
                ]
                if ids and not options:
                    return "none of these flows can start"
                names = [stack.flow_name(turn, flow) for flow in options]
                self._add(
                    "pattern_clarification",
                    names=names,
                    flow_ids=options,
                    clarification_options=interruptions.alternatives(names),
                )
            case c.CannotHandle():
                self._add("pattern_cannot_handle", reason="cannot_handle_not_supported")
            case c.SkipQuestion() if self.asked is None:
                return "no question is open"
            case c.ContinueAgent():
                if not any(root.agents for root in self.roots[-1:]):
                    return "no agent is waiting"
                self._drop(interruptions.PATTERN)
            case c.RestartAgent(name):
                if not any(
                    corrections.has_passed(root, "agent", name)
                    for root in self.roots[-1:]
                ):
                    return "the active flow has not finished with that agent"
                turn.restarting = name
            case _ if type(command) in _PATTERNS:
                self._add(_PATTERNS[type(command)])
            case _:
                return "that is no command"
        return None

    def _take_value(self, name: str, value: Any) -> str | None:
        turn = self.turn
        if (slot := turn.program.slots.get(name)) is None:
            return "there is no such slot"
        if not self.vetted and slot.model is not True:
            flows = [frame.flow for frame in turn.state.stack] + self.wanted
            if not slot.model or not any(flow in slot.model for flow in flows):
                return "its mappings do not let a model set it"
        if self._is_earlier_answer(name):
            try:
                value = coerce(slot, value)
            except Misfit:
                value = plain(value)
            if value != turn.slots[name]:
                self.corrected[name] = value
        else:
            collecting.give(turn, name, value)
            self.filled.append(name)
        return None

    def _is_earlier_answer(self, name: str) -> bool:
        if name == self.asked or self.cancelling or not self.roots:
            return False
        entries = self.turn.program.entries
        new_flows = [
            f for f in self.wanted if f in entries and not self._in_progress(f)
        ]
        return (
            self.turn.slots[name] is not None
            and corrections.has_passed(self.roots[-1], "collect", name)
            and not any(name in entries[flow].collects for flow in new_flows)
        )

    def _in_progress(self, flow: str) -> Frame | None:
        """The root under which `flow` is running, unless this message cancels it."""
        frame = stack.find(self.turn.state.stack, flow)
        if frame is None or not frame.user:
            return None
        root = stack.chain(self.turn.state.stack, frame)[0]
        return None if self.cancelling and [root] == self.roots[-1:] else root

    def _add(self, pattern: str, **context: Any) -> None:
        if all(frame.flow != pattern for frame in self.patterns):
            self.patterns.append(stack.new_frame(self.turn, pattern, context))

    def _drop(self, *patterns: str) -> bool:
        """Remove these patterns from the stack, with the frames that serve them."""
        frames, doomed = self.turn.state.stack, list[Frame]()
        for below, frame in zip([None, *frames], frames, strict=False):
            serves = frame.called or frame.flow == "pattern_collect_information"
            if frame.flow in patterns or (serves and below in doomed):
                doomed.append(frame)
        if doomed:
            stack.discard(self.turn, doomed, "the user moved on")
        return bool(doomed)

    def carry_out(self) -> None:
        """Change the stack. What is pushed last runs first."""
        turn, frames = self.turn, self.turn.state.stack
        if len(frames) > 1:
            self._settle_continue_question()
        cancellation = self._cancellation() if self.cancelling else None
        if turn.restarting and not self.cancelling:
            self._restart_agent(turn.restarting)
        if self.starting:
            self._start_flows()
        frames += reversed(self.patterns)
        collecting.validate(turn, self.filled)
        if turn.state.misfits:
            self._explain_stray_misfits()
        if self.corrected:
            self._correct()
        if cancellation:
            frames.append(cancellation)

    def _settle_continue_question(self) -> None:
        """Going on with the paused flow is as good as saying yes to going back."""
        if self.roots and self.asked not in self.filled:
            collects = self.turn.program.entries[self.roots[-1].flow].collects
            entries = self.turn.program.entries
            taken = {name for flow in self.starting for name in entries[flow].collects}
            goes_on = any(
                name in collects and name not in taken for name in self.filled
            )
            if goes_on or self.corrected or self.cancelling or self.turn.restarting:
                self._drop(interruptions.PATTERN)

    def _cancellation(self) -> Frame:
        turn = self.turn
        if not self.roots:
            return stack.new_frame(
                turn,
                "pattern_cancel_flow",
                {"canceled_name": "", "canceled_frames": []},
            )
        entries, root = turn.program.entries, self.roots[-1]
        turn.spared = frozenset(
            name
            for flow in self.starting
            for name in entries[flow].collects
            if name in self.filled
        )
        context = {
            "canceled_name": stack.flow_name(turn, root.flow),
            "canceled_frames": [
                frame.id for frame in stack.segment(turn.state.stack, root)
            ],
        }
        return stack.new_frame(turn, "pattern_cancel_flow", context)

    def _restart_agent(self, name: str) -> None:
        root = self.roots[-1]
        if (path := corrections.way_back(root, "agent", [name])) is None:
            self.turn.say(self.turn.program.responses["utter_correction_too_late"])
        elif all(map(self.turn.program.has, path)):
            corrections.rewind(self.turn, root, path)
        else:
            self._add("pattern_code_change")

    def _start_flows(self) -> None:
        turn, frames = self.turn, self.turn.state.stack
        # "No, do this instead" both answers a pattern's question and starts a flow.
        answered = None
        if frames and self.asked in self.filled:
            answered = stack.find(frames, interruptions.PATTERN) or stack.find(
                frames, corrections.PATTERN
            )
        if frames and not all(map(is_pattern, self.starting)) and answered is None:
            self._drop(*_SUPERSEDED)
        held = frames[frames.index(answered) :] if answered else []
        for flow in reversed(self.starting):
            if (root := self._in_progress(flow)) is None:
                stack.push(turn, flow)
            elif root.phase == "queued":
                stack.lift(frames, [root])
            else:
                if root is not self.roots[-1] and not self.cancelling:
                    interruptions.interrupt(turn)
                interruptions.go_back_to(turn, root)
        stack.lift(frames, held)

    def _explain_stray_misfits(self) -> None:
        """A refused value is explained when its slot is asked; these never will be."""
        turn = self.turn
        for name in [name for name in self.filled if name in turn.state.misfits]:
            entries = turn.program.entries
            if name != self.asked and not any(
                name in entries[frame.flow].collects for frame in turn.state.stack
            ):
                collecting.explain_misfit(turn, name)

    def _correct(self) -> None:
        turn, frames = self.turn, self.turn.state.stack
        pending = stack.find(frames, corrections.PATTERN)
        values = self.corrected
        if pending and self.asked not in self.filled:
            earlier = pending.context.get("corrected_slots", {})
            values = {
                name: value for name, value in earlier.items() if name in turn.slots
            } | values
            self._drop(corrections.PATTERN)
            pending = None
        if frame := corrections.start(turn, self.roots[-1], values):
            stack.lift(frames, [frame], pending)
