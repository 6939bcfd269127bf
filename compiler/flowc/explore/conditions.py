"""Where a project's conditions are, and what each one tests."""

from collections.abc import Iterator, Mapping
from typing import Any

from flowc import ir
from flowc.facts.folding import VARIES, constant, truth
from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression
from flowc_runtime import compare


def of_step(step: ir.Step) -> Iterator[Expression]:
    found = step.branches
    if isinstance(step, ir.Collect):
        found += (rejection.condition for rejection in step.rejections)
    elif isinstance(step, ir.CallAgent):
        found += step.exit_if
    return (condition.tree for condition in found if condition.tree)


def of_flow(flow: ir.Flow) -> Iterator[Expression]:
    if isinstance(flow.guard, ir.Condition) and flow.guard.tree:
        yield flow.guard.tree
    for step in flow.steps.values():
        yield from of_step(step)


def of_slot(slot: ir.Slot) -> Iterator[Expression]:
    rejections = slot.validation.rejections if slot.validation else ()
    return (each.condition.tree for each in rejections if each.condition.tree)


def of_project(project: ir.Project) -> Iterator[Expression]:
    for flow in project.flows.values():
        yield from of_flow(flow)
    for slot in project.slots.values():
        yield from of_slot(slot)
    for _, variation in project.own_variations():
        yield from of_variation(variation)


def of_variation(variation: ir.Variation) -> Iterator[Expression]:
    """All of these hold when it fits."""
    if variation.condition and variation.condition.tree:
        yield variation.condition.tree
    for slot_name, value, _ in variation.equals:
        if (literal := as_literal(value)) is not None:
            yield tree.Comparison(0, 0, "==", name_of(slot_name.text), literal)


def outcome(condition: Expression, slots: Mapping[str, object]) -> bool | None:
    """Whether a condition holds while these slots have these values. None if that depends."""

    def filled_in(node: Expression) -> Expression:
        match node:
            case tree.Name(parts=("slots", str(slot), *path)) if slot in slots:
                if (keys := [key for key in path if isinstance(key, str)]) == path:
                    value: Any = compare.lookup(slots[slot], *keys)
                    return tree.Constant(0, 0, value)
        return node

    return truth(tree.rewrite(condition, filled_in))


def name_of(slot: str) -> tree.Name:
    return tree.Name(0, 0, ("slots", slot))


def as_literal(value: object) -> Expression | None:
    if value is None or isinstance(value, bool):
        return tree.Constant(0, 0, value)
    if isinstance(value, int | float):
        return tree.Number(0, 0, float(value))
    return tree.String(0, 0, value) if isinstance(value, str) else None


def slots_in(node: Expression) -> list[str]:
    names = (each.parts for each in tree.walk(node) if isinstance(each, tree.Name))
    found = (parts[1] for parts in names if parts[0] == "slots" and parts[1:])
    return [name for name in dict.fromkeys(found) if isinstance(name, str)]


def literals_in(node: Expression) -> Iterator[str | float]:
    """Its numbers and texts, but for patterns."""
    patterns = [each.pattern for each in tree.walk(node) if isinstance(each, tree.Matches)]
    for each in tree.walk(node):
        if isinstance(each, tree.Number | tree.String) and not any(each is p for p in patterns):
            value = constant(each)
            if value is not VARIES and isinstance(value, str | int | float):
                yield value
