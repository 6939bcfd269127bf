"""The base of the pydantic models, and the types of their fields.

Validation never stops at a mistake. It reports it, leaves that one value out, and
notes the loss in the model's `broken`, so that later passes do not report it again.
"""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, ClassVar, NamedTuple, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetPydanticSchema,
    ValidationInfo,
    WrapValidator,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import PydanticOmit, PydanticUndefined, PydanticUseDefault, core_schema

from flowc.diagnostics import Span
from flowc.diagnostics.codes.loading import IGNORED_SETTING
from flowc.diagnostics.source import Source
from flowc.load.context import Context, Unusable
from flowc.load.keys import Keys, match_keys
from flowc.load.nodes import Mapping, Node, Sequence, Text, is_null, mapping_at, plain

T = TypeVar("T")
Handler = Callable[[Any], Any]
_AS_IS = GetPydanticSchema(lambda *_: core_schema.any_schema())
Internal = SkipJsonSchema[Annotated[T, _AS_IS]]


class Written(NamedTuple):
    """What a model was made from."""

    node: Mapping
    name: Text | None  # the key that it stands under, if it is defined by name
    broken: set[str]


def _complete_schema(schema: dict[str, Any], model: "type[Model]") -> None:
    """Tell JSON Schema what `Model` knows and pydantic does not."""
    required = [*model.keys().required, *model.expected]
    for key, field in schema["properties"].items():
        field.pop("title", None)
        if field.get("default") in (None, [], {}):
            field.pop("default", None)
        if "type" in field and key not in required:
            field["type"] = [*_as_list(field["type"]), "null"]
    for key in model.keys().unused:
        schema["properties"].setdefault(key, {"description": "Not used by flowc."})
    schema["required"] = required


def _as_list(kinds: str | list[str]) -> list[str]:
    return [kinds] if isinstance(kinds, str) else kinds


class Model(BaseModel):
    model_config = ConfigDict(defer_build=True, json_schema_extra=_complete_schema)

    noun: ClassVar[str] = "this entry"  # what messages call it
    unused: ClassVar[tuple[str, ...]] = ()  # Rasa's keys whose absence changes nothing
    ignored: ClassVar[dict[str, str]] = {}  # its other keys, and what happens instead
    expected: ClassVar[tuple[str, ...]] = ()  # required, but the model is kept without them
    guesses: ClassVar[dict[str, str]] = {}  # wrong keys that people try, and the right
    open: ClassVar[bool] = False  # whether any other key is welcome

    written: Internal[Written]

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        for field in cls.model_fields.values():
            if field.default in ([], {}):  # which pydantic would `deepcopy` for each model
                field.default_factory, field.default = type(field.default), PydanticUndefined

    @property
    def span(self) -> Span:
        """All of it, from its first key to its last value."""
        return self.written.node.span

    @property
    def broken(self) -> set[str]:
        """The fields that were lost, wholly or in part, to a mistake now reported."""
        return self.written.broken

    @property
    def extra(self) -> dict[str, Any]:
        """The keys that have no field, such as a model's `temperature`, as plain data."""
        known = self.keys().fields
        return {k: plain(v) for k, v in self.written.node.items() if k not in known}

    def has(self, key: str) -> bool:
        return key in self.written.node

    def at(self, key: str) -> Span:
        """Where a key's value is; failing that, where the model is."""
        return self.written.node[key].span if self.has(key) else self.span

    def at_key(self, key: str) -> Span:
        """Where a key is; failing that, where the model is."""
        return self.written.node.key(key).span if self.has(key) else self.span

    @classmethod
    def read(cls, node: Node, context: Context) -> Self:
        return cls.model_validate(node, context=context)

    @classmethod
    def empty(cls) -> Self:
        """The model of a file that is absent."""
        nowhere = mapping_at(Source("", ""), 0, 0)
        return cls.model_construct(written=Written(nowhere, None, set()))

    @classmethod
    def reshape(cls, node: Node, name: Text | None, context: Context) -> Node:
        """A hook that rewrites other spellings into the usual one."""
        return node

    @classmethod
    @cache
    def keys(cls) -> Keys:
        fields = {
            field.alias or name: name
            for name, field in cls.model_fields.items()
            if name != "written"
        }
        required = [k for k, n in fields.items() if cls.model_fields[n].is_required()]
        unused = (*cls.unused, *cls.ignored)
        return Keys(
            cls.noun, fields, unused, cls.ignored, required, cls.expected, cls.guesses, cls.open
        )

    @model_validator(mode="wrap")
    @classmethod
    def _from_node(cls, node: Any, handler: Handler, info: ValidationInfo) -> Any:
        context, keys = context_of(info), cls.keys()
        name, node = node if isinstance(node, tuple) else (None, node)
        node = cls.reshape(node, name, context)
        if isinstance(node, Mapping):
            node, broken = match_keys(node, name, keys, context)
        elif name is not None:
            context.wrong_shape(node, "a mapping of keys to values", name)
            context.hide(name)  # it may be a definition of another kind, out of place
            context.hide(node)
            empty = mapping_at(name.source, name.start, name.end)
            return handler({"written": Written(empty, name, {*keys.fields.values()})})
        else:
            raise context.wrong_shape(node, "a mapping of keys to values")
        values: dict[str, Any] = dict.fromkeys(keys.required)
        for key, value in node.items():
            if not is_null(value):
                values[key] = value
        values["written"] = Written(node, name, broken)
        context.open_models.append((node, broken))
        try:
            model = handler(values)
        finally:
            context.open_models.pop()
        if broken and any(getattr(model, keys.fields[k]) is None for k in keys.required):
            context.hide(node)
            raise Unusable
        return model

    @field_validator("*", mode="wrap")
    @classmethod
    def _recover(cls, node: Any, handler: Handler, info: ValidationInfo) -> Any:
        if node is None or info.field_name == "written":
            return node
        try:
            return handler(node)
        except Unusable:
            context_of(info).lose(info.field_name, node)
            if cls.model_fields[info.field_name or ""].is_required():
                return None
            raise PydanticUseDefault from None


def context_of(info: ValidationInfo) -> Context:
    assert isinstance(info.context, Context)
    return info.context


def _omit_unusable(node: Node, handler: Handler, info: ValidationInfo) -> Any:
    try:
        return handler(node)
    except Unusable:
        context_of(info).lose(info.field_name, node)
        raise PydanticOmit from None


def _errors_as_warnings(node: Node, handler: Handler, info: ValidationInfo) -> Any:
    found = context_of(info).diagnostics
    first = len(found)
    try:
        return handler(node)
    finally:
        found[first:] = [
            IGNORED_SETTING.at(it.span, f"{it.message}, so it has no effect", help=it.help)
            if it.severity == "error"
            else it
            for it in found[first:]
        ]


def _sequence(node: Node, info: ValidationInfo) -> Sequence:
    if not isinstance(node, Sequence):
        raise context_of(info).wrong_shape(node, "a list")
    return node


def _entries(node: Node, info: ValidationInfo) -> dict[Text, tuple[Text, Node]]:
    if not isinstance(node, Mapping):
        raise context_of(info).wrong_shape(node, "a mapping of names to definitions")
    return {name: (name, node[name]) for name in node.names()}


Items = Annotated[list[Annotated[T, WrapValidator(_omit_unusable)]], BeforeValidator(_sequence)]
"""A list. An unusable item is left out."""

Tolerated = Annotated[T, WrapValidator(_errors_as_warnings)]
"""A part that an earlier release ignored. A mistake in it must not stop a build."""

Definitions = Annotated[dict[Annotated[Text, _AS_IS], T], BeforeValidator(_entries)]
"""Models by name. An unusable one stays, with every field `broken`."""
