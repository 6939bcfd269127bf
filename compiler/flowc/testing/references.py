"""Checks what a test file names against the project, and its stubs against the lock."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from flowc import ir
from flowc.diagnostics import Code, Span
from flowc.diagnostics.codes import names as codes
from flowc.diagnostics.codes.loading import INVALID_VALUE
from flowc.diagnostics.codes.tools import UNKNOWN_TOOL
from flowc.diagnostics.suggest import unknown_name
from flowc.load.context import Context
from flowc.load.nodes import Text
from flowc.testing.cases import Exchange
from flowc.testing.files import ActionStub, CaseFile, ToolStub, WithStubs
from flowc.testing.stubs import misfit
from flowc_runtime import Clarify, Command, SetSlot, StartFlow
from flowc_runtime.engine.builtins import ACTIONS


class Names:
    """An unknown name is a warning, as a test may use one on purpose.

    What flowc's own kinds of stub get wrong is an error.
    """

    def __init__(self, project: ir.Project, context: Context) -> None:
        self._project = project
        self._report = context.report
        actions = {*project.actions, *ACTIONS, *project.responses}
        self._known: dict[str, tuple[Code, Collection[str]]] = {
            "slot": (codes.UNKNOWN_SLOT, project.slots),
            "flow": (codes.UNKNOWN_FLOW, project.flows),
            "response": (codes.UNKNOWN_RESPONSE, project.responses),
            "action": (codes.UNKNOWN_ACTION, actions),
            "agent": (codes.UNKNOWN_AGENT, project.agents),
        }
        if all(server in project.lock.servers for server in project.servers):
            locked = [(s, tool) for s in project.servers for tool in project.lock.servers[s]]
            tools = [name for s, tool in locked for name in (tool, f"{s}.{tool}")]
            self._known["tool"] = (UNKNOWN_TOOL, tools)

    def check_exchange(self, exchange: Exchange) -> None:
        for slot in exchange.set_slots or ():
            self._check("slot", slot, slot.span, strict=True)
        for group in exchange.expected:
            for expectation in group:
                for kind, name in expectation.names:
                    self._check(kind, name, name.span)

    def check_command(self, text: Text, command: Command) -> None:
        match command:
            case SetSlot(name):
                self._check("slot", name, _span_in(text, name))
            case StartFlow(id):
                self._check("flow", id, _span_in(text, id))
            case Clarify(ids):
                for id in ids:
                    self._check("flow", id, _span_in(text, id))

    def guarantees(self, names: list[Text]) -> list[str]:
        known = self._project.guarantees
        for name in (name for name in names if name not in known):
            message = f"guarantees.yml has no guarantee `{name}`"
            found = unknown_name(INVALID_VALUE, name.span, message, name, known)
            self._report(replace(found, severity="error" if known else "warning"))
        return list(map(str, names))

    def check_file(self, file: CaseFile) -> None:
        for fixture in file.fixtures.values():
            for slot in fixture:
                self._check("slot", slot, slot.span)
        for owner in (file, *file.test_cases):
            self._check_stubs(owner, file)

    def _check_stubs(self, owner: WithStubs, file: CaseFile) -> None:
        for key, stubs in (owner.stub_custom_actions or {}).items():
            self._check("action", *self._stubbed(key, file))
            for stub in stubs:
                self._check_action_stub(stub)
        for key, results in (owner.stub_mcp_tools or {}).items():
            self._check_tool_stub(*self._stubbed(key, file), results)
        for key, replies in (owner.stub_agents or {}).items():
            self._check("agent", *self._stubbed(key, file), strict=True)
            for slot in (slot for reply in replies for slot in reply.slots or ()):
                self._check("slot", slot, slot.span, strict=True)

    def _check(self, kind: str, name: str, span: Span, strict: bool = False) -> None:
        code, known = self._known.get(kind, (INVALID_VALUE, [name]))
        if name not in known:
            found = unknown_name(code, span, f"no {kind} is named `{name}`", name, known)
            self._report(replace(found, severity="error" if strict else "warning"))

    def _stubbed(self, key: Text, file: CaseFile) -> tuple[str, Span]:
        """The name in a stub's key, which may be `<case>::<name>`."""
        case, _, name = key.rpartition("::")
        cases = [each.test_case for each in file.test_cases]
        if case and cases and case not in cases:
            message = f"this file has no test case named `{case}`"
            span = key.span_of(0, len(case))
            found = unknown_name(INVALID_VALUE, span, message, case, cases)
            self._report(replace(found, severity="warning"))
        return name, key.span_of(len(key) - len(name), len(key))

    def _check_action_stub(self, stub: ActionStub) -> None:
        entries: list[dict[Any, Any]] = [*stub.events, *stub.responses]
        for entry in entries:
            kind = "slot" if entry.get("event") == "slot" else "response"
            name = entry.get("name" if kind == "slot" else "response")
            if isinstance(name, Text):
                self._check(kind, name, name.span)

    def _check_tool_stub(self, name: str, span: Span, results: Sequence[ToolStub]) -> None:
        lock, servers = self._project.lock, self._project.servers
        server = next((s for s in servers if name.startswith(f"{s}.")), None)
        tool = name if server is None else name[len(server) + 1 :]
        candidates = [*servers] if server is None else [server]
        locked = [found for s in candidates if (found := lock.tool(s, tool))]
        if not locked and all(s in lock.servers for s in candidates):
            known = [t for s in candidates for t in lock.servers[s]]
            if server is not None or "." in name:
                known = [f"{s}.{t}" for s in lock.servers for t in lock.servers[s]]
            message = f"flowc.lock has no tool `{name}`"
            self._report(unknown_name(UNKNOWN_TOOL, span, message, name, known))
        for found in locked:
            for result in results:
                if not (result.is_error or result.error) and "outputSchema" in found.entry:
                    self._check_result(tool, found.entry["outputSchema"], result)

    def _check_result(self, tool: str, schema: object, result: ToolStub) -> None:
        problem: str | None = "it has no `structuredContent`"
        if result.structured is not None:
            problem = misfit(schema, result.structured)
        if problem and not result.broken:
            message = f"`{tool}` could not return this: {problem}"
            help = "its output schema is in flowc.lock"
            span = result.at_key("structuredContent")
            self._report(INVALID_VALUE.at(span, message, help=help))


def _span_in(text: Text, name: str) -> Span:
    start = text.find(name)
    return text.span_of(start, start + len(name))
