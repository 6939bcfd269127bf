"""Sub-agents' configurations, and the steps that call them."""

from collections.abc import Iterator
from functools import cache

from flowc import ir
from flowc.check.tools.names import IF_NEW
from flowc.diagnostics import Diagnostic, Note, Span
from flowc.diagnostics.codes import agents as codes
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc.diagnostics.wording import some_of
from flowc.facts.logic import can_hold


def lacks_protocol(agent: ir.Agent) -> bool:
    """Whether it was meant to be an A2A agent. Checks of it as a ReAct agent would mislead."""
    return (
        isinstance(agent, ir.ReActAgent)
        and "configuration.agent_card" in agent.keys
        and not agent.connections
    )


def check(project: ir.Project) -> Iterator[Diagnostic]:
    for name, agent in project.agents.items():
        if flow := project.definitions.get(ir.Symbol("flow", name)):
            yield codes.NAME_CLASH.at(
                agent.name.span,
                f"a flow is named `{name}` too, so `call: {name}` could mean either",
                help="rename the agent or the flow",
                notes=() if project.flows[name].is_default else (Note(flow, "the flow"),),
            )
        if isinstance(agent, ir.ReActAgent):
            yield from _kind(project, agent)
            yield from _filters(project, agent)
            yield from _ambiguous_tools(project, agent)
            yield from invalid_timezone(agent.timezone)
    for _, step in project.own_steps():
        if isinstance(step, ir.CallAgent | ir.CallFlow | ir.CallTool) and step.exit_if:
            yield from _exit_if(project, step)


def _kind(project: ir.Project, agent: ir.ReActAgent) -> Iterator[Diagnostic]:
    name = agent.name.text
    if card := agent.keys.get("configuration.agent_card"):
        yield codes.CARD_WITHOUT_PROTOCOL.at(
            card,
            f"`{name}` has a card, but is not an A2A agent",
            help="add `protocol: A2A` under `agent:`",
            severity="warning" if agent.connections else None,
        )
    elif not agent.connections and not project.partial:
        yield codes.AGENT_WITHOUT_SERVER.at(
            agent.keys.get("connections", agent.name.span),
            f"`{name}` is a ReAct agent, and has no MCP server to take tools from",
            help="list one under `connections.mcp_servers`",
        )


def _filters(project: ir.Project, agent: ir.ReActAgent) -> Iterator[Diagnostic]:
    for server, include, exclude in agent.connections:
        if include and exclude:
            yield codes.TWO_TOOL_FILTERS.at(
                exclude[0].span,
                f"`{server.text}` has both `include_tools` and `exclude_tools`",
                help="keep `include_tools`, which leaves out every other tool already",
                notes=(Note(include[0].span, "included here"),),
            )
        if (tools := project.lock.servers.get(server.text)) is None:
            continue
        for tool in (*(include or ()), *(exclude or ())):
            if tool.text in tools:
                continue
            near = suggest(tool.text, tools)
            if tool in (include or ()):
                effect = "the agent will not have it"
            elif near and not include:
                effect = f"`{near.name}` is still exposed to the agent"
            else:
                effect = "this hides nothing, and the tool that was meant is exposed"
            yield unknown_name(
                codes.UNKNOWN_FILTERED_TOOL,
                tool.span,
                f"`{server.text}` has no tool named `{tool.text}`, so {effect}",
                tool.text,
                tools,
                otherwise=f"it has {some_of(tools) or 'none'}; {IF_NEW}",
                if_unsure=IF_NEW,
            )


def _ambiguous_tools(project: ir.Project, agent: ir.ReActAgent) -> Iterator[Diagnostic]:
    first: dict[str, ir.Name] = {}
    for server, include, exclude in agent.connections:
        tools = list(project.lock.servers.get(server.text, ()))
        if include is not None:
            tools = [tool.text for tool in include]
        hidden = {tool.text for tool in (*(exclude or ()), *agent.deny)}
        shared = [
            tool
            for tool in tools
            if tool not in hidden and first.setdefault(tool, server).text != server.text
        ]
        if shared:
            other = first[shared[0]]
            shared = [tool for tool in shared if first[tool] == other]
            yield codes.AMBIGUOUS_TOOL.at(
                server.span,
                f"`{other.text}` and `{server.text}` both offer {some_of(shared)}",
                help="leave it out of one of them, with `include_tools` or `exclude_tools`",
                notes=(Note(other.span, "the other server"),),
            )


def invalid_timezone(zone: ir.Name | None) -> Iterator[Diagnostic]:
    if zone is None or "${" in zone.text or zone.text in _zones():
        return
    cities = {name.rpartition("/")[2].lower(): name for name in _zones()}
    city = cities.get(zone.text.rpartition("/")[2].replace(" ", "_").lower())
    is_abbreviation = "/" not in zone.text and len(zone.text) < 5  # `PST` is not a typo for `EST`
    yield unknown_name(
        codes.INVALID_TIMEZONE,
        zone.span,
        f"`{zone.text}` is not an IANA time zone",
        zone.text,
        [] if city or is_abbreviation else _zones(),
        otherwise=f"did you mean `{city}`?" if city else "write one like `Europe/Lisbon`",
    )


@cache
def _zones() -> list[str]:
    """From the `tzdata` package and not the system's, so that every machine agrees."""
    from importlib.resources import files

    return sorted(files("tzdata").joinpath("zones").read_text("ascii").split())


def _exit_if(
    project: ir.Project, step: ir.CallAgent | ir.CallFlow | ir.CallTool
) -> Iterator[Diagnostic]:
    def misplaced(what: str) -> Diagnostic:
        return codes.MISPLACED_EXIT_IF.at(
            where,
            f"`exit_if` cannot end {what}",
            help="remove it; to act on a slot afterwards, branch on it under `next`",
        )

    where: Span = step.exit_if[0].source.span
    if isinstance(step, ir.CallTool):
        yield misplaced(f"the tool `{step.tool.text}`, which ends when it answers")
    elif isinstance(step, ir.CallFlow):
        if step.flow.text in project.flows:
            yield misplaced(f"the flow `{step.flow.text}`, which ends at its last step")
    elif isinstance(project.agents.get(step.agent.text), ir.ExternalAgent):
        yield misplaced(f"the A2A agent `{step.agent.text}`, which ends with its task")
    elif not can_hold(trees := [c.tree for c in step.exit_if if c.tree is not None]):
        several = len(trees) > 1
        yield codes.IMPOSSIBLE_EXIT_IF.at(
            where,
            f"{'these conditions never hold together' if several else 'this never holds'},"
            f" so `{step.agent.text}` never ends",
            help="all of them must hold; join alternatives with `or`" if several else None,
        )
