"""What custom actions and agents' hooks can do, judged from their source.

One whose source is absent, or leaves any doubt, is left out: it can do anything.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache

from flowc import ir
from flowc.ir.graph import reachable
from flowc.ir.python import Definition, Function, Module, Python

_ACTION_BASES = ("rasa_sdk.Action", "rasa_sdk.interfaces.Action", "abc.ABC", "object")
_HARMLESS_ON_TURN = ("say", "say_text", "text", "metadata", "conversation_id")
_EVENT_MODULES = ("rasa_sdk.events.", "rasa.shared.core.events.")
# The events that change a conversation, by the name of what makes them.
EVENTS = {
    "SlotSet": "slot",
    "FollowupAction": "followup",
    "AllSlotsReset": "reset_slots",
    "Restarted": "restart",
    "SessionStarted": "session_started",
    "SessionEnded": "session_ended",
    "ConversationPaused": "pause",
    "ConversationResumed": "resume",
}

_Effect = tuple[str, str]  # a field of `ir.PythonEffects`, and a name to put in it


class _Doubt(Exception):
    """The code may do anything."""


class EffectReader:
    def __init__(self, python: Python, package: str, slots: Collection[str]) -> None:
        self._python = python
        self._slots = slots
        self._mentions = cache(python.mentioned)
        self._made_in = cache(lambda definition: list(self._events_in(*definition)))
        self.implementations = self._actions_in(package)

    def of_actions(self, names: Iterable[str]) -> dict[str, ir.PythonEffects]:
        return _readable(names, lambda name: self._of_action(self.implementations.get(name)))

    def of_hooks(self, agents: Mapping[str, ir.Agent]) -> dict[str, ir.PythonEffects]:
        return _readable(agents, lambda name: self._of_class(agents[name].module))

    def _of_action(self, action: Definition | None) -> Iterable[_Effect]:
        if action and isinstance(action.node, ast.AsyncFunctionDef):
            return (("fills", slot) for slot in self._assigned_in(action.module, action.node))
        lineage = self._lineage(action, _ACTION_BASES)
        self._trace_returns(lineage)
        return self._made_by(lineage)

    def _of_class(self, path: ir.Name | None) -> Iterable[_Effect]:
        if path is None:
            return ()
        lineage = self._lineage(self._python.find(path.text), ("rasa.agents.", "flowc_runtime."))
        effects = self._made_by(lineage)
        # It handles events and fills no slot that we can see, so they come from elsewhere.
        source = " ".join(ast.unparse(node) for _, node in lineage)
        handles_events = "events" in source or "process_tool_output" in source
        if handles_events and not any(field == "fills" for field, _ in effects):
            raise _Doubt
        return effects

    def _actions_in(self, package: str) -> dict[str, Definition]:
        found: dict[str, Definition] = {}
        for module in self._python.under(package):
            for defined, node in module.definitions.items():
                if isinstance(node, ast.AsyncFunctionDef):
                    found.setdefault(defined, Definition(module, node))
                for method in _methods([Definition(module, node)], "name"):
                    match method.node:
                        case ast.FunctionDef(body=[*_, ast.Return(value=ast.expr() as value)]):
                            if name := self._python.text(module, value):
                                found[name] = Definition(module, node)
        return found

    def _assigned_in(self, module: Module, function: ast.AsyncFunctionDef) -> Iterator[str]:
        """The slots that a plain action sets, if it hands its `turn` to nothing else."""
        turn = function.args.args[0].arg if function.args.args else None
        understood: set[ast.AST] = set()
        for node in ast.walk(function):
            match node:
                case (
                    ast.Attribute(value=ast.Attribute(attr="slots") as slots)
                    | ast.Subscript(value=ast.Attribute(attr="slots") as slots)
                ):
                    understood.add(slots.value)
                    if isinstance(node.ctx, ast.Store):
                        name = (
                            node.attr
                            if isinstance(node, ast.Attribute)
                            else self._python.text(module, node.slice)
                        )
                        if name is None or name not in self._slots:
                            raise _Doubt  # computed, or the attribute of an awkward name
                        yield name
                case ast.Attribute() if node.attr in _HARMLESS_ON_TURN:
                    understood.add(node.value)
                case ast.Name() if node.id == turn and node not in understood:
                    raise _Doubt
                case ast.Return(value=ast.expr() as value) if not isinstance(value, ast.Constant):
                    raise _Doubt

    def _lineage(self, start: Definition | None, known: tuple[str, ...]) -> list[Definition]:
        """A class and its bases in the project. Other bases must be `known` ones."""
        lineage = self._python.lineage(start)
        if lineage is None or not all(base.startswith(known) for base in lineage.foreign):
            raise _Doubt
        return [Definition(*each) for each in lineage.classes]

    def _made_by(self, classes: Iterable[Definition]) -> list[_Effect]:
        """The events made in these classes, and in all of the project that they mention."""
        return [made for each in reachable(classes, self._mentions) for made in self._made_in(each)]

    def _events_in(self, module: Module, definition: ast.stmt) -> Iterator[_Effect]:
        called = set()
        for node in ast.walk(definition):
            if isinstance(node, ast.Call) and (kind := EVENTS.get(module.last_name(node.func))):
                called.add(node.func)
                given = dict(zip(("name", "value"), node.args, strict=False))
                given |= {"name" if k.arg == "key" else k.arg or "": k.value for k in node.keywords}
                yield from self._event(module, kind, given)
            elif isinstance(node, ast.Dict):
                keys = (key and self._python.text(module, key) or "" for key in node.keys)
                given = dict(zip(keys, node.values, strict=True))
                if "event" in given:
                    yield from self._event(module, self._python.text(module, given["event"]), given)
            elif module.last_name(node) in EVENTS and node not in called:
                raise _Doubt

    def _event(
        self, module: Module, kind: str | None, given: Mapping[str, ast.expr]
    ) -> Iterator[_Effect]:
        name = self._python.text(module, given["name"]) if "name" in given else None
        match kind, name, given.get("value"):
            case "slot", _, ast.Constant(value=None):
                yield from (("clears", slot) for slot in self._slots if name in (slot, None))
            case (None, _, _) | ("slot" | "followup", None, _):
                raise _Doubt
            case "slot", str(slot), _ if slot in self._slots:
                yield "fills", slot
            case "followup", str(action), _:
                yield "followups", action
            case str(other), _, _ if other != "slot" and other in EVENTS.values():
                yield "events", other

    def _trace_returns(self, lineage: list[Definition]) -> None:
        """Doubts an action unless every event that it returns is made in the project."""

        def calls(function: Definition) -> Iterator[Definition]:
            module, node = function
            if not isinstance(node, Function):
                raise _Doubt
            for call in _returned_calls(node):
                dotted = module.dotted(call.func) or ""
                if dotted.startswith("self.") and (methods := _methods(lineage, dotted[5:])):
                    yield from methods
                elif found := self._python.referent(module, call.func):
                    yield found
                elif not (dotted.startswith(_EVENT_MODULES) or dotted.endswith(".utter_message")):
                    raise _Doubt

        if not (runs := _methods(lineage, "run")):
            raise _Doubt
        reachable(runs, calls)


def _readable(
    names: Iterable[str], read: Callable[[str], Iterable[_Effect]]
) -> dict[str, ir.PythonEffects]:
    effects = {}
    for name in names:
        fields: dict[str, frozenset[str]] = defaultdict(frozenset)
        with suppress(_Doubt):
            for field, value in read(name):
                fields[field] |= {value}
            effects[name] = ir.PythonEffects(**fields)
    return effects


def _methods(classes: Iterable[Definition], name: str) -> list[Definition]:
    return [
        Definition(module, member)
        for module, node in classes
        if isinstance(node, ast.ClassDef)
        for member in node.body
        if isinstance(member, Function) and member.name == name
    ]


def _returned_calls(function: Function) -> list[ast.Call]:
    """The calls whose results a function returns, alone or in lists."""
    returned: list[ast.expr] = []
    stored: dict[str, list[ast.expr]] = {}
    handed: dict[str, list[ast.expr]] = {}
    for node in ast.walk(function):
        match node:
            case ast.Return(value=ast.expr() as value):
                returned.append(value)
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
                | ast.AugAssign(target=ast.Name(id=name), value=value)
                | ast.Call(
                    func=ast.Attribute(
                        value=ast.Name(id=name), attr="append" | "extend" | "insert"
                    ),
                    args=[*_, value],
                )
            ):
                stored.setdefault(name, []).append(value)
            case ast.Call(args=arguments, keywords=keywords):  # it may fill a list that it gets
                for given in (*arguments, *(keyword.value for keyword in keywords)):
                    if isinstance(given, ast.Name):
                        handed.setdefault(given.id, []).append(node)

    def sources(node: ast.expr) -> list[ast.expr]:
        match node:
            case ast.List() | ast.Tuple():
                return node.elts
            case ast.Starred() | ast.Await():
                return [node.value]
            case ast.ListComp() | ast.GeneratorExp():
                return [node.elt]
            case ast.BinOp():
                return [node.left, node.right]
            case ast.IfExp():
                return [node.body, node.orelse]
            case ast.Name() if node.id in stored:
                return stored[node.id] + handed.get(node.id, [])
            case ast.Call() | ast.Constant() | ast.Dict():
                return []
        raise _Doubt

    return [node for node in reachable(returned, sources) if isinstance(node, ast.Call)]
