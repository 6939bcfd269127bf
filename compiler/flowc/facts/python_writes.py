"""Which slots custom actions and agents' hooks may set, judged from their source.

The answer is None wherever the source is absent or leaves any doubt.
"""

import ast
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from flowc import ir
from flowc.ir.graph import reachable
from flowc.load.python import Definition, Module, ProjectPython
from flowc_runtime.spec import builtin_names

Slots = frozenset[str] | None
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_ACTION_BASES = ("rasa_sdk.Action", "rasa_sdk.interfaces.Action", "abc.ABC", "object")
_HARMLESS_ON_TURN = ("say", "say_text", "text", "metadata", "conversation_id")
_EVENTS = ("rasa_sdk.events.", "rasa.shared.core.events.")


class _Doubt(Exception):
    """The code may set any slot."""


class PythonWrites:
    def __init__(self, project: ir.Project) -> None:
        self._project = project
        self._python = ProjectPython(project.root)
        self.of_action = cache(self._of_action)
        self.of_agent = cache(self._of_agent)
        self._mentions = cache(self._definitions_in)

    def _of_action(self, name: str) -> Slots:
        if name not in self._project.actions:
            return frozenset() if name in builtin_names.ACTIONS else None
        action = self.actions.get(name)
        try:
            if action and isinstance(action.node, ast.AsyncFunctionDef):
                return frozenset(self._assigned_in(action.module, action.node))
            lineage = self._lineage(action, _ACTION_BASES)
            self._trace_returns(lineage)
            return self._set_by(lineage)
        except _Doubt:
            return None

    def _of_agent(self, name: str) -> Slots:
        agent = self._project.agents.get(name)
        if agent is None or agent.module is None:
            return frozenset() if agent else None
        try:
            lineage = self._lineage(
                self._python.find(agent.module.text), ("rasa.agents.", "flowc_runtime.")
            )
            slots = self._set_by(lineage)
        except _Doubt:
            return None
        # Events that are plainly made, but not by `SlotSet`, come from somewhere else.
        source = " ".join(ast.unparse(node) for _, node in lineage)
        return (
            None if not slots and ("events" in source or "process_tool_output" in source) else slots
        )

    @cached_property
    def actions(self) -> dict[str, Definition]:
        package = self._project.actions_module
        found: dict[str, Definition] = {}
        for module in self._python.under(package.text if package else "actions"):
            for defined, node in module.definitions.items():
                if isinstance(node, ast.AsyncFunctionDef):
                    found.setdefault(defined, Definition(module, node))
                for method in _methods([Definition(module, node)], "name"):
                    match method.node:
                        case ast.FunctionDef(body=[*_, ast.Return(value=ast.expr() as value)]):
                            if name := self._text(module, value):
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
                            else self._text(module, node.slice)
                        )
                        if name is None or name not in self._project.slots:
                            raise _Doubt  # computed, or the attribute of an awkward name
                        yield name
                case ast.Attribute() if node.attr in _HARMLESS_ON_TURN:
                    understood.add(node.value)
                case ast.Name() if node.id == turn and node not in understood:
                    raise _Doubt
                case ast.Return(value=ast.expr() as value) if not isinstance(value, ast.Constant):
                    raise _Doubt

    def _lineage(self, start: Definition | None, known: tuple[str, ...]) -> set[Definition]:
        """A class and its bases in the project. Other bases must be `known` ones."""

        def bases(child: Definition) -> Iterator[Definition]:
            if not isinstance(child.node, ast.ClassDef):
                raise _Doubt
            for base in child.node.bases:
                if found := self._python.referent(child.module, base):
                    yield found
                elif not (child.module.dotted(base) or "").startswith(known):
                    raise _Doubt

        if start is None:
            raise _Doubt
        return reachable([start], bases)

    def _set_by(self, classes: Iterable[Definition]) -> frozenset[str]:
        """The slots set in these classes, and in all of the project that they mention."""
        return frozenset(
            slot
            for module, node in reachable(classes, self._mentions)
            for slot in self._set_in(module, node)
        )

    def _definitions_in(self, definition: Definition) -> set[Definition]:
        module, node = definition
        names = (n for n in ast.walk(node) if isinstance(n, ast.Name | ast.Attribute))
        return {found for n in names if (found := self._python.referent(module, n))}

    def _set_in(self, module: Module, definition: ast.stmt) -> Iterator[str]:
        called = set()
        for node in ast.walk(definition):
            if isinstance(node, ast.Call) and _last_name(module, node.func) == "SlotSet":
                called.add(node.func)
                given = dict(zip(("key", "value"), node.args, strict=False))
                given |= {each.arg or "": each.value for each in node.keywords}
                yield from self._slot(module, given.get("key"), given.get("value"))
            elif isinstance(node, ast.Dict):
                keys = (key and self._text(module, key) or "" for key in node.keys)
                given = dict(zip(keys, node.values, strict=True))
                if "event" in given:
                    yield from self._slot(module, given.get("name"), given.get("value"))
            elif _last_name(module, node) in ("SlotSet", "FollowupAction") and node not in called:
                raise _Doubt

    def _slot(self, module: Module, key: ast.expr | None, value: ast.expr | None) -> Iterator[str]:
        if isinstance(value, ast.Constant) and value.value is None:
            return
        if key is None or (name := self._text(module, key)) is None:
            raise _Doubt
        if name in self._project.slots:
            yield name

    def _text(self, module: Module, node: ast.expr) -> str | None:
        """The value of a string, or of a constant in capitals that is assigned one."""
        if (_last_name(module, node) or "").isupper() and (
            found := self._python.referent(module, node)
        ):
            node = getattr(found.node, "value", node)
        return (
            node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
        )

    def _trace_returns(self, lineage: set[Definition]) -> None:
        """Doubts an action unless every event that it returns is made in the project."""

        def calls(function: Definition) -> Iterator[Definition]:
            module, node = function
            if not isinstance(node, _Function):
                raise _Doubt
            for call in _returned_calls(node):
                dotted = module.dotted(call.func) or ""
                if dotted.startswith("self.") and (methods := _methods(lineage, dotted[5:])):
                    yield from methods
                elif found := self._python.referent(module, call.func):
                    yield found
                elif not (dotted.startswith(_EVENTS) or dotted.endswith(".utter_message")):
                    raise _Doubt

        if not (runs := _methods(lineage, "run")):
            raise _Doubt
        reachable(runs, calls)


def _methods(classes: Iterable[Definition], name: str) -> list[Definition]:
    return [
        Definition(module, member)
        for module, node in classes
        if isinstance(node, ast.ClassDef)
        for member in node.body
        if isinstance(member, _Function) and member.name == name
    ]


def _last_name(module: Module, node: ast.AST) -> str | None:
    dotted = module.dotted(node)
    return dotted and dotted.rpartition(".")[2]


def _returned_calls(function: _Function) -> list[ast.Call]:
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
