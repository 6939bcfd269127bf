"""Slots that a project tests as booleans, though it declares them as something else."""

from collections.abc import Iterator
from typing import NamedTuple

from flowc import ir
from flowc.facts.logic import leaves
from flowc_grammar import conditions as tree


class Booleans(NamedTuple):
    tested: frozenset[str]  # as one, somewhere
    only: frozenset[str]  # those of free text that a flow collects and nothing compares


def booleans(project: ir.Project) -> Booleans:
    collected = {step.slot.text for _, step in project.own_steps() if isinstance(step, ir.Collect)}
    types = {name: slot.type for name, slot in project.slots.items() if name in collected}
    candidates = {name for name, type in types.items() if type in ("text", "any", "categorical")}
    tested, compared = set[str](), set[str]()
    for condition in _conditions(project):
        if condition.tree and any(slot.text in candidates for slot in condition.slots):
            for leaf in leaves(condition.tree):
                match leaf:
                    case tree.Name(parts=("slots", str(name))):
                        tested.add(name)
                    case (
                        tree.Comparison(
                            operator="==" | "!=",
                            left=tree.Name(parts=("slots", str(name))),
                            right=tree.Constant(value=value),
                        )
                        | tree.Comparison(
                            operator="==" | "!=",
                            left=tree.Constant(value=value),
                            right=tree.Name(parts=("slots", str(name))),
                        )
                    ):
                        tested.update([name] if value is not None else [])
                    case _:
                        compared.update(_slots_in(leaf))
    equals = (it for _, variation in project.own_variations() for it in variation.equals)
    compared.update(slot.text for slot, value, _ in equals if not isinstance(value, bool | None))
    tested &= candidates
    only = {name for name in tested - compared if types[name] != "categorical"}
    return Booleans(frozenset(tested), frozenset(only))


def _slots_in(node: tree.Expression) -> Iterator[str]:
    for part in tree.walk(node):
        match part:
            case tree.Name(parts=("slots", str(name), *_)):
                yield name


def _conditions(project: ir.Project) -> Iterator[ir.Condition]:
    yield from (f.guard for f in project.own_flows() if isinstance(f.guard, ir.Condition))
    for _, step in project.own_steps():
        yield from step.branches
        if isinstance(step, ir.Collect):
            yield from (rejection.condition for rejection in step.rejections)
        elif isinstance(step, ir.CallAgent):
            yield from step.exit_if
    for slot in project.slots.values():
        if slot.validation:
            yield from (rejection.condition for rejection in slot.validation.rejections)
    yield from (v.condition for _, v in project.own_variations() if v.condition)
