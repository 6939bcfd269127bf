"""Following what an action returns back to where each event in it is made."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from flowc.ir.graph import reachable
from flowc.ir.python import Definition, Function, Python

_EVENT_MODULES = ("rasa_sdk.events.", "rasa.shared.core.events.", "flowc_runtime.agents.")
_ADDING = ("append", "extend", "insert")
_EDITING = ("update", "setdefault", "__setitem__")
_ONLY_READING = ("len", "print", "debug", "info", "warning", "error", "utter_message")


class Doubt(Exception):
    """The code may do anything."""


class _Value(NamedTuple):
    function: Definition
    of: ast.expr | str  # an expression, or all that is put in a variable


class _Body:
    """What a function returns, and what it puts in each of its variables."""

    def __init__(self, function: Function) -> None:
        self.returned: list[ast.expr] = []
        self.stored: dict[str, list[ast.expr]] = defaultdict(list)
        self.handed: dict[str, list[tuple[ast.Call, ast.Name]]] = defaultdict(list)
        self.obscure: set[str] = set()  # variables that are bound or changed in other ways
        followed = set()
        for node in ast.walk(function):
            match node:
                case ast.Return(value=ast.expr() as value):
                    self.returned.append(value)
                case (
                    ast.Assign(targets=[ast.Name() as name], value=value)
                    | ast.AnnAssign(target=ast.Name() as name, value=ast.expr() as value)
                    | ast.AugAssign(target=ast.Name() as name, value=value)
                ):
                    self.stored[name.id].append(value)
                    followed.add(name)
                case ast.AnnAssign(target=ast.Name() as name):
                    followed.add(name)
                case ast.Call(func=ast.Attribute(value=ast.Name() as name, attr=method)) if (
                    method in _ADDING
                ):
                    self.stored[name.id] += node.args[-1:]
                case ast.Call(func=ast.Attribute(attr=method) as edited) if method in _EDITING:
                    self.obscure.update(_variable_of(edited))
                case ast.Call(args=arguments, keywords=keywords):  # it may fill a list that it gets
                    for given in (*arguments, *(keyword.value for keyword in keywords)):
                        if isinstance(given, ast.Name):
                            self.handed[given.id].append((node, given))
                case ast.Name(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                    self.obscure.update(() if node in followed else _variable_of(node))


class Returns:
    """`methods` are those that `self` has. `scope` is all that the action mentions."""

    def __init__(
        self, python: Python, methods: Sequence[Definition], scope: Iterable[Definition]
    ) -> None:
        self._python, self._methods, self._scope = python, methods, scope
        self._is_agent = False
        self._body = cache(lambda function: _Body(as_function(function)))

    def trace(self, functions: Iterable[Definition]) -> None:
        """Raises `Doubt` unless every event that these return is written out in the project."""
        reachable([value for each in functions for value in self._returned(each)], self._sources)

    def trace_hooks(self) -> None:
        """Likewise for an agent's class, whose events are also those that it puts in an output."""
        self._is_agent = True
        starts = []
        for function in self._functions:
            if as_function(function).name == "process_tool_output":
                starts += self._returned(function)
            nodes = ast.walk(function.node)
            starts += (_Value(function, it) for node in nodes for it in _output_events(node))
        reachable(starts, self._sources)

    def _returned(self, function: Definition) -> list[_Value]:
        return [_Value(function, node) for node in self._body(function).returned]

    def _sources(self, value: _Value) -> Iterable[_Value]:
        function, node = value
        if isinstance(node, str):
            return self._put_in(function, node)
        if isinstance(node, ast.Name):
            return [_Value(function, node.id), *self._bound_to(function, node.id)]
        if isinstance(node, ast.Call) and (callees := self._callees(function, node)):
            return [each for callee in callees for each in self._returned(callee)]
        return [_Value(function, part) for part in self._parts(function, node)]

    def _parts(self, function: Definition, node: ast.expr) -> list[ast.expr]:
        module = function.module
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
            case ast.BoolOp():
                return node.values
            case ast.Constant():
                return []
            case ast.Attribute(attr="events") if self._is_agent:
                return []
            case ast.Call(func=ast.Name(id="list")):
                return node.args
            case ast.Call(func=ast.Attribute(value=ast.Call(func=ast.Name(id="super")))) if (
                self._is_agent
            ):
                return []  # each class of the project is traced by itself
            case ast.Dict() if all(key and self._python.text(module, key) for key in node.keys):
                return []
            case ast.Call() if module.last_name(node.func) == "ActionResult":
                return [*node.args[:1], *(k.value for k in node.keywords if k.arg != "responses")]
            case ast.Call():
                dotted = module.dotted(node.func) or ""
                if dotted.startswith(_EVENT_MODULES) or dotted.endswith(".utter_message"):
                    return []
        raise Doubt

    def _put_in(self, function: Definition, name: str) -> Iterator[_Value]:
        body = self._body(function)
        if name in body.obscure:
            raise Doubt
        yield from (_Value(function, node) for node in body.stored.get(name, ()))
        for call, given in body.handed.get(name, ()):
            callees = self._callees(function, call)
            only_reads = (*_ONLY_READING, "ActionResult")
            if not callees and function.module.last_name(call.func) not in only_reads:
                raise Doubt
            yield from (_Value(callee, parameter_for(callee, call, given)) for callee in callees)

    def _bound_to(self, function: Definition, name: str) -> Iterator[_Value]:
        """What its callers give a parameter. A variable of a wider scope may hold anything."""
        node = as_function(function)
        named = (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)
        if all(each.arg != name for each in named):
            bound = (n for n in ast.walk(node) if isinstance(n, ast.Name) and n.id == name)
            is_local = any(isinstance(each.ctx, ast.Store) for each in bound)
            if not is_local or any(isinstance(each, ast.Global) for each in ast.walk(node)):
                raise Doubt
            return
        if not (calls := self._calls.get(function)):
            raise Doubt
        for caller, call in calls:
            for given in (*call.args, *(keyword.value for keyword in call.keywords)):
                if parameter_for(function, call, given) == name:
                    yield _Value(caller, given)

    @cached_property
    def _functions(self) -> list[Definition]:
        return [*self._methods, *(it for it in self._scope if isinstance(it.node, Function))]

    @cached_property
    def _calls(self) -> dict[Definition, list[tuple[Definition, ast.Call]]]:
        found = defaultdict(list)
        for caller in self._functions:
            for call in (node for node in ast.walk(caller.node) if isinstance(node, ast.Call)):
                for callee in self._callees(caller, call):
                    found[callee].append((caller, call))
        return found

    def _callees(self, caller: Definition, call: ast.Call) -> list[Definition]:
        owner, _, name = (caller.module.dotted(call.func) or "").rpartition(".")
        if owner == "self":
            return [method for method in self._methods if as_function(method).name == name]
        return list(filter(None, [self._python.referent(caller.module, call.func)]))


def as_function(definition: Definition) -> Function:
    if not isinstance(definition.node, Function):
        raise Doubt
    return definition.node


def parameter_for(function: Definition, call: ast.Call, given: ast.expr) -> str:
    """The parameter that takes one of a call's arguments."""
    parameters = as_function(function).args
    names = [each.arg for each in (*parameters.posonlyargs, *parameters.args)]
    names = names[1:] if names[:1] in (["self"], ["cls"]) else names
    taking = dict(zip(call.args, names, strict=False))
    named = {*names, *(each.arg for each in parameters.kwonlyargs)}
    taking |= {k.value: k.arg for k in call.keywords if k.arg and k.arg in named}
    if given not in taking or any(isinstance(each, ast.Starred) for each in call.args):
        raise Doubt
    return taking[given]


def _output_events(node: ast.AST) -> Iterator[ast.expr | str]:
    """What a node puts among the `events` of an agent's output. Those of its input are history."""
    match node:
        case (
            ast.Assign(targets=[ast.Attribute(attr="events")], value=value)
            | ast.AugAssign(target=ast.Attribute(attr="events"), value=value)
            | ast.keyword(arg="events", value=value)
        ):
            yield value
        case ast.Call(func=ast.Attribute(value=ast.Attribute(attr="events"), attr=method)):
            yield from node.args[-1:] if method in _ADDING else ()
        case ast.Call() if not hasattr(builtins, ast.unparse(node.func)):
            lists = (each for each in node.args if getattr(each, "attr", "") == "events")
            if any("input" not in ast.unparse(each) for each in lists):
                raise Doubt  # it may add to them
        case ast.Assign(targets=[ast.Name(id=alias)], value=ast.Attribute(attr="events")):
            yield alias
        case ast.Dict():
            pairs = zip(node.keys, node.values, strict=True)
            yield from (value for key, value in pairs if getattr(key, "value", None) == "events")


def _variable_of(node: ast.AST) -> list[str]:
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return [node.id] if isinstance(node, ast.Name) else []
