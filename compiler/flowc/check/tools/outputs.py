"""What a call's mappings read, against the tool's output schema."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from flowc import ir
from flowc.check.wording import declared, listed_values, spelt
from flowc.diagnostics import Code, Diagnostic, Span
from flowc.diagnostics.codes import tools as codes
from flowc.diagnostics.codes.names import INVALID_MAPPING, UNKNOWN_SLOT
from flowc.diagnostics.suggest import unknown_name
from flowc.diagnostics.wording import some_of
from flowc.facts.results import written
from flowc.ir.domain import slot_type_for
from flowc.ir.shape import NUMBERS, Keys, Shape
from flowc_runtime.spec.schema import kind_of

_TEXT = {"type": "string"}
_BLOCK = {
    **dict.fromkeys(["type", "text", "data", "mimeType", "uri", "name"], _TEXT),
    **dict.fromkeys(["title", "description"], _TEXT),
    **dict.fromkeys(["resource", "annotations", "icons", "size", "_meta"], True),
}
# What MCP itself says of every result.
_ENVELOPE = Shape.of(
    {
        "properties": {
            "content": {"items": {"properties": _BLOCK}},
            "structuredContent": True,
            "isError": {"type": "boolean"},
            "_meta": True,
        }
    }
)


def check(project: ir.Project) -> Iterator[Diagnostic]:
    for call in project.tool_calls():
        for output in call.outputs:
            read = _path_mapping if output.path else _jinja_mapping
            yield from read(project, call, output)


def _path_mapping(
    project: ir.Project, call: ir.CallTool, output: ir.ToolOutput
) -> Iterator[Diagnostic]:
    assert output.path is not None
    segments = output.path.segments

    def locate(keys: Keys) -> Span:
        segment = segments[len(keys) - 1]
        return output.source.at(segment.start, segment.end)

    paths = _Paths(project, call, locate)
    shape = paths.follow(output.path.keys)
    yield from paths.problems
    yield from _fit(project, output, shape)


def _jinja_mapping(
    project: ir.Project, call: ir.CallTool, output: ir.ToolOutput
) -> Iterator[Diagnostic]:
    from flowc.check.tools.jinja_types import Types

    if (mapping := output.source.jinja) is None or mapping.error:
        return
    paths = _Paths(project, call, output.source.last_key, jinja=True)
    prefixes = {keys[:-1] for keys in mapping.paths}
    for keys in mapping.paths:
        if keys not in prefixes:
            paths.follow(keys)
    for kind, name, _, known in mapping.unknown_functions():
        paths.unknown(INVALID_MAPPING, (name,), f"no {kind} is named `{name}`", known)
    problems = {(p.code, p.message): p for p in paths.problems}.values()
    for problem in problems:
        excused = mapping.has_fallback and problem.code is codes.UNKNOWN_RESULT_FIELD
        yield replace(problem, severity="warning") if excused else problem
    types = Types(mapping, paths.follow)
    if misuse := next(types.misuses(), None):
        yield INVALID_MAPPING.at(
            output.source.last_key(misuse.keys) if misuse.keys else output.source.span,
            misuse.message,
            help=misuse.help,
            # It may be in a branch that is never taken, or on a slot that holds another type.
            severity="warning" if mapping.has_fallback or "slots" in misuse.keys[:1] else None,
        )
        return
    misfits = (m for shape in types.outcomes(mapping.value) for m in _fit(project, output, shape))
    yield from islice(misfits, 1)


@dataclass
class _Paths:
    """Follows the paths of one mapping, and collects what is wrong with them."""

    project: ir.Project
    call: ir.CallTool
    locate: Callable[[Keys], Span]  # where the last key is written
    jinja: bool = False
    problems: list[Diagnostic] = field(default_factory=list)

    def follow(self, keys: Keys) -> Shape | None:
        """The shape of the value at `keys`, if it is known."""
        match keys:
            case ("result", "content"):
                return Shape.of(_TEXT)
            case ("result", "structuredContent", *_):
                return self._structured(keys)
            case ("result", *_):
                return self._descend(_ENVELOPE, keys, 1, warn_if_open=False)
            case ("slots", str(name), *rest):
                slot = self.project.slots.get(name)
                if slot and slot.type == "float" and not rest:
                    return Shape.of({"type": "number"})
                if slot is None and not self.project.partial:
                    message = f"no slot is named `{name}`"
                    self.unknown(UNKNOWN_SLOT, keys[:2], message, self.project.slots)
            case (name, *_) if name != "slots":
                message = f"a mapping sees `result` and `slots`, not `{name}`"
                advice = "a tool's data is under `result.structuredContent`"
                if name in self.project.slots:
                    advice = f"did you mean `slots.{name}`?"
                self.unknown(INVALID_MAPPING, keys[:1], message, ["result", "slots"], advice)
        return None

    @property
    def _result(self) -> Shape | None:
        return self.project.lock.result(self.call.server.text, self.call.tool.text)

    def _structured(self, keys: Keys) -> Shape | None:
        lock, server, tool = (self.project.lock, self.call.server.text, self.call.tool.text)
        if (shape := self._result) is not None:
            return self._descend(shape, keys, 2, (server, tool) not in lock.supplied)
        if lock.tool(server, tool):
            self.problems.append(
                codes.NO_OUTPUT_SCHEMA.at(
                    self.locate(keys[:2]),
                    f"`{tool}` has no output schema, so this path is unchecked",
                    help=f"map `result.content`, or {self._how_to_describe()}",
                )
            )
        return None

    def _descend(self, shape: Shape, keys: Keys, start: int, warn_if_open: bool) -> Shape | None:
        for depth, key in enumerate(keys[start:], start + 1):
            if isinstance(key, int) and "array" not in shape.kinds:
                if self.jinja and shape.kinds & {"string", "object"}:
                    return None  # a character, or one of an object's keys
                key = str(key)
            child = shape.child(key)
            if child is None:
                self._absent(shape, keys[:depth])
                return None
            undeclared = isinstance(key, str) and key not in shape.fields
            if undeclared and warn_if_open:
                warn_if_open = False
                self.unknown(
                    codes.UNCHECKED_PATH,
                    keys[:depth],
                    f"`{self.call.tool.text}` does not say which fields "
                    f"`{written(keys[: depth - 1])}` has, so `{key}` is unchecked",
                    shape.fields,
                    self._how_to_describe(),
                )
            shape = child
        return shape

    def _absent(self, shape: Shape, keys: Keys) -> None:
        key, owner = keys[-1], written(keys[:-1])
        wrapped = shape.fields.get("result") if len(shape.fields) == 1 else None
        message = f"`{owner}` has no field `{key}`"
        advice = f"it has {some_of(shape.fields)}" if shape.fields else None
        if "object" not in shape.kinds or isinstance(key, int):
            message = f"`{owner}` is of type {shape.describe()}, and has no `{key}`"
        if wrapped and wrapped.child(key):
            whole = written((*keys[:-1], "result", key))
            advice = f"the server wraps its result: did you mean `{whole}`?"
        elif len(keys) == 2 and (data := self._result) and key in data.fields:
            advice = f"did you mean `result.structuredContent.{key}`?"
        elif "array" in shape.kinds and shape.items.child(key):
            advice = f"pick an item first: `{written((*keys[:-1], 0, key))}`"
        self.unknown(codes.UNKNOWN_RESULT_FIELD, keys, message, shape.fields, advice)

    def unknown(
        self, code: Code, keys: Keys, message: str, known: Iterable[str], advice: str | None = None
    ) -> None:
        span, name = self.locate(keys), str(keys[-1])
        self.problems.append(unknown_name(code, span, message, name, known, otherwise=advice))

    def _how_to_describe(self) -> str:
        return (
            f'describe the result in pyproject.toml: `{self.call.tool.text} = "FILE.json"` '
            f"under `[tool.flowc.result-schemas.{self.call.server.text}]`"
        )


def _fit(project: ir.Project, output: ir.ToolOutput, shape: Shape | None) -> Iterator[Diagnostic]:
    slot = project.slots.get(output.slot.text)
    if shape is None or slot is None or slot.type == "any":
        return
    kinds = shape.kinds - {"null"}
    held = slot.holds.kinds or frozenset(map(kind_of, slot.values))
    held = held | NUMBERS if held & NUMBERS else held
    if kinds and held and not kinds & held:
        help = f"use a slot of type `{slot_type_for(kinds)}`, or convert the value with a filter"
        if shape.fields.keys() == {"result"} and shape.fields["result"].kinds & held:
            help = "the server wraps its result: add `.result` to the path"
        yield codes.RESULT_TYPE.at(
            output.source.span,
            f"this is of type {shape.describe()}, but `{slot.name.text}` is a {slot.type} slot",
            help=help,
            notes=declared(slot),
        )
    elif slot.values and (others := [v for v in shape.enum or () if v not in slot.values]):
        yield codes.RESULT_TYPE.at(
            output.source.span,
            f"this can be {some_of(map(spelt, others))}, which is not a value of `{slot.name.text}`",
            help=listed_values(slot),
            notes=declared(slot),
        )
