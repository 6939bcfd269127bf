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
from flowc.resolve.returns import Doubt, Returns, as_function, parameter_for

_ACTION_BASES = ("rasa_sdk.Action", "rasa_sdk.interfaces.Action", "abc.ABC", "object")
_HARMLESS_ON_TURN = ("say", "say_text", "text", "metadata", "channel", "conversation_id")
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


class EffectReader:
    def __init__(self, python: Python, package: str, slots: Collection[str]) -> None:
        self._python = python
        self._slots = slots
        self._mentions = cache(python.mentioned)
        self._made_in = cache(lambda definition: list(self._events_in(*definition)))
        self.candidates = self._actions_in(package)
        self.implementations = {name: found[-1] for name, found in self.candidates.items()}

    def of_actions(self, names: Iterable[str]) -> dict[str, ir.PythonEffects]:
        def read(name: str) -> Iterator[_Effect]:
            if name not in self.candidates:
                raise Doubt
            for action in self.candidates[name]:
                yield from self._of_action(action)

        return _readable(names, read)

    def of_hooks(self, agents: Mapping[str, ir.Agent]) -> dict[str, ir.PythonEffects]:
        return _readable(agents, lambda name: self._of_class(agents[name].module))

    def _of_action(self, action: Definition) -> Iterable[_Effect]:
        if isinstance(action.node, ast.AsyncFunctionDef):
            return self._of_function(action)
        lineage = self._lineage(action, _ACTION_BASES)
        if not (runs := _methods(lineage, "run")):
            raise Doubt
        Returns(self._python, _methods(lineage), reachable(lineage, self._mentions)).trace(runs)
        return self._made_by(lineage)

    def _of_function(self, action: Definition) -> Iterator[_Effect]:
        node, effects = as_function(action), list[_Effect]()
        if not (taking := [*node.args.posonlyargs, *node.args.args]):
            raise Doubt
        reachable([(action, taking[0].arg)], lambda each: self._follow_turn(*each, effects))
        yield from effects
        returned = (each.value for each in ast.walk(node) if isinstance(each, ast.Return))
        if not all(isinstance(value, ast.Constant | None) for value in returned):
            Returns(self._python, (), reachable([action], self._mentions)).trace([action])
            yield from self._made_by([action])

    def _of_class(self, path: ir.Name | None) -> Iterable[_Effect]:
        if path is None:
            return ()
        lineage = self._lineage(self._python.find(path.text), ("rasa.agents.", "flowc_runtime."))
        Returns(self._python, _methods(lineage), reachable(lineage, self._mentions)).trace_hooks()
        return self._made_by(lineage)

    def _actions_in(self, package: str) -> dict[str, tuple[Definition, ...]]:
        """All that may run under each name: a class that inherits its name is among them."""
        functions: dict[str, list[Definition]] = defaultdict(list)
        classes: dict[str, list[Definition]] = defaultdict(list)
        for module in self._python.under(package):
            for defined, node in module.definitions.items():
                if isinstance(node, ast.AsyncFunctionDef):
                    functions[defined].append(Definition(module, node))
                lineage = self._python.lineage(Definition(module, node))
                match lineage and lineage.methods.get("name"):
                    case home, ast.FunctionDef(body=[*_, ast.Return(value=ast.expr() as value)]):
                        if name := self._python.text(home, value):
                            classes[name].append(Definition(module, node))
        return {name: (*functions[name], *classes[name]) for name in {**functions, **classes}}

    def _follow_turn(
        self, function: Definition, turn: str, effects: list[_Effect]
    ) -> Iterator[tuple[Definition, str]]:
        """Notes the slots that a function sets. Gives those that it hands its `turn` to."""
        module, body = function.module, as_function(function)
        wrappers = (node for each in body.decorator_list for node in ast.walk(each))
        if any(self._python.referent(module, node) for node in wrappers):
            raise Doubt
        understood: set[ast.AST] = set()
        for node in ast.walk(body):
            match node:
                case ast.Attribute(value=ast.Attribute(attr="slots")) if node.attr[0] == "_":
                    raise Doubt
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
                            raise Doubt  # computed, or the attribute of an awkward name
                        effects.append(("fills", name))
                case ast.Attribute() if node.attr in _HARMLESS_ON_TURN:
                    understood.add(node.value)
                case ast.Call() if helper := self._python.referent(module, node.func):
                    for given in (*node.args, *(keyword.value for keyword in node.keywords)):
                        if isinstance(given, ast.Name) and given.id == turn:
                            understood.add(given)
                            yield helper, parameter_for(helper, node, given)
                case ast.Name() if node.id == turn and node not in understood:
                    raise Doubt

    def _lineage(self, start: Definition | None, known: tuple[str, ...]) -> list[Definition]:
        """A class and its bases in the project. Other bases must be `known` ones."""
        lineage = self._python.lineage(start)
        if lineage is None or not all(base.startswith(known) for base in lineage.foreign):
            raise Doubt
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
                raise Doubt

    def _event(
        self, module: Module, kind: str | None, given: Mapping[str, ast.expr]
    ) -> Iterator[_Effect]:
        name = self._python.text(module, given["name"]) if "name" in given else None
        match kind, name, given.get("value"):
            case "slot", _, ast.Constant(value=None):
                yield from (("clears", slot) for slot in self._slots if name in (slot, None))
            case (None, _, _) | ("slot" | "followup", None, _):
                raise Doubt
            case "slot", str(slot), _ if slot in self._slots:
                yield "fills", slot
            case "followup", str(action), _:
                yield "followups", action
            case str(other), _, _ if other != "slot" and other in EVENTS.values():
                yield "events", other


def _readable(
    names: Iterable[str], read: Callable[[str], Iterable[_Effect]]
) -> dict[str, ir.PythonEffects]:
    effects = {}
    for name in names:
        fields: dict[str, frozenset[str]] = defaultdict(frozenset)
        with suppress(Doubt):
            for field, value in read(name):
                fields[field] |= {value}
            effects[name] = ir.PythonEffects(**fields)
    return effects


def _methods(classes: Iterable[Definition], name: str | None = None) -> list[Definition]:
    return [
        Definition(module, member)
        for module, node in classes
        if isinstance(node, ast.ClassDef)
        for member in node.body
        if isinstance(member, Function) and name in (None, member.name)
    ]
