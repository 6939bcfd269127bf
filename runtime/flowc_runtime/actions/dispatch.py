"""Finds out who runs a custom action, and holds it to its deadline."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any

from flowc_runtime.actions import ActionResult, functions
from flowc_runtime.engine.ports import TurnView
from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.spec import environment
from flowc_runtime.spec.builtin_names import SEARCH
from flowc_runtime.spec.config import ActionEndpoint
from flowc_runtime.spec.program import Program

if TYPE_CHECKING:
    from flowc_runtime.actions.discovery import ActionsModule
    from flowc_runtime.actions.webhook import Webhook


class Dispatcher:
    """`open(actions=)` comes first, then an overriding address, the module and the URL."""

    def __init__(
        self,
        program: Program,
        stand_ins: Mapping[str, Callable[..., Any]],
        url: str | None,
        closing: AsyncExitStack,
        search: Callable[[TurnView], Awaitable[ActionResult]],
    ) -> None:
        self._program, self._stand_ins, self._closing = program, stand_ins, closing
        self._search = search
        self._endpoint = program.endpoints.actions or ActionEndpoint()
        self._url = url or (None if self._endpoint.module else self._endpoint.url)

    async def run(self, name: str, turn: TurnView) -> ActionResult:
        seconds = self._program.settings.action_timeout
        action = self._stand_ins.get(name)
        if action is None and name == SEARCH and self._program.searches:
            return await self._search(turn)
        if action is None and not self._url:
            action = self._module.find(name)
        try:
            async with asyncio.timeout(seconds) as deadline:
                if action is None:
                    return await self._webhook.call(name, turn, self._domain)
                return await self._run_here(name, action, turn)
        except TimeoutError:
            if not deadline.expired():
                raise
            raise CallError(f"the action {name} took more than {seconds:g} seconds") from None
        except SystemExit:
            raise CallError(f"the action {name} tried to exit the process") from None
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise CallError(f"the action {name} was cancelled from within") from None

    def prepare(self) -> None:
        """Do now what the first action would. Raises `ConfigError`."""
        if self._url:
            _ = self._webhook
        elif self._endpoint.module and self._module.failures:
            raise ConfigError("; ".join(self._module.failures))

    async def _run_here(self, name: str, action: Any, turn: TurnView) -> ActionResult:
        # Nothing can be an SDK action before the SDK is imported, and that is slow.
        if (sdk := sys.modules.get("rasa_sdk")) and isinstance(action, sdk.Action):
            from flowc_runtime.actions.sdk import run_sdk_action

            return await run_sdk_action(name, action, turn, self._domain)
        return await functions.run_function(name, action, turn)

    @cached_property
    def _module(self) -> "ActionsModule":
        from flowc_runtime.actions.discovery import ActionsModule
        from flowc_runtime.compat import rasa_imports

        if self._endpoint.module is None:
            raise ConfigError(
                "nothing can run custom actions: in endpoints.yml, give"
                " `action_endpoint` an `actions_module` or a `url`"
            )
        name = environment.expand(self._endpoint.module, "`actions_module`")
        self._closing.enter_context(rasa_imports())
        return ActionsModule(name, self._program.actions)

    @cached_property
    def _webhook(self) -> "Webhook":
        from flowc_runtime.actions.webhook import Webhook

        webhook = Webhook(
            self._endpoint._replace(url=self._url), self._program.settings.action_timeout
        )
        self._closing.push_async_callback(webhook.close)
        return webhook

    @cached_property
    def _domain(self) -> dict[str, Any]:
        from flowc_runtime.actions.tracker import domain_of

        return domain_of(self._program)
