"""The slots, responses and actions that the project's Python names with literal text."""

import ast
import builtins
import keyword
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

from flowc import ir
from flowc.check.wording import listed_values, spelt
from flowc.diagnostics import Code, Diagnostic, Span
from flowc.diagnostics.codes import names as codes
from flowc.diagnostics.codes.conditions import IMPOSSIBLE_VALUE
from flowc.diagnostics.codes.data import MISMATCHED_VALUE
from flowc.diagnostics.codes.loading import IGNORED_SETTING
from flowc.diagnostics.suggest import unknown_name
from flowc.ir.graph import reachable
from flowc.ir.python import Definition, Function, Module, Python
from flowc_runtime.spec import builtin_names

# What a name is used for: the kind of name, and what happens if it is unknown.
_Use = tuple[str, str]
_READ = "slot", "this is always `None`"
_WRITE = "slot", "the value is lost"
_INDEX = "slot", "this raises"
_SAY = "response", "nothing is said"
_FOLLOW = "action", "nothing follows"

# By a function's name: its use, and the keywords that its first argument may have.
_CALLS = {
    "get_slot": (_READ, ("key",)),
    "SlotSet": (_WRITE, ("key", "name")),
    "SetSlot": (_WRITE, ("name",)),
    "FollowupAction": (_FOLLOW, ("name",)),
}
_IGNORED_EVENTS = {
    "ReminderScheduled": "no reminder is ever due",
    **dict.fromkeys(("UserUtteranceReverted", "ActionReverted"), "nothing is undone"),
}


def check(project: ir.Project) -> Iterator[Diagnostic]:
    if project.partial:
        return
    python = project.python
    known: dict[str, tuple[Code, Collection[str]]] = {
        "slot": (codes.UNKNOWN_SLOT, project.slots),
        "response": (codes.UNKNOWN_RESPONSE, project.responses),
        "action": (
            codes.UNKNOWN_ACTION,
            {*project.actions, *builtin_names.ACTIONS, *project.responses},
        ),
    }
    # Only what this assistant runs: an action server may serve other domains too.
    actions = [found for name, found in project.implementations.items() if name in project.actions]
    classes = (python.find(agent.module.text) for agent in project.agents.values() if agent.module)
    for definition in reachable([*actions, *filter(None, classes)], python.mentioned):
        module = definition.module
        for (kind, outcome), name, span, is_literal in _names(
            project, definition, definition in actions
        ):
            code, names = known[kind]
            if name not in names:
                message = f"no {kind} is named `{name}`, so {outcome}"
                help = f"{'list' if kind == 'action' else 'define'} it in the domain"
                found = unknown_name(code, span, message, name, names, otherwise=help)
                yield replace(found, severity="warning", fix=found.fix if is_literal else None)
        for node in ast.walk(definition.node):
            yield from _unlisted_value(project, module, node)
            if isinstance(node, ast.Call) and (event := module.last_name(node.func)) in (
                _IGNORED_EVENTS
            ):
                message = f"flowc ignores `{event}`: {_IGNORED_EVENTS[event]}"
                yield IGNORED_SETTING.at(module.span(node.func), message)


def _unlisted_value(project: ir.Project, module: Module, node: ast.AST) -> Iterator[Diagnostic]:
    """A text that is stored in a categorical slot, or compared with one, and is not its value."""
    match node:
        case ast.Call(function, [name, ast.Constant(str(text)) as literal]) if module.last_name(
            function
        ) in ("SlotSet", "SetSlot"):
            code = MISMATCHED_VALUE
        case ast.Compare(
            ast.Call(ast.Attribute(attr="get_slot"), [name]),
            [ast.Eq() | ast.NotEq()],
            [ast.Constant(str(text)) as literal],
        ):
            code = IMPOSSIBLE_VALUE
        case _:
            return
    slot = project.slots.get(project.python.text(module, name) or "")
    if slot and slot.values and text and text != slot.initial:
        values = [*map(spelt, slot.values)]
        if text not in values:
            message = f"`{text}` is not one of the values of `{slot.name.text}`"
            help = listed_values(slot)
            found = unknown_name(code, module.span(literal), message, text, values, otherwise=help)
            yield replace(found, fix=None)


def _names(
    project: ir.Project, definition: Definition, is_action: bool
) -> Iterator[tuple[_Use, str, Span, bool]]:
    """Each name with its use, its place, and whether the name itself is written there."""
    module, root = definition
    turns, trackers, local = {"turn"}, {"tracker"}, _local_values(root)
    if is_action and isinstance(root, Function):
        turns.update(parameter.arg for parameter in root.args.args[:1])
    for node in ast.walk(root):
        if is_action and isinstance(node, Function) and node.name == "run":
            trackers.update(parameter.arg for parameter in node.args.args[2:3])

    def is_slots(node: ast.expr) -> bool:
        match node:
            case ast.Attribute(ast.Name(owner), "slots"):
                return owner in trackers or owner in turns
            case ast.Call(ast.Attribute(attr="current_slot_values")):
                return True
        return False

    def are_slots(node: ast.expr) -> bool:
        return all(map(is_slots, _alternatives(node, local)))

    for node in ast.walk(root):
        match node:
            case ast.Attribute(ast.Attribute(ast.Name(owner), "slots"), name) if owner in turns:
                if not name.startswith("__") and not _may_be_respelt(name, project.slots):
                    span = module.span(node)
                    start = span.end_line, span.end_column - len(name)
                    yield _INDEX, name, Span(span.file, *start, *span[3:]), True
            case _:
                for use, argument in _arguments(project.python, module, node, are_slots):
                    for literal in _alternatives(argument, local):
                        if text := project.python.text(module, literal):
                            span = module.span(literal)
                            inside = span._replace(
                                column=span.column + 1, end_column=span.end_column - 1
                            )
                            is_literal = isinstance(literal, ast.Constant) and inside.fits(text)
                            yield use, text, inside if is_literal else span, is_literal


def _arguments(
    python: Python, module: Module, node: ast.AST, are_slots: Callable[[ast.expr], bool]
) -> Iterator[tuple[_Use, ast.expr]]:
    """The expressions in `node` that should be names."""
    match node:
        case ast.Subscript(owner, index) if are_slots(owner):
            # A key may well be added to a copy of the slots.
            if isinstance(node.ctx, ast.Load) or isinstance(owner, ast.Attribute):
                yield _INDEX, index
        case ast.Call(ast.Attribute(owner, "get"), [first, *_]) if are_slots(owner):
            yield _READ, first
        case ast.Call(ast.Attribute(attr="utter_message"), _, keywords):
            yield from ((_SAY, k.value) for k in keywords if k.arg in ("response", "template"))
        case ast.Call(function, arguments, keywords):
            name = getattr(function, "attr", "") or module.last_name(function)
            if name in _CALLS and not _is_own(python, module, function):
                use, spellings = _CALLS[name]
                given = [*arguments, *(k.value for k in keywords if k.arg in spellings)]
                yield from ((use, first) for first in given[:1])
        case ast.Dict(keys, values):
            entries = {
                key and python.text(module, key): v for key, v in zip(keys, values, strict=True)
            }
            event = "event" in entries and python.text(module, entries["event"])
            if event in ("slot", "followup") and "name" in entries:
                yield _WRITE if event == "slot" else _FOLLOW, entries["name"]
            response = entries.get("response")  # a common key, so only with a telling value
            if response and (python.text(module, response) or "").startswith("utter_"):
                yield _SAY, response


def _is_own(python: Python, module: Module, function: ast.expr) -> bool:
    """Whether the project defines it, so that its arguments may mean anything."""
    dotted = module.dotted(function) or ""
    return dotted.rpartition(".")[0] == "self" or python.referent(module, function) is not None


def _local_values(root: ast.stmt) -> dict[str, list[ast.expr]]:
    """What the variables stand for that are bound once: by `=`, or by a loop over a list."""
    bound = Counter[str]()
    values: dict[str, list[ast.expr]] = {}
    for node in ast.walk(root):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name):
                bound[name] += 1
            case ast.Assign([ast.Name(name)], value):
                values[name] = [value]
            case ast.For(ast.Name(name), items) | ast.comprehension(ast.Name(name), items):
                if isinstance(items, ast.List | ast.Tuple | ast.Set) and items.elts:
                    values[name] = items.elts
    return {name: each for name, each in values.items() if bound[name] == 1}


def _alternatives(node: ast.expr, local: Mapping[str, list[ast.expr]]) -> list[ast.expr]:
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    return local.get(node.id, [node]) if isinstance(node, ast.Name) else [node]


def _may_be_respelt(attribute: str, slots: Collection[str]) -> bool:
    """Whether it may be the attribute of a slot whose name Python does not allow."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalpha, name.removeprefix("slot_")))

    return attribute not in slots and any(
        letters(slot) == letters(attribute)
        for slot in slots
        if not (slot[:1].isalpha() and slot.isidentifier())
        or keyword.iskeyword(slot)
        or slot in dir(builtins)
    )
