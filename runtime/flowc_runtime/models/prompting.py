"""What every use of a model shares: the call itself, the clock and the transcript."""

import json
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from flowc_runtime.engine.ports import Caller
from flowc_runtime.errors import CallError
from flowc_runtime.events import BotEvent, ModelEvent, UserEvent
from flowc_runtime.models import Completion, Model
from flowc_runtime.models.replies import answer_in
from flowc_runtime.spec.config import ModelGroup

if TYPE_CHECKING:
    from flowc_runtime.models.recording import Formerly, Tape

USER, AI = "USER: ", "AI: "


class Models(NamedTuple):
    """An assistant's language models, as those who prompt them see them."""

    open: Callable[[ModelGroup | None], Model]
    tape: "Tape | None"
    clock: Callable[[], float]

    async def ask(
        self,
        turn: Caller,
        group: ModelGroup | None,
        purpose: Literal["commands", "rephrase", "agent", "search"],
        messages: Sequence[Mapping[str, Any]],
        tools: Sequence[Mapping[str, Any]] = (),
        agent: str | None = None,
        formerly: "Formerly" = tuple,
    ) -> Completion:
        """Call a model, and record what that cost."""
        started = time.perf_counter()

        async def complete() -> Completion:
            model = self.through_tape(group, formerly)
            return _without_reasoning(await model.complete(messages, tools))

        reply = await turn.outside("model", purpose, complete, repeatable=True)
        event: ModelEvent = {
            "event": "model",
            "purpose": purpose,
            "model": reply.model,
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "seconds": time.perf_counter() - started,
        }
        if agent is not None:
            event["agent_id"] = agent
        turn.events.append(event)
        return reply

    def through_tape(self, group: ModelGroup | None, formerly: "Formerly" = tuple) -> Model:
        if self.tape is None:
            return self.open(group)
        return self.tape.over(lambda: self.open(group), formerly)

    @property
    def replaying(self) -> bool:
        return self.tape is not None and not self.tape.recording

    async def recorded(self, request: str, work: Callable[[], Awaitable[Any]]) -> Any:
        """The JSON result of work that rests on embeddings, which a tape has as a model's reply."""
        if self.tape is None:
            return await work()
        model = self.tape.over(lambda: _AsModel(work))
        return json.loads((await model.complete([{"role": "search", "content": request}])).text)

    def now(self, turn: Caller, zone: tzinfo = UTC) -> datetime:
        """The time that a prompt shows. A test's `mocked_datetime`, or a recording, fixes it."""
        if mocked := turn.slots["mocked_datetime"]:
            try:
                moment = datetime.fromisoformat(str(mocked))
            except ValueError:
                raise CallError(f"mocked_datetime is not ISO 8601: {mocked!r}") from None
        else:
            moment = self.tape.now if self.tape else datetime.fromtimestamp(self.clock(), UTC)
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


class _AsModel(NamedTuple):
    work: Callable[[], Awaitable[Any]]

    async def complete(
        self, messages: Sequence[object], tools: Sequence[object] = ()
    ) -> Completion:
        return Completion(json.dumps(await self.work()))


def _without_reasoning(reply: Completion) -> Completion:
    """A model that was passed to `open` is held to the same rule as a provider's."""
    try:
        answer = answer_in(reply.text)
    except CallError as error:
        raise CallError(f"the model failed: {error}") from None
    return reply if answer == reply.text.strip() else reply._replace(text=answer)


def transcript(history: Iterable[UserEvent | BotEvent]) -> str:
    """A line for each message, so that none can pass itself off as two."""
    return "\n".join(
        (USER if message["event"] == "user" else AI) + one_line(text)
        for message in history
        if (text := message["text"])
    )


def one_line(text: str) -> str:
    return " ".join(text.split())
