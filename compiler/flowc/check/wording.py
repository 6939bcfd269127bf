"""What the checks know of a slot's type, and how their messages write values."""

import json
from typing import Any

from flowc import ir
from flowc.diagnostics import Note
from flowc.diagnostics.wording import some_of


def kind_of(value: Any) -> str | None:
    """A value's type in words. Null has none, as it fits every slot."""
    nouns = (info.noun for info in ir.SLOT_TYPES.values() if type(value) in info.classes)
    return None if value is None else next(nouns, "a mapping")


def kind_in(slot: ir.Slot) -> str | None:
    """The type of what a slot holds, if it has just one."""
    if slot.type != "categorical":
        return slot.holds.noun
    kinds = {kind_of(value) for value in slot.values}
    return kinds.pop() if len(kinds) == 1 else None


def spelt(value: Any) -> str:
    """A value as YAML and conditions write it, with no quotes around text."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def same_value_for(slot: ir.Slot, value: Any) -> Any:
    """What the author probably meant by a value of the wrong type; None if unclear."""
    word = spelt(value).strip().casefold()
    match slot.type:
        case "text" if not isinstance(value, list | dict):
            return spelt(value)
        case "bool":
            return {"true": True, "yes": True, "false": False, "no": False}.get(word)
        case "float" if word.removeprefix("-").replace(".", "", 1).isdecimal():
            return float(word)
        case "categorical":
            return next((v for v in slot.values if spelt(v).casefold() == word), None)
    return None


def written(value: Any) -> str:
    """A value as YAML writes it, text in quotes."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else spelt(value)


def listed_values(slot: ir.Slot) -> str:
    return f"its values are {some_of(map(spelt, slot.values), 12)}"


def declared(slot: ir.Slot) -> tuple[Note, ...]:
    return () if slot.is_default else (Note(slot.name.span, "declared here"),)
