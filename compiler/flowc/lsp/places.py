"""Which kinds of name belong at a place in a file."""

import re
from typing import Literal, NamedTuple

from flowc import ir
from flowc.lsp.outline import Outline, Word
from flowc_grammar import parse_path

Kind = ir.Kind | Literal["tool", "parameter", "field", "value", "context field", "operand", "path"]
Within = tuple[str | int, ...]


class Place(NamedTuple):
    """`text[start:end]` should be a name of one of these kinds."""

    kinds: tuple[Kind, ...]
    start: int
    end: int
    # What the name belongs to: a step's flow, a tool's server, a parameter's server
    # and tool, a field's server, tool and path, a value's slot.
    within: Within = ()
    defines: bool = False


_DEFINING_KEYS: dict[tuple[str, ...], Kind] = {
    ("flows",): "flow",
    ("slots",): "slot",
    ("responses",): "response",
    ("actions",): "action",
}
_DEFINING_VALUES: dict[tuple[str, ...], Kind] = {
    ("actions",): "action",
    ("agent", "name"): "agent",
    ("mcp_servers", "name"): "server",
    ("model_groups", "id"): "model group",
}
# By a file's top-level key, and then by the key of the value.
_USES: dict[str, dict[str, tuple[Kind, ...]]] = {
    "flows": {
        "action": ("action", "response"),
        "collect": ("slot",),
        "link": ("flow",),
        "mcp_server": ("server",),
        "persisted_slots": ("slot",),
        "set_slots": ("slot",),
        "slot": ("slot",),
        "utter": ("response", "action"),
    },
    "slots": {
        "action": ("action",),
        "active_flow": ("flow",),
        "refill_utter": ("response", "action"),
        "run_action_every_turn": ("action",),
        "utter": ("response",),
    },
    "guarantees": {
        "before": ("tool", "action", "agent", "response"),
        "after": ("tool", "action", "agent", "response"),
        "by": ("slot",),
        "values": ("slot",),
    },
    "mcp_servers": {"slot": ("slot",)},
    "connections": {"name": ("server",)},
}
_CONDITIONS = {("flows", "if"), ("flows", "exit_if"), ("slots", "if"), ("guarantees", "requires")}
_NAME = re.compile(r"[\w-]*")
_SLOT = re.compile(r"(?<![\w.])slots\.$")
_CONTEXT = re.compile(r"(?<![\w.])context\.$")
_COMPARED = re.compile(r"""slots\.([\w-]+)\s*(?:[=!]?=|is(?:\s+not)?)\s*["']$""")
_OPERAND = re.compile(r"(?:^|\(|\b(?:and|or|not)\s)\s*$", re.IGNORECASE)
_RESULT = re.compile(r"(?<![\w.])(result(?:\.[\w-]+|\[[^\]]*\])*)\.$")
_SET_SLOTS = re.compile(r"^/SetSlots\((?:.*,)?\s*(?:([\w-]+)\s*=\s*)?$")
_PLACEHOLDER = re.compile(r"\{(?:\{\s*)?$")
_LOOK_BACK = 400


def place_at(outline: Outline, offset: int) -> Place | None:
    word = outline.word_at(offset)
    if word is None or not word.node.path:
        return None
    if word.is_key:
        return _key(word)
    return _whole_value(word) or _inside_value(outline.text, word, offset)


def _key(word: Word) -> Place | None:
    above = word.node.path[:-1]
    if kind := _DEFINING_KEYS.get(above):
        return Place((kind,), word.start, word.end, defines=True)
    if above == ("assume", "action_sets"):
        return Place(("action", "agent"), word.start, word.end)
    if _is_assignment(word.node.path):
        return Place(("slot",), word.start, word.end)
    return None


def _is_assignment(path: tuple[str, ...]) -> bool:
    return len(path) > 4 and (path[0], path[-2]) == ("flows", "set_slots")


def _whole_value(word: Word) -> Place | None:
    node, path = word.node, word.node.path
    top, key = path[0], path[-1]

    def place(*kinds: Kind, within: Within = (), defines: bool = False) -> Place:
        return Place(kinds, word.start, word.end, within, defines)

    if kind := _DEFINING_VALUES.get(path):
        return place(kind, defines=True)
    if key == "model_group":
        return place("model group")
    if path == ("assume", "application_sets") or path[:-1] == ("assume", "action_sets"):
        return place("slot")
    if len(path) < 3 or "{{" in node.value:
        return None
    if _is_assignment(path):
        return place("value", within=(key,))
    if kinds := _USES.get(top, {}).get(key):
        return place(*kinds)
    match top, key:
        case "flows", "id" | "next" | "then" | "else":
            return place("step", within=path[1:2], defines=key == "id")
        case "flows", "call":
            if server := node.beside("call", "mcp_server"):
                return place("tool", within=(server,))
            return place("flow", "agent", "tool")
        case "flows", "param":
            return place("parameter", within=_tool_of(word))
        case "connections", "include_tools" | "exclude_tools":
            return place("tool", within=(node.beside(key, "name"),))
        case "responses", "name" if path[-2] == "condition":
            return place("slot")
    return None


def _tool_of(word: Word) -> Within:
    return tuple(word.node.beside("mapping", key) for key in ("mcp_server", "call"))


def _inside_value(text: str, word: Word, offset: int) -> Place | None:
    """A name inside a condition, an output mapping, a payload or a response's text."""
    first = max(word.start, offset - _LOOK_BACK)
    start = offset - _name_length(text[first:offset][::-1])
    end = offset + _name_length(text[offset : word.end])
    before, path = text[first:start], word.node.path
    top, key = path[0], path[-1]
    found = None
    if (top, key) in _CONDITIONS or (top, *path[2:]) == ("responses", "condition"):
        found = _in_condition(before)
    elif (top, *path[-2:]) == ("flows", "output", "value"):
        found = _in_output(before, _tool_of(word))
    elif top == "responses" and len(path) > 2:
        found = _in_response(before)
    return found and Place((found[0],), start, end, found[1])


def _name_length(text: str) -> int:
    found = _NAME.match(text)
    return found.end() if found else 0


def _in_condition(before: str) -> tuple[Kind, Within] | None:
    if _SLOT.search(before):
        return "slot", ()
    if _CONTEXT.search(before):
        return "context field", ()
    if compared := _COMPARED.search(before):
        return "value", (compared[1],)
    return ("operand", ()) if _OPERAND.search(before) else None


def _in_output(before: str, tool: Within) -> tuple[Kind, Within] | None:
    if _SLOT.search(before):
        return "slot", ()
    if (found := _RESULT.search(before)) and (path := parse_path(found[1])):
        return "field", (*tool, *path.keys[1:])
    return None if before.strip() else ("path", tool)


def _in_response(before: str) -> tuple[Kind, Within] | None:
    if setting := _SET_SLOTS.match(before):
        return ("value", (setting[1],)) if setting[1] else ("slot", ())
    if before == "/StartFlow(":
        return "flow", ()
    if _CONTEXT.search(before):
        return "context field", ()
    return ("slot", ()) if _PLACEHOLDER.search(before) else None
