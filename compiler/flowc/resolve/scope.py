"""The names that a project defines, and the binding of each use to one of them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, TypeVar

from flowc import ir
from flowc.diagnostics import Code, Diagnostic, Severity, Span
from flowc.diagnostics.codes import names as codes
from flowc.diagnostics.suggest import unknown_name
from flowc.load import LoadedProject, Text
from flowc.load.endpoints import ModelConfig

T = TypeVar("T")

# For each kind of name: its code, what messages call it, and how to define one.
_UNKNOWN: dict[ir.Kind, tuple[Code, str, str]] = {
    "slot": (codes.UNKNOWN_SLOT, "slot", "declare it under `slots:` in the domain"),
    "flow": (codes.UNKNOWN_FLOW, "flow", "define it under `flows:` in a data file"),
    "agent": (codes.UNKNOWN_AGENT, "sub-agent", "define it under `sub_agents/`"),
    "response": (codes.UNKNOWN_RESPONSE, "response", "define it under `responses:` in the domain"),
    "action": (codes.UNKNOWN_ACTION, "action", "list it under `actions:` in the domain"),
    "server": (codes.UNKNOWN_SERVER, "MCP server", "list it under `mcp_servers:` in endpoints.yml"),
    "model group": (
        codes.UNKNOWN_MODEL_GROUP,
        "model group",
        "list it under `model_groups:` in endpoints.yml",
    ),
}


class Scope:
    def __init__(self, loaded: LoadedProject) -> None:
        self.loaded = loaded
        self.diagnostics: list[Diagnostic] = []
        self.models: list[ModelConfig] = []  # those in use
        self.references: list[ir.Reference] = []
        self.definitions: dict[ir.Symbol, Span] = {}
        own, defaults = loaded.own, loaded.defaults
        self.slots = self._define("slot", own.slots, defaults.slots)
        self.flows = self._define("flow", own.flows, defaults.flows)
        self.responses = self._define("response", own.responses, defaults.responses)
        self.agents = self._define("agent", loaded.agents)
        self.servers = self._define("server", loaded.mcp_servers)
        self.model_groups = self._define("model group", loaded.model_groups)
        # Older domains list their responses among the actions too.
        self.actions = self._define(
            "action",
            {
                name: name_of(name)
                for name in own.actions
                if not (name.startswith("utter_") and name in self.responses)
            },
        )
        self._names: dict[ir.Kind, Iterable[str]] = {
            "slot": self.slots,
            "flow": self.flows,
            "response": self.responses,
            "agent": self.agents,
            "server": self.servers,
            "model group": self.model_groups,
            "action": self.actions,
        }

    def _define(self, kind: ir.Kind, *tables: Mapping[Text, T]) -> dict[str, T]:
        """Merges tables. A name in an earlier one hides the same name in a later."""
        merged: dict[str, T] = {}
        for table in tables:
            for name, definition in table.items():
                if name not in merged:
                    merged[str(name)] = definition
                    self.definitions[ir.Symbol(kind, str(name))] = name.span
        return merged

    def defined(self, kind: ir.Kind, name: str) -> ir.Name:
        return ir.Name(name, self.definitions[ir.Symbol(kind, name)])

    def report(self, diagnostic: Diagnostic) -> None:
        self.diagnostics.append(diagnostic)

    def refer(self, kind: ir.Kind, name: ir.Name, flow: str | None = None) -> bool:
        """Records a use of a name, if the name is defined."""
        symbol = ir.Symbol(kind, name.text, flow)
        if found := symbol in self.definitions:
            self.references.append(ir.Reference(symbol, name.span))
        return found

    def use(
        self, kind: ir.Kind, written: Text | ir.Name, severity: Severity | None = None
    ) -> ir.Name:
        """Records a use of a name, or reports that there is no such name."""
        name = name_of(written) if isinstance(written, Text) else written
        if not self.refer(kind, name):
            self.unknown(kind, name, severity=severity)
        return name

    def unknown(
        self,
        kind: ir.Kind,
        name: ir.Name,
        *,
        among: Iterable[str] | None = None,
        help: str | None = None,
        severity: Severity | None = None,
    ) -> None:
        if name.text in self.loaded.hidden:
            return
        code, noun, how = _UNKNOWN[kind]
        if kind == "response" and name.text in self.actions:
            how = "that is a custom action, and only a response can be named here"
        message = f"no {noun} is named `{name.text}`"
        known = self._names[kind] if among is None else among
        found = unknown_name(code, name.span, message, name.text, known, otherwise=help or how)
        self.report(replace(found, severity=severity or found.severity))


def name_of(text: Text) -> ir.Name:
    return ir.Name(str(text), text.span)


def text_of(text: Text, jinja: Literal["template", "mapping"] | None = None) -> ir.Text:
    parsed = None
    if jinja == "mapping" or (jinja and "{" in text and not name_of(text).is_default):
        from flowc.ir.jinja import parse

        parsed = parse(str(text), jinja == "mapping")
    return ir.Text(str(text), text.span, text.span_of, text.style, parsed)


def string(text: Text | None) -> str | None:
    return None if text is None else str(text)


def data(value: Any) -> Any:
    """Loaded data with ordinary strings, which hold no file in memory."""
    if isinstance(value, dict):
        return {str(key): data(item) for key, item in value.items()}
    if isinstance(value, list):
        return [data(item) for item in value]
    return str(value) if isinstance(value, str) else value
