"""A flow owns the values that it goes on with, though all flows share one set of slots.

Before anything else may write, a flow is *set aside* with its own values. A write by a flow
that resets the slot when it ends only *borrows* it. Any other write *lasts*, and the flow
takes it as a correction when it comes back to the top.
"""

from collections.abc import Collection, Iterator
from typing import Any

from flowc_runtime.engine import confirmations, stack, trail
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Aside, Frame, chain
from flowc_runtime.spec.flow import Collect


def served(frames: list[Frame]) -> Frame:
    """The root for which the top frame works. A pattern that asks for a slot works for another."""
    frame = frames[-1]
    while (root := chain(frames, frame)[0]).flow in stack.ASKING_PATTERNS and root is not frames[0]:
        frame = frames[frames.index(root) - 1]
    return root


def shown(ctx: TurnContext, root: Frame) -> Iterator[str]:
    """The slots that its confirmations have shown."""
    for passed in root.passed.values():
        if passed.kind == "confirmation":
            yield from passed.value
    if question := trail.innermost(ctx.state.stack, root).question:
        yield from question.shown


def sent_later(ctx: TurnContext, root: Frame) -> Collection[str]:
    frames = ctx.state.stack
    path = trail.locate(frames, trail.innermost(frames, root))[1]
    return ctx.program.outlines.sent_ahead(path) if path else ()


def _covered(ctx: TurnContext, root: Frame) -> list[str]:
    """The slots that it collects, has set or shown, or will send. Any other is simply shared."""
    assigned = (name for it in root.passed.values() if it.kind == "set" for name in it.value)
    collects, sent = ctx.program.entries[root.flow].collects, sorted(sent_later(ctx, root))
    return [name for name in (*collects, *assigned, *shown(ctx, root), *sent) if name in ctx.slots]


def set_aside(ctx: TurnContext, but: Frame | None = None) -> None:
    """Have every flow in progress, `but` the one that is to run, keep its values."""
    for root in stack.started_flows(ctx.state.stack):
        if root is not but:
            keep_values(ctx, root)


def keep_values(ctx: TurnContext, root: Frame) -> None:
    if not (root.aside and root.aside.whole):
        own, lasting, _ = root.aside or Aside({}, {}, False)
        root.aside = Aside({n: ctx.slots[n] for n in _covered(ctx, root)} | own, lasting, True)


def value_for(ctx: TurnContext, root: Frame, name: str) -> Any:
    """What the slot will hold when `root` goes on."""
    if root.aside and name in root.aside.own:
        return root.aside.lasting.get(name, root.aside.own[name])
    return ctx.slots[name]


def credit(ctx: TurnContext, writer: Frame | None, flow: str | None = None) -> None:
    """Tell the flows that are set aside of the slots that were written since the last call.

    They were written by `writer`, or for a `flow` that is yet to start, or else from outside.
    """
    start, ctx.credited = ctx.credited, len(ctx.events)
    holders = []
    for frame in ctx.state.stack:
        if frame.aside:
            holders.append((frame, frame.aside))
    if not holders:
        return
    flow = writer.flow if writer else flow
    borrowed = ctx.program.entries[flow].resets if flow else ()
    for event in ctx.events[start:]:
        if event["event"] != "slot" or id(event) in ctx.restored:
            continue
        name = event["name"]
        for root, (own, lasting, _) in holders:
            if root is writer and name == asks_for(ctx, root):
                own[name] = ctx.slots[name]
                lasting.pop(name, None)
            elif name in own and (root is writer or name not in borrowed):
                lasting[name] = ctx.slots[name]


def note_assigned(ctx: TurnContext, name: str, old: Any) -> None:
    """The application has set a slot. The stack may be another build's, so no step is read."""
    ctx.credited = len(ctx.events)
    for root in stack.started_flows(ctx.state.stack):
        root.aside = root.aside or Aside({}, {}, False)
        root.aside.own.setdefault(name, old)
        root.aside.lasting[name] = ctx.slots[name]


def take_back(ctx: TurnContext, root: Frame) -> dict[str, Any]:
    """Give `root` its values again. Returns its own for each slot that has changed for good."""
    assert root.aside is not None
    (own, lasting, _), root.aside = root.aside, None
    confirmation = confirmations.awaited(ctx, trail.innermost(ctx.state.stack, root))
    if confirmation:  # only the user's answer fills it
        lasting.pop(confirmation.slot, None)
    changed = {}
    for name in dict.fromkeys(_covered(ctx, root)):
        if name in own:
            if (value := lasting.get(name, own[name])) != own[name]:
                changed[name] = own[name]
            if value != ctx.slots[name]:
                restore(ctx, name, value)
    hide_answers(ctx, root)
    return changed


def hide_answers(ctx: TurnContext, root: Frame) -> None:
    """`root` is to run, and must not take another flow's yes for its own."""
    for name in yeses(ctx, but=root):
        ours = asks_for(ctx, root) == name or trail.has(root, "collect", name)
        if not ours and ctx.slots[name] is not None:
            restore(ctx, name, None)


def yeses(ctx: TurnContext, but: Frame | None = None) -> Iterator[str]:
    """The slots of the confirmations of the flows that are set aside, unless they persist."""
    for root in ctx.state.stack:
        if root is not but and root.aside and root.aside.whole:
            names = [it.name for it in root.passed.values() if it.kind == "confirmation"]
            if step := confirmations.awaited(ctx, trail.innermost(ctx.state.stack, root)):
                names.append(step.slot)
            yield from (name for name in names if name in ctx.program.entries[root.flow].resets)


def replace(ctx: TurnContext, root: Frame, name: str, value: Any) -> None:
    """Give `root` another value of its own, which is no correction."""
    if root.aside and name in root.aside.own:
        root.aside.own[name] = value
        root.aside.lasting.pop(name, None)
    else:
        restore(ctx, name, value)


def restore(ctx: TurnContext, name: str, value: Any) -> None:
    """Set a slot, in a way that is no news to any other flow."""
    ctx.slots[name] = value
    ctx.restored |= {id(ctx.events[-1])}


def asks_for(ctx: TurnContext, root: Frame) -> str | None:
    wait = stack.waiting_for(ctx, trail.innermost(ctx.state.stack, root))
    return wait.slot if isinstance(wait, Collect) else None
