"""Resolves sub-agents."""

from collections.abc import Iterator
from typing import Any

from flowc import ir
from flowc.diagnostics import Span
from flowc.diagnostics.codes.models import UNKNOWN_PERMISSION
from flowc.load import Text, agents
from flowc.load.nodes import Mapping
from flowc.load.settings import AgentSettings
from flowc.resolve.endpoints import auth, model, template
from flowc.resolve.scope import Scope, data, name_of


def resolve_agent(scope: Scope, name: ir.Name, file: agents.AgentFile) -> ir.Agent:
    written = file.configuration or agents.Configuration.empty()
    common: dict[str, Any] = {
        "name": name,
        "description": str(file.agent.description or ""),
        "module": _name(written.module),
        "timeout": data(written.timeout),
        "max_retries": data(written.max_retries),
        "keys": dict(_keys(file.written.node, "")),
    }
    settings = next(
        (own for key, own in scope.loaded.settings.agents.items() if key == name.text),
        AgentSettings.empty(),
    )
    card = written.agent_card
    if file.agent.protocol == "a2a" or (card and "protocol" in file.agent.broken):
        scope.diagnostics += [
            UNKNOWN_PERMISSION.at(
                tool.span,
                f"flowc cannot guard `{tool}`: `{name.text}` is an A2A agent,"
                " which runs its tools elsewhere",
                help="ask the user in a `collect` step before the flow calls the agent",
            )
            for tool in (*settings.confirm, *settings.deny)
        ]
        return ir.ExternalAgent(
            card_source=name_of(card.path) if card else None,
            card=card.data if card else None,
            auth=auth(written.auth),
            max_polling_time=data(written.max_polling_time or 60),
            polling_initial_delay=data(written.polling_initial_delay or 0.5),
            push_url=_name(written.push_notification_url),
            **common,
        )
    return ir.ReActAgent(
        model=model(scope, written.llm, name.text),
        prompt=template(written.prompt_template),
        connections=tuple(
            ir.Connection(
                scope.use("server", each.name),
                _names(each.include_tools),
                _names(each.exclude_tools),
            )
            for each in (file.connections.mcp_servers if file.connections else ())
        ),
        include_date_time=written.include_date_time,
        timezone=_name(written.timezone),
        filler_messages=written.enable_filler_messages,
        tool_timeout=data(written.tool_timeout),
        max_iterations=settings.max_iterations,
        confirm=tuple(map(name_of, settings.confirm)),
        deny=tuple(map(name_of, settings.deny)),
        **common,
    )


def _name(written: Text | None) -> ir.Name | None:
    return None if written is None else name_of(written)


def _names(written: list[Text] | None) -> tuple[ir.Name, ...] | None:
    return None if written is None else tuple(map(name_of, written))


def _keys(node: Mapping, prefix: str) -> Iterator[tuple[str, Span]]:
    for key in node.names():
        yield prefix + key, key.span
        if isinstance(value := node[key], Mapping):
            yield from _keys(value, f"{prefix}{key}.")
