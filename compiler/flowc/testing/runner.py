"""Plays a test case against a compiled assistant."""

import io
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from flowc import ir
from flowc.testing import exact
from flowc.testing.cases import Case, Exchange, Failure, Result
from flowc.testing.expectations import Unmet, unmet, with_rasa_ids
from flowc.testing.judging import Judge
from flowc.testing.recordings import Recordings
from flowc.testing.scoring import Examiner
from flowc.testing.stage import Stage
from flowc.testing.stubs import stand_ins, unset_variables
from flowc_runtime import Assistant, Bot, CallError, Event, FlowcError
from flowc_runtime.chat.transcript import describe, log_sent_to
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.guarantees import Monitor
from flowc_runtime.models.recording import Tape
from flowc_runtime.spec import payloads
from flowc_runtime.spec.values import plain
from flowc_runtime.understanding.offline import NOTICE

CONVERSATION = "test"

OnTurn = Callable[[TurnContext], object]


class Mode(NamedTuple):
    live: bool = False  # ask the model even where `commands:` are written
    record: bool = False
    offline: bool = False
    to_the_end: bool = False  # go on after a turn that fails


class Runner:
    def __init__(
        self, project: ir.Project, assistant: Assistant[Any], mode: Mode | None = None
    ) -> None:
        self._project = project
        self._assistant = assistant
        self._mode = mode or Mode()
        self._recordings = Recordings(project.root)

    async def run(self, case: Case, on_turn: OnTurn | None = None) -> Result:
        """Each case has an assistant of its own, whose store is memory.

        `on_turn` sees each turn before it begins.
        """
        result, started = Result(case), time.perf_counter()
        handler = logging.StreamHandler(log := io.StringIO())
        handler.addFilter(_adds_to_transcript)
        stubbed = nullcontext() if case.stubs.tools is None else unset_variables(self._project)
        with log_sent_to(handler), stubbed:
            try:
                await self._run(result, on_turn)
            except FlowcError as error:
                result.failures.append(Failure(case.span, str(error)))
        result.matched_offline = NOTICE in log.getvalue()
        result.log = log.getvalue().replace(f"{NOTICE}\n", "")
        result.seconds = time.perf_counter() - started
        return result

    async def _run(self, result: Result, on_turn: OnTurn | None) -> None:
        case, mode = result.case, self._mode
        tape = None
        if mode.record:
            tape = self._recordings.recorder(case)
        elif not mode.live:
            tape = self._recordings.replayer(case)
        result.replayed = tape is not None and not tape.recording
        play = _Play(self._project, result, tape, Examiner(result) if mode.live else None)
        asking = [n for n, each in enumerate(case.exchanges) if self._asks_model(each)]
        judging = self._can_judge(case, tape)
        async with self._assistant.open(
            store="memory://",
            understanding=play.examiner,
            offline=mode.offline or not (asking or judging),
            health_check=False,
            seed=0,
            tape=tape,
            **stand_ins(case.stubs, self._project, play.complain),
        ) as bot:
            bot.host.on_turn = on_turn
            if case.guarantees is not None:
                kept = [it for it in bot.host.program.guarantees if it.name in case.guarantees]
                bot.host.services.monitor = Monitor(kept)
            if play.examiner is not None:
                play.examiner.services = bot.host.services
            if judging:
                play.judge = Judge(case.judge, bot.host.services, self._project)
            needs_model = asking and not mode.offline and not result.replayed
            if needs_model and (lack := bot.host.services.missing_for_commands()):
                # The turns before it can still be checked.
                await play.through(bot, case.exchanges[: asking[0]])
                advice = "" if mode.live or mode.record else _WITHOUT_A_MODEL
                message = f"this message needs a model, and {lack}{advice}"
                if not result.failures:
                    result.failures.append(Failure(case.exchanges[asking[0]].span, message))
                return
            await play.through(bot, case.exchanges, mode.to_the_end)
        if tape is not None and tape.recording:
            self._recordings.keep(result, tape)

    def _can_judge(self, case: Case, tape: Tape | None) -> bool:
        expected = (each for it in case.exchanges for group in it.expected for each in group)
        if self._mode.offline or not any(each.judged for each in expected):
            return False
        if tape is not None and not tape.recording:
            return tape.searches and bool(tape.exchanges)
        from flowc_runtime.models.access import reach

        return bool(reach(case.judge.llm, {})[0])

    def _asks_model(self, exchange: Exchange) -> bool:
        text, limit = exchange.text or "", self._project.settings.max_characters
        return (
            (exchange.commands is None or self._mode.live)
            and bool(text.strip())
            and not 0 <= limit < len(text)
            and payloads.parse(text) is None
        )


_WITHOUT_A_MODEL = (
    "\nTo do without one, give the step `commands:`, or record the model's replies"
    " once with --record."
)


class _Play:
    """One case in progress. It stops at the first turn that goes wrong."""

    def __init__(
        self, project: ir.Project, result: Result, tape: Tape | None, examiner: Examiner | None
    ) -> None:
        self._project = project
        self._result = result
        self._tape = tape
        self.examiner = examiner
        self.judge: Judge | None = None
        self._complaints: list[str] = []

    def complain(self, message: str) -> CallError:
        self._complaints.append(message)
        return CallError(message)

    async def through(
        self, bot: Bot[Any], exchanges: Sequence[Exchange], to_the_end: bool = False
    ) -> None:
        result = self._result
        stage = Stage(bot, CONVERSATION)
        for exchange in exchanges:
            stage.expected = exchange.exactly
            events = await self._send(bot, stage, exchange)
            result.turns.append(events)
            if self._tape is not None and self._tape.failure:
                self._complaints.append(self._tape.failure)
            # What the test lacks explains the rest, so it is all that is reported.
            failures = [Failure(exchange.span, text) for text in self._complaints[:1]]
            failures = failures or list(self._unmet(exchange, events))
            failures = failures or await self._judged(exchange, events)
            result.failures += failures
            if failures and not to_the_end:
                return

    async def _judged(self, exchange: Exchange, events: list[Event]) -> list[Failure]:
        failures = []
        for each in (each for group in exchange.expected for each in group):
            if each.judged and self.judge is None:
                self._result.unjudged.append(each)
            elif each.judged and self.judge:
                got = await self.judge.objection(each.judged, exchange.text or "", events)
                failures += [Failure(each.span, f"expected {each.wanted}", [got])] if got else []
        return failures

    def _unmet(self, exchange: Exchange, events: list[Event]) -> Iterator[Failure]:
        if broken := [event for event in events if event["event"] == "guarantee_broken"]:
            for event in broken:  # what else went wrong follows from it
                problem = f"its `{event['key']}` does not hold"
                yield Failure(
                    exchange.span, f"the guarantee `{event['name']}` is broken: {problem}"
                )
            return
        if exchange.exactly and (found := exact.mismatch(exchange.exactly, events, self._project)):
            got = map(exact.phrase, exact.outline(events, self._project))
            yield Failure(*found, list(got) or ["nothing"])
        for miss in unmet(
            exchange.expected, with_rasa_ids(events, self._project), exchange.ordered
        ):
            yield _failure(miss, events)

    async def _send(self, bot: Bot[Any], stage: Stage, exchange: Exchange) -> list[Event]:
        if exchange.meanwhile == "session_expires":
            stage.let_session_expire()
            return []
        if exchange.meanwhile == "agent_reports":
            return await stage.hear_agent()
        if exchange.set_slots is not None:
            return (await bot.set_slots(CONVERSATION, plain(exchange.set_slots))).events
        if exchange.text is None:
            if not (slots := self._result.case.slots) and not exchange.expected:
                return []  # the first message opens the session, with its metadata
            return (await bot.set_slots(CONVERSATION, slots)).events
        commands = exchange.commands
        if self.examiner and exchange.text.strip() and not payloads.parse(exchange.text):
            self.examiner.exchange, commands = exchange, None
        reply = await bot.send(
            CONVERSATION,
            exchange.text,
            commands=commands,
            metadata=exchange.metadata,
            channel=exchange.channel,
        )
        return reply.events


def _failure(miss: Unmet, events: list[Event]) -> Failure:
    expectation = miss.expectation
    message = f"expected {expectation.wanted}"
    if miss.out_of_order:
        message += " after the assertion above, but it came before"
    got = [
        describe(event) + (f" at the step `{step}`" if (step := event.get("step_id")) else "")
        for event in events
        if expectation.about(event)
    ]
    return Failure(expectation.span, message, got or ["nothing of the kind"])


def _adds_to_transcript(record: logging.LogRecord) -> bool:
    """An error is in the transcript already, but not its traceback."""
    return record.levelno == logging.WARNING or bool(record.exc_info)
