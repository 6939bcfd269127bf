"""The Python name of everything that one generated module needs from another."""

from dataclasses import replace
from typing import Any

from flowc import ir
from flowc.emit.module import Module
from flowc.emit.names import ModuleNames, Namespace
from flowc.emit.shapes import TYPE_NAMES, Type
from flowc.emit.slot_shapes import as_annotated, sources
from flowc.emit.syntax import Code, quote
from flowc.facts.answers import answers
from flowc.facts.booleans import booleans
from flowc_runtime.spec import config

DEFAULTS = "_defaults"

# What the modules that hold conditions import or bind, besides the project's names.
RESERVED = frozenset(
    {"END", "Flow", "Response", "Slots", "Step", "Turn", "Button", "Variation"}
    | {"EMPTY", "UNDEFINED", "FlowEntry", "Settings", "Validation", "escape"}
    | {"at_least", "at_most", "contains", "equal", "greater", "less", "lookup"}
    | {"is_empty", "is_false", "is_true", "matches", "set_of", "text_at", "unequal"}
    | {"as_int", "as_number", "as_text", "required", "bool", "float", "frozenset"}
    | {"defaults", "flow", "link", "responses", "result", "turn"}
)


class Symbols:
    def __init__(self, project: ir.Project) -> None:
        self.declared = project.slots
        found = sources(project)
        annotated = {
            name: as_annotated(slot, found.get(name)) for name, slot in project.slots.items()
        }
        self.project = replace(project, slots=annotated)
        # The slots that hold a tool's list or object. Their types come with its module.
        self.shaped = {
            name: source
            for name, source in found.items()
            if annotated[name].type == "list" and annotated[name] is not project.slots[name]
        }
        self.shapes: dict[str, Type] = {}
        self.booleans = booleans(project)
        self.answers = answers(project)
        self.slot_names = Namespace(TYPE_NAMES)
        self.slots = self.slot_names.claim_all(project.slots, "slot")
        self.response_names = Namespace(RESERVED)
        self.responses = self.response_names.claim_all(project.responses, "utter")
        self.agents = ModuleNames().claim_all(project.agents, "agent")
        self.tool_modules = ModuleNames().claim_all(project.servers, "server")
        endpoints = Namespace({"endpoints", "float", *dir(config)})
        self.servers = endpoints.claim_all(project.servers, "server")
        self.model_groups = endpoints.claim_all(project.model_groups, "models")
        self.flows = {
            id: f"{DEFAULTS}.flows.{name}" if project.flows[id].is_default else f"flows.{name}"
            for id, name in ModuleNames().claim_all(project.flows, "flow").items()
        }

    def slot(self, name: str, *, typed: bool = True) -> str:
        if typed:
            return f"turn.slots.{self.slots[name]}"
        return f"turn.slots[{quote(name)}]"

    def response(self, name: str, module: Module) -> Code:
        if self.project.responses[name].is_default:
            holder = module.use(f".{DEFAULTS}", "responses", "defaults")
        else:
            holder = module.use(".", "responses")
        return Code(f"{holder}.{self.responses[name]}")


def choices(slot: ir.Slot) -> tuple[Any, ...]:
    """The values of a categorical slot, if a `Literal` can list them."""
    if not all(isinstance(value, str | int) for value in slot.values):
        return ()
    return tuple({repr(value): value for value in slot.values}.values())


def is_untyped(slot: ir.Slot) -> bool:
    return slot.type == "any" or (slot.type == "categorical" and not choices(slot))


def holds(slot: ir.Slot, value: object) -> bool:
    """Whether the slot's annotation allows `value`."""
    if value is None or is_untyped(slot):
        return True
    if slot.type == "categorical":
        return any(type(value) is type(v) and value == v for v in slot.values)
    return type(value) in slot.holds.classes
