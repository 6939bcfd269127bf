"""Values to stand where the journal has the labels of private ones."""

import json
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from itertools import combinations, permutations, product
from string import digits
from typing import Any, NamedTuple

from flowc import ir
from flowc.explore.values import Values, distinct
from flowc.verify.runs import Runs
from flowc.verify.subject import Subject
from flowc_grammar.conditions import Expression
from flowc_runtime.host.journal import Entry
from flowc_runtime.host.privacy import LABEL, label, leaves, rebuilt
from flowc_runtime.spec import payloads
from flowc_runtime.spec.values import whole

MOST_TRIES = 400


class Progress(NamedTuple):
    """How far a replay went as the conversation did."""

    entry: int
    step: int  # within that


Choice = dict[int, Any]  # a value for each unknown
Classes = dict[str, list[list[Any]]]  # of each slot
Play = Callable[[Sequence[Entry]], Awaitable[Progress | None]]  # None for the whole way


class Unknowns:
    """The private values of a conversation. A label means another one from turn to turn."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self.slots: list[str] = []  # of each unknown
        self._meanings: list[dict[str, int]] = []  # of each entry's labels
        held: dict[str, int] = {}
        for entry in entries:
            meanings = dict(held)
            for found in LABEL.finditer(json.dumps(entry, ensure_ascii=False)):
                if found[0] not in meanings:
                    meanings[found[0]] = len(self.slots)
                    self.slots.append(found[1])
            self._meanings.append(meanings)
            held = {text: it for text, it in meanings.items() if not re.search(r":new\d*]", text)}
            for event in entry["events"]:
                if event["event"] == "slot":
                    texts = dict.fromkeys(it for it in leaves(event["value"]) if it in meanings)
                    for number, text in enumerate(texts, 1):
                        held[label(event["name"], "", number)] = meanings[text]

    def filled(self, choice: Choice, count: int | None = None) -> list[Entry]:
        """The entries, or the first `count`, with these values."""
        return [
            _filled(entry, {text: choice[unknown] for text, unknown in meanings.items()})
            for entry, meanings in zip(self._entries[:count], self._meanings, strict=False)
        ]

    async def solve(self, project: ir.Project, play: Play) -> list[Entry]:
        """The entries, filled so that they get furthest."""
        if not self.slots:
            return list(self._entries)
        values = Values(project, extra=_required(project))
        classes = {slot: _classes(values, project, slot) for slot in set(self.slots)}
        choice: Choice = {}
        for unknown, slot in enumerate(self.slots):
            choice[unknown] = _unused(classes[slot][0], choice)
        tries = 0
        stuck = await play(self.filled(choice))
        while stuck is not None:
            for changed in self._neighbours(choice, classes, stuck.entry):
                if (tries := tries + 1) > MOST_TRIES:
                    return self.filled(choice)
                reached = await play(self.filled(changed, stuck.entry + 1))
                if reached is None or reached > stuck:
                    choice, stuck = changed, reached or await play(self.filled(changed))
                    break
            else:
                break
        return self.filled(choice)

    def _neighbours(self, choice: Choice, classes: Classes, entry: int) -> Iterator[Choice]:
        """The changes that may get a replay through an entry, the likeliest first."""
        current = self._meanings[entry].values()
        earlier = (unknown for it in reversed(self._meanings[:entry]) for unknown in it.values())
        known = list(dict.fromkeys([*sorted(current, reverse=True), *earlier]))
        moves = {
            it: [_unused(c, choice) for c in classes[self.slots[it]] if choice[it] not in c]
            for it in known
        }
        for unknown in known:
            yield from (choice | {unknown: value} for value in moves[unknown])
        for unknown, other in permutations(current, 2):  # a condition may compare them
            if choice[unknown] != choice[other]:
                yield choice | {unknown: choice[other]}
        for size in (2, 3):  # or join tests of several
            for unknowns in combinations(current, size):
                for values in product(*(moves[it][:3] for it in unknowns)):
                    yield choice | dict(zip(unknowns, values, strict=True))
        for unknown in known:
            own = (value for similar in classes[self.slots[unknown]] for value in similar[:3])
            for value in distinct([*(choice[other] for other in known), *own]):
                if value != choice[unknown]:
                    yield choice | {unknown: value}


def _unused(similar: Sequence[Any], choice: Choice) -> Any:
    """What differed should differ again."""
    return min(similar, key=list(choice.values()).count)


def _filled(entry: Entry, values: dict[str, Any]) -> Entry:
    def inside(text: str, escape: Callable[[str], str] = str) -> str:
        return LABEL.sub(lambda found: escape(_spelt(values[found[0]])), text)

    def leaf(value: Any) -> Any:
        return values.get(value, inside(value)) if isinstance(value, str) else value

    filled: Entry = rebuilt(entry, leaf, inside)
    for event, was in zip(filled["events"], entry["events"], strict=True):
        if isinstance(was.get("text"), str):  # which stays text, even if it is only a number
            event["text"] = inside(was["text"])
    if payload := entry.get("payload"):
        pairs = payload.startswith("/SetSlots(")
        filled["payload"] = inside(payload, payloads.escaped if pairs else _in_json)
    return filled


def _spelt(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(whole(value))


def _in_json(text: str) -> str:
    return json.dumps(text)[1:-1]


def _required(project: ir.Project) -> Iterator[Expression]:
    """What the guarantees ask of slots, also by way of a tool's arguments."""
    runs = Runs(project)
    for subject in (Subject(runs, guarantee) for guarantee in project.guarantees.values()):
        yield from filter(None, [subject.requires, *map(subject.requires_at, subject.calls)])


def _classes(values: Values, project: ir.Project, slot: str) -> list[list[Any]]:
    """The values to try, grouped by the tests that they pass. The most believable come first."""
    if slot not in project.slots:
        return [["private"]]
    kind = project.slots[slot].type
    usual = list(leaves([*values.answers(slot), *values.second(slot)]))
    if kind not in ("bool", "categorical"):
        usual += [it for value in usual for it in _similar(value)]
    others = list(leaves([values.misfit(slot), *values.results(slot), "private"]))
    if kind == "list":  # which a command gives as JSON text
        others += map(json.dumps, values.answers(slot))
    found = defaultdict[Hashable, list[Any]](list)
    for value in distinct([*usual, *others]):
        passed = values.class_of(slot, value), values.is_accepted(slot, value)
        found[passed, None if value in usual and kind != "bool" else repr(value)].append(value)
    return list(found.values())


def _similar(value: Any) -> Iterator[Any]:
    """Others that are likely to pass the same tests."""
    if isinstance(value, str):
        ends = digits if value[-1].isdigit() else "WXYZ" if value[-1].isupper() else "wxyz"
        yield from (value[:-1] + end for end in ends)
    elif not isinstance(value, bool):
        yield from (value + sign * step for step in range(1, 5) for sign in (1, -1))
