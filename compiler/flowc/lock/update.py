"""Making a project's next lock, and saving it."""

import asyncio
import logging
from collections.abc import Callable, Collection

from flowc import ir
from flowc.ir.lock import Lock


def lockable(project: ir.Project) -> list[str]:
    """The names of the MCP servers, and of the agents whose card is given by URL."""
    return sorted({*project.servers, *_remote_agents(project)})


def refreshed(
    project: ir.Project, only: Collection[str], progress: Callable[[str], None]
) -> Lock | None:
    """The lock with everything, or `only` some names, asked anew. None on a failure."""
    names = sorted(set(only)) or lockable(project)
    progress(f"Asking {', '.join(names) or 'nobody'}...")
    from flowc.lock.fetch import fetch  # the SDK takes a second to import

    # Each failure is reported once, in our words, not in the SDK's tracebacks.
    logging.getLogger("mcp").addHandler(logging.NullHandler())
    servers = [s.config for name, s in project.servers.items() if name in names]
    agents = [a for name, a in _remote_agents(project).items() if name in names]
    live = asyncio.run(fetch(servers, agents, str(project.root), progress))
    if live is None or not only:
        return live
    old = project.lock
    return Lock({**old.servers, **live.servers}, {**old.cards, **live.cards})


def _remote_agents(project: ir.Project) -> dict[str, ir.ExternalAgent]:
    return {
        name: agent
        for name, agent in project.agents.items()
        if isinstance(agent, ir.ExternalAgent) and agent.card_source and agent.card is None
    }
