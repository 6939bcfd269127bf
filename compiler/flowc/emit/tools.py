"""A module a server, with a function for each tool that a flow calls."""

from collections import defaultdict
from typing import NamedTuple

from flowc import ir
from flowc.emit import layout
from flowc.emit.module import Module
from flowc.emit.names import Namespace, camel_case
from flowc.emit.shapes import TYPE_NAMES, Type, Types, text_choices
from flowc.emit.symbols import Symbols, choices, holds, is_untyped
from flowc.emit.syntax import Code, brackets, call, labelled, literal
from flowc.facts.results import promised
from flowc.ir.shape import Shape

ARGUMENTS = "flowc_runtime.tools.arguments"

# By slot type: the kind of parameter, and what turns the slot's value into that.
_CONVERSIONS: dict[str, dict[str, str | None]] = {
    "text": {"string": None, "number": "as_number", "integer": "as_int"},
    "float": {"number": None, "integer": "as_int", "string": "as_text"},
    "bool": {"boolean": None, "string": "as_text"},
    "list": {"array": None},
}


class Parameter(NamedTuple):
    name: str  # in Python
    kinds: frozenset[str]  # none if anything goes
    required: bool


class Output(NamedTuple):
    """The code of an output mapping."""

    value: Code
    typed: bool  # whether the slot's annotation allows it
    is_structured: bool  # read from `structuredContent`: all of those fail together, or none


class ToolFunction(NamedTuple):
    symbols: Symbols
    name: str
    parameters: dict[str, Parameter]
    result: Type
    handles_errors: str  # the name of the parameter that says so

    def call(self, holder: str, step: ir.CallTool, module: Module) -> Code:
        arguments = [Code("turn")]
        for param, slot in {i.param.text: i.slot.text for i in step.inputs}.items():
            name, kinds, required = self.parameters[param]
            value = self._argument(self.symbols.project.slots[slot], kinds, module)
            if required:
                value = call(module.use(ARGUMENTS, "required"), value, param)
            arguments.append(labelled(f"{name}=", value))
        if step.handles_errors:
            arguments.append(Code(f"{self.handles_errors}=True"))
        return brackets(f"{holder}.{self.name}(", arguments, ")")

    def read(self, output: ir.ToolOutput) -> Output:
        slot = self.symbols.project.slots[output.slot.text]
        match output.path and output.path.keys:
            case ("result", "structuredContent", *path):
                if path and self._vouches_for(path, slot):
                    keys = "".join(f"[{literal(key).flat}]" for key in path)
                    value = call("result.pick", Code(f"lambda data: data{keys}"))
                    return Output(value, True, True)
                if not path and output.slot.text in self.symbols.shaped:
                    return Output(call("result.pick", Code("lambda data: data")), True, True)
                return Output(call("result.get", *path), True, True)
            case ("result", "content"):
                typed = slot.type == "text" or is_untyped(slot)
                return Output(Code("result.text"), typed, False)
            case ("result", *path):
                return Output(call("result.at", *path), True, False)
        value = call("result.evaluate", output.source.text, Code("turn"))
        return Output(value, True, False)

    def _argument(self, slot: ir.Slot, kinds: frozenset[str], module: Module) -> Code:
        value = Code(self.symbols.slot(slot.name.text))
        if not kinds or is_untyped(slot):
            return value
        if slot.name.text in self.symbols.shaped:  # to mypy, a `TypedDict` is no `dict`
            return Code(self.symbols.slot(slot.name.text, typed=False))
        if convert := conversion(slot, kinds, slot.name.text in self.symbols.booleans.only):
            return call(module.use(ARGUMENTS, convert), value)
        if kinds.isdisjoint(_conversions(slot)):
            return Code(self.symbols.slot(slot.name.text, typed=False))
        return value

    def _vouches_for(self, path: list[str | int], slot: ir.Slot) -> bool:
        """Whether mypy can follow the path, to a value that the slot may hold."""
        found: Type | None = self.result
        for key in path:
            found = found and found.child(key)
        if found is None or not found.kinds:
            return False
        if is_untyped(slot) or slot.name.text in self.symbols.shaped:
            return True
        if slot.type == "categorical":
            # mypy cannot infer a narrower `Literal` and `None` from a lambda at once.
            listed = found.choices if "null" not in found.kinds else ()
            return bool(listed) and all(holds(slot, choice) for choice in listed)
        return found.kinds - {"null"} <= slot.holds.kinds


class ToolModule(Module):
    def __init__(self, server: str, calls: dict[str, list[ir.CallTool]], symbols: Symbols) -> None:
        docstring = f"The tools that flows call on the MCP server `{server}`."
        super().__init__(f"tools.{symbols.tool_modules[server]}", docstring)
        self._server = server
        self._symbols = symbols
        names = Namespace({*TYPE_NAMES, "TypeAlias", "ToolResult", "Turn", "endpoints"})
        self._types = Types(self, names)
        self.functions = {
            tool: self._function(tool, name, calls[tool])
            for tool, name in sorted(names.claim_all(calls, "tool").items())
        }
        for slot, source in sorted(symbols.shaped.items()):
            if source.server == server:
                symbols.shapes[slot] = self._named(
                    self._types.of(source.shape, camel_case(slot)), slot, names
                )

    def _named(self, found: Type, slot: str, names: Namespace) -> Type:
        """The same type, under one name that another module can use."""
        name = found.code.flat.removesuffix(" | None")
        if not name.isidentifier() or name in TYPE_NAMES:
            name = names.claim(camel_case(slot), "Shape")
            self.assign(f"{name}: {self.use('typing', 'TypeAlias')}", found.code)
        return found._replace(code=Code(name))

    def _function(self, tool: str, name: str, calls: list[ir.CallTool]) -> ToolFunction:
        project = self._symbols.project
        locked = project.lock.tool(self._server, tool)
        shape = project.lock.result(self._server, tool)
        result = (
            self._types.anything()
            if shape is None
            else self._types.of(shape, f"{camel_case(name)}Result")
        )
        schema = locked.parameters if locked else None
        parameters, declared = self._parameters(schema, calls)
        taken = Namespace(parameter.name for parameter in parameters.values())
        handles_errors = taken.claim("handles_errors", "param")
        if may_handle := any(step.handles_errors for step in calls):
            declared = [*(declared or [Code("*")]), Code(f"{handles_errors}: bool = False")]
        returns = self.use("flowc_runtime.tools.result", "ToolResult")
        signature = brackets(
            f"async def {name}(",
            [Code(f"turn: {self.use('.slots', 'Turn')}"), *declared],
            f") -> {returns}[{result.code.flat}]",
        )
        repeatable = project.lock.is_repeatable(self._server, tool, project.repeatable_tools)
        request = call(
            "await turn.call_tool",
            Code(f"{self.use('.', 'endpoints')}.{self._symbols.servers[self._server]}"),
            tool,
            {key: Code(parameter.name) for key, parameter in parameters.items()},
            repeatable=repeatable or None,
            idempotent=(not repeatable and locked and locked.idempotent) or None,
            handles_errors=Code(handles_errors) if may_handle else None,
        )
        block = self.block(is_definition=True)
        block.add(layout.heading(signature))
        if locked and (summary := locked.description.strip().partition("\n\n")[0]):
            block.add(layout.docstring(summary, 1))
        checks = promised(shape, calls) if shape else []
        local = taken.claim("result", "value")
        block.write(labelled(f"{local} = " if checks else "return ", request), 1)
        for path, wanted, required in checks:
            block.write(call(f"{local}.expect", list(path), wanted, needed=required or None), 1)
        if checks:
            block.write(Code(f"return {local}"), 1)
        return ToolFunction(self._symbols, name, parameters, result, handles_errors)

    def _parameters(
        self, schema: Shape | None, calls: list[ir.CallTool]
    ) -> tuple[dict[str, Parameter], list[Code]]:
        """What the schema lists and the calls pass, and how the signature says so."""
        fed: dict[str, list[ir.Slot]] = defaultdict(list)
        for step in calls:
            for param, slot in {i.param.text: i.slot.text for i in step.inputs}.items():
                fed[param].append(self._symbols.project.slots[slot])
        shapes = schema.fields if schema else {}
        required = {
            key
            for key in (schema.required if schema else ())
            if len(fed.get(key, ())) == len(calls)
        }
        names = Namespace({"endpoints", "turn"}).claim_all({*shapes, *fed}, "param")
        parameters, declared = {}, [Code("*")] if names else []
        for key in sorted(names, key=lambda key: (key not in required, key)):
            shape = shapes.get(key)
            kinds: frozenset[str] = frozenset()
            annotation = Code("object")
            if shape and not shape.is_any and (kinds := shape.kinds - {"null"}):
                listed = text_choices(shape)
                if not all(_is_within(slot, listed) for slot in fed.get(key, ())):
                    listed = ()
                allowed = kinds if key in required else kinds | {"null"}
                annotation = self._types.plain(allowed, listed)
            if key not in required:
                annotation = Code(f"{annotation.flat} = None")
            parameters[key] = Parameter(names[key], kinds, key in required)
            declared.append(labelled(f"{names[key]}: ", annotation))
        return parameters, declared


def tool_modules(symbols: Symbols) -> dict[str, ToolModule]:
    calls: dict[str, dict[str, list[ir.CallTool]]] = defaultdict(dict)
    for _, step in symbols.project.own_steps():
        if isinstance(step, ir.CallTool):
            calls[step.server.text].setdefault(step.tool.text, []).append(step)
    return {name: ToolModule(name, tools, symbols) for name, tools in calls.items()}


def conversion(slot: ir.Slot, kinds: frozenset[str], is_boolean: bool) -> str | None:
    """The function that a slot's value goes through, on its way to a parameter of these kinds."""
    if is_untyped(slot):
        return None
    if is_boolean and "string" in kinds:
        return "as_text"  # it may hold a boolean
    return next((convert for kind, convert in _conversions(slot).items() if kind in kinds), None)


def _conversions(slot: ir.Slot) -> dict[str, str | None]:
    return _CONVERSIONS.get("text" if _is_text_choice(slot) else slot.type, {})


def _is_text_choice(slot: ir.Slot) -> bool:
    return slot.type == "categorical" and all(isinstance(v, str) for v in slot.values)


def _is_within(slot: ir.Slot, values: tuple[str, ...]) -> bool:
    if is_untyped(slot):
        return True
    return _is_text_choice(slot) and set(choices(slot)) <= set(values)
