"""`guarantees.py`: what the runtime checks before it runs anything that a guarantee names."""

from flowc import ir
from flowc.emit import layout
from flowc.emit.conditions import Conditions, tree_of
from flowc.emit.module import RUNTIME, Module
from flowc.emit.names import Namespace
from flowc.emit.symbols import RESERVED, Symbols
from flowc.emit.syntax import Code, brackets, call, labelled, literal


def guarantees_module(symbols: Symbols) -> Module:
    module = Module("guarantees", "What must hold each time that something is about to run.")
    names = Namespace({*RESERVED, "Arguments", "Confirmed", "Guarantee", "arguments", "guarantees"})
    entries = []
    for name, guarantee in sorted(symbols.project.guarantees.items()):
        function = None
        if guarantee.requires:
            function = Code(names.claim(name, "holds"))
            _define(module, symbols, function.flat, guarantee.requires)
        confirmed = None
        if guarantee.confirmed:
            by, values = guarantee.confirmed
            shown = [slot.text for slot in values] or None
            confirmed = call(module.use(RUNTIME, "Confirmed"), by=by.text, values=shown)
        entries.append(
            call(
                module.use(RUNTIME, "Guarantee"),
                name,
                before=guarantee.before.text,
                requires=function,
                after=guarantee.after and guarantee.after.text,
                confirmed=confirmed,
            )
        )
    module.assign("guarantees", literal(entries))
    return module


def _define(module: Module, symbols: Symbols, name: str, condition: ir.Condition) -> None:
    parameters = [
        Code(f"turn: {module.use('.slots', 'Turn')}"),
        Code(f"arguments: {module.use(RUNTIME, 'Arguments')}"),
    ]
    block = module.block(is_definition=True)
    block.add(layout.heading(brackets(f"def {name}(", parameters, ") -> bool")))
    block.write(labelled("return ", Conditions(symbols, module).boolean(tree_of(condition))), 1)
    block.stands_for(condition.source.span)
