"""An open assistant's conversations, as `Bot`, the server and the chat work with them."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING, Any

from flowc_runtime.engine import turns
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.ports import Store
from flowc_runtime.engine.turn import Turn
from flowc_runtime.errors import ConfigError
from flowc_runtime.events import BotEvent
from flowc_runtime.host.services import Services
from flowc_runtime.spec.reply import Reply

if TYPE_CHECKING:
    from flowc_runtime.host.background import Background
    from flowc_runtime.host.journal import Writer
    from flowc_runtime.host.privacy import Privacy

LOOK_AGAIN = 0.5  # seconds, for what another process may have said

# For logs: which conversation a line is about, and what it must not show.
current_turn: ContextVar[Turn[Any]] = ContextVar("current_turn")


class Host:
    def __init__(self, services: Services, store: Store) -> None:
        self.services, self.program, self.store = services, services.program, store
        self.on_turn: Callable[[TurnContext], object] | None = None  # sees each before it begins
        self._journal: type[Writer] | None = None
        self.privacy: Privacy | None = None
        if self.program.settings.private_slots:
            from flowc_runtime.host import privacy

            self.privacy = privacy.Privacy()

    @cached_property
    def build(self) -> str:
        from flowc_runtime.host.build_id import build_id

        return build_id(self.program)

    async def keep_journal(self) -> None:
        from flowc_runtime.host.journal import Writer
        from flowc_runtime.stores.journaling import JournalStore

        if not isinstance(self.store, JournalStore):
            raise ConfigError(f"a {type(self.store).__name__} cannot keep a journal")
        await self.store.prepare_journal()
        self._journal = Writer

    @cached_property
    def background(self) -> "Background":
        from flowc_runtime.host.background import Background

        return Background(self.store, self.turn)

    async def take(self, conversation_id: str, unless: Callable[[], bool] = bool) -> Reply[Any]:
        """Empty the outbox, once any turn in progress is over, `unless` that is too late."""

        async def take(ctx: TurnContext) -> list[BotEvent]:
            if unless():
                return []
            messages, ctx.state.outbox = ctx.state.outbox, []
            return messages

        return await self.turn(conversation_id, take)

    async def turn(
        self, conversation_id: str, work: Callable[[TurnContext], Awaitable[list[BotEvent]]]
    ) -> Reply[Any]:
        """Lock the conversation, load it, `work` on it, save it and unlock it."""
        services = self.services
        received = services.clock()
        lease = await self.store.lease(conversation_id)
        ctx = TurnContext(services, lease)
        turn: Turn[Any] = Turn(ctx, conversation_id, received)
        ctx.turn = turn
        outer = current_turn.set(turn)
        secrets = None
        try:
            if self.privacy is not None:
                secrets = self.privacy.begin(ctx)
            if self.on_turn is not None:
                self.on_turn(ctx)
            journal = None if self._journal is None else self._journal(ctx, self.build)
            turns.begin(ctx)
            if services.tracer is None:
                messages = await work(ctx)
            else:
                with services.tracer.span("turn", "turn"):
                    messages = await work(ctx)
            turns.finish(ctx)
            snapshot = self.program.view(ctx.state.slots.copy())
            if secrets is not None:
                secrets.scrub()
            await (lease.save() if journal is None else journal.save(secrets))
        except BaseException:
            await lease.release()
            raise
        finally:
            if secrets is not None:
                secrets.close()
            current_turn.reset(outer)
            del ctx.turn  # a cycle, which would be left to the garbage collector
        return Reply.of(messages, snapshot, ctx.events)
