"""Responses whose variations all have conditions, and are sent where none of them holds."""

from collections.abc import Iterator
from typing import Any

from flowc import ir
from flowc.check.flows.data_flow import way_there
from flowc.check.flows.reads import is_sound
from flowc.check.wording import written
from flowc.diagnostics import Diagnostic
from flowc.diagnostics.codes.data import NO_VARIATION_FITS
from flowc.facts.folding import truth
from flowc.facts.slots import slot_facts
from flowc.facts.values import Constant, slots_in
from flowc_grammar import conditions as tree


def check(project: ir.Project) -> Iterator[Diagnostic]:
    reported = set()
    for flow, step in project.own_steps() if is_sound(project) else ():
        sent = step.ask if isinstance(step, ir.Collect) else next(iter(step.responses), None)
        if sent in reported or not (response := project.responses.get(sent or "")):
            continue
        tests = [test for variation in response.variations if (test := variation.test)]
        # With several slots, only some combinations of their values may occur.
        slot, *others = sorted({slot for test in tests for slot in slots_in(test)}) or [""]
        if others or slot not in project.slots or len(tests) < len(response.variations):
            continue
        choices = [None, *project.slots[slot].values]
        if choices[1:] and any(_fits_none(test, slot, choices) for test in tests):
            continue  # that test is the mistake, and is reported as one
        for value, path in slot_facts(project).before((flow.id.text, step.name), slot).items():
            if value.by_chance or not isinstance(held := value.content, Constant):
                continue
            if all(truth(test, {("slots", slot): held.value}) is False for test in tests):
                reported.add(sent)
                yield NO_VARIATION_FITS.at(
                    step.head,
                    f"`{slot}` may be `{written(held.value)}` here, and then no variation of `{sent}` fits",
                    help="add a variation with no `condition`",
                    notes=tuple(way_there(value, path)),
                )
                break


def _fits_none(test: tree.Expression, slot: str, values: list[Any]) -> bool:
    return all(truth(test, {("slots", slot): value}) is False for value in values)
