"""`index.py` and `_search.py`: what the runtime must know before it loads any flow."""

from collections.abc import Sequence

from flowc import ir
from flowc.emit.conditions import tree_of
from flowc.emit.functions import Functions
from flowc.emit.module import RUNTIME, Module, render
from flowc.emit.names import Namespace
from flowc.emit.symbols import DEFAULTS, RESERVED, Symbols
from flowc.emit.syntax import Code, call, literal, quote
from flowc.facts.folding import truth
from flowc.ir.graph import components
from flowc_runtime import SlotList
from flowc_runtime.search.words import words

SEARCH = "_search.py"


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
    names = Namespace(RESERVED)
    functions, lists = Functions(symbols, module, names), _SlotLists(module, names)
    entry = module.use(RUNTIME, "FlowEntry")
    entries = {
        id: call(
            entry,
            symbols.flows[id],
            name=flow.name,
            description=flow.description or None,
            guard=_guard(flow, functions),
            triggers=[intent.text for intent in flow.triggers] or None,
            collects=lists.code(flow.collects, id),
            resets=lists.code(flow.resets, id),
            always_include=flow.always_include or None,
            run_completed=None if flow.run_completed else False,
            translations=flow.translations or None,
        )
        for id, flow in sorted(symbols.project.flows.items())
        if flow.is_default == defaults
    }
    module.assign(f"flows: dict[str, {entry}]", literal(entries))


class _SlotLists:
    """Writes a short list of slots in place, and a shared one as a variable, once."""

    def __init__(self, module: Module, names: Namespace) -> None:
        self._module = module
        self._names = names
        self._written: dict[SlotList, Code] = {}

    def code(self, slots: Sequence[str], flow: str) -> Code | list[str] | None:
        if not isinstance(slots, SlotList):
            return list(slots) or None
        for [each] in components([slots], self._unwritten_parts):  # parts first
            if each not in self._written:
                parts = (self._written[p] if isinstance(p, SlotList) else p for p in each.parts)
                without = self.code(each.without, flow)
                value = call(self._module.use(RUNTIME, "SlotList"), *parts, without=without)
                first = next((part for part in each.parts if isinstance(part, str)), flow)
                self._written[each] = name = Code(self._names.claim(f"slots_from_{first}", "slots"))
                self._module.assign(name.flat, value)
        return self._written[slots]

    def _unwritten_parts(self, slots: SlotList) -> list[SlotList]:
        parts = () if slots in self._written else slots.parts
        return [part for part in parts if isinstance(part, SlotList)]


def _guard(flow: ir.Flow, functions: Functions) -> Code | bool | None:
    guard = flow.guard
    always = guard if isinstance(guard, bool) else truth(tree_of(guard))
    if isinstance(guard, bool) or always is not None:
        return None if always else False
    name = f"can_start_{flow.id.text}"
    return functions.predicate(name, tree_of(guard), guard.source.span)


def search_index(project: ir.Project) -> str:
    """Each flow's words, on a line of its own, by which a message finds its likeliest flows."""
    flows = {
        quote(id): quote(" ".join(_words(flow)))
        for id, flow in sorted(project.flows.items())
        if not flow.is_pattern
    }
    return render(SEARCH, flows=flows)


def _words(flow: ir.Flow) -> list[str]:
    names = " ".join([flow.id.text, flow.name or "", *flow.translations.values()])
    # A word of its name counts twice.
    return sorted([*set(words(names))] * 2 + words(flow.description))
