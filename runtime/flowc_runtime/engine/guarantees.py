"""Enforcing guarantees: noting what they ask about, and stopping what would break one.

The notes are part of the saved state, so they outlive a crash or a redeploy. Where one is
lacking, the guarantee does not hold.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from flowc_runtime.engine import ownership, stack, trail
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Consent, Frame
from flowc_runtime.errors import CallError
from flowc_runtime.spec.agents import ReActAgent
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.flow import Delegate
from flowc_runtime.spec.guarantees import Arguments, Confirmed, Guarantee, agrees


class Monitor:
    """Without `enforcing` it only records `guarantee_broken`, as `flowc verify` needs."""

    def __init__(self, guarantees: Sequence[Guarantee], *, enforcing: bool = True) -> None:
        self._enforcing = enforcing
        self._before: dict[str, list[Guarantee]] = defaultdict(list)
        self._after = {each.after for each in guarantees if each.after}
        self._questions: dict[str, list[str]] = defaultdict(list)  # the values of each
        for guarantee in guarantees:
            self._before[guarantee.before].append(guarantee)
            if guarantee.confirmed:
                self._questions[guarantee.confirmed.by] += guarantee.confirmed.values

    def before(
        self, ctx: TurnContext, name: str, server: str | None = None, arguments: Arguments = EMPTY
    ) -> None:
        """Something is about to run. Raises `CallError` if it must not."""
        guarantees = self._before.get(name)
        if server and (qualified := self._before.get(f"{server}.{name}")):
            guarantees = [*(guarantees or ()), *qualified]
        if guarantees:
            _check(ctx, guarantees, name, server, arguments, self._enforcing)

    def after(self, ctx: TurnContext, name: str, server: str | None = None) -> None:
        """It has finished without failure."""
        ctx.finished_earlier = len(ctx.state.finished)
        for each in (name, f"{server}.{name}") if server else (name,):
            if each in self._after and each not in ctx.state.finished:
                ctx.state.finished.append(each)

    def failing(self, ctx: TurnContext) -> None:
        """A step fails. If its tool has just answered, the result was of no use."""
        if ctx.events and (last := ctx.events[-1])["event"] == "tool" and not last["failed"]:
            del ctx.state.finished[ctx.finished_earlier :]

    def asking(self, ctx: TurnContext, slot: str) -> None:
        """The question for `slot` is being sent. It replaces any earlier one, and its answer."""
        if (names := self._questions.get(slot)) is None:
            return
        root, values = ownership.served(ctx.state.stack), {name: ctx.slots[name] for name in names}
        earlier = root.consents.get(slot)
        repeated = earlier and not earlier.given and earlier.values == values
        time = earlier.time if earlier and repeated else ctx.adapters.clock()
        root.consents = {**root.consents, slot: Consent(values, time)}

    def answered(self, ctx: TurnContext, root: Frame, slot: str) -> None:
        """The user has given `root` a value for `slot`."""
        if slot not in self._questions or ownership.asks_for(ctx, root) != slot:
            return
        consent = root.consents.get(slot)
        if consent is None and (question := trail.innermost(ctx.state.stack, root).question):
            consent = Consent(question.shown, question.time)  # an earlier build asked it
        if consent and not consent.spent:
            given = agrees(ctx.slots[slot]) and consent.time <= ctx.turn.received
            root.consents = {**root.consents, slot: consent._replace(given=given)}


def _check(
    ctx: TurnContext,
    guarantees: list[Guarantee],
    name: str,
    server: str | None,
    arguments: Arguments,
    enforcing: bool,
) -> None:
    frames = ctx.state.stack
    root = ownership.served(frames) if frames and ctx.frame is frames[-1] else None
    wait = stack.waiting_for(ctx) if root and server else None
    agent = wait.agent if isinstance(wait, Delegate) else None
    problems = []
    for guarantee in guarantees:
        key = None
        if guarantee.requires and not guarantee.requires(ctx.turn, arguments):
            key = "requires"
        elif guarantee.after and guarantee.after not in ctx.state.finished:
            key = "after"
        elif guarantee.confirmed:
            # An agent gets this far with a tool under `confirm` only by the user's permission.
            asks = agent.confirm if isinstance(agent, ReActAgent) else ()
            if (
                agent
                and name not in asks
                and f"{server}.{name}" not in asks
                or not agent
                and not _is_confirmed(ctx, root, guarantee.confirmed, name)
            ):
                key = "confirmed"
        if key:
            ctx.events.append({"event": "guarantee_broken", "name": guarantee.name, "key": key})
            problems.append(f"`{guarantee.name}` (its `{key}` does not hold)")
    if problems and enforcing:
        raise CallError(f"{name} was not run, as it would break the guarantee {problems[0]}")
    for slot in {each.confirmed.by for each in guarantees if each.confirmed and not agent}:
        if root and (consent := root.consents.get(slot)) and name not in consent.spent:
            root.consents = {**root.consents, slot: consent._replace(spent=[*consent.spent, name])}


def _is_confirmed(ctx: TurnContext, root: Frame | None, confirmed: Confirmed, name: str) -> bool:
    consent = root.consents.get(confirmed.by) if root else None
    if consent is None or not consent.given or name in consent.spent:
        return False
    shown: dict[str, Any] = consent.values
    return all(slot in shown and shown[slot] == ctx.slots[slot] for slot in confirmed.values)
