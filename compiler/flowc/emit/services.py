"""`endpoints.py`, and a module for each sub-agent. `${VAR}` stays as it is written."""

from typing import Any

from flowc import ir
from flowc.emit.module import Module
from flowc.emit.symbols import Symbols
from flowc.emit.syntax import Code
from flowc_runtime.spec import agents as specs
from flowc_runtime.spec import config


def endpoints_module(symbols: Symbols) -> Module:
    project = symbols.project
    module = Module("endpoints", "The services in use. `${VAR}` is read when one is first needed.")
    for name, server in sorted(project.servers.items()):
        module.assign(symbols.servers[name], module.record(server.config))
    for id, group in sorted(project.model_groups.items()):
        module.assign(symbols.model_groups[id], module.record(group))

    def naming_its_model(user: Any) -> Any:
        groups = {field: getattr(user, field, None) for field in ("model", "embeddings")}
        named = {field: it.id for field, it in groups.items() if it and _is_named(it, project)}
        return user and user._replace(
            **{f: Code(symbols.model_groups[id]) for f, id in named.items()}
        )

    endpoints = module.record(
        project.endpoints,
        mcp_servers=[Code(symbols.servers[name]) for name in sorted(project.servers)],
        command_generator=naming_its_model(project.endpoints.command_generator),
        search=naming_its_model(project.endpoints.search),
        rephraser=naming_its_model(project.endpoints.rephraser),
    )
    module.assign("endpoints", endpoints)
    return module


def agent_module(agent: ir.Agent, symbols: Symbols) -> Module:
    name = agent.name.text
    module = Module(f"agents.{symbols.agents[name]}", f"The sub-agent `{name}`.")
    if isinstance(agent, ir.ReActAgent):
        record: Any = specs.ReActAgent(name, agent.description)
        stated = _react_fields(agent, symbols, module)
    else:
        assert isinstance(agent, ir.ExternalAgent)
        record = specs.ExternalAgent(name, agent.description, {})
        stated = _external_fields(agent)
    stated["module"] = agent.module and agent.module.text
    stated["timeout"] = agent.timeout
    stated["max_retries"] = agent.max_retries
    changes = {key: value for key, value in stated.items() if value is not None}
    module.assign("agent", module.record(record, **changes))
    module.blocks[-1].stands_for(agent.name.span)
    return module


def _react_fields(agent: ir.ReActAgent, symbols: Symbols, module: Module) -> dict[str, object]:
    model: object = agent.model
    if agent.model and _is_named(agent.model, symbols.project):
        model = _endpoint(symbols.model_groups[agent.model.id], module)
    prompt = agent.prompt and agent.prompt.source
    return {
        "tools": [_tool_source(c, symbols, module) for c in agent.connections],
        "model": model,
        "prompt_template": prompt and prompt.text,
        "tool_timeout": agent.tool_timeout,
        "include_date_time": agent.include_date_time,
        "timezone": agent.timezone and agent.timezone.text,
        "filler_messages": agent.filler_messages,
        "max_iterations": agent.max_iterations,
        "confirm": [tool.text for tool in agent.confirm],
        "deny": [tool.text for tool in agent.deny],
    }


def _external_fields(agent: ir.ExternalAgent) -> dict[str, object]:
    url = agent.card_source and agent.card_source.text
    return {
        "card": url if agent.card is None else agent.card,
        "auth": agent.auth,
        "max_polling_time": agent.max_polling_time,
        "polling_initial_delay": agent.polling_initial_delay,
        "push_notification_url": agent.push_url and agent.push_url.text,
    }


def _tool_source(connection: ir.Connection, symbols: Symbols, module: Module) -> Code:
    project, server = symbols.project, connection.server.text
    locked = project.lock.servers.get(server)
    # With no lock, any entry may be a tool of this server.
    listed = {entry.removeprefix(f"{server}.") for entry in project.repeatable_tools}
    repeatable = [
        tool
        for tool in sorted(listed if locked is None else locked)
        if project.lock.is_repeatable(server, tool, project.repeatable_tools)
    ]
    include = connection.include_tools
    return module.record(
        specs.ToolSource(project.servers[server].config),
        server=_endpoint(symbols.servers[server], module),
        include=None if include is None else [tool.text for tool in include],
        exclude=[tool.text for tool in connection.exclude_tools or ()],
        locked=None if locked is None else sorted(locked),
        repeatable=repeatable,
    )


def _endpoint(constant: str, module: Module) -> Code:
    return Code(f"{module.use('.', 'endpoints')}.{constant}")


def _is_named(group: config.ModelGroup | None, project: ir.Project) -> bool:
    return group is not None and project.model_groups.get(group.id) == group
