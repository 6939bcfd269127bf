"""`slots.py`, with the typed `Slots` class, and `validations.py`."""

from flowc import ir
from flowc.emit import layout
from flowc.emit.functions import Functions
from flowc.emit.module import RUNTIME, Module
from flowc.emit.names import Namespace, camel_case
from flowc.emit.symbols import RESERVED, TYPE_NAMES, Symbols, choices, is_untyped
from flowc.emit.syntax import Code, brackets, call, labelled, literal

_ANNOTATIONS = {"text": "str", "bool": "bool", "float": "float"}


def slots_module(symbols: Symbols) -> Module:
    module = Module("slots", "What the assistant remembers. An unset slot is None.")
    slots = sorted(symbols.project.slots.values(), key=lambda s: (s.is_default, s.name))
    aliases = Namespace(
        {*symbols.slots.values(), *TYPE_NAMES, *RESERVED}
        | {"BaseSlots", "BaseTurn", "IntentMapping", "Slot"}
    )
    annotations = [_annotation(slot, symbols, module, aliases) for slot in slots]

    block = module.block(is_definition=True)
    block.add([f"class Slots({module.use(RUNTIME, 'BaseSlots')}):"])
    own = sum(not slot.is_default for slot in slots)
    for number, annotation in enumerate(annotations):
        if number == own:
            block.add(
                [""] * bool(own) + [f"{layout.INDENT}# Every assistant has these."]
            )
        block.write(annotation, 1)

    module.assign("Turn", Code(f"{module.use(RUNTIME, 'Turn', 'BaseTurn')}[Slots]"))
    definitions = {s.name.text: _definition(s, symbols, module) for s in slots}
    module.assign("definitions: dict[str, Slot]", literal(definitions))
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


def _annotation(
    slot: ir.Slot, symbols: Symbols, module: Module, aliases: Namespace
) -> Code:
    name = symbols.slots[slot.name.text]
    if is_untyped(slot):
        return Code(f"{name}: {module.use('typing', 'Any')}")
    if slot.type == "list":
        return Code(f"{name}: list[{module.use('typing', 'Any')}] | None")
    if slot.type != "categorical":
        return Code(f"{name}: {_ANNOTATIONS[slot.type]} | None")
    opening = f"{module.use('typing', 'Literal')}["
    values = brackets(opening, map(literal, choices(slot)), "]")
    if layout.fits(layout.INDENT + (inline := f"{name}: {values.flat} | None")):
        return Code(inline)
    alias = aliases.claim(camel_case(name), "Choice")
    module.assign(alias, values)
    return labelled(f"{name}: ", Code(f"{alias} | None"))


def _definition(slot: ir.Slot, symbols: Symbols, module: Module) -> Code:
    attribute = symbols.slots[slot.name.text]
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
    )
