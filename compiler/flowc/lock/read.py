"""Reading `flowc.lock`, and the result schemas that a user supplies beside it."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from flowc.diagnostics import Diagnostic, Span
from flowc.diagnostics.codes import lock as codes
from flowc.diagnostics.source import Source
from flowc.ir.lock import FILE_NAME, VERSION, Lock, SuppliedSchema, Tool
from flowc.ir.shape import Shape

RELOCK = "run `flowc lock` to write it again"


class _Damage(Exception):
    def __init__(self, message: str, offset: int) -> None:
        self.message = message
        self.offset = offset


def read_lock(
    read_text: Callable[[str], str | None], supplied: Iterable[SuppliedSchema] = ()
) -> tuple[Lock, list[Diagnostic]]:
    """`read_text` gives a project file's text by its relative path, or None."""
    text = read_text(FILE_NAME)
    lock, problems = (Lock(), []) if text is None else parse_lock(text)
    shapes = {}
    for entry in supplied:
        schema = _supplied_schema(entry, read_text)
        if isinstance(schema, Diagnostic):
            problems.append(schema)
        # A schema that cannot be read allows anything, and so draws no second message.
        shape = Shape.of(True if isinstance(schema, Diagnostic) else schema)
        shapes[entry.server, entry.tool] = (shape, entry.span)
    return replace(lock, supplied=shapes), problems


def parse_lock(text: str) -> tuple[Lock, list[Diagnostic]]:
    try:
        document = _json_object(text)
        version = document.get("version")
        if type(version) is not int or version < 1:
            raise _Damage("`version` must be a whole number", _find(text, ["version"]))
        if version <= VERSION:
            return _contents(document, text), []
        problem = codes.LOCK_TOO_NEW.at(
            _span(FILE_NAME, text, _find(text, ["version"])),
            f"this lock has format version {version}, and this flowc reads {VERSION}",
            help="upgrade flowc",
        )
    except _Damage as damage:
        span = _span(FILE_NAME, text, damage.offset)
        problem = codes.DAMAGED_LOCK.at(span, damage.message, help=RELOCK)
    return Lock(damaged=True), [problem]


def _contents(document: dict[str, Any], text: str) -> Lock:
    def table(*path: str, optional: bool = False) -> dict[str, Any]:
        value: Any = document
        for key in path:
            if not isinstance(value, dict):
                break
            value = value.get(key)
        if isinstance(value, dict) or (optional and value is None):
            return value or {}
        raise _Damage(f"`{'.'.join(path)}` must be an object", _find(text, path))

    def tool(*path: str) -> Tool:
        table(*path, "inputSchema")
        table(*path, "outputSchema", optional=True)
        table(*path, "annotations", optional=True)
        return Tool(path[-1], table(*path))

    return Lock(
        servers={
            server: {
                name: tool("mcp_servers", server, "tools", name)
                for name in table("mcp_servers", server, "tools")
            }
            for server in table("mcp_servers")
        },
        cards={name: table("agents", name, "card") for name in table("agents")},
    )


def _supplied_schema(entry: SuppliedSchema, read_text: Callable[[str], str | None]) -> object:
    """The schema, or a diagnostic."""
    if not isinstance(entry.source, str):
        return entry.source
    text = read_text(entry.source)
    if text is None:
        return codes.BAD_RESULT_SCHEMA.at(
            entry.span,
            f"there is no file `{entry.source}`",
            help="give the path of a JSON Schema file, from the project's folder",
        )
    try:
        return _json_object(text)
    except _Damage as damage:
        span = _span(entry.source, text, damage.offset)
        return codes.BAD_RESULT_SCHEMA.at(span, damage.message)


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        if marker := re.search(r"^<{7}", text, re.MULTILINE):
            raise _Damage("a merge conflict is unresolved", marker.start()) from None
        cause = re.sub(r"( starting)? at$", "", error.msg)
        message = f"this is not JSON: {cause[0].lower()}{cause[1:]}"
        raise _Damage(message, error.pos) from None
    except (RecursionError, ValueError):
        raise _Damage("a value is nested too deeply, or too long", 0) from None
    if not isinstance(value, dict):
        raise _Damage("the file must hold a JSON object", 0)
    return value


def _find(text: str, path: Iterable[str]) -> int:
    """The offset of the last key of `path` that the text has, found by indentation."""
    offset = 0
    for depth, key in enumerate(path, 1):
        quoted = re.escape(json.dumps(key, ensure_ascii=False))
        line = re.compile(rf"^ {{{2 * depth}}}({quoted}):", re.MULTILINE)
        if not (found := line.search(text, offset)):
            break
        offset = found.start(1)
    return offset


def _span(file: str, text: str, offset: int) -> Span:
    """From `offset` to the end of its line."""
    rest = text[offset:].partition("\n")[0].rstrip()
    return Source(file, text).span(offset, offset + max(len(rest), 1))
