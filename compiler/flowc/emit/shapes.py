"""Python types for JSON Schemas: a `TypedDict` an object."""

import keyword
import re
from collections.abc import Mapping
from typing import NamedTuple

from flowc.emit import layout
from flowc.emit.module import Module
from flowc.emit.names import Namespace, camel_case
from flowc.emit.syntax import Code, brackets, call, labelled, literal
from flowc.ir.shape import Shape

MAX_DEPTH = 16
# A class attribute with one of these names would hide the type from its neighbours.
TYPE_NAMES = frozenset(
    {"bool", "dict", "float", "int", "list", "object", "str"}
    | {"Any", "Literal", "NotRequired", "TypedDict"}
)

_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}


class Type(NamedTuple):
    """An annotation, and what a type checker can tell from it."""

    code: Code
    kinds: frozenset[str] = frozenset()  # none for `Any`
    choices: tuple[str, ...] = ()  # of a `Literal`
    fields: Mapping[str, "Type"] | None = None
    items: "Type | None" = None

    def child(self, key: str | int) -> "Type | None":
        """The type of `value[key]`, if a type checker would allow that."""
        if self.kinds == {"object"} and self.fields and isinstance(key, str):
            return self.fields.get(key)
        return self.items if self.kinds == {"array"} and isinstance(key, int) else None


class Types:
    """Defines, in one module, the classes that its annotations need."""

    def __init__(self, module: Module, names: Namespace) -> None:
        self._module = module
        self._names = names
        self._types: dict[Shape, Type] = {}
        self._open: set[Shape] = set()
        self._classes: dict[tuple[str, str], str] = {}

    def anything(self) -> Type:
        return Type(Code(self._module.use("typing", "Any")))

    def of(self, shape: Shape, name: str) -> Type:
        """`name` is for an object whose schema has no title."""
        if shape in self._open or len(self._open) > MAX_DEPTH:
            return self.anything()
        if shape not in self._types:
            self._open.add(shape)
            self._types[shape] = self._describe(shape, name)
            self._open.remove(shape)
        return self._types[shape]

    def plain(self, kinds: frozenset[str], choices: tuple[str, ...] = ()) -> Code:
        """An annotation that does not look inside lists and objects."""
        members = self._scalars(kinds, choices)
        if "array" in kinds:
            members.append(Code(f"list[{self.anything().code.flat}]"))
        if "object" in kinds:
            members.append(Code(f"dict[str, {self.anything().code.flat}]"))
        return _union(members, kinds)

    def _describe(self, shape: Shape, name: str) -> Type:
        kinds = shape.kinds
        if shape.is_any or not kinds - {"null"}:
            return self.anything()
        choices = text_choices(shape)
        members = self._scalars(kinds, choices)
        fields = items = None
        if "array" in kinds:
            items = self.of(shape.items, f"{name}Item")
            members.append(brackets("list[", [items.code], "]"))
        if "object" in kinds and shape.fields:
            name = camel_case(shape.only("object").title or "") or name
            fields = {
                key: self.of(field, name + camel_case(key)) for key, field in shape.fields.items()
            }
            members.append(Code(self._typed_dict(name, fields, shape.required)))
        elif "object" in kinds:
            values = self.of(shape.extra, f"{name}Value") if shape.extra else None
            inside = [Code("str"), (values or self.anything()).code]
            members.append(brackets("dict[", inside, "]"))
        return Type(_union(members, kinds), kinds, choices, fields, items)

    def _scalars(self, kinds: frozenset[str], choices: tuple[str, ...]) -> list[Code]:
        if choices:
            opening = f"{self._module.use('typing', 'Literal')}["
            return [brackets(opening, map(literal, choices), "]")]
        if "number" in kinds:
            kinds -= {"integer"}
        return [Code(name) for kind, name in _SCALARS.items() if kind in kinds]

    def _typed_dict(self, wanted: str, fields: Mapping[str, Type], required: frozenset[str]) -> str:
        annotations = {key: field.code for key, field in fields.items()}
        for key in fields.keys() - required:
            opening = f"{self._module.use('typing', 'NotRequired')}["
            annotations[key] = brackets(opening, [annotations[key]], "]")
        identity = wanted, literal(annotations).flat  # tools often share a model
        if identity in self._classes:
            return self._classes[identity]

        name = self._classes[identity] = self._names.claim(wanted, "Shape")
        base = self._module.use("typing", "TypedDict")
        if all(map(_can_be_attribute, annotations)):
            block = self._module.block(is_definition=True)
            block.add(layout.heading(call(f"class {name}", Code(base))))
            for key, annotation in annotations.items():
                block.write(labelled(f"{key}: ", annotation), 1)
        else:
            self._module.assign(name, call(base, name, annotations))
        return name


def text_choices(shape: Shape) -> tuple[str, ...]:
    """The values of an enum, if they are all text."""
    values = shape.enum or ()
    only_text = shape.kinds - {"null"} == {"string"}
    return values if only_text and all(isinstance(v, str) for v in values) else ()


def _union(members: list[Code], kinds: frozenset[str]) -> Code:
    if "null" in kinds:
        members = [*members, Code("None")]
    return members[0] if len(members) == 1 else Code(" | ".join(m.flat for m in members))


def _can_be_attribute(key: str) -> bool:
    plain = re.fullmatch(r"_?[a-z][A-Za-z0-9_]*", key) is not None
    return plain and not keyword.iskeyword(key) and key not in TYPE_NAMES
