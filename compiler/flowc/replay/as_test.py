"""A journal's conversation as an exact test, which has been run."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from flowc import ir
from flowc.diagnostics.text import render_text
from flowc.replay.stand_ins import Unknowns
from flowc.replay.turns import playable, turns_of
from flowc.testing.cases import Result
from flowc.testing.conversation import Conversation, Played
from flowc.testing.loading import load_suite
from flowc.testing.runner import Mode, Runner
from flowc.testing.writing import write_tests
from flowc_runtime import Assistant, FlowcError
from flowc_runtime.host.build_id import build_id
from flowc_runtime.host.journal import Entry

HEADER = "# Written by `flowc journal --as-test`.\n"


class Test(NamedTuple):
    text: str
    turns: int  # of the journal
    notes: list[str]  # on what it leaves out, and why it fails if it does


async def as_test(
    name: str, entries: Sequence[Entry], project: ir.Project, assistant: Assistant[Any]
) -> Test:
    """Raises `FlowcError` if no turn can be played."""
    entries, notes = playable(entries)
    if not entries:
        raise FlowcError("; ".join(["there is no turn to write", *notes]))

    def written(turns: Sequence[Played]) -> str:
        return HEADER + write_tests([Conversation(name, turns)], project)

    async def replayed(turns: Sequence[Played]) -> list[list[Any]]:
        """Each turn's events, with nothing asserted. Fewer, if a stub was missing."""
        text = written([turn._replace(events=None) for turn in turns])
        played = (await _run(text, project, assistant)).turns
        # A test opens with a turn for its fixtures, which a first `set_slots` becomes.
        return played[0 if len(turns) > 1 and turns[0].set_slots else 1 :]

    async def agreement(filled: list[Entry]) -> float:
        turns = _turns(filled)
        return _agreement(turns, await replayed(turns))

    unknowns = Unknowns(entries)
    turns = _turns(await unknowns.solve(project, agreement))
    same_build = {entry["build"] for entry in entries} == {build_id(assistant.program)}
    # A response may show a part of a value, and a tool may get it in another type.
    if unknowns.slots and same_build and _agreement(turns, again := await replayed(turns)) == 1:
        turns = [
            turn._replace(events=events) if turn.events else turn
            for turn, events in zip(turns, again, strict=True)
        ]
    text = written(turns)
    for failure in (await _run(text, project, assistant)).failures[:1]:
        notes.append(f"the test fails at line {failure.span.line}: {failure.message}")
        if not same_build:
            notes.append("the project has changed since the conversation")
    return Test(text, len(entries), notes)


def _turns(entries: Sequence[Entry]) -> list[Played]:
    return [turn for entry in entries for turn in turns_of(entry)]


async def _run(text: str, project: ir.Project, assistant: Assistant[Any]) -> Result:
    with tempfile.TemporaryDirectory(prefix="flowc-") as folder:
        (path := Path(folder, "test.yml")).write_text(text, encoding="utf-8")
        suite = load_suite(project, [path])
    if suite.errors:
        problems = render_text(suite.diagnostics, suite.sources)
        raise FlowcError(f"the conversation does not fit this project:\n{problems}")
    return await Runner(project, assistant, Mode(offline=True)).run(suite.cases[0])


def _agreement(turns: Sequence[Played], again: Sequence[Sequence[Any]]) -> float:
    """How much of the way the replay went as the conversation did, from 0 to 1."""
    wanted = [it for turn in turns for it in _course(turn.events or ())]
    got = [it for events in again for it in _course(events)]
    common = next((n for n, (a, b) in enumerate(zip(wanted, got)) if a != b), None)  # noqa: B905
    return (min(len(wanted), len(got)) if common is None else common) / max(len(wanted), len(got))


def _course(events: Sequence[Any]) -> list[object]:
    """The steps that a turn took, the responses that it sent, and its end."""
    kept = (
        (event["flow_id"], event["step"], event["next"], event.get("edge"))
        if event["event"] == "step"
        else event["name"]
        for event in events
        if event["event"] == "step" or (event["event"] == "action" and _is_response(event))
    )
    return [*kept, None]


def _is_response(event: Any) -> bool:
    return str(event["name"]).startswith("utter_")
