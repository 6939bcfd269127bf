"""Why a step went the way that it did: each condition that was tried, and what it read."""

from collections.abc import Mapping
from typing import Any

from flowc import ir
from flowc.explore.conditions import outcome
from flowc.graph.chart import edge_label
from flowc.inspector.trace import Entry, shown
from flowc_grammar import conditions as tree
from flowc_runtime import compare
from flowc_runtime.host.privacy import LABEL

_LONGEST_VALUE = 200  # characters

Values = Mapping[str, Any]


def reasons(step: ir.Step, taken: int, slots: Values, context: Values) -> Entry:
    """The branches up to the one taken. Which held is the engine's word, and is not worked out."""
    tried, values, fit = [], dict[str, str](), True
    for number, edge in enumerate(step.edges[: taken + 1]):
        tried.append({"condition": edge_label(step, edge), "held": number == taken})
        if condition := edge.condition and edge.condition.tree:
            values |= _read(condition, {"slots": slots, "context": context})
            fit &= outcome(condition, _public(slots)) in (number == taken, None)
    # A journal may begin late, and so lack a value. To show none is better than a wrong one.
    return {"tried": tried, "values": [f"{name} = {it}" for name, it in values.items() if fit]}


def _public(slots: Values) -> Values:
    return {name: value for name, value in slots.items() if not LABEL.search(str(value))}


def _read(condition: tree.Expression, scopes: Mapping[str, Values]) -> dict[str, str]:
    values = {}
    for name in (node for node in tree.walk(condition) if isinstance(node, tree.Name)):
        parts = [part for part in name.parts if isinstance(part, str)]
        if len(parts) == len(name.parts) > 1 and parts[1] in scopes.get(parts[0], ()):
            value = compare.lookup(scopes[parts[0]][parts[1]], *parts[2:])
            text = "undefined" if value is compare.UNDEFINED else shown(value, most=_LONGEST_VALUE)
            values[".".join(parts).removeprefix("slots.")] = text
    return values
