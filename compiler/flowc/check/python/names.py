"""The slots, responses and actions that the project's Python names with literal text."""

import ast
import builtins
import keyword
from collections.abc import Collection, Iterator
from dataclasses import replace

from flowc import ir
from flowc.diagnostics import Code, Diagnostic, Span
from flowc.diagnostics.codes import names as codes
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
            if isinstance(node, ast.Call) and (event := module.last_name(node.func)) in (
                _IGNORED_EVENTS
            ):
                message = f"flowc ignores `{event}`: {_IGNORED_EVENTS[event]}"
                yield IGNORED_SETTING.at(module.span(node.func), message)


def _names(
    project: ir.Project, definition: Definition, is_action: bool
) -> Iterator[tuple[_Use, str, Span, bool]]:
    """Each name with its use, its place, and whether the name itself is written there."""
    module, root = definition
    turns = {"turn"}
    if is_action and isinstance(root, Function):
        turns.update(parameter.arg for parameter in root.args.args[:1])
    for node in ast.walk(root):
        match node:
            case ast.Attribute(ast.Attribute(ast.Name(owner), "slots"), name) if owner in turns:
                if not name.startswith("__") and not _may_be_respelt(name, project.slots):
                    span = module.span(node)
                    start = span.end_line, span.end_column - len(name)
                    yield _INDEX, name, Span(span.file, *start, *span[3:]), True
            case _:
                for use, argument in _arguments(project.python, module, node, turns):
                    for literal in _alternatives(argument):
                        if text := project.python.text(module, literal):
                            span = module.span(literal)
                            inside = span._replace(
                                column=span.column + 1, end_column=span.end_column - 1
                            )
                            is_literal = isinstance(literal, ast.Constant) and inside.fits(text)
                            yield use, text, inside if is_literal else span, is_literal


def _arguments(
    python: Python, module: Module, node: ast.AST, turns: set[str]
) -> Iterator[tuple[_Use, ast.expr]]:
    """The expressions in `node` that should be names."""
    match node:
        case ast.Subscript(ast.Attribute(ast.Name(owner), "slots"), index):
            if owner == "tracker" or owner in turns:
                yield _INDEX, index
        case ast.Call(
            ast.Attribute(ast.Attribute(ast.Name("tracker"), "slots"), "get"), [first, *_]
        ):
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


def _alternatives(node: ast.expr) -> list[ast.expr]:
    return [node.body, node.orelse] if isinstance(node, ast.IfExp) else [node]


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
