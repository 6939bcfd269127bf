"""Tools and servers against the lock: is each one known?"""

from collections.abc import Iterator

from flowc import ir
from flowc.diagnostics import Diagnostic, Span
from flowc.diagnostics.codes import tools as codes
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc.diagnostics.wording import some_of

IF_NEW = "if the tool is new, run `flowc lock`"


def check(project: ir.Project) -> Iterator[Diagnostic]:
    if project.lock.damaged:
        return
    calls = list(project.tool_calls())
    yield from _unchecked_servers(project, calls)
    yield from _unknown_tools(project, calls)
    yield from _uncallable(project, calls)
    if not project.partial:
        yield from _settings(project, calls)


def _unchecked_servers(project: ir.Project, calls: list[ir.CallTool]) -> Iterator[Diagnostic]:
    used = {call.server.text for call in calls}
    for agent in project.agents.values():
        if isinstance(agent, ir.ReActAgent):
            used.update(connection.server.text for connection in agent.connections)
    for name, server in project.servers.items():
        if name in used and name not in project.lock.servers:
            yield codes.UNCHECKED_TOOLS.at(
                server.name.span,
                f"`{name}` is not in flowc.lock, so its tools are unchecked",
                help="start the server and run `flowc lock`",
            )


def _unknown_tools(project: ir.Project, calls: list[ir.CallTool]) -> Iterator[Diagnostic]:
    locked = {n: t for n, t in project.lock.servers.items() if n in project.servers}
    for call in calls:
        name, tools = call.tool.text, locked.get(call.server.text)
        if tools is None or name in tools:
            continue
        message = f"`{call.server.text}` has no tool named `{name}`"
        if other := next((s for s in locked if name in locked[s]), None):
            help = f"`{other}` has one: did you mean `mcp_server: {other}`?"
            yield codes.UNKNOWN_TOOL.at(call.tool.span, message, help=help)
            continue
        offered = f"it has {some_of(tools)}; " if tools else ""
        yield unknown_name(
            codes.UNKNOWN_TOOL,
            call.tool.span,
            message,
            name,
            tools,
            otherwise=offered + IF_NEW,
            if_unsure=IF_NEW,
        )


def _uncallable(project: ir.Project, calls: list[ir.CallTool]) -> Iterator[Diagnostic]:
    for server, tools in project.lock.servers.items():
        for name in (name for name, tool in tools.items() if tool.needs_task):
            message = f"`{name}` runs only as an MCP task, so every call of it fails"
            for call in calls:
                if (call.server.text, call.tool.text) == (server, name):
                    help = "ask the server's owner to make its `taskSupport` `optional`"
                    yield codes.UNCALLABLE_TOOL.at(call.tool.span, message, help=help)
            for agent, span in project.offering(server, name):
                if {name, f"{server}.{name}"}.isdisjoint(each.text for each in agent.deny):
                    help = "leave it out, with `include_tools` or `exclude_tools`"
                    yield codes.UNCALLABLE_TOOL.at(span, message, help=help)


def _settings(project: ir.Project, calls: list[ir.CallTool]) -> Iterator[Diagnostic]:
    lock = project.lock
    pairs = {(s, tool) for s in project.servers for tool in lock.servers.get(s, ())}
    pairs |= {(call.server.text, call.tool.text) for call in calls}
    qualified = {f"{server}.{tool}" for server, tool in pairs}
    unlocked = [server for server in project.servers if server not in lock.servers]

    def report(entry: str, span: Span, known: set[str], bare: bool) -> Iterator[Diagnostic]:
        # A server that is not locked may have any tool: only a near miss is a sign.
        unsure = any(bare or entry.startswith(f"{server}.") for server in unlocked)
        if entry not in known and (not unsure or suggest(entry, known)):
            message = f"no server has a tool `{entry}`"
            yield unknown_name(codes.UNKNOWN_TOOL_IN_SETTINGS, span, message, entry, known)

    either = qualified | {tool for _, tool in pairs}
    for entry, span in project.repeatable_tools.items():
        yield from report(entry, span, either, bare="." not in entry)
    for (server, tool), (_, span) in lock.supplied.items():
        yield from report(f"{server}.{tool}", span, qualified, bare=False)
