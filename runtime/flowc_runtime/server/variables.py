"""The `${VAR}`s that an assistant will read, so that a missing one stops it at the start."""

import os
import re
from typing import Any, NamedTuple

from flowc_runtime.errors import ConfigError
from flowc_runtime.host.services import Services
from flowc_runtime.spec import environment
from flowc_runtime.spec.agents import ExternalAgent

_SECRET = re.compile(r"key|token$|secret|passw|auth|headers|params|meta", re.IGNORECASE)
_SHORTEST_SECRET = 6  # of those known only by their names; `USE_AUTH=1` is none
# Texts that are not expanded, and models, which `access` looks after.
_SKIPPED = ("description", "prompt_template", "model", "tools")


class Reference(NamedTuple):
    variable: str
    field: str
    owner: str


def references(services: Services, *, store: bool) -> list[Reference]:
    """Those of the project's `tracker_store` only if `store`; none in a replaced address."""
    program, endpoints = services.program, services.program.endpoints

    def fields(record: Any, **addresses: str | None) -> dict[str, Any]:
        given = {} if record is None else record._asdict()
        return {
            field: value
            for field, value in given.items()
            if field not in _SKIPPED and not addresses.get(field)
        }

    owners = {}
    for server in endpoints.mcp_servers:
        url = services.address("mcp", server.name)
        if server.command and not url:
            server = server._replace(auth=None, env=[f"${{{name}}}" for name in server.env])
        owners[f"the MCP server {server.name}"] = fields(server, url=url, command=url)
    for agent in map(program.agent, program.agents):
        if isinstance(agent, ExternalAgent) and not isinstance(agent.card, str):
            agent = agent._replace(card="")  # a card's own text is not expanded
        owners[f"the agent {agent.name}"] = fields(
            agent,
            card=services.address("agent", agent.name),
            push_notification_url=services.address("push"),
        )
    owners["the action server"] = fields(endpoints.actions, url=services.address("actions"))
    owners["the vector_store"] = {
        "secrets": endpoints.search and endpoints.search.retriever_options
    }
    owners["the tracker_store"] = fields(endpoints.store if store else None)
    callback = fields(endpoints.callback_options)
    if not services.address("callback"):
        callback["url"] = endpoints.callback_url
    owners["the callback channel"] = callback
    return [
        Reference(variable, field, owner)
        for owner, given in owners.items()
        for field, value in given.items()
        for variable in environment.variables_in(value)
    ]


def require(services: Services, needed: list[Reference]) -> None:
    """Raises one `ConfigError` that names everything that is missing."""
    problems = [
        f"the environment variable {variable} is not set; {owner} needs it"
        for variable, _, owner in needed
        if variable not in os.environ
    ]
    if keys := services.missing_keys():
        problems += [*keys[:-1], f"{keys[-1]}\n  (--offline runs without a model)"]
    if problems:
        raise ConfigError("\nerror: ".join(dict.fromkeys(problems)))


def secrets(needed: list[Reference]) -> set[str]:
    """The values that no log may show: by where they are used, or by their names."""
    used = {variable for variable, field, _ in needed if _SECRET.search(field)}
    return {
        value
        for name, value in os.environ.items()
        if name in used or (_SECRET.search(name) and len(value) >= _SHORTEST_SECRET)
    }
