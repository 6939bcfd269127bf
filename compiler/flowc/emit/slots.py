"""`slots.py`, with the typed `Slots` class, and `validations.py`."""

from flowc import ir
from flowc.emit import layout
from flowc.emit.functions import Functions
from flowc.emit.module import RUNTIME, Module
from flowc.emit.names import Namespace, camel_case
from flowc.emit.shapes import TYPE_NAMES
from flowc.emit.symbols import DEFAULTS, RESERVED, Symbols, choices, is_untyped
from flowc.emit.syntax import Code, brackets, call, labelled, literal, quote

_IN_MODULE = {
    "BaseSlots",
    "BaseTurn",
    "IntentMapping",
    "Slot",
    "Slots",
    "Turn",
    "defaults",
    "definitions",
}


def slots_module(symbols: Symbols) -> Module:
    module = Module("slots", "What the assistant remembers.")
    defaults = module.use(f".{DEFAULTS}", "slots", "defaults")
    definitions = _add_class(module, symbols, f"{defaults}.Slots", defaults=False)
    module.assign("Turn", Code(f"{module.use(RUNTIME, 'Turn', 'BaseTurn')}[Slots]"))
    everything = [*definitions, Code(f"**{defaults}.definitions")]
    _add_definitions(module, everything)
    return module


def default_slots_module(symbols: Symbols) -> Module:
    summary = "flowc's own slots, where the project has none of that name."
    module = Module(f"{DEFAULTS}.slots", summary)
    base = module.use(RUNTIME, "BaseSlots")
    _add_definitions(module, _add_class(module, symbols, base, defaults=True))
    return module


def validations_module(symbols: Symbols) -> Module:
    module = Module("validations", "Rules that a slot's value must pass in any flow.")
    functions = Functions(symbols, module, Namespace(RESERVED))
    rules = {
        name: call(
            module.use(RUNTIME, "Validation"),
            reject=functions.rejecter(name, rule.rejections),
            ask=rule.ask and symbols.response(rule.ask, module),
            ask_action=rule.ask_action,
        )
        for name in sorted(symbols.project.slots)
        if (rule := symbols.project.slots[name].validation)
    }
    if rules:
        module.assign("rules: dict[str, Validation]", literal(rules))
    return module


def _add_class(module: Module, symbols: Symbols, base: str, *, defaults: bool) -> list[Code]:
    """Gives the entries of `definitions` for the slots in the class."""
    slots = [
        slot for _, slot in sorted(symbols.project.slots.items()) if slot.is_default == defaults
    ]
    aliases = Namespace({*symbols.slots.values(), *TYPE_NAMES, *_IN_MODULE})
    holders = {} if defaults else _import_tools(module, symbols, aliases)
    annotations = [_annotation(slot, symbols, module, aliases, holders) for slot in slots]
    block = module.block(is_definition=True)
    block.add([f"class Slots({base}):"])
    block.add(layout.docstring("A slot that is not set is None.", 1))
    if annotations:
        block.add([""])
    for annotation in annotations:
        block.write(annotation, 1)
    return [
        labelled(f"{quote(slot.name.text)}: ", _definition(slot, symbols, module)) for slot in slots
    ]


def _import_tools(module: Module, symbols: Symbols, names: Namespace) -> dict[str, str]:
    """For annotations only, as the tools' modules import this one. Gives each server's name."""
    servers = sorted({source.server for source in symbols.shaped.values()})
    holders = {server: names.claim(symbols.tool_modules[server], "tools") for server in servers}
    if holders:
        inner = Module(module.name, "")
        for server, holder in holders.items():
            inner.use(".tools", symbols.tool_modules[server], holder)
        block = module.block()
        block.add([f"if {module.use('typing', 'TYPE_CHECKING')}:"])
        block.add([layout.INDENT + line for line in inner.import_sections()[0]])
    return holders


def _add_definitions(module: Module, entries: list[Code]) -> None:
    target = f"definitions: dict[str, {module.use(RUNTIME, 'Slot')}]"
    module.assign(target, brackets("{", entries, "}"))


def _annotation(
    slot: ir.Slot, symbols: Symbols, module: Module, aliases: Namespace, holders: dict[str, str]
) -> Code:
    name = symbols.slots[slot.name.text]
    if is_untyped(slot):
        return Code(f"{name}: {module.use('typing', 'Any')}")
    if source := symbols.shaped.get(slot.name.text):
        holder = holders[source.server]
        return Code(f'{name}: "{holder}.{symbols.shapes[slot.name.text].code.flat} | None"')
    if slot.type == "list":
        return Code(f"{name}: list[{module.use('typing', 'Any')}] | None")
    if slot.type != "categorical":
        return Code(f"{name}: {slot.holds.classes[0].__name__} | None")
    opening = f"{module.use('typing', 'Literal')}["
    values = brackets(opening, map(literal, choices(slot)), "]")
    if layout.fits(layout.INDENT + (inline := f"{name}: {values.flat} | None")):
        return Code(inline)
    alias = aliases.claim(camel_case(name), "Choice")
    module.assign(alias, values)
    return labelled(f"{name}: ", Code(f"{alias} | None"))


def _definition(slot: ir.Slot, symbols: Symbols, module: Module) -> Code:
    slot, attribute = symbols.declared[slot.name.text], symbols.slots[slot.name.text]
    mappings = [
        call(
            module.use(RUNTIME, "IntentMapping"),
            mapping.type,
            entity=mapping.entity,
            intents=list(mapping.intents) or None,
            not_intents=list(mapping.not_intents) or None,
            value=mapping.value,
            flows=list(mapping.flows) or None,
        )
        for mapping in slot.mappings
    ]
    model = list(slot.model) if isinstance(slot.model, tuple) else slot.model
    return call(
        module.use(RUNTIME, "Slot"),
        slot.type,
        values=list(slot.values) or None,
        initial=slot.initial,
        attribute=None if attribute == slot.name.text else attribute,
        model=None if model is True else model,
        mappings=mappings or None,
        every_turn=list(slot.every_turn) or None,
        validated=slot.validation is not None or None,
        shared=slot.shared or None,
        builtin=slot.builtin or None,
        boolean=slot.name.text in symbols.booleans.only or None,
    )
