"""What a tool call's mappings can store, by the tool's locked schema."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from flowc import ir
from flowc.facts.values import (
    ABSENT,
    MAX_CASES,
    MISSING,
    NULL,
    UNDER_NULL,
    Choices,
    Constant,
    Content,
    Open,
    at_path,
    split,
)
from flowc.ir.shape import Keys, Shape

if TYPE_CHECKING:
    from jinja2 import nodes

    from flowc.ir.jinja import Jinja

RESULT = "result.structuredContent"
_TEXT = Shape.of({"type": "string"})
# Choices go by paths into the data. `isError` lies beside it, so it gets an odd key.
_DATA: Keys = ()
_FAILED: Keys = ("", "isError")

_Cases = list[tuple[Content, Choices]]


class Stored(NamedTuple):
    """One case of what a mapping stores."""

    content: Content
    why: str | None  # for null: what in the result makes it so
    # What the step's other mappings then store. One with no cases depends on this case in
    # a way that cannot be followed, so any test of it is taken for a guard.
    others: dict[str, tuple[Content, ...]]


def stored_by(project: ir.Project, call: ir.CallTool, slot: str) -> Iterator[Stored]:
    outputs = {output.slot.text: output for output in call.outputs}
    own = outputs.pop(slot)
    reader = _Reader(own.source.jinja)
    found = [case for choices in _results(project, call) for case in reader.output(own, choices)]
    if all(content in (ABSENT, UNDER_NULL) for content, _ in found):
        found = [(Open.UNKNOWN, made) for _, made in found]  # a wrong path, which is reported
    for content, made in found:
        others = {}
        for name, other in outputs.items():
            cases = [_kept(c) for c, _ in _Reader(other.source.jinja).output(other, made)]
            if Open.UNKNOWN not in cases:
                others[name] = tuple(dict.fromkeys(cases))
            elif content in MISSING and _reads_a_cause(other, made):
                others[name] = ()
        yield Stored(_kept(content), _why(made) if content in MISSING else None, others)


def data_of(project: ir.Project, call: ir.CallTool) -> list[Content]:
    """The cases of `RESULT`, if the call succeeds."""
    shape = project.lock.result(call.server.text, call.tool.text)
    return split(shape) if shape else [Open.UNKNOWN]


def locked_shape(project: ir.Project, call: ir.CallTool, output: ir.ToolOutput) -> Shape | None:
    """The shape of what a plain path into `structuredContent` stores."""
    keys = output.path.keys if output.path else ()
    shape = project.lock.result(call.server.text, call.tool.text)
    for key in keys[2:]:
        shape = shape and shape.child(key)
    return shape if keys[:2] == ("result", "structuredContent") else None


def promised(shape: Shape, calls: list[ir.CallTool]) -> list[tuple[Keys, dict[str, Any], bool]]:
    """Each path that these calls read, with its reduced schema and whether it must have a value."""
    read: dict[Keys, bool] = {}  # whether some mapping has no fallback for it
    for output in (output for call in calls for output in call.outputs):
        prefixes = {keys[:-1] for keys in output.paths}
        for keys in output.paths:
            if keys[:2] == ("result", "structuredContent") and keys not in prefixes:
                has_fallback = output.source.jinja and output.source.jinja.has_fallback
                read[keys[2:]] = read.get(keys[2:], False) or not has_fallback
    found = []
    for keys, is_counted_on in read.items():
        inner: Shape | None = shape
        for key in keys:
            inner = inner and inner.child(key)
        cases = [case for data in split(shape) for case, _ in at_path(data, keys, {})]
        is_certain = not any(case in (*MISSING, Open.UNKNOWN) for case in cases)
        if inner and (schema := _open_ended(inner.reduced)):
            found.append((keys, schema, is_counted_on and is_certain and bool(keys)))
    return found


def _open_ended(schema: Any) -> Any:
    """A server may add fields to its result."""
    if isinstance(schema, list):
        return [_open_ended(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept = ((k, v) for k, v in schema.items() if (k, v) != ("additionalProperties", False))
    return {word: value if word == "enum" else _open_ended(value) for word, value in kept}


def _kept(content: Content) -> Content:
    return NULL if content in MISSING else content


def _results(project: ir.Project, call: ir.CallTool) -> Iterator[Choices]:
    for data in data_of(project, call):
        yield {_FAILED: Constant.of(False), _DATA: data}
    if call.handles_errors:
        yield {_FAILED: Constant.of(True), _DATA: ABSENT}


def _cause(choices: Choices) -> Keys | None:
    """The shortest path at which the result has nothing."""
    return min((keys for keys, case in choices.items() if case in MISSING), key=len, default=None)


def _reads_a_cause(output: ir.ToolOutput, choices: Choices) -> bool:
    """Whether it looks at the part that is missing, or at the list that lacks an item."""
    if (cause := _cause(choices)) is None:
        return False
    if cause and isinstance(cause[-1], int):
        cause = cause[:-1]
    return ("result", "structuredContent", *cause) in output.paths or (
        not cause and ("result", "isError") in output.paths
    )


def _why(choices: Choices) -> str | None:
    if (cause := _cause(choices)) is None:
        return None
    if not cause:
        return "the tool may answer with an error"
    if isinstance(cause[-1], int):
        lack = "be empty" if cause[-1] in (0, -1) else "be too short"
        return f"`{written(cause[:-1]) or 'structuredContent'}` may {lack}"
    return f"`{written(cause)}` may be {'null' if choices[cause] == NULL else 'left out'}"


def written(keys: Keys) -> str:
    steps = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
    return "".join(steps).removeprefix(".")


class _Reader(NamedTuple):
    """Follows paths and fallbacks. What any other Jinja2 gives is unknown."""

    jinja: "Jinja | None"

    def output(self, output: ir.ToolOutput, choices: Choices) -> _Cases:
        if output.path:
            return _path(output.path.keys, choices)
        found = self._node(self.jinja.value if self.jinja else None, choices)
        return found if len(found) <= MAX_CASES * 4 else [(Open.UNKNOWN, choices)]

    def _node(self, node: "nodes.Node | None", choices: Choices) -> _Cases:
        from jinja2 import nodes

        match node:
            case nodes.Const(value=value):
                return [(Constant.of(value), choices)]
            case nodes.Filter(name="d" | "default", node=base, args=[fallback]):
                return self._or_else(base, fallback, choices, (ABSENT, UNDER_NULL))
            case (
                nodes.Or(left=base, right=fallback)
                | nodes.Filter(
                    name="d" | "default", node=base, args=[fallback, nodes.Const(value=True)]
                )
            ):
                falsy = (*MISSING, *map(Constant.of, (False, 0, "")))
                return self._or_else(base, fallback, choices, falsy)
            case nodes.Getattr() | nodes.Getitem(arg=nodes.Const()) | nodes.Filter(name="first"):
                if self.jinja and (keys := self.jinja.meanings.get(id(node))):
                    return _path(keys, choices)
        return [(Open.UNKNOWN, choices)]

    def _or_else(
        self,
        base: "nodes.Node | None",
        fallback: "nodes.Node",
        choices: Choices,
        replaced: tuple[Content, ...],
    ) -> _Cases:
        return [
            each
            for case, made in self._node(base, choices)
            for each in (self._node(fallback, made) if case in replaced else [(case, made)])
        ]


def _path(keys: Keys, choices: Choices) -> _Cases:
    match keys:
        case ("result", "structuredContent", *rest):
            return at_path(choices[_DATA], tuple(rest), choices)
        case ("result", "isError"):
            return [(choices[_FAILED], choices)]
        case ("result", "content"):
            return [(_TEXT, choices)]
    return [(Open.UNKNOWN, choices)]
