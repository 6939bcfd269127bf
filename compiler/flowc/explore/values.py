"""The few values worth trying for each slot.

Conditions have no arithmetic, so their constants cut a slot's values into classes.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice, pairwise, product
from typing import Any

from flowc import ir
from flowc.explore import conditions, samples
from flowc.facts.booleans import booleans
from flowc.facts.logic import leaves, structure
from flowc.ir.shape import Shape
from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression
from flowc_runtime.spec.schema import expected
from flowc_runtime.spec.slots import Slot
from flowc_runtime.spec.values import Misfit, coerce, frozen, whole

_MOST_RECORDS = 200
_YES_OR_NO = r"confirm|verif|sure|agree|accept|correct|(^|_)(is|has|was|wants?)_"


class Values:
    """Each list has the most believable value first. With two builds, both cut the classes."""

    def __init__(
        self, *projects: ir.Project, extra: Iterable[Expression] = (), most: float = math.inf
    ) -> None:
        """A slot's values are cut by its first `most` different tests, those of `extra` first."""
        self._slots = {name: slot for p in reversed(projects) for name, slot in p.slots.items()}
        self._booleans = {name for project in projects for name in booleans(project).only}
        self._tests: dict[str, list[Expression]] = defaultdict(list)
        self._offered: dict[str, list[Any]] = defaultdict(list)
        self._parameters: dict[str, list[Shape]] = defaultdict(list)
        shapes: dict[str, set[Hashable]] = defaultdict(set)
        for condition in (*extra, *(c for p in projects for c in conditions.of_project(p))):
            for test in leaves(condition):
                for name in conditions.slots_in(test):
                    if len(shapes[name]) < most and (shape := structure(test)) not in shapes[name]:
                        shapes[name].add(shape)
                        self._tests[name].append(test)
        for project in projects:
            self._note_hints(project)
        self._classes: dict[tuple[str, str], Hashable] = {}
        self.answers = cache(self._answers)
        self.results = cache(self._results)

    def is_tested(self, slot: str) -> bool:
        return slot in self._tests

    def _answers(self, name: str) -> list[Any]:
        """What a user may give: a value of each class, and both sides of each boundary."""
        fitting = list(self._fitting(name))
        edges = {frozen(value) for value in self._boundaries(name, fine=False)}
        kept = self.classes(name, fitting) + [v for v in fitting if frozen(v) in edges]
        return distinct(kept)

    def _results(self, name: str) -> list[Any]:
        """What an action, a tool or the application may store: null and other types too."""
        fitting = self.answers(name)
        others = self.classes(name, [*fitting, *self._pool(name), None, False, True, "", 0, []])
        if self._slots[name].type == "any":  # a schema may allow only the numbers of a class
            others += self.classes(name, (v for v in self._pool(name) if type(v) in (int, float)))
        # No answer gives an `any` slot a number or an object, so its boundaries are not yet here.
        edges = self._boundaries(name, fine=False) if self._slots[name].type == "any" else ()
        return distinct([*fitting, *others, *edges, None])

    def second(self, name: str) -> list[Any]:
        """Another answer of the same class as the first, if there is one: a change of mind."""
        first = self.answers(name)[:1]
        others = (v for v in self._fitting(name) if v not in first)
        return [v for v in others if len(self.classes(name, [*first, v])) == 1][:1]

    def misfit(self, name: str) -> str | None:
        """An answer that the slot's type refuses."""
        return "whatever" if self._slots[name].type in ("bool", "float", "categorical") else None

    def is_accepted(self, name: str, value: Any) -> bool:
        """Whether it suits every parameter that the slot is sent as."""
        return all(expected(it.reduced, value) is None for it in self._parameters.get(name, ()))

    def classes(self, name: str, values: Iterable[Any]) -> list[Any]:
        """The first of these values in each class."""
        found: dict[Hashable, Any] = {}
        for value in values:
            found.setdefault(self.class_of(name, value), value)
        return list(found.values())

    def class_of(self, name: str, value: Any) -> Hashable:
        if (key := (name, repr(value))) not in self._classes:
            self._classes[key] = self._class_of(name, value)
        return self._classes[key]

    def _class_of(self, name: str, value: Any) -> Hashable:
        tests = self._tests.get(name, ())
        readings = [value]
        if isinstance(value, str) and self._is_sent_as_number(name):
            with suppress(Misfit):  # a guarantee may test what the tool gets
                readings.append(coerce(Slot("float"), value))
        outcomes = tuple(conditions.outcome(test, {name: it}) for it in readings for test in tests)
        # Where a test needs more than this slot, each value may matter.
        return outcomes, value is None, frozen(value) if None in outcomes else None

    def _is_sent_as_number(self, name: str) -> bool:
        kinds = (shape.kinds - {"null"} for shape in self._parameters.get(name, ()))
        is_tested_text = name in self._tests and self._slots[name].type == "text"
        return is_tested_text and any(it and it <= {"number", "integer"} for it in kinds)

    def _note_hints(self, project: ir.Project) -> None:
        for response in project.responses.values():
            for pair in response.set_by_buttons:
                if pair.value is not None and "{" not in str(pair.value):
                    self._offered[pair.name].append(pair.value)
        for step in project.tool_calls():
            if tool := project.lock.tool(step.server.text, step.tool.text):
                for param, slot in step.inputs:
                    if shape := tool.parameters.child(param.text):
                        self._parameters[slot.text].append(shape)

    def _fitting(self, name: str) -> Iterator[Any]:
        slot = self._slots[name]
        definition = Slot(slot.type, slot.values, boolean=name in self._booleans)
        for value in self._pool(name):
            is_text = isinstance(value, str)
            if value == "" or (slot.type == "any" and not is_text):
                continue  # a model writes text, and never none
            if slot.type != "text" or is_text:
                with suppress(Misfit):
                    yield whole(coerce(definition, value))

    def _pool(self, name: str) -> list[Any]:
        slot, shapes = self._slots[name], self._parameters.get(name, ())
        if slot.type == "bool":
            return [True, False, *self._boundaries(name)]
        hinted = [*self._offered.get(name, ()), *slot.values]
        for shape in shapes:
            if not shape.is_any and (sample := samples.within(shape, name)) is not None:
                spelt = json.dumps(sample) if slot.type == "text" else sample
                hinted += shape.enum or [sample if isinstance(sample, str) else spelt]
        texts = samples.texts_for(name)
        usual: Sequence[Any] = {
            "float": (*map(int, filter(str.isdecimal, texts)), 50, 20),
            "list": ([texts[0]], [*texts], []),
        }.get(slot.type, texts)
        tests = self._tests.get(name, ())
        compared = any(len(conditions.slots_in(test)) > 1 for test in tests)
        shared = (50, 20, 200) if slot.type in ("float", "any") else ("same", "other")
        words = ("true", "false") if slot.type in ("text", "any") and tests else ()
        if name in self._booleans and re.search(_YES_OR_NO, name):
            hinted += words
        edges = [*self._boundaries(name), *self._records(name)]
        if self._is_sent_as_number(name):
            edges += [str(whole(each)) for each in edges if type(each) in (int, float)]
        return distinct([*hinted, *usual, *edges, *shared * compared, *words])

    def _records(self, name: str) -> Iterator[Any]:
        """Objects with several of the fields that are tested, since a branch may need them all."""
        fields: dict[tuple[str, ...], list[Any]] = defaultdict(list)
        for test in self._tests.get(name, ()):
            literals = conditions.literals_in(test)
            pairs = ([it, "other"] if isinstance(it, str) else _around(it) for it in literals)
            near = [value for pair in pairs for value in pair]
            for node in tree.walk(test):
                if isinstance(node, tree.Name) and node.parts[:2] == ("slots", name):
                    fields[tuple(map(str, node.parts[2:]))] += near or [True, False]
        fields.pop((), None)
        rows = product(*map(distinct, fields.values())) if len(fields) > 1 else ()
        for row in islice(rows, _MOST_RECORDS):
            record = None
            for path, value in zip(fields, row, strict=True):
                record = samples.placed(record, path, value)
            yield record

    def _boundaries(self, name: str, fine: bool = True) -> Iterator[Any]:
        tests = self._tests.get(name, [])
        peers = dict.fromkeys(other for test in tests for other in conditions.slots_in(test))
        literals = []
        for test in (test for peer in peers for test in self._tests[peer]):
            near: list[Any] = []
            for literal in conditions.literals_in(test):
                literals.append(literal)
                near += [literal] if isinstance(literal, str) else _around(literal, fine)
            for node in tree.walk(test):
                if isinstance(node, tree.Matches) and isinstance(node.pattern.value, str):
                    near += samples.matching(node.pattern.value)[: None if fine else 1]
                    near += ["no idea", "?"] * fine
                elif isinstance(node, tree.Contains) and isinstance(node.container, tree.Name):
                    near += [[item] for item in conditions.literals_in(node.item)]
            for node in tree.walk(test):
                if isinstance(node, tree.Name) and node.parts[:2] == ("slots", name):
                    path = tuple(map(str, node.parts[2:]))
                    inner = [*near, *([True, False, None, "other"] if path else [])]
                    yield from (samples.placed(None, path, value) for value in inner)
                elif fine and isinstance(node, tree.Name) and len(peers) > 1:
                    yield from near
        if fine and literals:
            numbers = sorted(n for n in literals if not isinstance(n, str))
            yield from ((low + high) / 2 for low, high in pairwise(numbers))
            yield " ".join(text for text in literals if isinstance(text, str))
        if fine and tests:
            yield 0


def _around(number: float, fine: bool = False) -> list[float]:
    if not math.isfinite(number):
        return []
    step = 1 if number == int(number) else 0.01
    near = [number, round(number + step, 9), round(number - step, 9)]
    return near + [number + 0.5, number - 0.5] * fine


def distinct(values: Iterable[Any]) -> list[Any]:
    found: dict[Hashable, Any] = {}
    for value in values:
        found.setdefault(frozen(value), value)
    return list(found.values())
