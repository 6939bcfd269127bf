"""`--live`: asks the model what a message means, and compares that with `commands:`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, cast

from flowc.testing.cases import Exchange, Failure, Result, Score
from flowc_runtime import Clarify, Command, SetSlot, Turn
from flowc_runtime.engine.ports import TurnView
from flowc_runtime.host.services import Services
from flowc_runtime.spec.values import Misfit, coerce


class Examiner:
    """The written commands move the conversation on, so one miss causes no others."""

    exchange: Exchange
    services: Services

    def __init__(self, result: Result) -> None:
        self._result = result

    async def understand(self, view: TurnView) -> list[Command]:
        model, turn = self.services.own_understanding, cast(Turn[Any], view)
        if (written := self.exchange.commands) is None:
            return await model.understand(turn)
        turn.keep_wording()  # as in a run that is not live
        predicted: list[Command] = []
        try:
            predicted = await model.understand(turn)
        except Exception as error:  # noqa: BLE001
            turn.report(error, "asking the model")
            self._result.scores.append(Score(0, len(written) or 1, 0))
            self._fail(written, [f"no answer: {error}"])
            return written
        wanted, given = _tally(written, turn), _tally(predicted, turn)
        self._result.scores.append(
            Score(*(c.total() for c in (wanted & given, wanted - given, given - wanted)))
        )
        if wanted != given:
            self._fail(written, [repr(command) for command in predicted])
        return written

    def _fail(self, written: Sequence[Command], got: list[str]) -> None:
        wanted = ", ".join(map(repr, written)) or "no command"
        message = f"expected the model to answer {wanted}"
        self._result.failures.append(Failure(self.exchange.span, message, got or ["no command"]))


def _tally(commands: Sequence[Command], turn: Turn[Any]) -> Counter[str]:
    """Order does not count, nor does the spelling of a value within its slot's type."""
    return Counter({repr(_normal(command, turn)) for command in commands})


def _normal(command: Command, turn: Turn[Any]) -> Command:
    if isinstance(command, Clarify):
        return Clarify(*sorted(command.ids))
    if isinstance(command, SetSlot) and command.name in turn.program.slots:
        try:
            value = coerce(turn.program.slots[command.name], command.value)
        except Misfit:
            value = command.value
        return SetSlot(command.name, value.casefold() if isinstance(value, str) else value)
    return command


def summary(scores: Sequence[Score]) -> str:
    exact = sum(not score.missed and not score.extra for score in scores)
    right, missed, extra = (sum(column) for column in zip(*scores, strict=True))
    return (
        f"The model understood {exact} of {len(scores)} messages"
        f" ({exact / len(scores):.0%}). Commands: {right} right, {missed} missed,"
        f" {extra} extra."
    )
