"""An agent's `confirm` and `deny`: a name that matches nothing would guard nothing."""

from collections.abc import Iterator
from dataclasses import replace

from flowc import ir
from flowc.check.tools.names import IF_NEW
from flowc.diagnostics import Diagnostic
from flowc.diagnostics.codes.models import CONFLICTING_PERMISSION, UNKNOWN_PERMISSION
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc.diagnostics.wording import some_of


def check(project: ir.Project) -> Iterator[Diagnostic]:
    if project.partial or project.lock.damaged:
        return
    for agent in project.agents.values():
        if isinstance(agent, ir.ReActAgent) and (agent.confirm or agent.deny):
            yield from _check_agent(project, agent)


def _check_agent(project: ir.Project, agent: ir.ReActAgent) -> Iterator[Diagnostic]:
    known, offered, open_ended = _tools(project, agent)
    custom = project.python.find(agent.module.text if agent.module else None)
    in_class = custom.module.strings if custom else set()  # the names of its own tools are there
    for entry in (*agent.confirm, *agent.deny):
        name = entry.text
        if name in known or name in in_class:
            continue
        # A server that is not locked may have any tool: only a near miss is a sign.
        if open_ended and not suggest(name, known):
            continue
        found = unknown_name(
            UNKNOWN_PERMISSION,
            entry.span,
            f"the agent `{agent.name.text}` has no tool named `{name}`",
            name,
            known,
            otherwise=f"it has {some_of(sorted(n for n in offered if '.' not in n))}; {IF_NEW}",
            if_unsure=IF_NEW,
        )
        unsure = open_ended or agent.module
        yield replace(found, severity="warning") if unsure else found

    denied = {entry.text for entry in agent.deny}
    for entry in agent.confirm:
        name = entry.text
        if {name, name.partition(".")[2]} & denied:
            reason = "`deny` names it too"
        elif name in known and name not in offered and name not in in_class:
            reason = "the agent's `connections` leave it out"
        else:
            continue
        yield CONFLICTING_PERMISSION.at(
            entry.span,
            f"the user is never asked about `{name}`, because {reason}",
            help="take it out of `confirm`, or let the agent use it",
        )


def _tools(project: ir.Project, agent: ir.ReActAgent) -> tuple[set[str], set[str], bool]:
    """The names known, those that pass the filters, and whether there may be others."""
    offered = {
        f"set_slot_{slot}"
        for _, step in project.own_steps()
        if isinstance(step, ir.CallAgent) and step.agent.text == agent.name.text
        for slot in step.exit_slots
    }
    known, open_ended = set(offered), False
    for server, include, exclude in agent.connections:
        included = None if include is None else {tool.text for tool in include}
        excluded = {tool.text for tool in exclude or ()}
        locked = project.lock.servers.get(server.text)
        if included and locked:  # a misspelling there has its own diagnostic
            meant = (suggest(name, locked) for name in included - locked.keys())
            included |= {near.name for near in meant if near}
        open_ended |= locked is None and included is None
        for tool in {*(locked or ()), *(included or ()), *excluded}:
            names = {tool, f"{server.text}.{tool}"}
            known |= names
            if tool not in excluded and (included is None or tool in included):
                offered |= names
    return known, offered, open_ended
