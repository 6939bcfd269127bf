"""`index.py`: what the runtime must know before it loads any flow."""

from flowc import ir
from flowc.emit.conditions import tree_of
from flowc.emit.folding import truth
from flowc.emit.functions import Functions
from flowc.emit.module import RUNTIME, Module
from flowc.emit.names import Namespace
from flowc.emit.symbols import DEFAULTS, RESERVED, Symbols
from flowc.emit.syntax import Code, call, literal


def index_module(symbols: Symbols) -> Module:
    project = symbols.project
    module = Module("index", "What is known of the assistant before any flow loads.")
    module.assign("settings", module.record(project.settings))
    module.assign("actions: frozenset[str]", literal(frozenset(project.actions)))
    module.assign("intents: frozenset[str]", literal(project.intents))
    module.assign("agents: dict[str, str]", literal(dict(sorted(symbols.agents.items()))))
    _add_flows(module, symbols, defaults=False)
    return module


def defaults_index_module(symbols: Symbols) -> Module:
    summary = "flowc's own patterns, where the project has none of that id."
    module = Module(f"{DEFAULTS}.index", summary)
    _add_flows(module, symbols, defaults=True)
    return module


def _add_flows(module: Module, symbols: Symbols, *, defaults: bool) -> None:
    functions = Functions(symbols, module, Namespace(RESERVED))
    entry = module.use(RUNTIME, "FlowEntry")
    entries = {
        id: call(
            entry,
            symbols.flows[id],
            name=flow.name,
            description=flow.description or None,
            guard=_guard(flow, functions),
            triggers=[intent.text for intent in flow.triggers] or None,
            collects=list(flow.collects) or None,
            resets=list(flow.resets) or None,
            always_include=flow.always_include or None,
            run_completed=None if flow.run_completed else False,
            translations=flow.translations or None,
        )
        for id, flow in sorted(symbols.project.flows.items())
        if flow.is_default == defaults
    }
    module.assign(f"flows: dict[str, {entry}]", literal(entries))


def _guard(flow: ir.Flow, functions: Functions) -> Code | bool | None:
    guard = flow.guard
    always = guard if isinstance(guard, bool) else truth(tree_of(guard))
    if isinstance(guard, bool) or always is not None:
        return None if always else False
    name = f"can_start_{flow.id.text}"
    return functions.predicate(name, tree_of(guard), guard.source.span)
