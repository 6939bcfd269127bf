"""Vetting a message's commands, and sorting them by what they do.

What a command does decides its place in the turn; the order of the message does not.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from flowc_runtime.engine import (
    collecting,
    confirmations,
    corrections,
    interruptions,
    ownership,
    stack,
    trail,
)
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Frame, chain
from flowc_runtime.events import CommandEvent
from flowc_runtime.spec import commands as c
from flowc_runtime.spec import patterns
from flowc_runtime.spec.patterns import is_pattern
from flowc_runtime.spec.values import Misfit, coerce, plain

NOT_OFFERED = "no flow in progress collects it"
_PATTERNS: dict[type[c.Command], str] = {
    c.ChitChat: patterns.CHITCHAT,
    c.HumanHandoff: patterns.HUMAN_HANDOFF,
    c.RepeatLastBotMessages: patterns.REPEAT_BOT_MESSAGES,
    c.SearchAndReply: patterns.SEARCH,
    c.SkipQuestion: patterns.SKIP_QUESTION,
}
# These go first. A cancellation changes whom a value is for, and guards should see new values.
_FIRST = {c.CancelFlow: -2, c.SetSlot: -1}


class Plan:
    """Slots are filled as the plan is made. Changes to the stack are only noted."""

    def __init__(self, ctx: TurnContext, commands: Sequence[c.Command], vetted: bool) -> None:
        self.ctx, self.vetted = ctx, vetted
        self.roots = stack.started_flows(ctx.state.stack)
        self.asked, collect = stack.open_question(ctx)
        self._asking = stack.asking(ctx.state.stack) if self.asked else None
        self.commands = commands
        self.accepted = self.cancelling = self.continuing = False
        self.early: list[Frame] = []  # roots whose confirmation it answers before being sent it
        self.filled: list[str] = []
        self.corrected: dict[Frame, dict[str, Any]] = {}  # by the flow that has the old values
        self.starting: list[str] = []
        self.resuming: list[str] = []  # those of them that need no guard, as they are in progress
        self.patterns: list[Frame] = []  # in the order in which they run

        self._confirming = ctx.program.is_confirmation(collect)
        ownership.set_aside(ctx)
        self._offering = self._flows_on_offer() if ctx.by_model else None

        forced = collect.slot if collect and collect.force else None
        if len(commands) > 1:
            commands = sorted(commands, key=lambda it: _FIRST.get(type(it), 0))
        for command in commands:
            event: CommandEvent = {"event": "command", "command": repr(command), "dropped": None}
            ctx.events.append(event)
            if isinstance(command, c.SetSlot) and forced in (None, command.name):
                event["dropped"] = self._take_value(command.name, command.value)
            elif forced:
                event["dropped"] = f"only `{forced}` may be set here"
            else:
                event["dropped"] = self._take(command)
            self.accepted |= event["dropped"] is None

    @property
    def wanted(self) -> list[str]:
        """The flows that the message asks for, whether or not they may start."""
        return [it.id for it in self.commands if isinstance(it, c.StartFlow)]

    @property
    def redirects(self) -> bool:
        """Whether the message does more than answer."""
        changes = self.corrected or self.starting or self.patterns or self.ctx.restarting
        return self.cancelling or bool(changes)

    @property
    def answers(self) -> Frame | None:
        """The flow or pattern whose open question the message answers."""
        return self._asking if self.asked in self.filled else None

    def in_progress(self, flow: str) -> Frame | None:
        """The root under which `flow` is running, unless this message cancels it."""
        frames = self.ctx.state.stack
        for frame in reversed(frames):
            if frame.flow == flow and frame.user and frame.phase != "cancelled":
                root = chain(frames, frame)[0]
                if not (self.cancelling and root in self.roots[-1:]):
                    return root
        return None

    def add_pattern(self, pattern: str, **context: Any) -> None:
        if all(frame.flow != pattern for frame in self.patterns):
            self.patterns.append(stack.new_frame(self.ctx, pattern, context))

    def _take(self, command: c.Command) -> str | None:
        """Note a command down, or say why it is dropped."""
        ctx = self.ctx
        match command:
            case c.StartFlow(flow):
                if flow not in ctx.program.entries or (is_pattern(flow) and not self.vetted):
                    return "there is no such flow"
                if not (self.vetted or self.in_progress(flow) or self._may_start(flow)):
                    return "its guard does not hold"
                if flow not in self.starting:
                    self.starting.append(flow)
                if not self.vetted and self.in_progress(flow):
                    self.resuming.append(flow)
            case c.CancelFlow():
                if not ctx.state.stack:
                    return "no flow is active"
                self.cancelling = True
            case c.Clarify(ids):
                options = [flow for flow in dict.fromkeys(ids) if ctx.can_start(flow)]
                if ids and not options:
                    return "none of these flows can start"
                names = [ctx.flow_name(flow) for flow in options]
                self.add_pattern(
                    patterns.CLARIFICATION,
                    names=names,
                    flow_ids=options,
                    clarification_options=interruptions.alternatives(names),
                )
            case c.CannotHandle():
                self.add_pattern(patterns.CANNOT_HANDLE, reason="cannot_handle_not_supported")
            case c.SkipQuestion() if self.asked is None:
                return "no question is open"
            case c.RepeatLastBotMessages() if all(m["event"] != "bot" for m in ctx.state.history):
                return "nothing has been said"
            case c.ContinueAgent():
                if not (self.roots and self.roots[-1].agents):
                    return "no agent is waiting"
                self.continuing = True
            case c.RestartAgent(name):
                if not (self.roots and trail.has(self.roots[-1], "agent", name)):
                    return "the active flow has not finished with that agent"
                ctx.restarting = name
            case _ if type(command) in _PATTERNS:
                self.add_pattern(_PATTERNS[type(command)])
            case _:
                return "that is no command"
        return None

    def _may_start(self, flow: str) -> bool:
        """Whether its guard holds, and would without the yes of a flow in progress."""
        ctx, stored = self.ctx, self.ctx.state.slots
        if not ctx.can_start(flow):
            return False
        if isinstance(ctx.program.entries[flow].guard, bool):
            return True
        yeses = {name: stored[name] for name in ownership.yeses(ctx) if name in stored}
        stored.update(dict.fromkeys(yeses))  # on trial, so no event records it
        try:
            return not yeses or ctx.can_start(flow)
        finally:
            stored.update(yeses)

    def _take_value(self, name: str, value: Any) -> str | None:
        ctx = self.ctx
        if (slot := ctx.program.slots.get(name)) is None:
            return "there is no such slot"
        if not self.vetted and slot.model is not True:
            flows = [frame.flow for frame in ctx.state.stack] + self.wanted
            if not slot.model or not any(flow in slot.model for flow in flows):
                return "its mappings do not let a model set it"
        if self._offering is not None and not self._is_offered(name, self._offering):
            return NOT_OFFERED
        starting = self._new_flow_for(name)
        if ctx.stale and not starting:
            return "it answers a question that no longer stands"
        root = self._receiver(name, starting)
        if root:
            frame = trail.innermost(ctx.state.stack, root)
            step = confirmations.awaited(ctx, frame)
            if step and step.slot == name and not confirmations.is_answerable(ctx, frame):
                self.early.append(root)
                return "it was written before the question was sent"
        if root and name != self.asked and self._has_answer(root, name):
            try:
                value = coerce(slot, value)
            except Misfit:
                value = plain(value)
            changed = value != ownership.value_for(ctx, root, name)
            if changed or corrections.pending(ctx.state.stack, root):
                self.corrected.setdefault(root, {})[name] = value
        else:
            collecting.give(ctx, name, value)
            ownership.credit(ctx, root, starting)
            if ctx.monitor and root:
                ctx.monitor.answered(ctx, root, name)
            if name not in self.filled:
                self.filled.append(name)
        return None

    def _receiver(self, name: str, starting: str | None) -> Frame | None:
        """The flow in progress that a value is meant for. It may be paused."""
        frames, entries = self.ctx.state.stack, self.ctx.program.entries
        if name == self.asked and (self._confirming or not starting):
            return ownership.served(frames)
        if starting:
            return None
        named = filter(None, map(self.in_progress, self.wanted))
        for root in (*named, *reversed(self.roots[:-1] if self.cancelling else self.roots)):
            if name in entries[root.flow].collects:
                return root
        return None

    def _has_answer(self, root: Frame, name: str) -> bool:
        return (
            trail.has(root, "collect", name)
            and name != ownership.asks_for(self.ctx, root)
            and ownership.value_for(self.ctx, root, name) is not None
        )

    def _new_flow_for(self, name: str) -> str | None:
        entries = self.ctx.program.entries
        collecting_it = (f for f in self.wanted if f in entries and name in entries[f].collects)
        return next((flow for flow in collecting_it if not self.in_progress(flow)), None)

    def _is_offered(self, name: str, flows: list[str]) -> bool:
        program = self.ctx.program
        return (
            name == self.asked
            or name in program.settings.model_slots
            or any(name in program.entries[flow].collects for flow in flows)
            or any(name in program.outlines.offered(flow) for flow in flows)
        )

    def _flows_on_offer(self) -> list[str]:
        """Those in progress, and those of the message that will start, given its values."""
        ctx, stored = self.ctx, self.ctx.state.slots
        begun = [frame.flow for frame in ctx.state.stack]
        wanted = [f for f in self.wanted if f in ctx.program.entries and not is_pattern(f)]
        before = stored.copy()
        while any(ctx.program.entries[flow].guard is not True for flow in wanted):
            try:
                for it in self.commands:  # on trial, so no event records them
                    if isinstance(it, c.SetSlot) and self._may_set(it.name, begun + wanted):
                        with suppress(Misfit):
                            stored[it.name] = coerce(ctx.program.slots[it.name], it.value)
                starting = [flow for flow in wanted if flow in begun or ctx.can_start(flow)]
            finally:
                stored.clear()
                stored.update(before)
            if starting == wanted:
                break
            wanted = starting
        return begun + wanted

    def _may_set(self, name: str, flows: list[str]) -> bool:
        slot = self.ctx.program.slots.get(name)
        return slot is not None and bool(slot.model) and self._is_offered(name, flows)
