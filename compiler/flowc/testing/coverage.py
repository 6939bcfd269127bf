"""Which steps and branches of the project's own flows the tests have taken."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flowc import ir
from flowc.testing.cases import Result
from flowc.testing.display import Display
from flowc_runtime.sourcemap import flow_source


class Item(NamedTuple):
    file: str
    line: int
    kind: str  # "step" or "branch"
    description: str
    taken: bool


class Coverage:
    def __init__(self, project: ir.Project, package: str) -> None:
        ids = (flow.id.text for flow in project.own_flows())
        self._flows = {id: source for id in ids if (source := flow_source(package, id))}

    def items(self, results: Sequence[Result]) -> Iterator[Item]:
        """A step counts once a conversation has arrived at it."""
        started, arrived, edges = set(), set(), set()
        for event in (event for result in results for event in result.events):
            if event["event"] == "flow_started":
                started.add(event["flow_id"])
            elif event["event"] == "step":
                arrived.add((event["flow_id"], event["next"]))
                if known := self._flows.get(event["flow_id"]):
                    edge = known.steps[event["step"]].edge_taken(event)
                    edges.add((event["flow_id"], event["step"], edge))
        for flow, source in self._flows.items():
            for number, (name, step) in enumerate(source.steps.items()):
                taken = (flow, name) in arrived or (number == 0 and flow in started)
                what = f"step `{step.id}` of `{flow}`"
                yield Item(source.file, step.lines[0], "step", what, taken)
                for edge, branch in enumerate(step.branches if step.branches[1:] else ()):
                    if branch.python_line is not None:
                        target = source.steps[branch.target].id if branch.target else "END"
                        what = f"branch from `{step.id}` to `{target}` of `{flow}`"
                        taken = (flow, name, edge) in edges
                        yield Item(source.file, branch.line, "branch", what, taken)

    def text(self, results: Sequence[Result], display: Display) -> str:
        items = sorted(self.items(results))
        lines = [
            f"  {display.place(item.file, item.line)}: {item.description}"
            for item in items
            if not item.taken
        ]
        shares = []
        for kind, plural in (("step", "steps"), ("branch", "branches")):
            if taken := [item.taken for item in items if item.kind == kind]:
                percent = 100 * sum(taken) // len(taken)
                shares.append(f"{sum(taken)} of {len(taken)} {plural} ({percent}%)")
        total = f"Coverage: {', '.join(shares) or 'the project has no steps'}."
        return "\n".join(["Never taken:", *lines, total] if lines else [total])
