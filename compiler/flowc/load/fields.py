"""The types of single values in the models."""

import json
import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from pydantic_core import core_schema

from flowc.diagnostics.codes.loading import INVALID_SYNTAX, INVALID_VALUE, MISSING_FILE, WRONG_SHAPE
from flowc.diagnostics.suggest import unknown_name
from flowc.diagnostics.wording import listed
from flowc.load.context import Context, Unusable
from flowc.load.files import Unreadable
from flowc.load.nodes import Mapping, Node, Sequence, Text, is_null, plain, text_at

SCALAR = {"type": ["string", "number", "boolean"]}
_VARIABLE = {"type": "string", "pattern": r"\$\{"}


class File(NamedTuple):
    """A file that the project names, read in."""

    path: Text
    text: Text | None = None  # None for a URL or `${VAR}`, and if it is unreadable
    data: Any = None  # what a JSON file holds


class read_by:
    """Marks a field as made by `convert`, and as `schema` in JSON Schema."""

    def __init__(self, convert: Callable[[Any, Context], Any], schema: Any) -> None:
        self.convert = convert
        self.schema = schema

    def __get_pydantic_core_schema__(self, *_: object) -> core_schema.CoreSchema:
        convert = self.convert
        return core_schema.with_info_plain_validator_function(
            lambda node, info: convert(node, info.context)
        )

    def __get_pydantic_json_schema__(self, *_: object) -> Any:
        return dict(self.schema)


def ref(name: str) -> dict[str, Any]:
    """The JSON Schema of a model that pydantic is not shown. See `load.schema`."""
    return {"x-ref": name}


def list_of(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": schema}


def text(node: Node, context: Context) -> Text:
    if isinstance(node, Text) and not is_null(node):
        return node
    help = None
    if isinstance(node, Mapping):
        help = "put text in quotes if it starts with `{` or holds `: `"
    raise context.wrong_shape(node, "text", help=help)


def texts(node: Node, context: Context) -> list[Text]:
    items = node if isinstance(node, Sequence) else [node]
    return [text(item, context) for item in items]


def mapping(node: Node, context: Context) -> Mapping:
    if not isinstance(node, Mapping):
        raise context.wrong_shape(node, "a mapping of keys to values")
    return node


def flag(node: Node, context: Context) -> bool:
    if isinstance(node, Text) and node.lower() in ("true", "false"):
        return node.lower() == "true"
    help = None
    if isinstance(node, Text) and node.lower() in ("yes", "no", "on", "off"):
        help = f"in YAML 1.2, `{node}` is text"
    raise context.wrong_shape(node, "`true` or `false`", help=help)


def number(node: Node, context: Context) -> float:
    if isinstance(node, Text):
        value = node.replaced(node, "").value
        if type(value) in (int, float) and math.isfinite(value):
            result: float = value
            return result
    raise context.wrong_shape(node, "a number")


def integer(node: Node, context: Context) -> int:
    value = number(node, context)
    if value != int(value):
        raise invalid(node, "this should be a whole number", context)
    return int(value)


def positive(convert: Callable[[Node, Context], float]) -> Callable[..., float]:
    def read(node: Node, context: Context) -> float:
        if (value := convert(node, context)) <= 0:
            raise invalid(node, "this should be greater than 0", context)
        return value

    return read


def or_variable(convert: Callable[[Node, Context], Any]) -> Callable[..., Any]:
    def read(node: Node, context: Context) -> Any:
        deferred = isinstance(node, Text) and "${" in node
        return node if deferred else convert(node, context)

    return read


def invalid(node: Node, message: str, context: Context) -> Unusable:
    context.report(INVALID_VALUE.at(node.span, message))
    return Unusable()


def choose(node: Node, context: Context, noun: str, options: tuple[str, ...]) -> Text:
    """One of `options`, which are in lower case, whatever case it was written in."""
    word = text(node, context)
    if word.lower() in options:
        return word.replaced(word.lower())
    message, help = f"`{word}` is not {noun}", f"use {listed([*options], 'or')}"
    context.report(unknown_name(INVALID_VALUE, word.span, message, word, options, otherwise=help))
    raise Unusable


def one_of(noun: str, *options: str) -> read_by:
    spellings = [*options, *(option.upper() for option in options)]
    return read_by(lambda node, context: choose(node, context, noun, options), {"enum": spellings})


def text_file(node: Node, context: Context) -> File:
    path = text(node, context)
    if "${" in path:
        message = "a build reads no environment, so this file is not used"
        help = "write the file's path, relative to the project"
        context.report(MISSING_FILE.at(path.span, message, help=help, severity="warning"))
        return File(path)
    if not context.files.exists(path):
        message, nearby = f"there is no file `{path}`", context.files.beside(path)
        help = "paths are relative to the project's folder"
        context.report(unknown_name(MISSING_FILE, path.span, message, path, nearby, otherwise=help))
        return File(path)
    try:
        source = context.files.read(path)
    except Unreadable as error:
        context.report(error.diagnostic)
        return File(path)
    content = source.text.replace("\r\n", "\n")
    return File(path, text_at(content, source, 0, len(source.text), "verbatim"))


def json_object_file(node: Node, context: Context) -> File:
    file = text_file(node, context)
    if file.text is None:
        return file
    try:
        if isinstance(data := json.loads(file.text), dict):
            return file._replace(data=data)
        message = "this file should hold a JSON object, in `{` and `}`"
        context.report(WRONG_SHAPE.at(file.text.span_of(0, 1), message))
        return File(file.path)
    except json.JSONDecodeError as error:
        span, cause = file.text.span_of(error.pos, error.pos + 1), error.msg.lower()
    except (RecursionError, ValueError):
        span, cause = file.text.span_of(0, 1), "it is nested too deeply or too large"
    context.report(INVALID_SYNTAX.at(span, f"this is not valid JSON: {cause}"))
    return File(file.path)


def _plain_mapping(node: Node, context: Context) -> Any:
    return plain(mapping(node, context))


def _texts_by_name(node: Node, context: Context) -> dict[Text, Text]:
    entries = mapping(node, context)
    return {k: text(entries[k], context) for k in entries.names() if not is_null(entries[k])}


def _lists_by_name(node: Node, context: Context) -> dict[Text, list[Text]]:
    entries = mapping(node, context)
    return {k: [] if is_null(entries[k]) else texts(entries[k], context) for k in entries.names()}


Str = Annotated[Text, read_by(text, SCALAR)]
Strs = Annotated[
    list[Text], read_by(texts, {"anyOf": [SCALAR, {"type": "array", "items": SCALAR}]})
]
StrsByName = Annotated[dict[Text, Text], read_by(_texts_by_name, {"type": "object"})]
StrsByKey = Annotated[dict[Text, list[Text]], read_by(_lists_by_name, {"type": "object"})]
Flag = Annotated[bool, read_by(flag, {"type": "boolean"})]
Number = Annotated[float, read_by(number, {"type": "number"})]
Integer = Annotated[int, read_by(integer, {"type": "integer"})]
Data = Annotated[Any, read_by(lambda node, _: plain(node), {})]
Table = Annotated[dict[Text, Any], read_by(_plain_mapping, {"type": "object"})]
Template = Annotated[File, read_by(text_file, {"type": "string"})]

# In endpoints and agent configs, `${VAR}` may stand for a number, and stays text.
Seconds = Annotated[
    float | Text,
    read_by(
        or_variable(positive(number)),
        {"anyOf": [{"type": "number", "exclusiveMinimum": 0}, _VARIABLE]},
    ),
]
Count = Annotated[
    int | Text, read_by(or_variable(integer), {"anyOf": [{"type": "integer"}, _VARIABLE]})
]
