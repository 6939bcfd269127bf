"""Steps, and changes to them, in words."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from flowc import ir
from flowc.diff.content import content
from flowc_runtime.chat.transcript import literal


def doing(step: ir.Step) -> str:
    """Completes "the flow ...". It names all that the step is about, and no detail."""
    match step:
        case ir.Say():
            return f"says `{step.response.text}`"
        case ir.RunAction():
            return f"runs `{step.action.text}`"
        case ir.RunComputed():
            return f"runs `{step.source.text}`"
        case ir.Collect():
            return f"asks for `{step.slot.text}`"
        case ir.CallTool():
            return f"calls `{step.tool.text}`"
        case ir.CallAgent():
            return f"hands over to `{step.agent.text}`"
        case ir.CallFlow():
            return f"calls the flow `{step.flow.text}`"
        case ir.Link():
            return f"links to `{step.flow.text}`"
        case ir.SetSlots():
            return f"sets {joined([_to(it.slot.text, it.value) for it in step.assignments])}"
        case ir.Listen():
            return "listens"
    return "branches" if isinstance(step, ir.Noop) else f"takes a {type(step).__name__} step"


def _to(slot: str, value: Any) -> str:
    return f"`{slot}` to {literal(value)}"


def assignment_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, str]:
    """By slot."""
    return {
        slot: f"now sets {_to(slot, new[slot])}"
        + (f", not {literal(old[slot])}" if slot in old else "")
        if slot in new
        else f"no longer sets {_to(slot, old[slot])}"
        for slot in {**old, **new}
        if slot not in old or slot not in new or content(old[slot]) != content(new[slot])
    }


def mapping_changes(old: ir.CallTool, new: ir.CallTool) -> Iterator[str]:
    before, now = ({it.param.text: it.slot.text for it in step.inputs} for step in (old, new))
    for param in {**before, **now}:
        if param not in now:
            yield f"`{param}` is no longer sent"
        elif before.get(param) != now[param]:
            instead = f", not `{before[param]}`" if param in before else ""
            yield f"`{param}` is now sent from `{now[param]}`{instead}"
    was, reads = ({it.slot.text: it for it in step.outputs} for step in (old, new))
    for slot in {**was, **reads}:
        if slot not in reads:
            yield f"`{slot}` is no longer set"
        elif slot not in was or _reading(was[slot]) != _reading(reads[slot]):
            yield f"`{slot}` is now set from `{reads[slot].source.text}`"


def _reading(output: ir.ToolOutput) -> Hashable:
    return output.path.keys if output.path else output.source.text


def is_now(key: str, value: Any) -> str:
    """For a setting that holds no secret."""
    if isinstance(value, ir.Condition):
        value = value.source
    value = getattr(value, "text", value)
    if value is None or isinstance(value, str | bool | int | float):
        return f"`{key}` is now {f'`{value}`' if isinstance(value, str) else literal(value)}"
    return f"`{key}` has changed"


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))
