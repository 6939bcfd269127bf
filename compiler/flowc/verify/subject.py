"""Where a guarantee applies, and which slots and flows can bear on it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache, cached_property

from flowc import ir
from flowc.explore import conditions
from flowc.facts.questions import filled_into
from flowc.ir.graph import reachable
from flowc.ir.guarantees import ARGUMENT, means, runs
from flowc.ir.shape import Shape
from flowc.verify.runs import Runs
from flowc_grammar import conditions as tree
from flowc_grammar.conditions import Expression
from flowc_runtime.spec import patterns


class Subject:
    def __init__(self, runs: Runs, guarantee: ir.Guarantee) -> None:
        self.runs, self.project, self.guarantee = runs, runs.project, guarantee
        self.requires = guarantee.requires.tree if guarantee.requires else None
        self.by = guarantee.confirmed.by.text if guarantee.confirmed else None
        self.values = (
            [slot.text for slot in guarantee.confirmed.values] if guarantee.confirmed else []
        )
        self.roots = sorted(self.project.flows.keys() - {patterns.COLLECT_INFORMATION})
        self.written_by = cache(self._written_by)
        self.held_by = cache(self._held_by)

    @cached_property
    def calls(self) -> list[ir.CallTool]:
        """The steps that call `before`, if it is a tool."""
        before = self.guarantee.before
        return [s for s in self.project.tool_calls() if means(before, s.tool.text, s.server.text)]

    def tools_of(self, agent: str, name: ir.Name | None) -> Iterator[tuple[str, str]]:
        """The tools of that name that an agent is offered, each with its server."""
        found = self.project.agents[agent]
        if name is None or not isinstance(found, ir.ReActAgent):
            return
        for connection in found.connections:
            server = connection.server.text
            locked = self.project.lock.servers.get(server)
            for tool in dict.fromkeys([name.text, name.text.removeprefix(f"{server}.")]):
                is_there = tool in locked if locked is not None else not self._is_taken(tool)
                is_denied = any(means(each, tool, server) for each in found.deny)
                if is_there and connection.offers(tool) and not is_denied:
                    yield tool, server

    def _is_taken(self, name: str) -> bool:
        """A server that is not locked may have any tool, but hardly one of such a name."""
        project = self.project
        is_qualified = name.partition(".")[0] in project.servers and "." in name
        return is_qualified or any(
            name in t for t in (project.actions, project.agents, project.responses)
        )

    def running(self, name: ir.Name | None) -> list[str]:
        """The flows in whose runs it may run."""

        def does(root: str) -> bool:
            for step in self.runs.steps(root):
                if any(means(name, *each) for each in runs(step)):
                    return True
                if isinstance(step, ir.CallAgent) and any(self.tools_of(step.agent.text, name)):
                    return True
            return name is not None and name.text in self.runs.named_by(root)

        return list(filter(does, self.roots)) if name else []

    def leading_to(self, roots: Collection[str]) -> set[str]:
        """These flows, and those that link to them."""
        return reachable(roots, self._linked_from.__getitem__)

    @cached_property
    def _linked_from(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for root in self.roots:
            for flow in self.runs.links(root):
                found[flow].append(root)
        return found

    @cached_property
    def sites(self) -> set[str]:
        return self.leading_to(self.running(self.guarantee.before))

    @cached_property
    def slots(self) -> list[str]:
        """Those that the guarantee itself reads. A tool's arguments count as slots."""
        tests = filter(None, [self.requires, *map(self.requires_at, self.calls)])
        read = [name for test in tests for name in conditions.slots_in(test)]
        return list(dict.fromkeys([*read, *filter(None, [self.by]), *self.values]))

    def requires_at(self, step: ir.CallTool, opaque: Collection[str] = ()) -> Expression | None:
        """`requires`, with each argument but the `opaque` ones read from its slot."""
        sent = {each.param.text: each.slot.text for each in step.inputs}

        def change(node: Expression) -> Expression:
            match node:
                case tree.Name(parts=("slots", str(name), *path)) if name.startswith(ARGUMENT):
                    if (parameter := name.removeprefix(ARGUMENT)) not in sent:
                        return node if path else tree.Constant(0, 0, None)
                    if parameter not in opaque:
                        return replace(node, parts=("slots", sent[parameter], *path))
            return node

        return self.requires and tree.rewrite(self.requires, change)

    def parameters(self) -> Iterator[tuple[str, Shape]]:
        """The locked schema of each argument that `requires` reads."""
        for server, tools in self.project.lock.servers.items():
            for tool in (t for t in tools.values() if means(self.guarantee.before, t.name, server)):
                for name, _ in self.guarantee.arguments:
                    if shape := tool.parameters.fields.get(name):
                        yield ARGUMENT + name, shape

    def tested_in(self, roots: Collection[str]) -> list[str]:
        flows = {flow.id.text: flow for root in sorted(roots) for flow in self.runs.flows(root)}
        tests = (test for flow in flows.values() for test in conditions.of_flow(flow))
        return list(dict.fromkeys(name for test in tests for name in conditions.slots_in(test)))

    def bearing_on(self, slots: Collection[str]) -> list[str]:
        """The flows that can run `before` or `after`, or write or hold one of these slots."""
        found = [
            root
            for root in self.roots
            if not (
                self.written_by(root).isdisjoint(slots) and self.held_by(root).isdisjoint(slots)
            )
        ]
        return sorted(self.sites | self.leading_to([*found, *self.running(self.guarantee.after)]))

    def _written_by(self, root: str) -> frozenset[str]:
        written = {slot.text for step in self.runs.steps(root) for slot in step.writes}
        for power in self.runs.python(root).values():
            wipes = "reset_slots" in power.events
            written.update(self.project.slots if wipes else power.fills | power.clears)
        if "action_reset_routing" in self.runs.named_by(root):
            written.update(self.project.slots)
        return frozenset(written)

    def _held_by(self, root: str) -> frozenset[str]:
        """The slots that a run may come to own, beyond those that it collects."""
        held: set[str] = set()
        if patterns.is_pattern(root):
            return frozenset()
        for step in self.runs.steps(root):
            if isinstance(step, ir.SetSlots):
                held.update(slot.text for slot in step.writes)
            elif isinstance(step, ir.CallTool):
                held.update(each.slot.text for each in step.inputs)
            elif isinstance(step, ir.Collect) and self.runs.is_confirmation(step):
                response = self.project.responses.get(step.ask or "")
                is_open = step.ask_action or self.runs.collect_pattern
                if is_open or (response and any(v.jinja for v in response.variations)):
                    return frozenset(self.project.slots)
                held.update(filled_into(self.project, step.ask))
        # Across a link, it also holds what the confirmations before it showed.
        return frozenset(self.project.slots if self._linked_from.get(root) else held)
