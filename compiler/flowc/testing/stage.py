"""What a test controls besides its stubs: time, chance, and an agent's news."""

from collections.abc import Sequence
from typing import Any

from flowc.testing.exact import Exactly, message_item
from flowc_runtime import Bot, Event
from flowc_runtime.chat.transcript import literal
from flowc_runtime.engine import rendering, turns
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.events import BotEvent
from flowc_runtime.host.conversations import current_turn


class Stage:
    def __init__(self, bot: Bot[Any], conversation: str) -> None:
        self.expected: Exactly | None = None  # of the turn in progress
        self._host, self._conversation = bot.host, conversation
        self._skipped = 0.0  # seconds
        services = bot.host.services
        clock, self._at_random = services.clock, services.choose
        vars(services).update(clock=lambda: clock() + self._skipped, choose=self._choose)

    def let_session_expire(self) -> None:
        self._skipped += self._host.program.settings.session_minutes * 60 + 1

    async def hear_agent(self) -> list[Event]:
        """The turn that the news of an agent at work in the background sets off."""

        async def follow(ctx: TurnContext) -> list[BotEvent]:
            await turns.follow_agent(ctx)
            await turns.wrap_up(ctx)
            said, ctx.state.outbox = ctx.state.outbox, []
            return said

        return (await self._host.turn(self._conversation, follow)).events

    def _choose(self, variations: Sequence[Any]) -> Any:
        """Any variation that fits may be sent, so take the one nearest to what is expected."""
        from rapidfuzz.fuzz import ratio

        turn = current_turn.get()
        items = self.expected.items if self.expected else ()
        messages = [item for _, item in items if "bot" in item or "utter" in item]
        sent = sum(event["event"] == "bot" for event in turn.events)
        if sent >= len(messages) or "bot" not in messages[sent]:
            return self._at_random(variations)

        def likeness(variation: Any) -> float:
            try:
                message = rendering.render("", variation, turn, {}, [])
            except Exception:  # noqa: BLE001 - it may need an action's variables
                return -1
            return ratio(literal(message_item(message)), literal(messages[sent]))

        return max(variations, key=likeness)
