"""Flattens a flow's nested steps into one list, and gives each a stable name."""

from __future__ import annotations

import json
import re
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from flowc import ir
from flowc.diagnostics import Note
from flowc.diagnostics.codes.names import DUPLICATE_STEP
from flowc.load import Text, steps
from flowc.load.nodes import plain
from flowc.resolve.expressions import condition
from flowc.resolve.scope import Scope, name_of

_NOT_CONTENT = ("id", "next", "description", "metadata")


class Way(NamedTuple):
    """A branch, or a `next` that does not choose."""

    condition: ir.Condition | None
    target: Text | Entry | None  # None if it could not be read


@dataclass(eq=False)
class Entry:
    """A step in its place."""

    step: steps.Step
    within: tuple[tuple[Entry, ir.Condition | None], ...]
    following: Entry | None  # where it goes on if it does not say
    ways: list[Way] = field(default_factory=list)
    id: ir.Name | None = None
    name: str = ""
    namesake: str | None = None
    anchor: tuple[str, ...] = ()


def outline(scope: Scope, flow_id: str, written: list[steps.Step]) -> list[Entry]:
    """The steps in the order of the file."""
    entries: list[Entry] = []
    pending = _list(written, (), None)
    while pending:
        entries.append(entry := pending.pop())
        nested: list[list[Entry]] = []
        for test, target in _ways(entry.step):
            parsed = None if test is None else condition(scope, test)
            if isinstance(target, list):
                nested.append(_list(target, (*entry.within, (entry, parsed)), entry.following))
                entry.ways.append(Way(parsed, nested[-1][-1]))
            else:
                entry.ways.append(Way(parsed, target))
        for block in reversed(nested):
            pending += block
    _name_by_id(scope, flow_id, entries)
    _name_the_rest(entries)
    _anchor(entries)
    return entries


def _list(
    written: list[steps.Step],
    within: tuple[tuple[Entry, ir.Condition | None], ...],
    following: Entry | None,
) -> list[Entry]:
    """The entries of one list of steps, last first."""
    entries = []
    for step in reversed(written):
        entries.append(following := Entry(step, within, following))
    return entries


def _ways(step: steps.Step) -> list[tuple[Text | None, Text | list[steps.Step] | None]]:
    if isinstance(step.next, steps.Branches):
        return [
            (branch.condition if isinstance(branch, steps.If) else None, branch.target)
            for branch in step.next.branches
        ]
    return [] if step.next is None else [(None, step.next)]


def _name_by_id(scope: Scope, flow_id: str, entries: list[Entry]) -> None:
    for entry in entries:
        if not entry.step.id:
            continue
        name = name_of(entry.step.id)
        symbol = ir.Symbol("step", name.text, flow_id)
        if first := scope.definitions.get(symbol):
            message = f"`{flow_id}` already has a step with the id `{name.text}`"
            notes = (Note(first, "first used here"),)
            scope.report(DUPLICATE_STEP.at(name.span, message, help="rename one", notes=notes))
            continue
        if name.text == "END":
            message = "`next: END` ends the flow, and never leads to this step"
            help = "give it another id"
            scope.report(DUPLICATE_STEP.at(name.span, message, help=help, severity="warning"))
        scope.definitions[symbol] = name.span
        entry.id, entry.name = name, name.text


def _name_the_rest(entries: list[Entry]) -> None:
    taken = {entry.name for entry in entries if entry.id}
    groups: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if not entry.id:
            groups[_natural_name(entry)].append(entry)
    for base, group in groups.items():
        if len(group) > 1 or base in taken:
            _tell_apart(group)
        number = 1
        for entry in group:
            name = base
            while name in taken or (name != base and name in groups):
                number += 1
                name = f"{base}_{number}"
            taken.add(name)
            entry.name = name


def _tell_apart(namesakes: list[Entry]) -> None:
    """Marks each so that a saved conversation cannot mistake it for another."""
    for entry, mark in zip(namesakes, _marks(namesakes, by_id=True), strict=True):
        entry.namesake = mark


def _anchor(entries: list[Entry]) -> None:
    """What tells each step from the others, whichever of them have ids."""
    groups: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[_natural_name(entry)].append(entry)
    for base, group in groups.items():
        # The second mark is the one that it has as a namesake, should only its own id be gone.
        marks = [_marks(group, by_id) for by_id in (False, True)] if group[1:] else []
        for at, entry in enumerate(group):
            entry.anchor = (base, *dict.fromkeys(each[at] for each in marks))


def _marks(twins: list[Entry], by_id: bool) -> list[str]:
    traits = [_traits(entry, by_id) for entry in twins]
    totals, ranks, marks = Counter(traits), Counter[str](), []
    for key in traits:
        ranks[key] += 1
        digest = zlib.crc32(f"{key} {ranks[key]}/{totals[key]}".encode())
        marks.append(f"{digest:08x}"[:6])
    return marks


def _traits(entry: Entry, by_id: bool) -> str:
    written = entry.step.written.node.items()
    content = {key: plain(node) for key, node in written if key not in _NOT_CONTENT}
    branches = [
        (
            owner.id.text if owner.id and by_id else _natural_name(owner),
            test and test.source.text.split(),
        )
        for owner, test in entry.within
    ]
    return json.dumps([branches, content], sort_keys=True)


def _natural_name(entry: Entry) -> str:
    match step := entry.step:
        case steps.ActionStep() if "{{" in step.action:
            words = re.findall(r"[^\W_]+", step.action.replace("context.", ""))
            return "_".join(["run", *words])
        case steps.ActionStep():
            return str(step.action) or "action"
        case steps.CollectStep():
            return f"collect_{step.collect}"
        case steps.SetSlotsStep(set_slots=[first, *_]):
            return f"{'clear' if first.value is None else 'set'}_{first.slot}"
        case steps.CallStep():
            return f"call_{step.call}"
        case steps.LinkStep():
            return f"link_{step.link}"
    test = entry.ways[0].condition if entry.ways else None
    if test is None:
        return "noop"
    subject = re.search(r"(?:slots|context)\.(\w+)", test.source.text)
    return f"branch_on_{subject[1]}" if subject else "branch"
