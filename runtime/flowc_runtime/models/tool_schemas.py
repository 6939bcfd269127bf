"""Repairing a tool's input schema, where providers refuse what MCP allows or servers write.

Only the model sees the repair. Its arguments are still checked against the original.
"""

import json
import re
from collections.abc import Mapping
from functools import reduce
from typing import Any

Schema = dict[str, Any]

_TYPES = {
    name: name for name in ["object", "array", "string", "number", "integer", "boolean", "null"]
} | {
    "dict": "object",
    "list": "array",
    "str": "string",
    "float": "number",
    "int": "integer",
    "bool": "boolean",
}
_COMBINED = ("allOf", "anyOf", "oneOf")
_TABLES = ("properties", "patternProperties", "$defs", "definitions")
_SINGLE = ("items", "not", "if", "then", "else", "contains", "propertyNames")
_OPENAPI = frozenset(
    [
        "type",
        "description",
        "title",
        "properties",
        "required",
        "items",
        "anyOf",
        "enum",
        "nullable",
        "minimum",
        "maximum",
        "minItems",
        "maxItems",
        "minLength",
        "maxLength",
        "pattern",
        "default",
    ]
)
_MAX_DEPTH = 30
_MAX_INLINED = 200  # references, in one schema


def repaired(schema: Any, plain: bool = False) -> Schema:
    """With `plain`, in OpenAPI's part of JSON Schema: no references, and one type a value."""
    root = schema if isinstance(schema, dict) else {}
    repair = _Repair(root, plain)
    return repair.node(repair.as_object(root, 0), 0)


def loosened(function: Mapping[str, Any]) -> dict[str, Any]:
    """For a tool that is refused all the same: any arguments, and its schema as words."""
    schema = json.dumps(function.get("parameters"), ensure_ascii=False)
    description = f"{function.get('description', '')[:400]}\nIts arguments: {schema}"
    return {
        "name": function["name"],
        "description": description[:1024],
        "parameters": {"type": "object", "properties": {}},
    }


class _Repair:
    def __init__(self, root: Schema, plain: bool) -> None:
        self._root, self._plain, self._inlined = root, plain, 0

    def as_object(self, schema: Any, depth: int) -> Schema:
        """The top must be a bare object, so it takes the properties of all its alternatives."""
        schema = self._inline(schema) if isinstance(schema, dict) and depth < _MAX_DEPTH else {}
        properties = _dict(schema.get("properties")).copy()
        required = _list(schema.get("required")).copy()
        for keyword in _COMBINED:
            branches = [self.as_object(each, depth + 1) for each in _list(schema.get(keyword))]
            holds = any if keyword == "allOf" else all
            for branch in branches:
                for name, own in branch["properties"].items():
                    if (other := properties.setdefault(name, own)) != own and holds is all:
                        properties[name] = {"anyOf": [other, own]}
                for name in branch.get("required", ()):
                    if holds(name in each.get("required", ()) for each in branches):
                        required.append(name)
        dropped = (*_COMBINED, "enum", "const", "not")
        kept = {key: value for key, value in schema.items() if key not in dropped}
        kept |= {"type": "object", "properties": properties}
        return kept | {"required": required} if required else kept

    def node(self, given: Any, depth: int) -> Schema:
        if not isinstance(given, dict) or depth > _MAX_DEPTH:
            given = {"type": given} if isinstance(given, str) else {}
        if self._plain or self._target(given) is None:
            given = self._inline(given)
        schema = {k: v for k, v in given.items() if v is not None or k in ("default", "const")}
        written = schema.pop("type", [])
        named = written if isinstance(written, list) else [written]
        types = list(dict.fromkeys(filter(None, (_TYPES.get(str(n).lower()) for n in named))))
        if types:
            schema["type"] = types[0] if len(types) == 1 else types
        if isinstance(schema.get("items"), list):  # a tuple, as older drafts write it
            schema["items"] = {"anyOf": schema["items"]}
        if "array" in types:
            schema.setdefault("items", {})
        if "object" in types:
            schema.setdefault("properties", {})
        _drop_invalid(schema)

        depth += 1
        for key, value in schema.items():
            if key in _TABLES:
                schema[key] = {name: self.node(v, depth) for name, v in _dict(value).items()}
            elif key in (*_COMBINED, "prefixItems"):
                schema[key] = [self.node(each, depth) for each in value]
            elif key in _SINGLE or (key == "additionalProperties" and isinstance(value, dict)):
                schema[key] = self.node(value, depth)
        return _as_openapi(schema, types) if self._plain else schema

    def _inline(self, schema: Schema) -> Schema:
        """With what its `$ref` points to, if that exists, in place of the reference."""
        while "$ref" in schema:
            self._inlined += 1
            target = self._target(schema) if self._inlined <= _MAX_INLINED else None
            schema = (target or {}) | {k: v for k, v in schema.items() if k != "$ref"}
        return schema

    def _target(self, schema: Schema) -> Schema | None:
        start, *keys = str(schema.get("$ref")).split("/")
        if start != "#":
            return None
        keys = [key.replace("~1", "/").replace("~0", "~") for key in keys]
        found = reduce(lambda at, key: _dict(at).get(key), keys, self._root or None)
        return found if isinstance(found, dict) else None


def _drop_invalid(schema: Schema) -> None:
    for key in (*_COMBINED, "prefixItems", "enum"):
        if not _list(schema.get(key)):
            schema.pop(key, None)
    for key in ("exclusiveMinimum", "exclusiveMaximum"):  # flags, in draft 4
        if isinstance(schema.get(key), bool):
            del schema[key]
    if not isinstance(required := schema.pop("required", None), list):
        required = None
    if required is not None:
        names = dict.fromkeys(name for name in required if isinstance(name, str))
        schema["required"] = [name for name in names if name in schema.get("properties", names)]
    try:
        re.compile(schema.get("pattern", ""))
    except (re.error, TypeError, OverflowError):
        del schema["pattern"]


def _as_openapi(schema: Schema, types: list[str]) -> Schema:
    if "const" in schema:
        schema["enum"] = [schema["const"]]
    for part in schema.get("allOf", ()):
        properties = part.get("properties", {}) | schema.get("properties", {})
        schema = part | schema | ({"properties": properties} if properties else {})
        types = types or [part["type"]] if "type" in part else types
    if branches := schema.pop("oneOf", None):
        schema["anyOf"] = branches
    if "null" in types:
        schema["nullable"] = True
    if "anyOf" not in schema:
        guess = "object" if "properties" in schema else "string"
        schema["type"] = next((each for each in types if each != "null"), guess)
    if not all(isinstance(value, str) for value in schema.get("enum", ())):
        choices = json.dumps(schema.pop("enum"), ensure_ascii=False)
        schema["description"] = f"{schema.get('description', '')} One of {choices}.".lstrip()
    return {key: value for key, value in schema.items() if key in _OPENAPI}


def _dict(value: Any) -> Schema:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
