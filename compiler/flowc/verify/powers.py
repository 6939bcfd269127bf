"""The most that a project's Python can do. In doubt it can do more, never less."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from flowc import ir
from flowc.ir.graph import reachable
from flowc.ir.python import Definition, Module
from flowc.resolve.python import EVENTS
from flowc_runtime.spec import builtin_names, payloads

_HOLE = "\ufffc"  # stands for what is filled into a text
_FILLED_IN = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[sdrf]")
_NAMING_A_RESPONSE = ("response", "template")
_RUNNING = ("FollowupAction", "run", "run_if_exists")
_SENDING = ("utter_message", "send_response")
_IN_PLACE = re.compile(
    r"append|extend|insert|pop\w*|remove|clear|sort|reverse|update|setdefault|shuffle|heap\w+|"
    r"insort\w*|__\w+__"
)

_Code = list[tuple[Module, ast.AST]]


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
        self._mentions = cache(project.python.mentioned)

    def _of_action(self, name: str) -> Power:
        project = self._project
        return self._power(name, project.action_effects.get(name), project.candidates.get(name, ()))

    def _of_hooks(self, name: str) -> Power:
        project, module = self._project, self._project.agents[name].module
        source = project.python.find(module.text) if module else None
        return self._power(name, project.hook_effects.get(name), [source] if source else [])

    def _power(
        self, name: str, read: ir.PythonEffects | None, sources: Sequence[Definition]
    ) -> Power:
        project = self._project
        code: _Code = [
            (module, node)
            for module, definition in reachable(sources, self._mentions)
            for node in ast.walk(definition)
        ]
        nodes = [node for _, node in code]
        words = set(_words(nodes))
        words.update(module.last_name(node) for module, node in code if isinstance(node, ast.Name))
        anything = frozenset(project.responses)
        sent = self._texts(code, _responses_in)
        power = Power(
            responses=anything if None in sent else anything & words, buttons=self._buttons(nodes)
        )
        if read is not None:
            fills = read.fills
            if any(isinstance(source.node, ast.AsyncFunctionDef) for source in sources):
                fills |= self._changed_in_place(code)
            return power._replace(**read._replace(fills=fills)._asdict())
        runnable = frozenset({*project.actions, *project.responses, *builtin_names.ACTIONS})
        followups = runnable & words if words & {"followup", *_RUNNING} else frozenset()
        run = self._texts(code, _actions_in)
        assumed = project.assumptions.action_sets.get(name)
        return power._replace(
            fills=self._slots if assumed is None else frozenset(assumed),
            # Its source has its own name in any case.
            followups=runnable if None in run else followups - ({name} - run),
            events=frozenset(kind for maker, kind in EVENTS.items() if {maker, kind} & words)
            - {"slot", "followup"},
            guessed=assumed is None,
        )

    def _texts(
        self, code: _Code, find: Callable[[Module, ast.AST], Iterable[ast.expr]]
    ) -> set[str | None]:
        """The value of each expression that is found. None stands for those that are computed."""
        texts, pending = set(), [(module, it) for module, node in code for it in find(module, node)]
        for module, node in pending:  # which grows
            if isinstance(node, ast.IfExp):
                pending += (module, node.body), (module, node.orelse)
            elif isinstance(node, ast.Constant):
                texts.add(str(node.value))
            elif not self._project.python.text(module, node):
                return {None}
            else:
                texts.add(str(self._project.python.text(module, node)))
        return {*texts}

    def _changed_in_place(self, code: _Code) -> set[str]:
        """A function is handed the very lists that the slots hold."""
        changed = list(filter(None, (_changed_by(node) for _, node in code)))
        if not changed:
            return set()
        direct = {node for each in changed for node in ast.walk(each)}
        slots, found = self._project.slots, set()
        for module, node in code:
            if isinstance(node, ast.Attribute | ast.Subscript) and _is_slots(node.value):
                text = self._project.python.text
                name = node.attr if isinstance(node, ast.Attribute) else text(module, node.slice)
                for slot in [name] if name and name in slots else slots:
                    if node in direct or slots[slot].type in ("list", "any"):
                        found.add(slot)
        return found

    def _buttons(self, nodes: list[ast.AST]) -> frozenset[str]:
        named: set[str] = set()
        parts: set[ast.AST] = set()
        for node in (node for node in nodes if node not in parts):
            if "/SetSlots" not in (text := _skeleton(node, parts)):
                continue
            pairs = payloads.parse(_FILLED_IN.sub(_HOLE, text))
            if not isinstance(pairs, list) or any(_HOLE in pair.name for pair in pairs):
                return self._slots
            named.update(pair.name for pair in pairs)
        return self._slots & named


def _words(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The texts and the attributes in some code, but for the `run` that an action defines."""
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.Attribute):
            yield node.attr


def _skeleton(node: ast.AST, parts: set[ast.AST]) -> str:
    """A text as it is written, with a hole for each value. Its pieces are added to `parts`."""
    pending, text = [node], ""
    while pending:
        match piece := pending.pop():
            case ast.Constant(value=str(written)):
                text += written
            case ast.JoinedStr():
                pending += reversed(piece.values)
            case ast.BinOp(op=ast.Add()):
                pending += piece.right, piece.left
            case _:
                text += _HOLE
                continue
        parts.add(piece)
    return text


def _is_slots(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == "slots"


def _changed_by(node: ast.AST) -> ast.expr | None:
    """What a node may change in place."""
    match node:
        case ast.Subscript(ctx=ast.Store() | ast.Del()) if not _is_slots(node.value):
            return node.value
        case ast.AugAssign(target=ast.Name() as target):
            return target
        case ast.Attribute() if _IN_PLACE.fullmatch(node.attr):
            return node.value
        case ast.Name() if _IN_PLACE.fullmatch(node.id) and node.id != "__name__":
            return node
    return None


def _entries(node: ast.AST) -> dict[object, ast.expr]:
    """A call's keyword arguments, or a dict's items."""
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {key.value: value for key, value in pairs if isinstance(key, ast.Constant)}
    return {k.arg: k.value for k in node.keywords} if isinstance(node, ast.Call) else {}


def _responses_in(module: Module, node: ast.AST) -> Iterator[ast.expr]:
    """The expressions with which a node names the responses to send."""
    entries = _entries(node)
    called = _called(module, node)
    if called in (*_SENDING, "dict") or isinstance(node, ast.Dict):
        yield from (entries[key] for key in _NAMING_A_RESPONSE if key in entries)
    if not isinstance(node, ast.Call):
        return
    if called in _SENDING:
        yield from (each for each in node.args if isinstance(each, ast.Starred))
        yield from (*node.args[3:4], *node.args[5:6], *filter(None, [entries.get(None)]))
    elif called == "utter_template":
        yield from (*node.args[:1], *filter(None, [entries.get("template")]))
    elif called == "say":  # a generated response is an attribute, of the same name
        given = [*node.args[:1], *filter(None, [entries.get("response")])]
        yield from (each for each in given if not isinstance(each, ast.Attribute))


def _actions_in(module: Module, node: ast.AST) -> Iterator[ast.expr]:
    """Likewise, the actions to run next."""
    entries, called = _entries(node), _called(module, node)
    if isinstance(node, ast.Call) and called in _RUNNING:
        on_turn = isinstance(node.func, ast.Attribute) and "turn" in ast.unparse(node.func.value)
        yield from [*node.args, *entries.values()][:1] if called != "run" or on_turn else ()
    elif getattr(entries.get("event"), "value", None) == "followup" and "name" in entries:
        yield entries["name"]


def _called(module: Module, node: ast.AST) -> str:
    if not isinstance(node, ast.Call):
        return ""
    return node.func.attr if isinstance(node.func, ast.Attribute) else module.last_name(node.func)
