"""A journal's conversation as an exact test, which has been run."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from flowc import ir
from flowc.diagnostics.text import render_text
from flowc.replay.stand_ins import Progress, Unknowns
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
_UNSAVED = "conversation from a journal.yml"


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
        """Each turn's events, with nothing asserted."""
        text = written([turn._replace(events=None) for turn in turns])
        played = (await _run(text, project, assistant)).turns
        # A test opens with a turn for its fixtures, which a first `set_slots` becomes.
        return played[0 if len(turns) > 1 and turns[0].set_slots else 1 :]

    async def progress(filled: Sequence[Entry]) -> Progress | None:
        return _divergence(filled, await replayed(_turns(filled)))

    unknowns = Unknowns(entries)
    turns = _turns(filled := await unknowns.solve(project, progress))
    same_build = {entry["build"] for entry in entries} == {build_id(assistant.program)}
    # A response may show a part of a value, and a tool may get it in another type.
    if unknowns.slots and same_build and not _divergence(filled, again := await replayed(turns)):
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
    suite = load_suite(project, [project.root / _UNSAVED], {_UNSAVED: text})
    if suite.errors:
        problems = render_text(suite.diagnostics, suite.sources)
        raise FlowcError(f"the conversation does not fit this project:\n{problems}")
    return await Runner(project, assistant, Mode(offline=True, to_the_end=True)).run(suite.cases[0])


def _divergence(entries: Sequence[Entry], again: Sequence[Sequence[Any]]) -> Progress | None:
    """Where the replay first went another way than the conversation, if it did."""
    replays = iter(again)
    for number, entry in enumerate(entries):
        turns = list(turns_of(entry))
        wanted = [it for turn in turns for it in course(turn.events or ())]
        got = [it for _ in turns for it in course(next(replays, ()))]
        for step, (a, b) in enumerate(zip_longest(wanted, got)):
            if a != b:
                return Progress(number, step)
    return None


def course(events: Sequence[Any]) -> list[object]:
    """The steps that a turn took, the responses that it sent, what it broke, and its end."""
    return [*filter(None, map(_landmark, events)), None]


def _landmark(event: Any) -> object:
    match event["event"]:
        case "step":
            return event["flow_id"], event["step"], event["next"], event.get("edge")
        case "action" if str(event["name"]).startswith("utter_"):
            return event["name"]
        case "guarantee_broken":
            return event["name"], event["key"]
    return None
