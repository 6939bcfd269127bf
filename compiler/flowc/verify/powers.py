"""The most that a project's Python can do. In doubt it can do more, never less."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from flowc import ir
from flowc.ir.graph import reachable
from flowc.ir.python import Definition
from flowc.resolve.python import EVENTS
from flowc_runtime.spec import builtin_names

_BUTTON = re.compile(r"[(,]\s*([\w-]+)\s*=")
_NAMING_A_RESPONSE = ("response", "template")
_RUNNING = ("FollowupAction", "run", "run_if_exists")


class Power(NamedTuple):
    fills: frozenset[str] = frozenset()  # slots that it may set to anything
    clears: frozenset[str] = frozenset()
    followups: frozenset[str] = frozenset()  # actions and responses
    events: frozenset[str] = frozenset()
    responses: frozenset[str] = frozenset()  # that it may send
    buttons: frozenset[str] = frozenset()  # slots that a button of its own may set
    guessed: bool = False  # neither its source nor `assume` says which slots it sets


class Powers:
    def __init__(self, project: ir.Project) -> None:
        self._project = project
        self._slots = frozenset(project.slots)
        self.of_action = cache(self._of_action)
        self.of_hooks = cache(self._of_hooks)
        self._mentions = cache(self._definitions_in)

    def _of_action(self, name: str) -> Power:
        project = self._project
        return self._power(
            name, project.action_effects.get(name), project.implementations.get(name)
        )

    def _of_hooks(self, name: str) -> Power:
        project, module = self._project, self._project.agents[name].module
        source = project.python.find(module.text) if module else None
        return self._power(name, project.hook_effects.get(name), source)

    def _power(self, name: str, read: ir.PythonEffects | None, source: Definition | None) -> Power:
        project = self._project
        definitions = reachable([source] if source else [], self._mentions)
        nodes = [node for _, definition in definitions for node in ast.walk(definition)]
        words = set(_words(nodes)) | {
            full.rpartition(".")[2]
            for module, definition in definitions
            for node in ast.walk(definition)
            if isinstance(node, ast.Name) and (full := module.dotted(node))
        }
        anything = frozenset(project.responses)
        power = Power(
            responses=anything if any(map(_computes_a_response, nodes)) else anything & words,
            buttons=self._buttons(nodes),
        )
        if read is not None:
            fills = read.fills
            if source and isinstance(source.node, ast.AsyncFunctionDef):
                # It is handed the very lists that the slots hold, and may change them in place.
                fills |= {
                    s for s in self._slots & words if project.slots[s].type in ("list", "any")
                }
            return power._replace(**read._replace(fills=fills)._asdict())
        runnable = frozenset({*project.actions, *project.responses, *builtin_names.ACTIONS})
        followups = runnable & words if words & {"followup", *_RUNNING} else frozenset()
        assumed = project.assumptions.action_sets.get(name)
        return power._replace(
            fills=self._slots if assumed is None else frozenset(assumed),
            followups=runnable if any(map(_computes_an_action, nodes)) else followups - {name},
            events=frozenset(kind for maker, kind in EVENTS.items() if {maker, kind} & words)
            - {"slot", "followup"},
            guessed=assumed is None,
        )

    def _definitions_in(self, definition: Definition) -> set[Definition]:
        module, node = definition
        names = (n for n in ast.walk(node) if isinstance(n, ast.Name | ast.Attribute))
        return {found for n in names if (found := self._project.python.referent(module, n))}

    def _buttons(self, nodes: list[ast.AST]) -> frozenset[str]:
        named: set[str] = set()
        for node in nodes:
            if isinstance(node, ast.Constant) and "/SetSlots" in (text := str(node.value)):
                if not (names := _BUTTON.findall(text)):
                    return self._slots  # the name is computed
                named.update(names)
        return self._slots & named


def _words(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The texts and the attributes in some code, but for the `run` that an action defines."""
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.Attribute):
            yield node.attr


def _is_computed(node: ast.AST | None) -> bool:
    if isinstance(node, ast.IfExp):
        return _is_computed(node.body) or _is_computed(node.orelse)
    is_constant = isinstance(node, ast.Name) and node.id.isupper()
    return node is not None and not isinstance(node, ast.Constant) and not is_constant


def _entries(node: ast.AST) -> dict[object, ast.expr]:
    """A call's keyword arguments, or a dict's items."""
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {key.value: value for key, value in pairs if isinstance(key, ast.Constant)}
    return {k.arg: k.value for k in node.keywords} if isinstance(node, ast.Call) else {}


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


def _computes_a_response(node: ast.AST) -> bool:
    if _called(node) == "say":
        return not all(isinstance(each, ast.Attribute) for each in getattr(node, "args", ())[:1])
    sends = _called(node) in ("utter_message", "send_response") or isinstance(node, ast.Dict)
    return sends and any(_is_computed(_entries(node).get(key)) for key in _NAMING_A_RESPONSE)


def _computes_an_action(node: ast.AST) -> bool:
    entries = _entries(node)
    if isinstance(node, ast.Call) and _called(node) in _RUNNING:
        on_turn = isinstance(node.func, ast.Attribute) and "turn" in ast.unparse(node.func.value)
        runs = _called(node) != "run" or on_turn
        return runs and any(map(_is_computed, [*node.args[:1], entries.get("name")]))
    is_followup = getattr(entries.get("event"), "value", None) == "followup"
    return is_followup and _is_computed(entries.get("name"))
