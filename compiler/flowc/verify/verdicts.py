"""Reaching a verdict: a proof if there is one, a conversation if there is one, else neither."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from flowc import ir
from flowc.build import Build
from flowc.diagnostics import Span
from flowc.explore.machine import quiet
from flowc.progress import progress
from flowc.testing.conversation import Conversation, Played
from flowc.testing.loading import load_suite
from flowc.testing.runner import Mode, Runner
from flowc.testing.writing import write_tests
from flowc.verify import reasons
from flowc.verify.findings import Finding, Findings
from flowc.verify.focus import Casting
from flowc.verify.hunting import Hunt, Witness
from flowc.verify.prover import Obstacle, Proof, prove
from flowc.verify.reasons import Reason
from flowc.verify.runs import Runs
from flowc.verify.subject import Subject
from flowc_runtime.spec.guarantees import Guarantee

Verdict = Literal["proved", "broken", "vacuous", "unknown"]

TIME_LIMIT = 120.0  # seconds
_UNSAVED = "conversation that breaks a guarantee.yml"
# Effort is counted in turns and states, so that a verdict is the same on any computer.
_REACHING_TURNS, _NARROW_TURNS, _FIRST_TURNS, _LAST_TURNS = 300, 1000, 3000, 40_000
_MOST_STATES, _MOST_WIDER_STATES, _MOST_SLOTS = 300_000, 30_000, 40


@dataclass
class Result:
    name: str
    verdict: Verdict
    span: Span
    reason: str
    help: str | None = None
    step: Span | None = None  # where it goes wrong
    turns: Sequence[Played] = ()
    test: str | None = None  # the conversation, as a test file
    assumed: Sequence[str] = field(default_factory=list)


class Report(NamedTuple):
    guarantees: list[Result]
    findings: list[Result]
    ran_out: bool = False  # the time did, before every flow was searched for findings

    @property
    def passed(self) -> bool:
        return not self.findings and all(each.verdict == "proved" for each in self.guarantees)


def verify(project: ir.Project, time_limit: float = TIME_LIMIT, *, findings: bool = True) -> Report:
    """The project must be free of errors."""
    deadline = time.monotonic() + time_limit
    with Build(project) as build, quiet():
        runs = Runs(project)
        casting = Casting(runs)
        trials = [_Trial(build, runs, casting, each) for each in project.guarantees.values()]
        for at, trial in enumerate(trials):
            with progress(f"Proving {trial.name} ({at + 1} of {len(trials)})"):
                trial.begin(_share(deadline, min(len(trials) - at + 1, 3)))
        found, finder = [], Findings(runs, build.assistant.program, casting) if findings else None
        open_ = [trial for trial in trials if trial.result is None]
        with progress("Looking for dead ends"):
            found = finder.search(_share(deadline, 1 + bool(open_))) if finder else []
        for at, trial in enumerate(open_):
            with progress(f"Searching for a conversation that breaks {trial.name}"):
                trial.finish(_share(deadline, len(open_) - at), _LAST_TURNS // len(open_))
    results = [trial.result for trial in trials if trial.result]
    ran_out = finder is not None and not finder.is_complete
    return Report(results, [_as_result(each) for each in found], ran_out)


def _share(deadline: float, parts: int) -> float:
    now = time.monotonic()
    return now + (deadline - now) / parts


def _as_result(finding: Finding) -> Result:
    name, span, reason, turns = finding
    return Result(name, "broken", span, reason, turns=turns)


class _Trial:
    """One guarantee, on its way to a verdict."""

    def __init__(self, build: Build, runs: Runs, casting: Casting, guarantee: ir.Guarantee) -> None:
        self._build, self._program, self._casting = build, build.assistant.program, casting
        self._subject, self._project = Subject(runs, guarantee), runs.project
        self.name = guarantee.name.text
        self._watched = next(each for each in self._program.guarantees if each.name == self.name)
        self._proof: Proof | None = None
        self._obstacle: str | None = None
        self._test: str | None = None
        self.result: Result | None = None

    def begin(self, deadline: float) -> None:
        """The cheapest ways to a verdict come first. More slots make a proof finer, and dearer."""
        subject = self._subject
        try:
            self._proof = prove(subject, self._program, subject.slots, deadline, _MOST_STATES)
        except Obstacle as obstacle:
            self._obstacle = str(obstacle)
        if self._proof and not self._proof.alarms:
            if self._proof.reached and not self._is_reached(self._proof, deadline):
                self._proof = next((p for p in self._wider(deadline) if not p.reached), self._proof)
            self._accept(self._proof)
            return
        hunt = partial(Hunt, subject, self._program, self._casting, self._proof, self._watched)
        for narrow, turns in ((True, _NARROW_TURNS), (False, _FIRST_TURNS)):
            self._hunt = hunt(narrow=narrow)
            if self._search(turns, deadline):
                return
        if self._proof and (
            proof := next((p for p in self._wider(deadline) if not p.alarms), None)
        ):
            self._accept(proof)

    def finish(self, deadline: float, turns: int) -> None:
        if self._search(turns, deadline):
            return
        if self._proof:
            text, help = reasons.why_unknown(self._subject, self._proof)
            if time.monotonic() > deadline:
                help = f"the time ran out, so allow more with `--time-limit`; or {help}"
            place = self._proof.alarms[0].place
            self._conclude("unknown", Reason(text, help), step=self._head(place))
        else:
            text, _, help = (self._obstacle or "").partition("; ")
            self._conclude("unknown", Reason(text, help))

    def _wider(self, deadline: float) -> Iterator[Proof]:
        subject, slots = self._subject, self._subject.slots
        roots = sorted(subject.sites)
        for _ in range(3):
            wider = list(dict.fromkeys([*slots, *subject.tested_in(roots)]))[:_MOST_SLOTS]
            if len(wider) > len(slots):
                try:
                    yield prove(subject, self._program, wider, deadline, _MOST_WIDER_STATES)
                except Obstacle:
                    return
            slots, roots = wider, subject.bearing_on(wider)

    def _is_reached(self, proof: Proof, deadline: float) -> bool:
        never = Guarantee(self.name, self._watched.before, requires=lambda *_: False)
        hunt = Hunt(self._subject, self._program, self._casting, proof, never)
        return hunt.reaches(_REACHING_TURNS, deadline)

    def _accept(self, proof: Proof) -> None:
        assumed = list(reasons.assumed(self._subject))
        if proof.reached:
            text = f"no conversation breaks it, assuming that {'; '.join(assumed)}"
            self._conclude("proved", Reason(text))
        else:
            self._conclude("vacuous", reasons.why_vacuous(self._subject))
        assert self.result
        self.result.assumed = assumed

    def _search(self, turns: int, deadline: float) -> bool:
        if witness := self._hunt.run(turns, deadline, self._replays):
            reason = reasons.why_broken(self._subject, witness)
            *earlier, last = witness.turns
            shown = [*earlier, last._replace(events=(last.events or ())[: witness.scene.at + 1])]
            self._conclude("broken", reason, step=self._head(witness.scene.place))
            assert self.result
            self.result.turns, self.result.test = shown, self._test
        return witness is not None

    def _replays(self, witness: Witness) -> bool:
        """Whether `flowc test` fails the conversation for this guarantee, and for nothing else."""
        turns = [turn._replace(events=None) for turn in witness.turns]
        for alone in (None, [self.name]) if len(self._project.guarantees) > 1 else (None,):
            conversation = Conversation(f"{self.name} holds", turns, alone)
            self._test = write_tests([conversation], self._project)
            path = self._project.root / _UNSAVED
            cases = load_suite(self._project, [path], {_UNSAVED: self._test}).cases
            runner = Runner(self._project, self._build.assistant, Mode(offline=True))
            for case in cases:
                result = asyncio.run(runner.run(case))
                broken = [e["name"] for e in result.events if e["event"] == "guarantee_broken"]
                if {*broken} == {self.name} and len(result.failures) == len(broken):
                    return True
        return False

    def _head(self, place: ir.Place | None) -> Span | None:
        return self._subject.runs.step(place).head if place else None

    def _conclude(self, verdict: Verdict, reason: Reason, step: Span | None = None) -> None:
        self.result = Result(self.name, verdict, self._subject.guarantee.name.span, *reason, step)
