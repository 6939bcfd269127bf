"""What a picture of a flow shows, whatever draws it."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from flowc import ir

Kind = Literal["start", "end", "collect", "say", "action", "set", "choice", "flow", "tool", "agent"]

_LONGEST_TEXT = 300  # characters


class Node(NamedTuple):
    id: str  # made here, and so safe in any syntax
    kind: Kind
    title: str
    caption: str = ""  # what sort of step it is
    notes: tuple[str, ...] = ()
    step: str | None = None
    opens: str | None = None  # the flow that it calls or links to
    written_id: str | None = None

    @property
    def heading(self) -> str:
        tells_more = self.written_id not in (None, self.title)
        return f"{self.caption} · {self.written_id}" if tells_more else self.caption

    @property
    def lines(self) -> list[str]:
        texts = (self.heading, self.title, *self.notes)
        return [line for text in texts for line in wrapped(text)]


class Arrow(NamedTuple):
    source: str
    target: str
    label: str = ""
    between_flows: bool = False


class Chart(NamedTuple):
    """One flow. Its first node is its start."""

    flow: str
    nodes: list[Node]
    arrows: list[Arrow]


def charts_of(project: ir.Project, flows: Sequence[ir.Flow]) -> list[Chart]:
    return [chart_of(project, flow, f"f{n}_") for n, flow in enumerate(flows)]


def chart_of(project: ir.Project, flow: ir.Flow, prefix: str = "") -> Chart:
    ids = {name: f"{prefix}s{n}" for n, name in enumerate(flow.steps)}
    start = Node(f"{prefix}start", "start", "start", notes=_guard(flow))
    nodes, arrows = [start], []
    if first := next(iter(ids.values()), None):
        arrows.append(Arrow(start.id, first))
    for name, step in flow.steps.items():
        node = _node(ids[name], step, project)
        nodes.append(node._replace(step=name, written_id=step.id and step.id.text))
        # An end for each step that has one: lines to a shared end would cross the chart.
        end = Node(f"{ids[name]}_end", "end", "end")
        if any(edge.target is None for edge in step.edges):
            nodes.append(end)
        for edge in step.edges:
            target = end.id if edge.target is None else ids[edge.target]
            arrows.append(Arrow(ids[name], target, edge_label(step, edge)))
    return Chart(flow.id.text, nodes, arrows)


def edge_label(step: ir.Step, edge: ir.Edge) -> str:
    otherwise = "else" if len(step.edges) > 1 else ""
    return edge.condition.source.text if edge.condition else otherwise


def crossings(charts: Sequence[Chart]) -> Iterator[Arrow]:
    """The calls and links that lead from one of these charts to another."""
    starts = {chart.flow: chart.nodes[0].id for chart in charts}
    for chart in charts:
        for node in chart.nodes:
            if node.opens is not None and node.opens in starts:
                yield Arrow(node.id, starts[node.opens], node.caption, True)


def wrapped(text: str, width: int = 42) -> list[str]:
    """Lines of printable characters. Only a name too long for one is broken, after a `_`."""
    words = " ".join(text.split())
    if len(words) > _LONGEST_TEXT:
        words = f"{words[:_LONGEST_TEXT]}…"
    printable = "".join(c if c.isprintable() else "\ufffd" for c in words)
    lines = [""]
    for word in re.findall(r"\S+ ?", printable):
        is_long = len(word.rstrip()) > width
        for piece in re.split(r"(?<=_)", word) if is_long else [word]:
            if len((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines if line.strip()]


def _guard(flow: ir.Flow) -> tuple[str, ...]:
    if isinstance(flow.guard, bool):
        return () if flow.guard else ("by call or link only",)
    return (f"if {flow.guard.source.text}",)


def _node(id: str, step: ir.Step, project: ir.Project) -> Node:
    match step:
        case ir.Collect():
            rules = [f"rejects {r.condition.source.text}" for r in step.rejections]
            return Node(id, "collect", step.slot.text, "collect", tuple(rules))
        case ir.Listen():
            return Node(id, "collect", "action_listen", "wait")
        case ir.Say():
            return Node(id, "say", step.response.text, "say")
        case ir.RunAction():
            return Node(id, "action", step.action.text, "action")
        case ir.RunComputed():
            return Node(id, "action", step.source.text, "action")
        case ir.SetSlots():
            assignments = tuple(map(_assignment, step.assignments))
            if len(assignments) == 1:
                return Node(id, "set", assignments[0], "set")
            return Node(id, "set", f"{len(assignments)} slots", "set", assignments)
        case ir.CallFlow():
            return Node(id, "flow", step.flow.text, "call", opens=step.flow.text)
        case ir.Link():
            return Node(id, "flow", step.flow.text, "link", opens=step.flow.text)
        case ir.CallTool():
            return Node(id, "tool", step.tool.text, f"tool on {step.server.text}")
        case ir.CallAgent():
            return _agent(id, step, project.agents[step.agent.text])
    return Node(id, "choice", "noop", "choose")


def _assignment(assignment: ir.Assignment) -> str:
    value = json.dumps(assignment.value, ensure_ascii=False)
    return f"{assignment.slot.text} = {value}"


def _agent(id: str, step: ir.CallAgent, agent: ir.Agent) -> Node:
    if not isinstance(agent, ir.ReActAgent):
        return Node(id, "agent", step.agent.text, "A2A agent")
    notes = [f"uses {_tools(connection)}" for connection in agent.connections]
    notes += [f"until {condition.source.text}" for condition in step.exit_if]
    return Node(id, "agent", step.agent.text, "ReAct agent", tuple(notes))


def _tools(connection: ir.Connection) -> str:
    names = ", ".join(tool.text for tool in connection.include_tools or ())
    return f"{names or 'tools'} on {connection.server.text}"
