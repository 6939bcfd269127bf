"""Conversations that the inspector opens to step through: a test's, and a journal's."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from flowc.diagnostics.text import render_text
from flowc.diagnostics.wording import count
from flowc.inspector.refusal import Refusal
from flowc.inspector.running import Running
from flowc.inspector.trace import Trace
from flowc.inspector.turns import Teller, Turn, watched
from flowc.inspector.watching import Watch
from flowc.replay.as_test import Test, as_test, course
from flowc.replay.turns import playable, turns_of
from flowc.testing.cases import Case, Exchange, Result
from flowc.testing.display import why_skipped
from flowc.testing.loading import Suite, load_suite
from flowc.testing.runner import Mode, Runner
from flowc_runtime import FlowcError
from flowc_runtime.engine.state import State
from flowc_runtime.host.build_id import build_id
from flowc_runtime.host.journal import Entry

_UNSAVED = "opened in the inspector.yml"
_MEANWHILE = {"session_expires": "the session expires", "agent_reports": "an agent reports"}
_OF_AN_ENTRY = {
    "expired": "the session had expired",
    "cut_off": "after a crash",
    "unread": "the model failed to read it",
    "truncated": "shortened",
}


@dataclass
class Opened:
    source: "Source"
    kind: Literal["test", "counterexample", "journal"]
    name: str
    where: str
    turns: list[Turn]
    status: str = ""  # a test's
    notes: list[str] = field(default_factory=list)
    trouble: int | None = None  # the turn at which it fails, or at which the project differs
    self_contained: bool = True  # playing it again calls nothing real
    test: Test | None = None  # a journal's conversation, as one
    stale: bool = False
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


class Source(Protocol):
    async def open(self, running: Running) -> Opened:
        """Raises `Refusal`."""


class TestFile(NamedTuple):
    path: Path  # absolute
    key: str | None  # of a case; None is the first
    offline: bool

    async def open(self, running: Running) -> Opened:
        cases = _cases(load_suite(running.project, [self.path]))
        case = next((it for it in cases if self.key in (it.key, None)), None)
        if case is None:
            named = f" named “{self.key}”" if self.key else ""
            raise Refusal(f"There is no test case{named} in {self.path.name}.")
        return await _opened_test(self, running, case, Mode(offline=self.offline))


class Counterexample(NamedTuple):
    guarantee: str
    reason: str
    test: str

    async def open(self, running: Running) -> Opened:
        opened = await _opened_test(self, running, _unsaved(running, self.test), Mode(offline=True))
        opened.kind, opened.name, opened.where = "counterexample", self.guarantee, ""
        if opened.trouble is not None:
            opened.notes.insert(0, f"{self.reason}.")
        for entry in (entry for turn in opened.turns for entry in turn.entries):
            entry.pop("where", None)  # it is in no file
        return opened


class Journal(NamedTuple):
    """What is shown is the record. It has no stacks, so those come from playing it again."""

    id: str
    entries: Sequence[Entry]

    async def open(self, running: Running) -> Opened:
        try:
            return await self._open(running)
        except (LookupError, TypeError, AttributeError) as error:
            cause = f"{type(error).__name__}: {error}"
            raise Refusal(f"The journal of “{self.id}” is damaged ({cause}).") from None

    async def _open(self, running: Running) -> Opened:
        opened, build = Opened(self, "journal", self.id, "", []), build_id(running.program)
        builds = dict.fromkeys(entry["build"] for entry in self.entries)
        opened.where = f"build {', '.join(builds)}"
        if builds.keys() != {build}:
            opened.notes.append(f"The project has changed, to build {build}.")
        try:
            name = f"the conversation {self.id}"
            opened.test = await as_test(
                name, self.entries, running.project, running.build.assistant
            )
            replayed = await self._replayed(running, opened.test)
        except FlowcError as error:
            replayed = {}
            opened.notes.append(f"It cannot be played again, so no stack is known: {error}")
        teller, state = Teller(running), State() if replayed else None
        left_out = {entry["turn"] for entry in self.entries if entry["turn"] not in replayed}
        for number, entry in enumerate(self.entries):
            events, again = entry["events"], replayed.get(entry["turn"])
            if state and again and course(again.watch.recording.events) == course(events):
                state = again.after
            elif state and (again or "cut_off" in entry or entry.get("truncated")):
                state, opened.trouble = None, number
                opened.notes.append(_why_no_stack(entry, played=bool(again)))
            known = state is not None and entry["turn"] not in left_out
            said = next((it["text"] for it in events if it["event"] == "user"), None)
            turn = teller.tell(said, events, Trace(), this_build=known or entry["build"] == build)
            turn.caption, turn.stack = _caption(entry), state.stack if state and known else None
            opened.turns.append(turn)
        return opened

    async def _replayed(self, running: Running, test: Test) -> dict[int, "_Played"]:
        """By the number of the entry."""
        case, kept = _unsaved(running, test.text), playable(self.entries)[0]
        _, played = await _play(running, case, Mode(offline=True, to_the_end=True))
        sizes = [len(list(turns_of(entry))) for entry in kept]
        # A case opens with a turn for its fixtures, which a first `set_slots` may have become.
        ends = accumulate(sizes, initial=len(case.exchanges) - sum(sizes) - 1)
        return {
            entry["turn"]: played[end]
            for entry, end in zip(kept, list(ends)[1:], strict=True)
            if end in played
        }


def _why_no_stack(entry: Entry, played: bool) -> str:
    cause = "Played again, it goes another way at" if played else "It cannot be played past"
    return f"{cause} turn {entry['turn']}. From there on, only what was recorded is shown."


def _caption(entry: Entry) -> str:
    notes = [note for key, note in _OF_AN_ENTRY.items() if entry.get(key)]
    time = f"{entry['time'][:19].replace('T', ' ')} UTC"
    return " · ".join(filter(None, [time, entry.get("channel"), *notes]))


class _Played(NamedTuple):
    watch: Watch
    after: State


async def _play(running: Running, case: Case, mode: Mode) -> tuple[Result, dict[int, _Played]]:
    """With the turns that the engine ran, by the numbers of their exchanges."""
    watches: list[Watch] = []
    runner = Runner(running.project, running.build.assistant, mode)
    result = await runner.run(case, lambda ctx: watches.append(Watch(ctx, running.project.root)))
    afters = [*(watch.before for watch in watches[1:]), *(watch.state for watch in watches[-1:])]
    played = {id(it.watch.recording.events): it for it in map(_Played, watches, afters)}
    return result, {n: played[id(it)] for n, it in enumerate(result.turns) if id(it) in played}


async def _opened_test(source: Source, running: Running, case: Case, mode: Mode) -> Opened:
    result, played = await _play(running, case, mode)
    where = f"{case.file}:{case.span.line}"
    opened = Opened(source, "test", case.key, where, [], result.status)
    turns = opened.turns
    for number, exchange in enumerate(case.exchanges[: len(result.turns)]):
        if number in played:
            turns.append(watched(running, exchange.text, *played[number]))
        elif exchange.meanwhile:  # time passes, and nothing runs
            last = turns[-1] if turns else Turn(None, stack=())
            turns.append(Turn(None, slots=last.slots, stack=last.stack))
        else:
            continue
        turns[-1].caption = _doing(exchange)
    if result.failures and turns:
        opened.trouble = len(turns) - 1
        turns[-1].entries += _failures(result)
    elif result.failures:
        opened.notes += [failure.message for failure in result.failures]
    if left := len(case.exchanges) - max(len(result.turns), 1):
        opened.notes.append(f"The test stops there, with {count(left, 'turn')} not played.")
    if result.status == "skipped":
        opened.notes.append(f"{why_skipped(result)}.")
    project = running.project
    kinds = zip((project.actions, project.servers, project.agents), case.stubs, strict=True)
    asked = not result.replayed and any(event["event"] == "model" for event in result.events)
    opened.self_contained = not asked and all(s is not None for real, s in kinds if real)
    return opened


def _doing(exchange: Exchange) -> str:
    if exchange.text is not None:
        return ""
    if exchange.meanwhile:
        return _MEANWHILE[exchange.meanwhile]
    return "the session opens" if exchange.set_slots is None else "the application sets slots"


def _failures(result: Result) -> Iterator[dict[str, Any]]:
    for span, message, got in result.failures:
        yield {"kind": "unmet", "text": message, "where": f"{span.file}:{span.line}", "got": got}


def _unsaved(running: Running, text: str) -> Case:
    project = running.project
    return _cases(load_suite(project, [project.root / _UNSAVED], {_UNSAVED: text}))[0]


def _cases(suite: Suite) -> list[Case]:
    if errors := [error for each in suite.errors.values() for error in each]:
        raise Refusal(f"The test cannot be read.\n\n{render_text(errors, suite.sources).rstrip()}")
    return suite.cases
