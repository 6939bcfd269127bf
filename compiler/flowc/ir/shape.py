"""JSON Schema, reduced to the questions that a compiler asks of it.

Which JSON types can a value have, which fields, which items? `$ref`, `allOf`, `anyOf`,
`oneOf` and `if` are multiplied out into alternatives. What is not understood allows
anything, so a strange schema never causes a false alarm.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice, product
from typing import Any
from urllib.parse import unquote

from flowc_runtime.spec.schema import LIMITS, kind_of

KINDS = frozenset({"string", "integer", "number", "boolean", "null", "array", "object"})
NUMBERS = frozenset({"integer", "number"})
MAX_ALTERNATIVES = 256
MAX_DEPTH = 64
_REDUCED_DEPTH = 3  # what lies deeper in a value is left to the server
_REDUCED_SIZE = 500  # and so is a level with this many parts

_OBJECT_WORDS = {"properties", "additionalProperties", "patternProperties"}
_ARRAY_WORDS = {"items", "prefixItems"}
_LIMIT_WORDS = (*LIMITS, "multipleOf", "pattern", "format")
_WORDS = {*_OBJECT_WORDS, *_ARRAY_WORDS, *_LIMIT_WORDS, "type", "enum", "const", "required", "not"}

Keys = tuple[str | int, ...]  # a path into a value
# Schemas that all hold at once, none of them a reference or a combination.
Alternative = tuple[Mapping[str, Any], ...]
_ANYTHING: list[Alternative] = [()]


class Shape:
    """The values that a schema allows.

    Parts are read on demand, and the same part is always the same object, so a walk
    over a recursive schema can tell by identity where it has been.
    """

    def __init__(self, document: "_Document", alternatives: list[Alternative]) -> None:
        self._document = document
        self._alternatives = alternatives

    @staticmethod
    def of(schema: object) -> "Shape":
        document = _Document(schema)
        return document.shape(document.expand(schema))

    @cached_property
    def kinds(self) -> frozenset[str]:
        """The JSON types that the value may have: all of `KINDS` if nothing is said."""
        return frozenset().union(*map(_kinds, self._alternatives))

    @property
    def is_any(self) -> bool:
        return self.kinds == KINDS

    @cached_property
    def alternatives(self) -> list["Shape"]:
        """The members of a union."""
        return [self._document.shape([alternative]) for alternative in self._alternatives]

    def stated(self, word: str) -> Any:
        """The value of a keyword, wherever it is first given."""
        return next((p[word] for a in self._alternatives for p in a if word in p), None)

    @cached_property
    def reduced(self) -> dict[str, Any]:
        """The plain schema by which `flowc_runtime.spec.schema` judges a value."""
        level, depth = self.alternatives, 0
        while depth < _REDUCED_DEPTH:
            inside = (part for it in level for part in (*it.fields.values(), it.items))
            level = list(islice((m for part in inside for m in part.alternatives), _REDUCED_SIZE))
            if len(level) == _REDUCED_SIZE:
                break
            depth += 1
        return self._reduced(depth)

    def _reduced(self, depth: int) -> dict[str, Any]:
        if len(self._alternatives) != 1:
            options = [each._reduced(depth) for each in self.alternatives]
            options = [it for at, it in enumerate(options) if it not in options[:at]]
            if not options or not all(options):
                return {}
            return {"anyOf": options} if options[1:] else options[0]
        (parts,) = self._alternatives
        kinds = sorted(self.kinds - {"integer"} if "number" in self.kinds else self.kinds)
        schema: dict[str, Any] = (
            {} if self.is_any else {"type": kinds if kinds[1:] else kinds[0] if kinds else []}
        )
        if (listed := _enum(parts)) is not None:
            schema["enum"] = listed
        elif excluded := _excluded(parts):
            schema["not"] = {"enum": excluded}
        for word in _LIMIT_WORDS:
            types = (str,) if word in ("pattern", "format") else (int, float)
            if type(value := self.stated(word)) in types and (word != "format" or value == "date"):
                schema[word] = value
        if depth and self.kinds - {"null"} == {"array"} and self.stated("prefixItems") is None:
            schema["items"] = self.items._reduced(depth - 1)
        elif depth and self.kinds - {"null"} == {"object"}:
            schema["required"] = sorted(self.required)
            schema["properties"] = {k: v._reduced(depth - 1) for k, v in self.fields.items()}
            if self.stated("additionalProperties") is False and self.extra is None:
                schema["additionalProperties"] = False
        return {word: value for word, value in schema.items() if value not in ([], {})}

    def only(self, kind: str) -> "Shape":
        """The alternatives of one type: the `Order` of `Order | None`."""
        return self._document.shape(self._of_kind(kind))

    @property
    def title(self) -> str | None:
        """The name that the schema gives this type, if it is one type."""
        if len(self._alternatives) == 1:
            for part in self._alternatives[0]:
                title = part.get("title") or self._document.names.get(id(part))
                if isinstance(title, str):
                    return title
        return None

    @property
    def description(self) -> str | None:
        texts = (p.get("description") for a in self._alternatives for p in a)
        return next((text for text in texts if isinstance(text, str)), None)

    @cached_property
    def enum(self) -> tuple[Any, ...] | None:
        """Every value but null that is allowed, or None if they are not listed."""
        values: list[Any] = []
        for alternative in self._alternatives:
            if _kinds(alternative) != {"null"}:
                if (listed := _enum(alternative)) is None:
                    return None
                values += listed
        return tuple({repr(v): v for v in values if v is not None}.values()) or None

    @cached_property
    def fields(self) -> dict[str, "Shape"]:
        """The fields that any alternative declares, sorted by name."""
        found: dict[str, list[Alternative]] = {}
        for alternative in self._of_kind("object"):
            declared: dict[str, list[object]] = {}
            for part in alternative:
                for name, schema in _typed(part, "properties", dict).items():
                    declared.setdefault(name, []).append(schema)
            for name, schemas in declared.items():
                found.setdefault(name, []).extend(self._document.all_of(schemas))
        return {name: self._document.shape(found[name]) for name in sorted(found)}

    @cached_property
    def required(self) -> frozenset[str]:
        """The fields that every alternative must have."""
        each = [
            frozenset(str(n) for part in a for n in _typed(part, "required", list))
            for a in self._of_kind("object")
        ]
        return frozenset.intersection(*each) if each else frozenset()

    @cached_property
    def defaulted(self) -> frozenset[str]:
        """The fields that have a default. Servers list them as optional, and always send them."""
        declared = (_typed(part, "properties", dict) for a in self._alternatives for part in a)
        fields = (field for each in declared for field in each.items())
        return frozenset(name for name, it in fields if isinstance(it, dict) and "default" in it)

    @cached_property
    def extra(self) -> "Shape | None":
        """What a field that is not declared holds, or None if there are none.

        To JSON Schema every object is open unless it says otherwise. Servers seldom
        do, so here one that lists its fields is closed unless it says otherwise.
        """
        schemas = [s for a in self._of_kind("object") for s in _undeclared(a)]
        return self._any_of(schemas) if schemas else None

    @cached_property
    def items(self) -> "Shape":
        """What the items hold, where the value is an array."""
        schemas: list[object] = []
        for alternative in self._of_kind("array"):
            stated = [part[w] for part in alternative for w in part if w in _ARRAY_WORDS]
            for schema in stated or [True]:
                schemas += schema if isinstance(schema, list) else [schema]
        return self._any_of(schemas)

    def child(self, key: str | int) -> "Shape | None":
        """The shape of `value[key]`, or None if no allowed value has it."""
        if isinstance(key, int):
            return self.items if "array" in self.kinds else None
        return self.fields.get(key, self.extra)

    def describe(self) -> str:
        """The type in a few words: "string or null"."""
        if self.is_any:
            return "anything"
        kinds = self.kinds - {"integer"} if "number" in self.kinds else self.kinds
        return " or ".join(sorted(kinds, key=lambda k: (k == "null", k))) or "nothing"

    def _of_kind(self, kind: str) -> list[Alternative]:
        return [a for a in self._alternatives if kind in _kinds(a)]

    def _any_of(self, schemas: Iterable[object]) -> "Shape":
        document = self._document
        return document.shape([a for s in schemas for a in document.expand(s)])


class _Document:
    """One whole schema: where references lead, and the shapes made from it so far."""

    def __init__(self, root: object) -> None:
        self._root = root
        self._shapes: dict[frozenset[tuple[int, ...]], Shape] = {}
        self._expanded: dict[int, list[Alternative]] = {}
        self._made: list[object] = []  # schemas of our own, kept so that their ids stay theirs
        self.names: dict[int, str] = {}

    def shape(self, alternatives: list[Alternative]) -> Shape:
        distinct = {tuple(map(id, a)): a for a in alternatives}
        return self._shapes.setdefault(frozenset(distinct), Shape(self, list(distinct.values())))

    def expand(self, schema: object, depth: int = 0) -> list[Alternative]:
        if schema is False:
            return []
        if not isinstance(schema, Mapping) or depth > MAX_DEPTH:
            return _ANYTHING
        if id(schema) not in self._expanded:
            self._expanded[id(schema)] = _ANYTHING  # ends a cycle of references
            self._expanded[id(schema)] = _multiply(self._factors(schema, depth + 1))
        return self._expanded[id(schema)]

    def all_of(self, schemas: Iterable[object]) -> list[Alternative]:
        return _multiply(map(self.expand, schemas))

    def _factors(self, schema: Mapping[str, Any], depth: int) -> Iterator[list[Alternative]]:
        if not _WORDS.isdisjoint(schema):
            yield [(schema,)]
        if "$ref" in schema:
            yield self.expand(self._follow(schema["$ref"]), depth)
        for part in _typed(schema, "allOf", list):
            yield self.expand(part, depth)
        for word in ("anyOf", "oneOf"):
            if options := _typed(schema, word, list):
                yield [a for option in options for a in self.expand(option, depth)]
        if isinstance(test := schema.get("if"), Mapping):
            outcomes = [
                {"allOf": [test, schema.get("then", True)]},
                {"allOf": [_opposite(test), schema.get("else", True)]},
            ]
            self._made.append(outcomes)
            yield [a for outcome in outcomes for a in self.expand(outcome, depth)]

    def _follow(self, reference: object) -> object:
        """What a reference within the document points at; any other allows anything."""
        anchor, *steps = unquote(str(reference)).split("/")
        target: Any = self._root
        try:
            for step in steps:
                key = step.replace("~1", "/").replace("~0", "~")
                target = target[int(key) if isinstance(target, list) else key]
                self.names.setdefault(id(target), key)
        except (LookupError, TypeError, ValueError):
            return True
        return target if anchor == "#" else True


def _multiply(factors: Iterable[list[Alternative]]) -> list[Alternative]:
    result = _ANYTHING
    for factor in factors:
        if len(result) * len(factor) > MAX_ALTERNATIVES:
            return _ANYTHING
        result = [
            tuple({id(part): part for part in a + b}.values()) for a, b in product(result, factor)
        ]
    return result


def _typed(schema: Mapping[str, Any], word: str, expected: type) -> Any:
    value = schema.get(word)
    return value if isinstance(value, expected) else expected()


def _enum(alternative: Alternative) -> list[Any] | None:
    allowed = None
    for part in alternative:
        listed = [part["const"]] if "const" in part else part.get("enum")
        if isinstance(listed, list):
            allowed = listed if allowed is None else [v for v in allowed if v in listed]
    if excluded := _excluded(alternative):
        if allowed is None and any(part.get("type") == "boolean" for part in alternative):
            allowed = [True, False]
        return allowed and [value for value in allowed if value not in excluded]
    return allowed


def _excluded(alternative: Alternative) -> list[Any]:
    """The values that a `not` lists, where it says nothing else."""
    negated = (_typed(part, "not", dict) for part in alternative)
    return [v for n in negated if n and n.keys() <= {"enum", "const"} for v in _enum((n,)) or ()]


def _opposite(test: Mapping[str, Any]) -> object:
    """What holds where an `if` does not. Only a test of one field's value is turned round."""
    if test.keys() <= {"properties", "required"}:
        match [*_typed(test, "properties", dict).items()]:
            case [(name, field)] if _typed(test, "required", list) in ([], [name]):
                return {"properties": {name: {"not": field}}}
    return True


def _kinds(alternative: Alternative) -> frozenset[str]:
    kinds = KINDS
    for part in alternative:
        stated = part.get("type")
        names = set(map(str, stated if isinstance(stated, list) else [stated]))
        if names <= KINDS:
            names |= {"null"} if part.get("nullable") is True else set()
            if "number" in names and kinds != KINDS:
                names.add("integer")
            if "integer" in names and "number" in kinds:
                kinds |= {"integer"}
            kinds &= names
    if kinds == KINDS:
        if (listed := _enum(alternative)) is not None:
            return frozenset(map(kind_of, listed))
        for kind, words in (("object", _OBJECT_WORDS), ("array", _ARRAY_WORDS)):
            if any(not words.isdisjoint(part) for part in alternative):
                return frozenset({kind})
    return kinds


def _undeclared(alternative: Alternative) -> list[object]:
    """The schemas of the fields that an object has besides those that it lists."""
    patterned = [
        schema
        for part in alternative
        for schema in _typed(part, "patternProperties", dict).values()
    ]
    word = "additionalProperties"
    stated = [part[word] for part in alternative if word in part]
    if any(schema is False for schema in stated):
        return patterned
    if stated or patterned or any("properties" in part for part in alternative):
        return stated + patterned
    return [True]
