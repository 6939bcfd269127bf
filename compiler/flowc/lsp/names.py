"""The names that may stand at a place, and what to say of each."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flowc import ir
from flowc.check.patterns import ALL_FIELDS
from flowc.lock import Shape
from flowc.lsp.places import Kind, Place, Within
from flowc_runtime.spec import builtin_names

_STRUCTURED = "structuredContent"
_MOST_VARIATIONS = 5


class Named(NamedTuple):
    kind: Kind
    name: str
    within: Within = ()


class Description(NamedTuple):
    summary: str  # a few words
    details: str = ""


def names_for(project: ir.Project, place: Place) -> Iterator[Named]:
    for kind in place.kinds:
        owners = [place.within]
        if kind == "tool" and not place.within:
            owners = [(server,) for server in project.lock.servers]
        for within in owners:
            yield from (Named(kind, n, within) for n in _names(project, kind, within))


def _names(project: ir.Project, kind: Kind, within: Within) -> Iterable[str]:
    owner = str(within[0]) if within else ""
    match kind:
        case "slot":
            return project.slots
        case "operand":
            return (f"slots.{slot}" for slot in project.slots)
        case "value":
            slot = project.slots.get(owner)
            return map(str, slot.values if slot else ())
        case "context field":
            return sorted(ALL_FIELDS)
        case "response":
            return project.responses
        case "action":
            return [*project.actions, *sorted(builtin_names.ACTIONS - {*project.actions})]
        case "flow":
            return project.flows
        case "step":
            steps = project.flows[owner].steps if owner in project.flows else {}
            return [*(name for name, step in steps.items() if step.id), "END"]
        case "agent":
            return project.agents
        case "server":
            return project.servers
        case "model group":
            return project.model_groups
        case "tool":
            return project.lock.servers.get(owner, {})
        case "field" if len(within) == 2:
            return [*[_STRUCTURED] * bool(_result(project, within)), "content"]
        case "field" | "parameter":
            shape = _holder(project, kind, within)
            return shape.fields if shape else ()
        case "path":
            fields = _names(project, "field", (*within, _STRUCTURED))
            return [*(f"result.{_STRUCTURED}.{f}" for f in fields), "result.content"]


def _result(project: ir.Project, within: Within) -> Shape | None:
    return project.lock.result(str(within[0]), str(within[1]))


def _holder(project: ir.Project, kind: Kind, within: Within) -> Shape | None:
    """The object that has a parameter or a field."""
    if kind == "parameter":
        tool = project.lock.tool(*map(str, within))
        return tool.parameters if tool else None
    shape = _result(project, within) if within[2:3] == (_STRUCTURED,) else None
    for key in within[3:]:
        shape = shape and shape.child(key)
    return shape


def describe(project: ir.Project, named: Named) -> Description:
    kind, name, within = named
    match kind:
        case "slot" | "operand":
            return _slot(project.slots[name.removeprefix("slots.") if kind == "operand" else name])
        case "response":
            variations = project.responses[name].variations[:_MOST_VARIATIONS]
            texts = (each.text.text.strip() for each in variations if each.text)
            return Description("response", "\n\n".join(texts))
        case "action":
            origin = "custom" if name in project.actions else "built-in"
            return Description(f"{origin} action")
        case "flow":
            flow = project.flows[name]
            collects = _listed("Collects", flow.collects)
            return Description("flow", _paragraphs(flow.description, collects))
        case "step":
            return Description(f"{'the end' if name == 'END' else 'step'} of {within[0]}")
        case "agent":
            agent = project.agents[name]
            protocol = "A2A" if isinstance(agent, ir.ExternalAgent) else "ReAct"
            return Description(f"{protocol} sub-agent", agent.description)
        case "server":
            tools = _listed("Tools", project.lock.servers.get(name, ()))
            return Description("MCP server", tools or "Not in flowc.lock.")
        case "tool":
            return _tool(project, str(within[0]), name)
        case "path":
            _, *keys, last = name.split(".", 2)
            return describe(project, Named("field", last, (*within, *keys)))
        case "field" if len(within) == 2:
            return Description("object" if name == _STRUCTURED else "the result's text")
        case "field" | "parameter":
            holder = _holder(project, kind, within)
            assert holder
            return _member(holder, name)
        case "value":
            return Description(f"a value of {within[0]}")
    return Description(kind)


def is_builtin(project: ir.Project, named: Named) -> bool:
    span = project.definitions.get(symbol) if (symbol := symbol_of(named)) else None
    if span is None:
        return named.kind == "action"
    return ir.Name(named.name, span).is_default


def symbol_of(named: Named) -> ir.Symbol | None:
    """What the resolver calls it, if it is a name that a project's YAML defines."""
    kind, name, within = named
    match kind:
        case "step":
            return ir.Symbol(kind, name, str(within[0]))
        case "slot" | "flow" | "response" | "action" | "agent" | "server" | "model group":
            return ir.Symbol(kind, name)
        case "operand":
            return ir.Symbol("slot", name.removeprefix("slots."))
    return None


def _slot(slot: ir.Slot) -> Description:
    return Description(
        f"{slot.type} slot",
        _paragraphs(
            _listed("Values", slot.values),
            "" if slot.initial is None else f"Starts as: {slot.initial}",
            "" if slot.model else "The model may not fill it.",
        ),
    )


def _tool(project: ir.Project, server: str, name: str) -> Description:
    tool, result = project.lock.servers[server][name], project.lock.result(server, name)

    def members(shape: Shape | None) -> list[str]:
        if shape is None:
            return []
        return [f"{field} ({_member(shape, field).summary})" for field in shape.fields]

    return Description(
        f"tool of {server}",
        _paragraphs(
            tool.description,
            _listed("Takes", members(tool.parameters)),
            _listed("Gives", members(result)),
        ),
    )


def _member(holder: Shape, name: str) -> Description:
    shape = holder.fields[name]
    return Description(
        shape.describe() + ("" if name in holder.required else ", optional"),
        _paragraphs(shape.description or "", _listed("Values", shape.enum or ())),
    )


def _listed(label: str, items: Iterable[object]) -> str:
    listing = ", ".join(map(str, items))
    return listing and f"{label}: {listing}"


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(text.strip() for text in texts if text)
