"""What a part of the IR says, without where it is written."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from flowc import ir
from flowc.diagnostics import Span
from flowc.facts.logic import structure
from flowc_grammar.conditions import Node


def content(value: Any) -> Hashable:
    """A key that is equal for parts that say the same. A field that the IR gains counts too."""
    match value:
        case Span():
            return None
        case ir.Name() | ir.Text():
            return str(value.text)
        case ir.Template():
            return content(value.source)
        case ir.Condition():
            return structure(value.tree)
        case Node():
            return structure(value)
        case bool():
            return bool, value
        case Mapping():
            return frozenset((content(key), content(item)) for key, item in value.items())
        case set() | frozenset():
            return frozenset(map(content, value))
        case list() | tuple():
            return tuple(map(content, value))
    if is_dataclass(value):
        return type(value).__name__, content(parts(value))
    return "nan" if value != value else value  # noqa: PLR0124


def parts(record: Any) -> dict[str, Any]:
    if is_dataclass(record):
        return {each.name: getattr(record, each.name) for each in fields(record) if each.compare}
    return dict(record._asdict())


def differing(old: Any, new: Any, but: Collection[str] = ()) -> list[str]:
    """The names of the fields in which two records differ."""
    before, after = parts(old), parts(new)
    return [
        name
        for name in {**before, **after}
        if name not in but and content(before.get(name)) != content(after.get(name))
    ]
