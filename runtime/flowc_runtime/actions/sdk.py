"""Running a rasa-sdk action in this process."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from rasa_sdk.executor import ActionExecutor, CollectingDispatcher
from rasa_sdk.interfaces import Action, Tracker

from flowc_runtime.actions import ActionResult
from flowc_runtime.actions.tracker import tracker_of
from flowc_runtime.engine.ports import TurnView


async def run_sdk_action(name: str, action: Action, turn: TurnView, domain: Any) -> ActionResult:
    state: Any = tracker_of(turn)
    dispatcher = CollectingDispatcher()
    arguments = dispatcher, Tracker.from_dict(state), domain
    events: Any
    if inspect.iscoroutinefunction(action.run):
        events = action.run(*arguments)
    else:
        events = await _in_thread(lambda: action.run(*arguments))
    if inspect.isawaitable(events):
        events = await events
    if getattr(dispatcher, "is_streaming_active", False):  # older SDKs cannot stream
        await dispatcher.stream_end()
    events = [e.as_dict() if hasattr(e, "as_dict") else e for e in events or ()]
    return ActionResult(ActionExecutor.validate_events(events, name), dispatcher.messages)


async def _in_thread(work: Callable[[], Any]) -> Any:
    """A daemon thread of its own: an action that hangs must not fill a pool or block exit."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except StopIteration:  # which a future cannot carry
            outcome.set_exception(RuntimeError("the action raised StopIteration"))
        except BaseException as error:
            outcome.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(outcome)
