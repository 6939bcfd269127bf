"""Beginning, ending and wiping a session."""

from flowc_runtime.engine import stack
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.spec.values import plain


def is_due(ctx: TurnContext) -> bool:
    """Whether a new session must begin, as there is none or it has expired."""
    state, settings = ctx.state, ctx.program.settings
    expired = 0 < settings.session_minutes * 60 < ctx.turn.received - state.updated
    return state.status == "new" or (expired and settings.start_session_after_expiry)


async def open_new(ctx: TurnContext) -> None:
    """Run `action_session_start`, which is the project's own if it has one."""
    ctx.state.status = "active"
    _clear(ctx)
    _note_metadata(ctx)
    await ctx.turn.run("action_session_start")
    if ctx.monitor:  # again, as beginning the session has wiped that note
        ctx.monitor.after(ctx, "action_session_start")
    ctx.session_started = True


def begin(ctx: TurnContext, *, carry_over: bool | None = None) -> None:
    if ctx.session_started:
        return
    ctx.session_started = True
    _clear(ctx)
    if not (ctx.program.settings.carry_over_slots if carry_over is None else carry_over):
        ctx.state.slots.clear()
        _note_metadata(ctx)
    ctx.events.append({"event": "session_started"})


def restart(ctx: TurnContext) -> None:
    stack.discard(ctx, ctx.state.stack[:], "a restart", reset=False)
    ctx.state.misfits.clear()
    ctx.state.slots.clear()
    ctx.state.history.clear()
    ctx.state.literals.clear()
    ctx.state.finished.clear()
    ctx.state.contexts.clear()
    ctx.state.status = "new"  # so that `action_session_start` fills its slots again
    ctx.events.append({"event": "restart"})


def end(ctx: TurnContext, *, for_good: bool) -> None:
    stack.discard(ctx, ctx.state.stack[:], "the session is over")
    ctx.state.status = "ended" if for_good else "new"
    ctx.events.append({"event": "session_ended"})


def _clear(ctx: TurnContext) -> None:
    """Drop what belongs to a session, but for the running flow and this turn's messages."""
    state = ctx.state
    state.finished.clear()
    for frame in (frame for frame in state.stack if frame.consents):
        frame.consents = {}
    if not state.updated:  # there has been no earlier turn
        return
    running = stack.running(ctx)
    ended = [frame for frame in state.stack if frame not in running]
    stack.discard(ctx, ended, "the session is over", reset=False)
    for frame in ended:  # its slots may carry over, but a yes was for that flow alone
        entry = ctx.program.entries.get(frame.flow)
        for passed in frame.passed.values():
            if passed.kind == "confirmation" and entry and passed.name in entry.resets:
                stack.reset_slot(ctx, passed.name)
    this_turn = set(map(id, ctx.events))
    state.history[:] = [message for message in state.history if id(message) in this_turn]
    state.misfits.clear()
    state.literals.clear()
    state.contexts.clear()


def _note_metadata(ctx: TurnContext) -> None:
    if ctx.turn.metadata:
        ctx.slots["session_started_metadata"] = plain(dict(ctx.turn.metadata))
