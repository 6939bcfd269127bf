"""A project that compiled, open for conversations."""

from functools import cache

from flowc import ir
from flowc.analysis import Analysis
from flowc.build import Build
from flowc_runtime.engine.ports import AgentRunner
from flowc_runtime.host.services import Options, Services
from flowc_runtime.sourcemap import StepSource, flow_source
from flowc_runtime.spec.agents import AgentSpec, ExternalAgent
from flowc_runtime.spec.program import Program


class _Unpushed(Services):
    def agent(self, spec: AgentSpec) -> AgentRunner:
        if isinstance(spec, ExternalAgent):  # nothing here could receive a push
            spec = spec._replace(push_notification_url=None)
        return super().agent(spec)


class Running:
    def __init__(self, analysis: Analysis, offline: bool) -> None:
        self.analysis, self.project = analysis, analysis.project
        self.build = Build(analysis.project)
        self.program = Program(self.build.package)
        self.why_offline = _why_offline(self.program, offline)
        options = Options(offline=self.why_offline is not None)
        self.services = _Unpushed(self.program, options)
        self.steps = cache(self._steps)

    def _steps(self, flow: str) -> dict[str, tuple[ir.Step, StepSource]]:
        """In the order of the file, by function name, which is how events and frames name them."""
        if (source := flow_source(self.build.package, flow)) is None:
            return {}
        functions = {step.id: (function, step) for function, step in source.steps.items()}
        return {
            functions[name][0]: (step, functions[name][1])
            for name, step in self.project.flows[flow].steps.items()
        }

    async def close(self) -> None:
        try:
            await self.services.closing.aclose()
        finally:
            self.build.close()


def _why_offline(program: Program, asked_for: bool) -> str | None:
    if asked_for:
        return "the inspector was started with --offline"
    return Services(program, Options()).why_offline()
