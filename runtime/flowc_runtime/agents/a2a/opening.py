"""What happens for external agents when an assistant opens."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from flowc_runtime.agents.a2a.runner import A2ARunner
from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.spec.agents import ExternalAgent

if TYPE_CHECKING:
    from flowc_runtime.host.bot import Bot


async def connect(bot: "Bot[Any]", specs: Sequence[ExternalAgent]) -> None:
    """Check that the agents answer, and pick up the tasks that they have in hand."""
    services = bot._services
    if services.options.health_check:
        runners = [cast(A2ARunner, services.agent(spec)) for spec in specs]
        outcomes = await asyncio.gather(
            *(runner.remote.connect() for runner in runners), return_exceptions=True
        )
        failures = [it for it in outcomes if isinstance(it, BaseException)]
        for failure in failures:
            if not isinstance(failure, CallError):
                raise failure
        if failures:
            raise ConfigError(
                f"{'; '.join(map(str, failures))}. To start all the same, use"
                " `--no-health-check` or `open(health_check=False)`"
            )
    bot._background.start(for_good=any(spec.push_notification_url for spec in specs))
