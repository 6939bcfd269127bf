"""Values to stand where the journal has the labels of private ones."""

import json
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from flowc import ir
from flowc.explore.values import Values, distinct
from flowc_runtime.host.journal import Entry
from flowc_runtime.host.privacy import LABEL, label, leaves, rebuilt
from flowc_runtime.spec import payloads
from flowc_runtime.spec.values import whole

MOST_TRIES = 400

Choice = dict[int, Any]  # a value for each unknown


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

    def filled(self, choice: Choice) -> list[Entry]:
        return [
            _filled(entry, {text: choice[unknown] for text, unknown in meanings.items()})
            for entry, meanings in zip(self._entries, self._meanings, strict=True)
        ]

    async def solve(
        self, project: ir.Project, agreement: Callable[[list[Entry]], Awaitable[float]]
    ) -> list[Entry]:
        """The entries, filled so that they get furthest: `agreement` is 1 for the whole way."""
        values = Values(project)
        options = [_candidates(values, project, slot) for slot in self.slots]
        choice: Choice = {}
        for unknown, mine in enumerate(options):  # what differed should differ again
            choice[unknown] = next((it for it in mine if it not in choice.values()), mine[0])
        best, tries = await agreement(self.filled(choice)) if choice else 1, 0
        while best < 1:
            for changed in _neighbours(choice, options):
                if (tries := tries + 1) > MOST_TRIES:
                    return self.filled(choice)
                if (score := await agreement(self.filled(changed))) > best:
                    best, choice = score, changed
                    break
            else:
                break
        return self.filled(choice)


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


def _candidates(values: Values, project: ir.Project, slot: str) -> list[Any]:
    if slot not in project.slots:
        return ["private"]
    usual = list(leaves([*values.answers(slot), *values.second(slot)]))
    others = list(leaves([*values.results(slot), values.misfit(slot), "private"]))
    if project.slots[slot].type == "list":  # which a command gives as JSON text
        others += map(json.dumps, values.answers(slot))
    if project.slots[slot].type in ("bool", "categorical"):
        return distinct([*usual, *others])
    return distinct([*usual, *(it for value in usual for it in _similar(value)), *others])


def _similar(value: Any) -> Iterator[Any]:
    """Others that are likely to pass the same tests."""
    if isinstance(value, str):
        ends = "789" if value[-1].isdigit() else "XY" if value[-1].isupper() else "xy"
        yield from (value[:-1] + end for end in ends)
    elif not isinstance(value, bool):
        yield from (value + 1, value - 1)


def _neighbours(choice: Choice, options: Sequence[Sequence[Any]]) -> Iterator[Choice]:
    """Each change of one value, to a candidate of its own or to another unknown's value."""
    for unknown, mine in enumerate(options):
        for value in distinct([*mine, *choice.values()]):
            if value != choice[unknown]:
                yield choice | {unknown: value}
