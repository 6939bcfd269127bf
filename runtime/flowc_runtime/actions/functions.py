"""Actions that are plain functions of the `Turn`."""

import inspect
from collections.abc import Callable
from typing import Any

from flowc_runtime.actions import ActionResult
from flowc_runtime.engine.ports import TurnView
from flowc_runtime.errors import CallError
from flowc_runtime.spec.values import plain


async def run_function(name: str, function: Callable[..., Any], turn: TurnView) -> ActionResult:
    """A function that fails sets no slot, just like an action behind a webhook."""
    slots, events = turn.stored, turn.events
    before, start = slots.copy(), len(events)
    for slot, value in before.items():
        if isinstance(value, list | dict):  # which it may change in place
            slots[slot] = plain(value)
    try:
        result = function(turn)
        if inspect.isawaitable(result):
            result = await result
        if not isinstance(result, ActionResult | None):
            raise CallError(
                f"the action {name} returned {type(result).__name__};"
                " it should return None or an ActionResult"
            )
        _settle_slots(name, turn, before, start)
    except BaseException:
        slots.clear()
        slots.update(before)
        events[start:] = [event for event in events[start:] if event["event"] != "slot"]
        raise
    return result or ActionResult()


def _settle_slots(name: str, turn: TurnView, before: dict[str, Any], start: int) -> None:
    """Make what the function stored fit for JSON, which is how it will be saved."""
    slots, assigned = turn.stored, set()
    for event in turn.events[start:]:
        if event["event"] == "slot":
            if event["name"] not in turn.slots:
                raise CallError(f"the action {name} set `{event['name']}`, which is not a slot")
            event["value"] = plain(event["value"])
            assigned.add(event["name"])
    for slot, value in slots.items():
        if slot in assigned:
            slots[slot] = plain(value)
        elif isinstance(value, list | dict) and slot in turn.slots:
            was, value = before.get(slot, turn.program.slots[slot].initial), plain(value)
            if value != was:
                turn.slots[slot] = value
