"""Which steps and branches of the project's own flows the tests have taken."""

from collections.abc import Coroutine, Iterator, Sequence
from typing import Any, NamedTuple, cast

from flowc import ir
from flowc.testing.cases import Result
from flowc.testing.display import Display
from flowc_runtime import Step, Turn
from flowc_runtime.sourcemap import FlowSource, flow_source
from flowc_runtime.spec.flow import FlowStep
from flowc_runtime.spec.program import Program


class Item(NamedTuple):
    file: str
    line: int
    kind: str  # "step" or "branch"
    description: str
    taken: bool


class Coverage:
    """Make it before the tests run: it watches the steps of the compiled package."""

    def __init__(self, project: ir.Project, package: str) -> None:
        program = Program(package)
        self._flows: dict[str, FlowSource] = {}
        self._returns: set[tuple[str, int]] = set()  # flow, line of Python
        for flow in project.own_flows():
            if source := flow_source(package, flow.id.text):
                self._flows[flow.id.text] = source
                for step in program.flow(flow.id.text).steps.values():
                    self._watch(step)

    def _watch(self, step: FlowStep) -> None:
        """Two branches may lead to one step, so only the `return` tells which was taken."""
        body = step.body

        async def watched(turn: Turn[Any]) -> Step:
            running = cast(Coroutine[Any, Any, Step], body(turn))
            frame = running.cr_frame  # type: ignore[attr-defined]
            target = await running
            self._returns.add((step.place.flow, frame.f_lineno))
            return target

        step.body = watched

    def items(self, results: Sequence[Result]) -> Iterator[Item]:
        """A step counts once a conversation has arrived at it."""
        started, arrived = set(), set()
        for event in (event for result in results for event in result.events):
            if event["event"] == "flow_started":
                started.add(event["flow_id"])
            elif event["event"] == "step":
                arrived.add((event["flow_id"], event["next"]))
        for flow, source in self._flows.items():
            for number, (name, step) in enumerate(source.steps.items()):
                taken = (flow, name) in arrived or (number == 0 and flow in started)
                what = f"step `{step.id}` of `{flow}`"
                yield Item(source.file, step.lines[0], "step", what, taken)
                for branch in step.branches if len(step.branches) > 1 else ():
                    if branch.python_line is not None:
                        target = source.steps[branch.target].id if branch.target else "END"
                        what = f"branch from `{step.id}` to `{target}` of `{flow}`"
                        taken = (flow, branch.python_line) in self._returns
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
